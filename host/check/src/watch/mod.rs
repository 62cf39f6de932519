//! Looks at what the last move set off, for anything that an author would want to know.

mod approvals;
mod blame;
mod groups;
mod hazards;
mod observation;
mod order;
mod request;

pub use observation::Observation;
use stateward_rules::{
    Cause, Effect, EventType, HUMAN, JournalRecord, NameKind, Status, is_built_in, is_host_event,
    name::{clip, quote},
    world::{Occurrence, asks_a_model},
};

use crate::{Severity, play::Play, report::Code};

pub fn observations(play: &Play) -> Vec<Observation> {
    let mut seen = Vec::from_iter(
        play.new_runs()
            .filter_map(|run| Some(blame::fault(play, run, run.fault.as_ref()?))),
    );
    seen.extend(looping(play));
    seen.extend(play.nondeterminism.iter().map(|nondeterminism| {
        let detail = format!(
            "the same {} gave {} once, and {} with other random numbers; derive it from the \
             event's id",
            quote(&nondeterminism.event_type),
            clip(&nondeterminism.one, 300),
            clip(&nondeterminism.other, 300),
        );
        Observation::new(
            Severity::Failure,
            Code::Nondeterministic,
            &nondeterminism.event_type,
            detail,
        )
    }));
    seen.extend(
        unhandled(play)
            .chain(dead_end(play))
            .chain(without_evidence(play)),
    );
    seen.extend(fragile_handoffs(play));
    seen.extend(approvals::observations(play));
    seen.extend(groups::observations(play));
    seen.extend(hazards::observations(play));
    seen.extend(order::observations(play));
    seen
}

fn looping(play: &Play) -> Option<Observation> {
    let instance = play.world.instance();
    let inbox = &play.world.snapshot().inbox;
    let stall = instance
        .stall
        .as_ref()
        .filter(|stall| instance.is_blocked() && stall.reason.code == Cause::Loop)?;
    let detail = format!(
        "the instance answers its own events until it is blocked: {}",
        stall.reason.detail
    );
    let last = play.world.runs().next_back();
    let (severity, aside) = if last.is_some_and(|run| groups::read_endless_page(play, run)) {
        let aside = " (on a page that names itself as the next, so it does not count)";
        (Severity::Note, aside)
    } else {
        (Severity::Failure, "")
    };
    Some(Observation::new(
        severity,
        Code::Loop,
        &inbox.front()?.event_type,
        detail + aside,
    ))
}

fn ending_type(effect: &Effect) -> String {
    EventType::ending(&effect.identity.kind, effect.status()).to_string()
}

/// The host opens an exception for these, so nothing is lost, but each takes a person's time.
fn unhandled(play: &Play) -> impl Iterator<Item = Observation> {
    let warning = |event: &str, detail| {
        Observation::new(Severity::Warning, Code::UnhandledEnding, event, detail)
    };
    let untaken = play.new_occurrences().filter_map(move |what| {
        let Occurrence::Journal(JournalRecord::Task { task, .. }) = what else {
            return None;
        };
        let task = play
            .world
            .tasks()
            .rfind(|found| found.id == *task && found.cause == Some(Cause::UnhandledEnding))?;
        let effect = play.world.effect(task.effect.as_ref()?)?;
        if effect.status() == Status::Cancelled {
            return Some(unhandled_duplicate(effect));
        }
        let event = ending_type(effect);
        let state = &play.world.instance().state;
        // No edge can leave a final state.
        let detail = format!(
            "no edge takes {} in {}, so each opens an exception task",
            quote(&event),
            quote(state)
        );
        let is_over = play.definition().is_final(state) || effect.run < play.world.instance().run;
        (!is_over).then(|| warning(&event, detail).self_evident())
    });
    let refused = play
        .new_runs()
        .filter(|run| is_host_event(&run.event.event_type))
        .filter_map(move |run| {
            let event = &run.event.event_type;
            let why = &run.answer.as_ref().err()?.detail;
            Some(warning(
                event,
                format!(
                    "the guest refuses {}, so it opens an exception task: {why}",
                    quote(event)
                ),
            ))
        });
    untaken.chain(refused)
}

