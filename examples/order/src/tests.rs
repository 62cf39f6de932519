use stateward_sdk::testing::{Simulation, json};

use super::*;

type Sim = Simulation<State, Data>;

fn place_with(prepare: impl FnOnce(&mut Sim)) -> Sim {
    let mut sim = Simulation::new(workflow(), "o-1");
    prepare(&mut sim);
    sim.send::<Place>(json!({"item": "lamp", "cents": 4900}));
    sim
}

fn refuse_next<A: Action>(sim: &mut Sim) {
    sim.provider::<A>().reject_next(json!({}));
}

#[test]
fn an_order_is_charged_and_shipped() {
    let sim = place_with(|_| ());
    sim.assert_state(Shipped);
    assert_eq!(
        sim.received::<Charge>(),
        [json!({"action": "charge", "order": "o-1", "item": "lamp", "cents": 4900})]
    );
}

#[test]
fn a_declined_card_releases_the_goods_and_refunds_nothing() {
    let sim = place_with(refuse_next::<Charge>);
    sim.assert_state(Failed);
    assert_eq!(sim.data().failed_to.unwrap(), "charge");
    assert_eq!(sim.statuses::<Release>(), ["succeeded"]);
    assert!(sim.statuses::<Refund>().is_empty());
}

#[test]
fn the_goods_are_released_only_after_the_refund() {
    let mut sim = place_with(|sim| {
        sim.provider::<Ship>().pause();
    });
    sim.provider::<Refund>().pause();
    refuse_next::<Ship>(&mut sim);
    sim.provider::<Ship>().resume();
    sim.assert_state(Refunding);
    assert!(sim.statuses::<Release>().is_empty());

    sim.provider::<Refund>().resume();
    sim.assert_state(Failed);
    assert_eq!(sim.statuses::<Release>(), ["succeeded"]);
}

#[test]
fn a_shipment_in_doubt_is_not_refunded() {
    let mut sim = place_with(|sim| {
        sim.provider::<Ship>().lose_next_answer();
    });
    sim.advance(minutes(1));
    sim.assert_state(Shipped);
    assert!(sim.statuses::<Refund>().is_empty());
}

#[test]
fn an_order_is_not_placed_again() {
    let mut sim = place_with(|_| ());
    sim.assert_refused::<Place>(json!({"item": "lamp", "cents": 4900}), "placed already");
}
