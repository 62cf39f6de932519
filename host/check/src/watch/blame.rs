//! How far a guest is to blame for a step that blocked its instance: as far as somebody vouched for
//! what it read.

use stateward_rules::{
    Cause, EventType, Evidence, Read, Reason, Rule, is_host_event, json::Tree, name::quote,
    world::Run,
};

use super::Observation;
use crate::{
    Finding, Severity,
    moves::{Basis, ChildEnding, Move},
    play::Play,
    report::Code,
};

/// The rules that a proposal can break only by leaving its edge, which no record excuses.
const STRUCTURAL: [Rule; 6] = [
    Rule::NextState,
    Rule::EffectKind,
    Rule::MustRead,
    Rule::ValidIn,
    Rule::Evidence,
    Rule::Timer,
];

pub fn fault(play: &Play, run: &Run, reason: &Reason) -> Observation {
    let event = &run.event.event_type;
    let rule = run.broken_rule;
    let is_structural =
        Read::was_undeclared(reason) || rule.is_some_and(|rule| STRUCTURAL.contains(&rule));
    let code = match reason.code {
        Cause::Trap => Code::Trap,
        Cause::LimitExceeded => Code::Limit,
        Cause::ProposalRejected => Code::Proposal,
        Cause::Loop => Code::Loop,
        _ => Code::Fault,
    };
    let resting_on = |basis| {
        let basis_of = |piece: &Evidence| {
            play.record(&piece.source, Some(&piece.key))
                .map(|(_, basis)| *basis)
        };
        run.reply
            .evidence
            .iter()
            .rfind(|piece| piece.digest.is_some() && basis_of(piece) == Some(basis))
    };
    // What an earlier step took from an invented record may be in the data now. What an old version
    // took, it wrote.
    let mut since_upgrade = play
        .inputs()
        .rev()
        .take_while(|input| **input != Move::Upgrade);
    let is_invented = resting_on(Basis::Nothing).is_some()
        || since_upgrade.any(|input| {
            matches!(
                input,
                Move::Record {
                    record: Some(_),
                    basis: Basis::Nothing,
                    ..
                }
            )
        });
    let absent = run
        .reply
        .evidence
        .iter()
        .find(|piece| piece.digest.is_none());

    let (severity, aside) = match absent {
        _ if is_structural => (Severity::Failure, String::new()),
        _ if has_invented_child(play) => (
            Severity::Note,
            " (after an invented result of a child, so it does not count)".into(),
        ),
        _ if is_invented => (
            Severity::Note,
            " (on an invented record, so it does not count)".into(),
        ),
        Some(absent) if code == Code::Fault => (
            Severity::Note,
            format!(" (while {} lacks the record)", quote(&absent.source)),
        ),
        _ if code == Code::Fault && resting_on(Basis::Schema).is_some() => {
            (Severity::Warning, " (on a generated record)".into())
        }
        _ => (Severity::Failure, String::new()),
    };
    let is_unbounded = !is_host_event(event)
        && play
            .definition()
            .events
            .get(event)
            .is_none_or(|e| e.schema.is_none());
    let advice = match code {
        Code::Trap | Code::Fault if is_unbounded && severity == Severity::Failure => {
            " (the event has no schema, so a sender can put anything in it)"
        }
        Code::Trap | Code::Fault if has_error_body(run) => {
            " (a provider's error can have any body, so take the response as plain JSON)"
        }
        _ => "",
    };
    let place = format!("{} in {}", quote(event), quote(&run.before.state));
    let detail = format!(
        "{place} blocks the instance{aside}: {}{advice}",
        reason.detail
    );
    let mut observation =
        Observation::new(severity, code, event, detail).variant(rule.map_or("", Rule::as_str));
    observation.finding.log = Some(run.reply.log.trim().to_owned()).filter(|log| !log.is_empty());
    // A fault that a record excuses is the same fault on every edge, so it is told once, of the
    // source.
    let (source, observation) = match (severity, absent, resting_on(Basis::Schema)) {
        (Severity::Note, Some(absent), _) if !is_invented => {
            (absent, observation.variant("absent").self_evident())
        }
        (Severity::Warning, _, Some(generated)) => (generated, observation.variant("generated")),
        _ => return observation,
    };
    Observation {
        finding: Finding {
            subject: source.source.clone(),
            ..observation.finding
        },
        ..observation
    }
}

fn has_error_body(run: &Run) -> bool {
    let event_type = EventType::parse(&run.event.event_type);
    matches!(
        event_type,
        EventType::Effect {
            status: "failed",
            ..
        }
    ) && run
        .data
        .tree()
        .at("/response")
        .is_some_and(|body| *body != Tree::Null)
}

fn has_invented_child(play: &Play) -> bool {
    play.inputs().any(|input| match input {
        Move::Child {
            ends: ChildEnding::Final { basis, .. },
            ..
        } => *basis == Basis::Nothing,
        _ => false,
    })
}
