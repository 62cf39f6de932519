//! The ways an effect ends. Every ending passes through here, so that none is silent and none is a
//! guess.

use std::sync::Arc;

use serde::Serialize;

use super::{
    Machine,
    declare::{already_succeeded, repeats},
    unhandled::unhandled_reason,
};
use crate::{
    Anchor, CHILD, Cause, Chain, Denial, Due, Effect, EffectId, EventType, Evidence, JournalRecord,
    Json, Origin, PriorOutcome, Reason, Status, TaskStatus, TaskType, TimelineKind,
    sends_a_message,
};

/// The data of `effect:KIND:STATUS`.
#[derive(Serialize)]
struct EndingData<'a> {
    id: &'a EffectId,
    label: &'a str,
    revision: u64,
    reason: Option<Cause>,
    detail: Option<&'a str>,
    response: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denial: Option<&'a Denial>,
}

impl Machine<'_> {
    /// Ends `effect` as not applied, unless it may have been: then a person must say.
    pub(super) fn abandon(&mut self, effect: &mut Effect, status: Status, reason: Reason) {
        self.abandon_with(effect, status, reason, None);
    }

    pub(super) fn abandon_with(
        &mut self,
        effect: &mut Effect,
        status: Status,
        reason: Reason,
        response: Option<Json>,
    ) {
        self.doubt_if_restored(effect);
        if effect.doubt.is_some() {
            return self.ask_human(effect, reason);
        }
        effect.add_to_timeline(
            self.context.now,
            TimelineKind::Ended,
            format!("{status}: {}", reason.detail),
        );
        if effect.handoff.is_some() {
            // An acceptance that is still queued must not confirm what has been called off.
            self.purge(|event| match &event.origin {
                Origin::Task { effect: id, .. } => *id == effect.id,
                _ => false,
            });
        }
        self.end(effect, status, Some(reason), response, Vec::new());
    }

    /// Cancels `effect`. One in doubt is never sent again, but stays open until the truth is known.
    pub(super) fn cancel(&mut self, effect: &mut Effect, reason: Reason) {
        if effect.has_started_child() {
            return self.cancel_child(effect, reason);
        }
        self.doubt_if_restored(effect);
        if effect.doubt.is_none() {
            return self.abandon(effect, Status::Cancelled, reason);
        }
        effect.add_to_timeline(
            self.context.now,
            TimelineKind::Waited,
            format!("it will not be sent again: {}", reason.detail),
        );
        effect.unwanted.get_or_insert(reason);
        if effect.status() == Status::Unknown && !matches!(effect.due, Some(Due::Real(_))) {
            effect.due = Some(Due::At(self.context.now));
            effect.parked = false;
        }
    }

    pub(super) fn ask_human(&mut self, effect: &mut Effect, reason: Reason) {
        let unknown = effect.doubt.as_ref().map_or("", |doubt| &doubt.detail);
        let question = format!(
            "Was the effect {} applied? Its outcome is unknown ({unknown}), and it cannot be sent \
             again: {}",
            effect.identity, reason.detail
        );
        self.finish_task(
            effect.task.take(),
            TaskStatus::Withdrawn,
            "a person must now say whether it was applied",
        );
        self.attach_exception(effect, Cause::NeedsHuman.because(question));
        effect.add_to_timeline(
            self.context.now,
            TimelineKind::Waited,
            format!(
                "a person must say whether it was applied: {}",
                reason.detail
            ),
        );
        effect.needs_human(reason);
    }

    pub(super) fn attach_exception(&mut self, effect: &mut Effect, reason: Reason) {
        let mut task = self.new_exception(Anchor::Effect, reason);
        task.effect = Some(effect.id.clone());
        task.evidence = effect.evidence.clone();
        task.in_doubt = effect.doubt.is_some();
        self.save_task(effect.task.insert(task));
    }

    /// Records that `effect` was applied, whatever was believed of it until now.
    pub(super) fn succeed(
        &mut self,
        effect: &mut Effect,
        how: &str,
        response: Option<Json>,
        attached: Vec<Evidence>,
    ) {
        self.doubt_if_restored(effect);
        let is_handoff = effect.handoff.is_some();
        let awaits_child = effect.rules.connector == CHILD && effect.status().is_open();
        let surprise = match effect.status() {
            Status::Succeeded => return,
            status if !status.is_in_doubt() && !is_handoff && !awaits_child => {
                Some(format!("it was recorded as `{status}`"))
            }
            _ => effect
                .unwanted
                .clone()
                .or_else(|| self.invalid_reason(effect))
                .map(|reason| reason.detail),
        };
        if let Some(surprise) = surprise {
            let question = format!(
                "The effect {} was applied ({how}), although {surprise}",
                effect.identity
            );
            self.open_notice(Cause::LateSuccess.because(question), Some(&effect.id), None);
        }
        effect.add_to_timeline(self.context.now, TimelineKind::Ended, how);
        self.end(effect, Status::Succeeded, None, response, attached);
    }

    fn end(
        &mut self,
        effect: &mut Effect,
        status: Status,
        reason: Option<Reason>,
        response: Option<Json>,
        evidence: Vec<Evidence>,
    ) {
        let succeeded = status == Status::Succeeded;
        let code = reason.as_ref().map(|reason| reason.code);
        let resolution = reason
            .as_ref()
            .map_or("the effect succeeded".to_owned(), |reason| {
                format!("the effect is {status}: {}", reason.detail)
            });
        self.remember_requesters(effect, succeeded);
        self.finish_task(effect.task.take(), TaskStatus::Withdrawn, &resolution);
        self.count_member(effect, status);
        effect.end(status, reason.clone(), response.as_ref());
        if !effect.needs_payload() {
            effect.summary = None;
        }

        if code != Some(Cause::Duplicate) && effect.run == self.snapshot.instance.run {
            self.snapshot.instance.counts.endings += 1;
            let ended = PriorOutcome {
                succeeded_in: succeeded.then_some(effect.revision),
                last_succeeded: succeeded,
            };
            let prior_outcome = self
                .changes
                .prior_outcomes
                .entry(effect.identity.clone())
                .or_default();
            *prior_outcome = prior_outcome.followed_by(ended);
        }
        self.journal(JournalRecord::Ending {
            effect: effect.id.clone(),
            identity: effect.identity.clone(),
            status,
            reason: reason.clone(),
        });

        if !self.has_live_run(effect) {
            return self.report_after_run(effect);
        }
        let detail = reason.as_ref().map(|reason| reason.detail.as_str());
        let unhandled = unhandled_reason(effect);
        let origin = Origin::Ending {
            effect: effect.id.clone(),
            succeeded,
            unhandled,
            evidence,
            group: effect.group,
        };
        let data = EndingData {
            id: &effect.id,
            label: &effect.identity.label,
            revision: effect.revision,
            reason: code,
            detail,
            response: response.as_ref(),
            denial: effect.denial.as_ref(),
        };
        let mut provenance = effect.passed_on(status.as_str());
        // Its message has carried the chain on, so whatever its ending sends is a second branch.
        if sends_a_message(&effect.rules.connector) {
            provenance.chain = provenance.chain.map(Chain::forked);
        }
        self.enqueue_host_event(
            EventType::ending(&effect.identity.kind, status).to_string(),
            origin,
            effect.depth,
            provenance,
            effect.trace.clone(),
            || Json::of(&data),
        );
    }

    /// Judges the effects that waited for `first`, and then those that waited for them.
    pub(super) fn release_dependants(&mut self, first: Arc<Effect>) {
        // A list rather than recursion: a chain of `after` can be thousands long.
        let mut endings = vec![first];
        while let Some(ended) = endings.pop() {
            for id in self.effects_where(|open| {
                open.follows.as_ref() == Some(&ended.id) || open.is_twin_of(&ended)
            }) {
                let Some(mut dependant) = self.snapshot.effects.remove(&id) else {
                    continue;
                };
                self.update_dependant(Arc::make_mut(&mut dependant), &ended);
                self.changes.effects.insert(id.clone(), dependant.clone());
                if dependant.status().is_open() {
                    self.snapshot.effects.insert(id, dependant);
                } else {
                    endings.push(dependant);
                }
            }
        }
    }

    fn update_dependant(&mut self, dependant: &mut Effect, ended: &Effect) {
        let succeeded = ended.status() == Status::Succeeded;
        if dependant.behind.as_ref() == Some(&ended.id) {
            dependant.behind = self.latest_twin(dependant);
        }
        let followed = dependant.follows.take_if(|id| *id == ended.id).is_some();
        // An open effect ends as a duplicate only because the same action has succeeded.
        let done = succeeded
            || ended
                .reason
                .as_ref()
                .is_some_and(|reason| reason.code == Cause::Duplicate);
        if followed && !done {
            let reason = format!(
                "it was to follow {}, which is {}",
                ended.identity,
                ended.status()
            );
            self.cancel(dependant, Cause::PredecessorEnded.because(reason));
        } else if succeeded
            && dependant.is_twin_of(ended)
            // Only after a restore can the newer one turn out to have been applied first.
            && (repeats(dependant, ended.revision) || dependant.revision < ended.revision)
        {
            self.cancel(dependant, already_succeeded(dependant, ended.revision));
        }
    }

    /// Whether a person has taken on this effect's handoff.
    pub(super) fn is_accepted(effect: &Effect) -> bool {
        effect.task.as_ref().is_some_and(|task| {
            task.task_type == TaskType::Handoff && task.status == TaskStatus::Accepted
        })
    }
}
