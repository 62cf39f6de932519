//! Approval rules with tiers and groups, summaries, and denials.

use stateward_sdk::effect::{Failed, Reason};

use super::*;

#[derive(Serialize, JsonSchema)]
struct Refund {
    cents: u64,
}
impl Effect for Refund {
    const KIND: &str = "refund";
    const CONNECTOR: &str = "payments";
}

fn refund(step: &mut Step, add: Add, refunds: Emit<Refund>) -> Result {
    refunds.declare(step.event_id(), Refund { cents: add.amount });
    Ok(())
}

/// Anybody approves above €100, and two of `finance` above €5,000.
fn tiers() -> Flow {
    let large = ApprovalRule::needs(2).above("/cents", 500_000);
    let rules = Rules::new()
        .summary("Refund {payload:/cents|money:EUR} for order {key}")
        .approval_rule(ApprovalRule::needs(1).above("/cents", 10_000))
        .approval_rule(large.by(["group:finance"]).exclude_sender());
    flow()
        .stay([Open], refund)
        .effect_with::<Refund>([Open], rules)
}

fn asked_by_kim(amount: u64) -> Sim {
    let mut sim = start(tiers());
    for subject in ["dana", "lee", "kim"] {
        sim.set_person(subject, ["finance"]);
    }
    sim.send_as::<Add>("kim", Add { amount });
    sim
}

#[test]
fn the_amount_decides_how_many_must_approve() {
    for (amount, needs) in [(10_000, 0), (10_001, 1), (500_000, 1), (500_001, 2)] {
        let sim = asked_by_kim(amount);
        let asked = sim.approvals().pop().map_or(0, |task| task.needs);
        assert_eq!(asked, needs, "{amount}");
        assert_eq!(sim.received::<Refund>().is_empty(), needs > 0);
    }
}

#[test]
fn two_different_members_approve_and_the_sender_is_neither() {
    let mut sim = asked_by_kim(750_000);
    assert_eq!(
        sim.approvals()[0].summary.as_deref(),
        Some("Refund €7,500.00 for order k-1")
    );
    assert!(sim.try_approve::<Refund>("kim").is_err());
    sim.approve::<Refund>("dana");
    assert!(sim.try_approve::<Refund>("dana").is_err());
    assert_eq!(sim.approvals()[0].approved_by, ["dana"]);
    assert_eq!(sim.approvals()[0].needs, 1);

    sim.approve::<Refund>("lee");
    assert_eq!(sim.statuses::<Refund>(), ["succeeded"]);
}

#[test]
fn leaving_the_group_takes_back_an_approval() {
    let mut sim = asked_by_kim(750_000);
    sim.approve::<Refund>("dana");
    sim.set_person("dana", []);
    assert_eq!(sim.approvals()[0].needs, 2);
    sim.set_person("dana", ["finance"]);
    sim.approve::<Refund>("lee");
    assert_eq!(sim.statuses::<Refund>(), ["awaiting_approval"]);
}

#[test]
fn joining_another_group_takes_back_nothing() {
    let mut sim = asked_by_kim(750_000);
    sim.approve::<Refund>("dana");
    sim.set_person("dana", ["finance", "legal"]);
    sim.approve::<Refund>("lee");
    assert_eq!(sim.statuses::<Refund>(), ["succeeded"]);
}

#[test]
fn removing_an_approver_stops_what_is_approved_and_not_sent() {
    let mut sim = asked_by_kim(750_000);
    sim.provider::<Refund>().pause();
    sim.approve_fully::<Refund>();
    sim.remove_person("dana");
    sim.provider::<Refund>().resume();
    let reason = sim.effects::<Refund>().remove(0).reason;
    assert_eq!(reason, Some(Reason::ApprovalRevoked));
}

#[test]
fn a_full_approval_needs_no_people_to_be_named() {
    let mut sim = start(tiers());
    for amount in [750_000, 20_000, 750_001] {
        sim.send::<Add>(Add { amount });
        sim.approve_fully::<Refund>();
    }
    assert_eq!(sim.statuses::<Refund>(), ["succeeded"; 3]);
}

#[test]
fn the_workflow_hears_who_denied_it_and_why() {
    fn denied(_: &mut Step, failed: Failed<Refund>) -> Result<State> {
        let denial = failed.denial.unwrap();
        assert_eq!(denial.by, "dana");
        Ok(match denial.reason.as_deref() {
            Some("it was delivered") => Closed,
            _ => InReview,
        })
    }
    let asked = || {
        let mut sim = start(tiers().edge([Open], [Closed, InReview], denied));
        sim.send::<Add>(Add { amount: 20_000 });
        sim
    };
    let mut sim = asked();
    sim.deny_because::<Refund>("dana", "it was delivered");
    sim.assert_state(Closed);

    let mut sim = asked();
    sim.deny::<Refund>("dana");
    sim.assert_state(InReview);
}
