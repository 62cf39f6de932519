//! Corners of an effect's life that the simulator's honest providers do not reach.

use serde_json::json;
use stateward_rules::*;

use crate::rig::*;

fn busy(after: Option<Span>) -> Outcome {
    Outcome::Retry {
        detail: "429".into(),
        after,
    }
}

fn revised(effects: impl IntoIterator<Item = ProposedEffect>) -> Proposal {
    Proposal {
        data: Some(r#"{"slot":1}"#.into()),
        ..declaring(effects)
    }
}

#[test]
fn the_gate_costs_no_commit_for_an_effect_that_is_not_due() {
    let mut rig = Rig::new();
    let id = rig.declare("mail", json!({}));
    assert!(matches!(
        rig.gate(&id, &ConnectorTerms::default()),
        GateAction::Send { .. }
    ));
    rig.changes = Changes::default();
    assert_eq!(rig.gate(&id, &ConnectorTerms::default()), GateAction::Idle);
    assert!(!rig.changes.any);
}

#[test]
fn an_approval_shortened_by_its_connector_is_stored() {
    let mut rig = Rig::new();
    let id = rig.declare("pay", json!({}));
    let task = rig.effect(&id).task.clone().unwrap();
    let approve = Action::Approve {
        intent: task.intent.clone().unwrap(),
        changed: None,
    };
    rig.run(|machine| {
        machine.act(
            task,
            &Actor {
                subject: "ann".into(),
                token: None,
            },
            approve,
            &ApprovalRules::default(),
        )
    })
    .unwrap();
    let approval = ApprovalRules::from(ApprovalRule {
        valid_for: Span::minutes(5),
        ..ApprovalRule::default()
    });
    let action = rig.run(|machine| {
        machine.gate(
            &id,
            Ok(&ConnectorTerms {
                approval,
                ..ConnectorTerms::default()
            }),
            None,
        )
    });
    assert_eq!(action, GateAction::CheckEvidence(Vec::new()));
    assert_eq!(
        rig.effect(&id).approvals[0].expires_at,
        rig.now + Span::minutes(5)
    );
}

#[test]
fn a_missing_connector_does_not_spend_the_budget_of_an_effect_for_next_week() {
    let mut rig = Rig::new();
    let id = rig.declare("mail", json!({"not_before": rig.now + Span::days(7)}));
    rig.run(|machine| machine.gate(&id, Err(&Cause::NotConfigured.because("no `mail`")), None));
    rig.pass(Span::days(7));
    rig.attempt(&id, &ConnectorTerms::default(), busy(None));
    assert_eq!(rig.effect(&id).status(), Status::Pending);
}

#[test]
fn a_lost_attempt_is_judged_by_the_connector_that_it_went_through() {
    let repeatable = ConnectorTerms {
        repeatable: true,
        ..ConnectorTerms::default()
    };
    let missing = Cause::NotConfigured.because("no `mail`");
    for (before, after, status) in [
        (&ConnectorTerms::default(), Ok(&repeatable), Status::Unknown),
        (&repeatable, Err(&missing), Status::Pending),
    ] {
        let mut rig = Rig::new();
        let id = rig.declare("mail", json!({}));
        rig.gate(&id, before);
        rig.pass(Span::minutes(1));
        rig.run(|machine| machine.gate(&id, after, None));
        assert_eq!(rig.effect(&id).status(), status);
    }
}

#[test]
fn a_follower_goes_on_when_its_predecessor_turns_out_to_be_done_already() {
    let mut rig = Rig::new();
    let first = rig.declare("once", json!({}));
    rig.gate(&first, &ConnectorTerms::default());
    rig.step(revised([
        effect("once", json!({})),
        effect("mail", json!({"after": {"kind": "once", "label": "a"}})),
    ]));
    rig.run(|machine| machine.answered(&first, 1, &ConnectorTerms::default(), applied(), None));
    assert!(matches!(
        rig.gate(&rig.newest(), &ConnectorTerms::default()),
        GateAction::Send { .. }
    ));
}

#[test]
fn a_daily_chain_of_effects_is_not_a_loop() {
    let mut document = document();
    document["edges"][1] = json!({"from": "*", "on": "effect:mail:succeeded", "effects": ["mail"]});
    let mut rig = Rig::of(&document);
    let mut undecided = rig.ready("go");
    for day in 0..20 {
        let next = effect("mail", json!({"not_before": rig.now + Span::days(1)}));
        rig.apply(
            undecided,
            declaring([ProposedEffect {
                label: day.to_string(),
                ..next
            }]),
        )
        .unwrap();
        rig.pass(Span::days(1));
        rig.attempt(&rig.newest(), &ConnectorTerms::default(), applied());
        undecided = rig
            .run(|machine| machine.next_event())
            .expect("the instance was braked");
    }
}

#[test]
fn a_success_that_contradicts_an_ending_is_recorded_and_opens_an_exception() {
    let mut rig = Rig::new();
    let terms = ConnectorTerms {
        settle: Some(Span::seconds(30)),
        ..ConnectorTerms::default()
    };
    let id = rig.declare("mail", json!({}));
    rig.attempt(&id, &terms, lost());
    rig.step(revised([]));
    rig.pass(Span::minutes(1));
    assert_eq!(rig.gate(&id, &terms), GateAction::LookUp { attempt: 1 });
    rig.run(|machine| machine.looked_up(&id, 1, Lookup::Absent, None));
    let ended = rig.effect(&id).clone();
    assert_eq!(ended.status(), Status::Cancelled);

    rig.changes = Changes::default();
    assert!(rig.run(|machine| machine.receipted(&id, "a receipt came", Some(ended))));
    assert_eq!(
        (rig.effect(&id).status(), rig.causes()),
        (Status::Succeeded, vec![Cause::LateSuccess])
    );
}

#[test]
fn a_receipt_for_an_effect_that_was_never_attempted_proves_nothing() {
    let mut rig = Rig::new();
    let id = rig.declare("mail", json!({}));
    assert!(!rig.run(|machine| machine.receipted(&id, "a receipt came", None)));
    assert_eq!(rig.effect(&id).status(), Status::Pending);
}

#[test]
fn retry_after_is_obeyed_up_to_an_hour() {
    for (asked, waited) in [
        (Span::ZERO, Span::seconds(1)),
        (Span::minutes(2), Span::minutes(2)),
        (Span::MAX, Span::hours(1)),
    ] {
        let mut rig = Rig::new();
        let id = rig.declare("mail", json!({}));
        rig.attempt(&id, &ConnectorTerms::default(), busy(Some(asked)));
        assert_eq!(rig.effect(&id).due, Some(Due::At(rig.now + waited)));
    }
}

#[test]
fn a_source_that_outlasts_the_budget_opens_one_exception_and_the_wait_goes_on() {
    let mut rig = Rig::new();
    let id = rig.declare("mail", json!({}));
    for hour in 0..15 {
        let check = EvidenceCheck {
            at: rig.now,
            result: CheckResult::Unavailable(Cause::SourceUnavailable.because("503")),
        };
        assert_eq!(
            rig.run(|machine| machine.gate(&id, Ok(&ConnectorTerms::default()), Some(&check))),
            GateAction::Idle
        );
        assert_eq!(rig.causes().len(), usize::from(hour >= 12));
        rig.pass(Span::hours(1));
    }
    rig.attempt(&id, &ConnectorTerms::default(), applied());
    assert!(
        rig.changes
            .tasks
            .values()
            .all(|task| task.status == TaskStatus::Withdrawn)
    );
}

#[test]
fn a_lookup_waits_as_long_as_the_provider_asked_up_to_an_hour() {
    let terms = ConnectorTerms {
        settle: Some(Span::seconds(30)),
        ..ConnectorTerms::default()
    };
    for (asked, minutes) in [(Span::minutes(10), 10), (Span::days(1), 60)] {
        let mut rig = Rig::new();
        let id = rig.declare("mail", json!({}));
        rig.attempt(
            &id,
            &terms,
            Outcome::Unknown {
                detail: "503".into(),
                after: Some(asked),
            },
        );
        rig.pass(Span::minutes(minutes - 1));
        assert_eq!(rig.gate(&id, &terms), GateAction::Idle);
        rig.pass(Span::minutes(1));
        assert_eq!(rig.gate(&id, &terms), GateAction::LookUp { attempt: 1 });
    }
}

#[test]
fn a_failed_effect_can_be_sent_again_after_its_state_was_renamed() {
    let mut rig = Rig::new();
    rig.step(Proposal {
        state: Some("sent".into()),
        ..declaring([effect("late", json!({}))])
    });
    let failed = rig.newest();
    let rejected = Outcome::Failed {
        detail: "422".into(),
        response: None,
    };
    rig.attempt(&failed, &ConnectorTerms::default(), rejected);
    let renamed = document().to_string().replace(r#""sent""#, r#""mailed""#);
    rig.activate(&serde_json::from_str(&renamed).unwrap());
    let renames = [("sent".to_owned(), "mailed".to_owned())];
    rig.workflow.renames.insert(2, renames.into());

    let ended = EndedEffect {
        effect: rig.effect(&failed).clone(),
        payload: Some(Json::null()),
        prior_outcomes: PriorOutcomes::new(),
    };
    let who = Intervention {
        by: "ann".into(),
        at: rig.now,
        reason: None,
    };
    let copy = rig.run(|machine| machine.resend(&who, ended)).unwrap();
    rig.attempt(&copy, &ConnectorTerms::default(), applied());
    assert_eq!(rig.effect(&copy).status(), Status::Succeeded);
}
