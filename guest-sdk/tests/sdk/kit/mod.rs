//! The test kit. The examples' own tests use it too.

mod approvals;
mod children;
mod errors;
mod failures;
mod groups;
mod limits;
mod memory;
mod order;
mod people;
mod providers;
mod received;
mod versions;

use stateward_sdk::testing::{Delivery, Simulation, json};

use crate::{State::*, *};

type Sim = Simulation<State, Data>;

fn add(step: &mut Step, add: Add) -> Result {
    step.data.total += add.amount;
    Ok(())
}

fn mail<On>(step: &mut Step, _: On, orders: Read<Order>, mail: Emit<Mail>) -> Result {
    orders.require(step.key())?;
    mail.declare(step.event_id(), Mail { text: "hello" });
    Ok(())
}

/// `Poke` reads the order and sends a mail.
fn mailer(rules: Rules) -> Flow {
    flow()
        .stay([Open], mail::<Poke>)
        .effect_with::<Mail>([Open], rules)
}

fn start(workflow: Flow) -> Sim {
    let mut sim = Simulation::new(workflow, "k-1");
    sim.source::<Order>()
        .set("k-1", json!({"paid": false, "version": 1}));
    sim
}

#[test]
fn a_sender_is_told_what_the_host_would_say() {
    let mut sim = start(flow().stay([Open], add));
    assert_eq!(
        sim.deliver::<Add>("a", Add { amount: 2 }),
        Delivery::Applied
    );
    assert_eq!(
        sim.deliver::<Add>("a", json!({"amount": 2.0})),
        Delivery::Duplicate
    );
    let reused = sim.deliver::<Add>("a", Add { amount: 3 });
    assert!(matches!(reused, Delivery::Refused(why) if why.contains("new id")));
    sim.assert_refused::<Add>(json!({"amount": "2"}), "breaks its schema");
    sim.assert_refused::<Poke>((), "no edge takes `poke`");
    sim.send::<Add>(json!({"amount": 100.0}));
    assert_eq!(sim.data().total, 102);
}

#[test]
fn a_timer_fires_at_its_moment_unless_the_host_was_down() {
    let fired_after = |pass: fn(&mut Sim, Duration)| {
        let note = |step: &mut Step, _: Fired<Nudge>| {
            step.data.total = step.now().since(step.entered_at()).as_millis();
            Ok(())
        };
        let mut sim = start(
            flow()
                .ignore::<Poke>([Open])
                .timer::<Nudge>(Open, days(2))
                .stay([Open], note),
        );
        sim.advance_to("2030-01-01T00:00:00Z".parse().unwrap());
        sim.send::<Poke>(());
        pass(&mut sim, days(5));
        assert_eq!(sim.now().to_string(), "2030-01-06T00:00:00Z");
        stateward_sdk::millis(sim.data().total)
    };
    assert_eq!(fired_after(Sim::advance), days(2));
    assert_eq!(fired_after(Sim::downtime), days(5));
}

#[test]
fn a_step_waits_for_a_source_that_is_down() {
    let mut sim = start(mailer(Rules::new()));
    sim.source::<Order>().go_down();
    assert_eq!(sim.deliver::<Poke>("a", ()), Delivery::Queued);
    sim.advance(hours(2));
    assert!(sim.effects::<Mail>().is_empty());
    assert!(
        sim.exceptions()[0]
            .question
            .contains("`orders` cannot answer")
    );

    sim.source::<Order>().come_back();
    sim.advance(minutes(5));
    assert_eq!(sim.statuses::<Mail>(), ["succeeded"]);
    assert_eq!(sim.exceptions(), []);
}

#[test]
fn a_queued_effect_leaves_only_while_what_was_read_holds() {
    let after = |change: fn(stateward_sdk::testing::Source)| {
        let mut sim = start(mailer(Rules::new()));
        sim.provider::<Mail>().pause();
        sim.send::<Poke>(());
        change(sim.source::<Order>());
        sim.provider::<Mail>().resume();
        (sim.statuses::<Mail>()[0], sim.received::<Mail>().len())
    };
    assert_eq!(
        after(|orders| _ = orders.change("k-1", json!({"version": 2}))),
        ("succeeded", 1)
    );
    assert_eq!(
        after(|orders| _ = orders.change("k-1", json!({"paid": true}))),
        ("stale", 0)
    );
    assert_eq!(after(|orders| _ = orders.remove("k-1")), ("stale", 0));
    assert_eq!(after(|orders| _ = orders.go_down()), ("pending", 0));
}

#[test]
fn any_change_to_a_versioned_record_counts() {
    let mut sim = start(mailer(Rules::new()));
    sim.source::<Order>().versioned_by("/version");
    sim.send::<Poke>(());
    sim.provider::<Mail>().pause();
    sim.send::<Poke>(());
    sim.source::<Order>().change("k-1", json!({"version": 2}));
    sim.provider::<Mail>().resume();
    assert_eq!(sim.statuses::<Mail>(), ["succeeded", "stale"]);
}

#[test]
fn a_change_merges_into_the_record() {
    let mut sim = start(flow());
    let orders = sim.source::<Order>().set(
        "a",
        json!({"to": {"name": "Kim", "city": "Oslo"}, "gift": true}),
    );
    let orders = orders.change("a", json!({"to": {"city": "Bern"}, "gift": null}));
    assert_eq!(
        orders.get("a"),
        Some(json!({"to": {"name": "Kim", "city": "Bern"}}))
    );
}

#[test]
fn an_event_for_another_instance_is_captured() {
    let tell = |_: &mut Step, _: Poke, tell: Emit<Tell<Add>>| {
        tell.declare("", Tell::new("counter", "visits", Add { amount: 1 }));
        Ok(())
    };
    let mut sim = start(flow().stay([Open], tell).effect::<Tell<Add>>(Anywhere));
    sim.send::<Poke>(());
    let told =
        json!({"workflow": "counter", "key": "visits", "type": "add", "data": {"amount": 1}});
    assert_eq!(sim.received::<Tell<Add>>(), [told]);
}

#[test]
fn a_cron_timer_fires_at_each_occurrence_and_once_after_downtime() {
    struct Renew;
    impl Timer for Renew {
        const NAME: &str = "renew";
        const REPEATS: bool = true;
    }
    fn subscribe(step: &mut Step, _: Poke) -> Result {
        step.repeat_timer::<Renew>("0 9 * * *", "Asia/Tokyo");
        Ok(())
    }
    fn renew(step: &mut Step, _: Fired<Renew>) -> Result {
        step.data.total += 1;
        Ok(())
    }
    let mut sim = start(flow().stay([Open], subscribe).stay([Open], renew));
    sim.send::<Poke>(());
    sim.advance(days(30));
    assert_eq!(sim.data().total, 30);
    sim.downtime(days(30));
    assert_eq!(sim.data().total, 31);
}
