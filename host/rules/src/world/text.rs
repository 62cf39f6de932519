//! A world's timeline as text for people.

use std::fmt::Write;

use super::{GuestOutcome, Handling, Occurrence, Run, World};
use crate::{
    Answer, EventOutcome, JournalRecord, Json, Lookup, Reason, RunNumber, is_host_event,
    name::{clip, inert, list, quote},
};

/// A longer timeline keeps this many lines at each end.
const LINES_AT_EACH_END: usize = 40;

impl<G> World<G> {
    /// The timeline, and then where the instance stands.
    pub fn timeline_text(&self) -> String {
        let mut lines: Vec<_> = self
            .timeline
            .iter()
            .filter_map(|line| Some((line.at, self.describe(&line.what)?)))
            .collect();
        if let Some(extra @ 2..) = lines.len().checked_sub(2 * LINES_AT_EACH_END) {
            let gap = (
                lines[LINES_AT_EACH_END].0,
                format!("… {extra} more lines …"),
            );
            lines.splice(LINES_AT_EACH_END..LINES_AT_EACH_END + extra, [gap]);
        }
        let mut out = String::new();
        let mut shown = None;
        for (at, text) in lines {
            if shown.replace(at) != Some(at) {
                writeln!(out, "{at}").ok();
            }
            writeln!(out, "  {}", inert(&text)).ok();
        }
        let instance = &self.snapshot.instance;
        writeln!(out, "now, at {}", self.now).ok();
        write!(
            out,
            "  state {}, revision {}, data {}",
            quote(&instance.state),
            instance.revision,
            short(&instance.data)
        )
        .ok();
        self.unfinished()
            .for_each(|text| write!(out, "\n  {}", inert(&text)).unwrap_or_default());
        out
    }

    fn unfinished(&self) -> impl Iterator<Item = String> {
        let snapshot = &self.snapshot;
        let timers = snapshot.instance.timers.iter().filter(|_| snapshot.exists);
        let timers = timers.map(|(name, timer)| {
            let recurrence = timer.recurrence.as_ref();
            let repeats = recurrence.map(|it| format!(", and repeats by {}", quote(&it.cron)));
            let repeats = repeats.unwrap_or_default();
            format!("the timer {} is set for {}{repeats}", quote(name), timer.at)
        });
        let events = snapshot.inbox.iter().chain(&snapshot.held);
        let events = events.map(|event| format!("the event {} waits", quote(&event.event_type)));
        let effects = snapshot.effects.values().map(|effect| {
            match self.providers.get(&effect.rules.connector) {
                Some(provider) if provider.paused => {
                    format!(
                        "{} is {}, on a paused connector",
                        effect.identity,
                        effect.status()
                    )
                }
                _ => format!(
                    "{} is {}; {}",
                    effect.identity,
                    effect.status(),
                    effect.explanation()
                ),
            }
        });
        let tasks = self.open_tasks().map(|task| {
            format!(
                "{} task, {}: {}",
                task.task_type, task.status, task.question
            )
        });
        timers.chain(events).chain(effects).chain(tasks)
    }

    fn describe(&self, what: &Occurrence) -> Option<String> {
        Some(match what {
            Occurrence::Answered { event, answer } => {
                format!(
                    "event {} {}: {}",
                    event.event_type,
                    short(&event.data),
                    describe_answer(answer)
                )
            }
            Occurrence::Ran(run) => describe_run(run),
            Occurrence::Journal(JournalRecord::Step(step))
                if step.outcome == EventOutcome::Applied =>
            {
                return None;
            }
            Occurrence::Journal(JournalRecord::Step(step)) => {
                format!(
                    "the waiting event {} is {}{}",
                    quote(&step.event_type),
                    step.outcome,
                    why(&step.reason)
                )
            }
            Occurrence::Journal(JournalRecord::Ending {
                identity,
                status,
                reason,
                ..
            }) => {
                format!("effect {identity} ends as {status}{}", why(reason))
            }
            Occurrence::Journal(JournalRecord::Task {
                task,
                task_type,
                status,
                owner,
            }) => {
                let owner = owner
                    .as_ref()
                    .map(|owner| format!(" ({owner})"))
                    .unwrap_or_default();
                format!(
                    "{task_type} task {status}{owner}: {}",
                    self.store.tasks.get(task)?.question
                )
            }
            Occurrence::Request(request) => {
                let outcome = match (request.handling, request.answered) {
                    (Handling::Unreached, true) => "the provider is down".to_owned(),
                    (Handling::Unreached, false) => "lost on the way".to_owned(),
                    (handling, true) => handling.to_string(),
                    (handling, false) => format!("{handling}, and the answer is lost"),
                };
                format!(
                    "request {} to {} {}: {outcome}",
                    request.identity,
                    request.connector,
                    short(&request.payload)
                )
            }
            Occurrence::LookedUp { identity, lookup } => match lookup {
                Lookup::Found(_) => format!("lookup of {identity}: found"),
                Lookup::Rejected { detail, .. } | Lookup::Unclear(detail) => {
                    format!("lookup of {identity}: {detail}")
                }
                Lookup::Absent => format!("lookup of {identity}: absent"),
                Lookup::Unavailable(reason) => format!("lookup of {identity}: {}", reason.detail),
            },
            Occurrence::Fact {
                source,
                key,
                record,
            } => {
                let record = record.as_ref().map_or("absent".to_owned(), short);
                format!(
                    "fact {source}/{} is {record}",
                    key.as_deref().unwrap_or("*")
                )
            }
            Occurrence::Remark(text) => text.clone(),
        })
    }
}

fn describe_run(run: &Run) -> String {
    let mut text = format!("event {}", run.event.event_type);
    // The data of the host's own events repeats the line before.
    if !is_host_event(&run.event.event_type) {
        text += &format!(" {}", short(&run.data));
    }
    text += &match (&run.fault, &run.answer, &run.reply.outcome) {
        (Some(fault), ..) => format!(": blocks the instance: {}", fault.detail),
        (_, Ok(answer), GuestOutcome::Proposed(proposal)) => {
            let mut step = match &run.before.state {
                from if *from == answer.state => format!(": stays in {from}"),
                from => format!(": {from} -> {}", answer.state),
            };
            if run.before.run > RunNumber::FIRST {
                step += &format!(" in run {}", run.before.run);
            }
            if !run.reply.evidence.is_empty() {
                step += &format!(", read {}", list(&run.reply.evidence));
            }
            if !proposal.effects.is_empty() {
                step += &format!(
                    ", declared {}",
                    list(proposal.effects.iter().map(|effect| &effect.kind))
                );
            }
            step
        }
        (_, answer, _) => format!(": {}", describe_answer(answer)),
    };
    if !run.reply.log.trim().is_empty() {
        text += &format!("; it printed: {}", run.reply.log.trim());
    }
    text
}

fn describe_answer(answer: &Result<Answer, Reason>) -> String {
    match answer {
        Ok(answer) if answer.duplicate => format!("a duplicate of one that is {}", answer.outcome),
        Ok(answer) => format!("{}{}", answer.outcome, why(&answer.reason)),
        Err(reason) => format!("refused: {}", reason.detail),
    }
}

fn why(reason: &Option<Reason>) -> String {
    reason
        .as_ref()
        .map(|reason| format!(": {}", reason.detail))
        .unwrap_or_default()
}

fn short(json: &Json) -> String {
    inert(&clip(json.as_str(), 200))
}