/// The only cancellation that opens an exception.
fn unhandled_duplicate(effect: &Effect) -> Observation {
    let detail = format!(
        "{} is cancelled as a duplicate, no edge takes {}, and the instance has nothing else to \
         wait for, so it opens an exception task; if it is another action, give it another label, \
         or end the run and let an event that `starts` begin the next",
        effect.identity,
        quote(&ending_type(effect))
    );
    let kind = &effect.identity.kind;
    Observation::new(Severity::Warning, Code::UnhandledDuplicate, kind, detail)
}

/// A handoff passes the gate at once, so no hazard can change its evidence in time. On a host, a
/// source can.
fn fragile_handoffs(play: &Play) -> impl Iterator<Item = Observation> {
    let definition = play.definition();
    let state = &play.world.instance().state;
    let bound = play
        .new_effects()
        .filter(|(effect, _)| effect.rules.connector == HUMAN && !effect.evidence.is_empty());
    bound.filter_map(move |(effect, _)| {
        let event = EventType::ending(&effect.identity.kind, Status::Stale).to_string();
        let detail = format!(
            "no edge takes {}, so if a record changes before the task opens, nobody is asked",
            quote(&event)
        );
        let is_unhandled = !definition.takes(&event) && !definition.is_final(state);
        is_unhandled.then(|| {
            Observation::new(Severity::Warning, Code::UnhandledEnding, &event, detail)
                .self_evident()
        })
    })
}

/// An instance that is not final, and that nothing can ever move again.
fn dead_end(play: &Play) -> Option<Observation> {
    let snapshot = play.world.snapshot();
    let definition = play.definition();
    let instance = &snapshot.instance;
    let state = &snapshot.instance.state;
    let has_timer = instance.timers.keys().any(|name| {
        definition
            .edge(state, &EventType::Timer(name).to_string())
            .is_some()
    });
    let can_move = has_timer || !snapshot.effects.is_empty() || !snapshot.inbox.is_empty();
    if !snapshot.exists
        || instance.unstarted
        || can_move
        || definition.is_final(state)
        || definition.sendable(state).next().is_some()
    {
        return None;
    }
    let is_awaited = |effect: &&Effect| {
        let about_it = |on: &str| {
            EventType::parse(on).subject() == (NameKind::Effect, effect.identity.kind.as_str())
        };
        definition
            .edges
            .iter()
            .any(|edge| edge.from.contains(state) && about_it(&edge.on))
    };
    let latest_first = play.world.timeline().iter().rev().map(|line| &line.what);
    let mut unheard = latest_first
        .take_while(|what| !matches!(what, Occurrence::Ran(run) if run.answer.is_ok()))
        .filter_map(|what| match what {
            Occurrence::Journal(JournalRecord::Ending { effect, status, .. })
                if *status != Status::Succeeded =>
            {
                play.world.effect(effect)
            }
            _ => None,
        });
    Some(match unheard.find(is_awaited).map(ending_type) {
        Some(event) => {
            let detail = format!(
                "nothing handles {} in {}, and nothing else can move the instance, so it waits \
                 for ever",
                quote(&event),
                quote(state)
            );
            Observation::new(Severity::Failure, Code::UnhandledEnding, &event, detail)
        }
        None => {
            let detail = format!(
                "nothing can move the instance on from {}, which is not final",
                quote(state)
            );
            Observation::new(Severity::Warning, Code::DeadEnd, state, detail)
        }
    })
}

fn without_evidence(play: &Play) -> impl Iterator<Item = Observation> {
    let acts_outside =
        |effect: &Effect| !is_built_in(&effect.rules.connector) && !asks_a_model(&effect.rules);
    let unbound = play
        .new_effects()
        .filter(move |(effect, _)| effect.evidence.is_empty() && acts_outside(effect))
        .filter(|(effect, _)| !groups::is_free_of_its_page(play, effect));
    unbound.map(|(effect, run)| {
        let kind = &effect.identity.kind;
        let event = quote(&run.event.event_type);
        let detail = format!(
            "{event} declares {} with no evidence, so it is sent whatever changes in the sources \
             while it waits",
            quote(kind)
        );
        Observation::new(Severity::Warning, Code::NoEvidence, kind, detail).self_evident()
    })
}
