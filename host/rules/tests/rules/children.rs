//! The orders in which a child's news can reach its parent.

use serde_json::json;
use stateward_rules::*;

use crate::rig::*;

/// A parent whose start is in flight.
fn starting() -> (Rig, EffectId) {
    let mut document = document();
    document["effects"]["tell"]["connector"] = json!(CHILD);
    let mut rig = Rig::of(&document);
    rig.step(declaring([ProposedEffect {
        payload: json!({"workflow": "w", "key": "k", "type": "go"}).to_string(),
        ..effect("tell", json!({}))
    }]));
    let id = rig.newest();
    assert!(matches!(rig.gate(&id, &terms()), GateAction::Send { .. }));
    (rig, id)
}

fn terms() -> ConnectorTerms {
    ConnectorTerms {
        settle: Some(Span::seconds(1)),
        ..ConnectorTerms::default()
    }
}

fn answer(rig: &mut Rig, id: &EffectId, outcome: Outcome) {
    rig.run(|machine| machine.answered(id, 1, &terms(), outcome, None));
}

fn endings(rig: &Rig) -> Vec<Status> {
    let records = rig.changes.journal.iter().map(|entry| &entry.record);
    let statuses = records.filter_map(|record| match record {
        JournalRecord::Ending { status, .. } => Some(*status),
        _ => None,
    });
    statuses.collect()
}

#[test]
fn report_that_overtakes_the_answer_to_the_start_ends_the_effect_once() {
    for (report, status) in [
        (Report::finished("done", &Json::null()), Status::Succeeded),
        (
            Report::Refused(Cause::Rejected.because("no")),
            Status::Failed,
        ),
        (Report::Erased, Status::Failed),
    ] {
        let (mut rig, id) = starting();
        rig.run(|machine| machine.take_report(&id, report.clone(), None));
        answer(&mut rig, &id, applied());
        rig.run(|machine| machine.take_report(&id, report, None));
        assert_eq!(endings(&rig), [status]);
        assert!(!rig.causes().contains(&Cause::LateSuccess));
        assert!(rig.changes.link_messages.is_empty());
    }
}

#[test]
fn waiting_parent_is_not_on_the_agenda_and_takes_no_receipt() {
    let (mut rig, id) = starting();
    answer(&mut rig, &id, applied());
    assert!(!rig.run(|machine| machine.receipted(&id, "a receipt", None)));
    let effect = rig.effect(&id);
    assert_eq!((effect.status(), effect.due), (Status::Pending, None));
}

#[test]
fn start_that_lands_after_its_cancellation_is_cancelled_too() {
    let (mut rig, id) = starting();
    answer(&mut rig, &id, lost());
    rig.step(Proposal {
        withdraw: vec![id.to_string()],
        ..Proposal::default()
    });
    rig.run(|machine| machine.looked_up(&id, 1, Lookup::Absent, None));
    assert_eq!(endings(&rig), [Status::Cancelled]);
    assert!(rig.changes.link_messages.is_empty());

    answer(&mut rig, &id, applied());
    let kinds = Vec::from_iter(rig.changes.link_messages.keys().map(|it| it.kind));
    assert_eq!(kinds, [LinkMessageKind::Cancel]);
    assert_eq!(endings(&rig), [Status::Cancelled]);
}

#[test]
fn start_under_an_id_that_has_been_reported_on_is_refused() {
    let mut rig = Rig::new();
    let id = EffectId("eff_1".into());
    let start = |machine: &mut Machine<'_>| {
        let event = Event {
            id: id.to_string(),
            event_type: "go".into(),
            data: Json::null(),
        };
        machine.child_of(Some("w".into())).receive(event, None)
    };
    let Ok(Reception::Ready(undecided)) = rig.run(start) else {
        panic!("the start is not ready")
    };
    let finish = Proposal {
        state: Some("done".into()),
        ..Proposal::default()
    };
    rig.apply(undecided, finish).unwrap();
    assert!(matches!(rig.run(start), Ok(Reception::Answered(it)) if it.duplicate));
    rig.run(|machine| machine.reported(&id));
    assert_eq!(rig.run(start).unwrap_err().code, Cause::IdReused);
}
