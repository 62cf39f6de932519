//! A connector's limits hold in a simulation as they do on a host.

use super::*;

#[test]
fn effects_wait_their_turns_in_order() {
    let mut sim = start(mailer(Rules::new()));
    sim.provider::<Mail>()
        .limits(json!([{"max": 2, "per": "7d", "by": "{payload:/text}"}]));
    for _ in 0..5 {
        sim.send::<Poke>(());
        sim.advance(days(1));
    }
    assert_eq!(sim.received::<Mail>().len(), 2);
    sim.advance(days(2));
    let (sent, waits) = ("succeeded", "pending");
    assert_eq!(sim.statuses::<Mail>(), [sent, sent, sent, waits, waits]);

    sim.provider::<Mail>().limits(json!([]));
    assert_eq!(sim.statuses::<Mail>(), [sent; 5]);
    assert_eq!(sim.exceptions(), []);
}

#[test]
fn an_excess_fails_with_its_own_reason_and_so_does_a_missing_amount() {
    let mut sim = start(mailer(Rules::new()));
    sim.provider::<Mail>()
        .limits(json!([{"max": 1, "per": "1d", "over": "fail"}]));
    sim.send::<Poke>(());
    sim.send::<Poke>(());
    sim.provider::<Mail>()
        .limits(json!([{"max": 9, "per": "1d", "sum": "/cents"}]));
    sim.send::<Poke>(());
    assert_eq!(sim.statuses::<Mail>(), ["succeeded", "failed", "failed"]);
    assert!(
        sim.exceptions()[0]
            .question
            .contains("would exceed the limit of 1 per 1d")
    );
    assert!(sim.exceptions()[1].question.contains("nothing at `/cents`"));
}
