use stateward_sdk::testing::{Simulation, json};

use super::*;

type Sim = Simulation<State, Data>;

fn requested(amount: u64) -> Sim {
    let mut sim = Simulation::new(workflow(), "r-1");
    sim.source::<Order>().set(
        "4821",
        json!({"status": "delivered", "charge": "ch_1", "refundable": 30_000}),
    );
    sim.source::<Policy>()
        .set("refunds", json!({"version": 3, "max_amount": 20_000}));
    sim.send::<Request>(json!({"order": "4821", "amount": amount}));
    sim
}

/// Under a policy that allows refunds of up to €10,000.
fn large(amount: u64) -> Sim {
    let mut sim = Simulation::new(workflow(), "r-1");
    sim.source::<Order>().set(
        "4821",
        json!({"status": "delivered", "charge": "ch_1", "refundable": amount}),
    );
    sim.source::<Policy>()
        .set("refunds", json!({"version": 3, "max_amount": 1_000_000}));
    sim.send::<Request>(json!({"order": "4821", "amount": amount}));
    sim
}

/// Approved while the provider was down, and flagged before it came back.
fn on_hold() -> Sim {
    let mut sim = requested(12_900);
    sim.provider::<Pay>().go_down();
    sim.approve::<Pay>("dana");
    sim.source::<Order>()
        .change("4821", json!({"status": "fraud_review"}));
    sim.provider::<Pay>().come_back();
    sim.advance(minutes(1));
    sim
}

#[test]
fn a_refund_is_paid_only_once_it_is_approved() {
    let mut sim = requested(12_900);
    sim.advance(days(1));
    assert_eq!(sim.statuses::<Pay>(), ["awaiting_approval"]);

    sim.approve::<Pay>("dana");
    sim.assert_state(Refunded);
    assert_eq!(
        sim.received::<Pay>(),
        [json!({"charge": "ch_1", "amount": 12_900})]
    );
}

#[test]
fn the_approver_reads_the_amount_and_the_order() {
    let sim = requested(12_900);
    assert_eq!(sim.approvals()[0].question, "Refund €129.00 for order 4821");
}

#[test]
fn above_5000_euros_it_takes_two_different_people() {
    let mut sim = large(500_000);
    sim.approve::<Pay>("dana");
    sim.assert_state(Refunded);

    let mut sim = large(500_001);
    sim.approve::<Pay>("dana");
    assert!(sim.try_approve::<Pay>("dana").is_err());
    assert!(sim.received::<Pay>().is_empty());
    sim.approve::<Pay>("lee");
    assert_eq!(sim.received::<Pay>().len(), 1);
}

#[test]
fn an_order_flagged_between_two_approvals_is_not_paid() {
    let mut sim = large(750_000);
    sim.approve::<Pay>("dana");
    sim.source::<Order>()
        .change("4821", json!({"status": "fraud_review"}));
    assert!(sim.try_approve::<Pay>("lee").is_err());
    sim.assert_state(OnHold);
    assert!(sim.received::<Pay>().is_empty());
}

#[test]
fn too_much_is_declined_with_the_reason() {
    for (amount, note) in [
        (20_001, "over the limit of policy v3"),
        (30_001, "the order has less left to refund"),
    ] {
        let sim = requested(amount);
        sim.assert_state(Declined);
        assert_eq!(sim.data().note.unwrap(), note);
        assert_eq!(sim.approvals(), []);
    }
}

#[test]
fn a_lost_answer_does_not_pay_twice() {
    let mut sim = requested(12_900);
    sim.provider::<Pay>().lose_next_answer();
    sim.approve::<Pay>("dana");
    sim.assert_state(Proposed);

    sim.advance(minutes(1));
    sim.assert_state(Refunded);
    assert_eq!(sim.received::<Pay>().len(), 1);
}

#[test]
fn an_order_flagged_after_approval_is_not_paid_until_it_is_cleared_and_approved_again() {
    let mut sim = on_hold();
    sim.assert_state(OnHold);

    sim.source::<Order>()
        .change("4821", json!({"status": "delivered"}));
    sim.send::<OrderChanged>(());
    assert_eq!(sim.statuses::<Pay>(), ["stale", "awaiting_approval"]);
    sim.approve::<Pay>("dana");
    assert_eq!(sim.received::<Pay>().len(), 1);
}

#[test]
fn a_hold_ends_after_a_week() {
    let mut sim = on_hold();
    sim.advance(days(7));
    sim.assert_state(Declined);
    assert!(sim.received::<Pay>().is_empty());
}

#[test]
fn a_stricter_policy_reaches_a_refund_that_awaits_approval() {
    let mut sim = requested(12_900);
    sim.source::<Policy>()
        .set("refunds", json!({"version": 4, "max_amount": 10_000}));
    assert!(sim.try_approve::<Pay>("dana").is_err());
    sim.assert_state(Declined);
    assert_eq!(sim.data().note.unwrap(), "over the limit of policy v4");
}

#[test]
fn an_approval_that_an_outage_outlasts_is_asked_for_again() {
    let mut sim = requested(12_900);
    sim.provider::<Pay>().go_down();
    sim.approve::<Pay>("dana");
    sim.advance(hours(4));
    assert_eq!(sim.statuses::<Pay>(), ["stale", "awaiting_approval"]);
}

#[test]
fn a_cancellation_stops_a_payment_that_is_approved_and_queued() {
    let mut sim = requested(12_900);
    sim.provider::<Pay>().pause();
    sim.approve::<Pay>("dana");
    sim.send::<Cancel>(());
    sim.provider::<Pay>().resume();
    sim.assert_state(Cancelled);
    assert!(sim.received::<Pay>().is_empty());
}

#[test]
fn a_denial_declines() {
    let mut sim = requested(12_900);
    sim.deny::<Pay>("dana");
    sim.assert_state(Declined);
    assert_eq!(sim.data().note.unwrap(), "denied by dana");
    assert_eq!(sim.handoffs(), []);
}

#[test]
fn the_reason_for_a_denial_is_noted() {
    let mut sim = requested(12_900);
    sim.deny_because::<Pay>("dana", "the parcel was signed for");
    assert_eq!(
        sim.data().note.unwrap(),
        "denied by dana: the parcel was signed for"
    );
}

#[test]
fn a_payment_that_the_provider_rejects_or_cannot_complete_goes_to_a_person() {
    let mut sims = [requested(12_900), requested(12_900)];
    sims[0]
        .provider::<Pay>()
        .reject_next(json!({"error": "charge_disputed"}));
    sims[1]
        .provider::<Pay>()
        .respond(json!({"status": "failed"}));
    for mut sim in sims {
        sim.approve::<Pay>("dana");
        sim.assert_state(Unpaid);
        assert!(
            sim.handoffs()[0]
                .question
                .contains("12900 cents for order 4821")
        );
    }
}
