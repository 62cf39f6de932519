//! Actions on tasks that must be refused, and what a refusal leaves behind.

use serde_json::json;
use stateward_rules::*;

use crate::rig::*;

fn act(
    rig: &mut Rig,
    task: &Task,
    action: Action,
    demand: Option<&ApprovalRule>,
) -> Result<Task, Reason> {
    rig.run(|machine| {
        machine.act(
            task.clone(),
            &Actor {
                subject: "ann".into(),
                token: None,
            },
            action,
            &ApprovalRules(Vec::from_iter(demand.cloned())),
        )
    })
}

fn approve(task: &Task) -> Action {
    Action::Approve {
        intent: task.intent.clone().unwrap(),
        changed: None,
    }
}

fn awaiting_approval() -> (Rig, EffectId, Task) {
    let mut rig = Rig::new();
    let id = rig.declare("pay", json!({}));
    let task = rig.effect(&id).task.clone().unwrap();
    (rig, id, task)
}

fn assigned() -> (Rig, Task) {
    let mut rig = Rig::new();
    let id = rig.declare("ask", json!({}));
    rig.gate(&id, &ConnectorTerms::default());
    let task = rig.effect(&id).task.clone().unwrap();
    let task = act(
        &mut rig,
        &task,
        Action::Assign {
            owner: "ann".into(),
        },
        None,
    )
    .unwrap();
    (rig, task)
}

#[test]
fn an_old_copy_of_an_approval_cannot_reopen_an_effect_in_flight() {
    let (mut rig, id, task) = awaiting_approval();
    act(&mut rig, &task, approve(&task), None).unwrap();
    rig.gate(&id, &ConnectorTerms::default());
    rig.changes = Changes::default();
    assert_eq!(
        act(&mut rig, &task, approve(&task), None).unwrap_err().code,
        Cause::TaskConflict
    );
    assert_eq!(rig.snapshot.effects[&id].status(), Status::Attempting);
}

#[test]
fn an_old_copy_of_an_exception_cannot_skip_another_event() {
    let mut rig = Rig::new();
    let block = |rig: &mut Rig| {
        let undecided = rig.ready("go");
        rig.conclude(
            undecided,
            Conclusion::Fault(Cause::Trap.because("unreachable")),
        )
        .unwrap();
        rig.snapshot.instance.stall.clone().unwrap().task.unwrap()
    };
    let first = block(&mut rig);
    act(&mut rig, &first, Action::Skip, None).unwrap();
    block(&mut rig);
    rig.changes = Changes::default();
    assert_eq!(
        act(&mut rig, &first, Action::Skip, None).unwrap_err().code,
        Cause::TaskConflict
    );
    assert_eq!(rig.snapshot.inbox.len(), 1);
}

#[test]
fn an_approval_that_nobody_can_give_fails_instead_of_waiting_for_ever() {
    let (mut rig, id, task) = awaiting_approval();
    let demand = ApprovalRule {
        valid_for: Span::hours(1),
        approvers: Some(vec!["bo".into()]),
        ..ApprovalRule::default()
    };
    assert_says(
        act(&mut rig, &task, approve(&task), Some(&demand))
            .unwrap_err()
            .detail,
        "different approvers",
    );
    assert_eq!(
        (rig.effect(&id).status(), rig.causes()),
        (Status::Failed, vec![Cause::UnhandledEnding])
    );
}

#[test]
fn an_approval_must_name_the_intent_that_was_shown() {
    let (mut rig, id, task) = awaiting_approval();
    let other = Action::Approve {
        intent: "0".repeat(64),
        changed: None,
    };
    assert_eq!(
        act(&mut rig, &task, other, None).unwrap_err().code,
        Cause::IntentMismatch
    );
    assert_eq!(rig.effect(&id).status(), Status::AwaitingApproval);
}

#[test]
fn a_handoff_cannot_be_accepted_for_a_time_that_is_past() {
    let (mut rig, task) = assigned();
    let at = Some(rig.now);
    rig.pass(Span::seconds(1));
    assert_says(
        act(&mut rig, &task, Action::Accept { at }, None)
            .unwrap_err()
            .detail,
        "already past",
    );
}

#[test]
fn a_handoff_stays_accepted_until_its_answer_is_one_that_the_guest_can_read() {
    let (mut rig, task) = assigned();
    rig.limits.event_bytes = 16;
    act(&mut rig, &task, Action::Accept { at: None }, None).unwrap();
    for (answer, problem) in [
        ("7", "`output` schema"),
        (r#""\ud800""#, "surrogate"),
        (r#""far, far too long""#, "limit is 16"),
    ] {
        let refusal = act(
            &mut rig,
            &task,
            Action::Complete {
                answer: unchecked(answer),
            },
            None,
        )
        .unwrap_err();
        assert_says(refusal.detail, problem);
    }
    act(
        &mut rig,
        &task,
        Action::Complete {
            answer: parsed(r#""called""#),
        },
        None,
    )
    .unwrap();
    assert_eq!(rig.effect(&rig.newest()).status(), Status::Succeeded);
}
