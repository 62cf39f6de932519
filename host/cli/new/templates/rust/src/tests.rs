use stateward_sdk::testing::{Simulation, json};

use super::*;

fn opened() -> Simulation<State> {
    let mut sim = Simulation::new(workflow(), "c-1");
    sim.source::<Cart>().set(
        "c-1",
        json!({"email": "kim@example.com", "items": 3, "ordered": false}),
    );
    sim.send::<Open>(());
    sim
}

#[test]
fn a_cart_that_is_left_gets_one_reminder() {
    let mut sim = opened();
    sim.advance(days(30));

    sim.assert_state(Closed);
    assert_eq!(
        sim.received::<Remind>(),
        [json!({"to": "kim@example.com", "items": 3})]
    );
}

#[test]
fn an_order_stops_a_reminder_that_is_already_queued() {
    let mut sim = opened();
    sim.provider::<Remind>().pause();
    sim.advance(days(2));
    sim.assert_state(Reminding);

    sim.source::<Cart>().change("c-1", json!({"ordered": true}));
    sim.provider::<Remind>().resume();

    sim.assert_state(Closed);
    assert!(sim.received::<Remind>().is_empty());
}

#[test]
fn a_cart_that_is_opened_again_gets_a_new_run() {
    let mut sim = opened();
    sim.advance(days(3));
    sim.send::<Open>(());
    sim.advance(days(3));

    assert_eq!(sim.run(), 2);
    assert_eq!(sim.received::<Remind>().len(), 2);
}
