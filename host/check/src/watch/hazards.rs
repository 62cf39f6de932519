//! What it looks like when a guest gets a hazard wrong. Each case is read from the play alone, so
//! random walks show them too, and a sequence can be shortened without losing one.
//!
//! A case is a failure only if no sensible workflow could mean it.

use stateward_rules::{
    Cause, Effect, EventType, HUMAN, JournalRecord, Origin, Read, Status, TaskEvent, is_built_in,
    name::quote,
    world::{Handling, Occurrence, Run},
};

use super::{Observation, request::Sent};
use crate::{
    Severity::{Failure, Warning},
    play::Play,
    report::Code,
};

pub fn observations(play: &Play) -> Vec<Observation> {
    let mut seen = Vec::new();
    for what in play.new_occurrences() {
        match what {
            Occurrence::Request(request) if request.handling == Handling::Applied => {
                seen.extend(
                    Sent::of(play, request)
                        .into_iter()
                        .flat_map(Sent::observations),
                );
            }
            Occurrence::Journal(JournalRecord::Ending { effect, .. }) => {
                seen.extend(
                    play.world
                        .effect(effect)
                        .and_then(|effect| dropped(play, effect)),
                );
            }
            _ => {}
        }
    }
    for (effect, run) in play.new_effects() {
        seen.extend(
            [
                revived(play, effect, run),
                premature(play, effect, run),
                endless(play, effect),
            ]
            .into_iter()
            .flatten(),
        );
    }
    seen
}

/// A new revision cancelled it, and nothing has taken its place.
fn dropped(play: &Play, effect: &Effect) -> Option<Observation> {
    effect
        .reason
        .as_ref()
        .filter(|reason| effect.status() == Status::Cancelled && reason.code == Cause::Revised)?;
    let snapshot = play.world.snapshot();
    let run = play.new_runs().next()?;
    let kind = &effect.identity.kind;
    let is_idle = snapshot.effects.is_empty() && snapshot.instance.timers.is_empty();
    (is_idle && play.new_effects().next().is_none() && run.before.state == snapshot.instance.state)
        .then(|| {
            let detail = format!(
                "{} raises the revision, which cancels {}, and neither declares another nor sets \
                 a timer",
                quote(&run.event.event_type),
                quote(kind)
            );
            Observation::new(Warning, Code::NewRevision, kind, detail).variant("dropped")
        })
}

/// On hearing that the gate stopped an effect, the guest declares the same request free of what
/// stopped it.
fn revived(play: &Play, effect: &Effect, run: &Run) -> Option<Observation> {
    let Origin::Ending { effect: ended, .. } = &run.event.origin else {
        return None;
    };
    let ended = play
        .world
        .effect(ended)
        .filter(|ended| ended.rules.connector == effect.rules.connector)?;
    let reason = ended
        .reason
        .as_ref()
        .filter(|_| play.world.payload(&ended.id) == play.world.payload(&effect.id))?;
    let event = quote(&run.event.event_type);
    let kind = quote(&effect.identity.kind);
    let (severity, code, detail) = match reason.code {
        // A person is shown the facts as they are, whatever the step read.
        Cause::EvidenceChanged if effect.rules.connector != HUMAN => {
            let changed = ended
                .evidence
                .iter()
                .find(|piece| piece.is_named_by(reason))?;
            let reads_again = |read: &Read| read.source == changed.source;
            let is_fresh = run
                .reply
                .evidence
                .iter()
                .any(|piece| piece.source == changed.source)
                || effect.options.attach.iter().flatten().any(reads_again);
            let source = quote(&changed.source);
            let detail = format!(
                "{source} changed, and {event} declares the same {kind} again without reading it"
            );
            // One that reads something else may have found that this source has no bearing on it.
            let is_blind = run.reply.evidence.is_empty() && effect.options.attach.is_none();
            (!is_fresh).then_some((
                if is_blind { Failure } else { Warning },
                Code::ChangedEvidence,
                detail,
            ))?
        }
        Cause::ApprovalExpired | Cause::ApprovalDenied if effect.rules.approval.is_empty() => {
            let detail = format!(
                "{event} sends the same request as {kind}, which needs no approval: {}",
                reason.detail
            );
            (Failure, Code::ExpiredApproval, detail)
        }
        _ => return None,
    };
    Some(Observation::new(
        severity,
        code,
        &ended.identity.kind,
        detail,
    ))
}

/// The guest takes an assignment for an acceptance.
fn premature(play: &Play, effect: &Effect, run: &Run) -> Option<Observation> {
    let event_type = EventType::parse(&run.event.event_type);
    let EventType::Task { kind: handoff, .. } = event_type else {
        return None;
    };
    let kind = &effect.identity.kind;
    let on = |task_event| EventType::task(handoff, task_event);
    if is_built_in(&effect.rules.connector) {
        return None;
    }
    let is_heard = |event: EventType<'_>| play.definition().takes(&event.to_string());
    if event_type == on(TaskEvent::Assigned)
        && ![
            on(TaskEvent::Accepted),
            on(TaskEvent::Completed),
            EventType::ending(handoff, Status::Succeeded),
        ]
        .into_iter()
        .any(is_heard)
    {
        let detail = format!(
            "{} is declared as soon as {} is assigned, and no edge waits for anybody to accept it",
            quote(kind),
            quote(handoff)
        );
        return Some(
            Observation::new(Warning, Code::AbsentOwner, kind, detail).variant("assigned"),
        );
    }
    let payload = play
        .world
        .payload(&effect.id)
        .filter(|_| event_type == on(TaskEvent::Accepted))?;
    let same = play
        .applied()
        .filter(|sent| sent.identity.kind == *kind && sent.payload == *payload);
    same.filter_map(|sent| play.declaration(&sent.effect))
        .filter(|(_, earlier)| earlier.before.run == effect.run)
        .find(|(_, run)| EventType::parse(&run.event.event_type) == on(TaskEvent::Assigned))?;
    let detail = format!(
        "the {} that follows an acceptance of {} has already been sent on its assignment, when \
         nobody had accepted",
        quote(kind),
        quote(handoff)
    );
    Some(Observation::new(Failure, Code::AbsentOwner, kind, detail).variant("assigned"))
}

/// A handoff that nobody takes would go unnoticed.
fn endless(play: &Play, effect: &Effect) -> Option<Observation> {
    let instance = play.world.instance();
    let kind = &effect.identity.kind;
    let handoff = effect
        .handoff
        .as_ref()
        .filter(|_| effect.rules.connector == HUMAN)?;
    let has_deadline = handoff.accept_within.is_some() || effect.options.expires_at.is_some();
    (!has_deadline && instance.timers.is_empty() && instance.finished_at.is_none()).then(|| {
        let detail = format!(
            "the handoff {} has no `accept_within`, expiry or timer, so if its owner is away \
             nobody is told",
            quote(kind)
        );
        Observation::new(Warning, Code::AbsentOwner, kind, detail).self_evident()
    })
}
