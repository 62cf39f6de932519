//! When timers are armed, disarmed and fired. Due timers go before any new event, so an event that
//! is applied first shows that none was due.

mod stepping;

use crate::harness::*;

/// `b` has the timer `tick`, of a day.
fn timed() -> Puppet {
    Puppet::standard().with(json!({"states": {"b": {"timers": {"tick": "1d"}}}}))
}

fn set_tick(after: &str) -> Value {
    json!({"timers": [{"name": "tick", "after_ms": span(after).millis()}]})
}

/// How often `tick` has fired by now.
async fn firings(order: &Instance) -> usize {
    order.apply("go", json!({})).await;
    column(&order.history().await, "/event/type")
        .iter()
        .filter(|event_type| *event_type == "timer:tick")
        .count()
}

#[tokio::test]
async fn state_timer_fires_on_time_and_once() {
    let (host, _, flow) = deployed(&timed().wasm()).await;
    let order = flow.instance("1");
    order.apply("go", json!({"state": "b"})).await;

    host.advance("86399999ms").await;
    assert_eq!(firings(&order).await, 0);
    let due = host.advance("1ms").await;
    order
        .until_items(
            "history",
            json!([{}, {}, {"event": {"type": "timer:tick"}, "at": due, "to": "b"}]),
        )
        .await;
    host.advance("30d").await;
    assert_eq!(firings(&order).await, 1);
}

#[tokio::test]
async fn staying_does_not_rearm_a_state_timer_but_entering_again_does() {
    let (host, _, flow) = deployed(&timed().wasm()).await;
    let order = flow.instance("1");
    let start = host.now().await;
    order.apply("go", json!({"state": "b"})).await;

    host.advance("12h").await;
    order.apply("go", json!({"state": "b"})).await;
    let armed =
        json!({"entered_at": start, "timers": [{"name": "tick", "at": start + span("1d")}]});
    assert_has(&order.view().await, armed);

    order.apply("go", json!({"state": "a"})).await;
    assert_eq!(order.view().await["timers"], json!([]));
    order.apply("go", json!({"state": "b"})).await;
    host.advance("23h").await;
    assert_eq!(firings(&order).await, 0);
    host.advance("1h").await;
    assert_eq!(firings(&order).await, 1);
}

#[tokio::test]
async fn initial_states_timer_counts_from_the_first_event() {
    let puppet = Puppet::standard().with(json!({"states": {"a": {"timers": {"tick": "1d"}}}}));
    let (host, _, flow) = deployed(&puppet.wasm()).await;
    let order = flow.instance("1");
    let born = host.advance("5d").await;
    order.apply("go", json!({})).await;

    assert_has(
        &order.view().await["timers"],
        json!([{"at": born + span("1d")}]),
    );
    host.advance("1d").await;
    order
        .until_items("history", json!([{}, {"event": {"type": "timer:tick"}}]))
        .await;
}

#[tokio::test]
async fn proposed_timer_outlives_its_state_until_replaced_cleared_or_final() {
    let (host, _, flow) = deployed(&Puppet::standard().wasm()).await;
    let sequels = [
        json!({"state": "c"}),
        set_tick("2h"),
        json!({"timers": [{"name": "tick"}]}),
        json!({"state": "done"}),
    ];
    let [moved, replaced, cleared, finished] =
        ["moved", "replaced", "cleared", "finished"].map(|key| flow.instance(key));
    for (order, sequel) in [&moved, &replaced, &cleared, &finished]
        .into_iter()
        .zip(sequels)
    {
        order.apply("go", set_tick("1h")).await;
        order.apply("go", sequel).await;
    }

    host.advance("1h").await;
    assert_eq!(
        [
            firings(&moved).await,
            firings(&replaced).await,
            firings(&cleared).await
        ],
        [1, 0, 0]
    );
    host.advance("1h").await;
    assert_eq!(
        [
            firings(&moved).await,
            firings(&replaced).await,
            firings(&cleared).await
        ],
        [1, 1, 0]
    );
    assert_eq!(finished.view().await["timers"], json!([]));
}

#[tokio::test]
async fn queued_firing_is_dropped_if_its_timer_changed_meanwhile() {
    let (host, acme, flow) = deployed(&timed().wasm()).await;
    let orders = acme.source("orders", json!({})).await;
    orders.go_down();
    let sequels = [
        ("rearmed", set_tick("9d"), 0),
        ("left", json!({"state": "c"}), 0),
        ("untouched", json!({}), 1),
    ];
    for (key, sequel, _) in &sequels {
        flow.instance(key).apply("go", json!({"state": "b"})).await;
        let stuck = merged(sequel.clone(), json!({"reads": [{"source": "orders"}]}));
        flow.instance(key)
            .send("go", stuck)
            .await
            .queued("source_unavailable");
    }

    let now = host.advance("1d").await;
    for (key, ..) in &sequels {
        let order = flow.instance(key);
        order.reaches(json!({"queued": 2})).await;
        eventually("the read fails again", async || {
            time(&order.view().await["stall"]["retry_at"]) > now
        })
        .await;
    }
    orders.come_back();
    host.advance("5m").await;

    for (key, _, expected) in sequels {
        flow.instance(key).reaches(json!({"queued": 0})).await;
        assert_eq!(firings(&flow.instance(key)).await, expected, "{key}");
    }
}

#[tokio::test]
async fn timers_that_came_due_during_downtime_each_fire_once() {
    let (mut host, _, flow) = deployed(&Puppet::standard().wasm()).await;
    let orders: Vec<_> = (0..150)
        .map(|key| flow.instance(&key.to_string()))
        .collect();
    join_all(orders.iter().map(|order| order.apply("go", set_tick("1d")))).await;

    let later = host.restart_after("30d").await;

    for order in &orders {
        order
            .until_items(
                "history",
                json!([{}, {"event": {"type": "timer:tick"}, "at": later}]),
            )
            .await;
    }
    host.restart().await;
    assert_eq!(join_all(orders.iter().map(firings)).await, [1; 150]);
}

#[tokio::test]
async fn timers_that_are_due_together_fire_earliest_first() {
    let (host, _, flow) = deployed(
        &Puppet::standard()
            .edge(json!({"from": "*", "on": "timer:tock"}))
            .wasm(),
    )
    .await;
    let order = flow.instance("1");
    order
        .apply(
            "go",
            json!({
                "timers": [{"name": "tick", "after_ms": 2000}, {"name": "tock", "after_ms": 1000}],
            }),
        )
        .await;

    host.advance("1h").await;
    order.reaches(json!({"timers": []})).await;
    assert_eq!(
        column(&order.history().await, "/event/type"),
        ["go", "timer:tock", "timer:tick"]
    );
}

#[tokio::test]
async fn timer_fires_on_the_real_clock() {
    let host = Setup::fresh().await.without("--clock").start().await;
    let order = host
        .tenant("acme")
        .await
        .deploy("flow", &Puppet::standard().wasm())
        .await
        .instance("1");
    order.apply("go", set_tick("200ms")).await;

    let history = order
        .until_items("history", json!([{}, {"event": {"type": "timer:tick"}}]))
        .await;
    assert!(time(&history[1]["at"]) > time(&history[0]["at"]));
}

#[tokio::test]
async fn moved_timer_fires_unprompted_at_its_last_time() {
    let (host, _, flow) = deployed(&Puppet::standard().wasm()).await;
    let start = host.now().await;
    let cases = [
        ("back", &["1h", "9h", "2h"][..]),
        ("later", &["1h", "3h"]),
        ("sooner", &["9h", "4h"]),
    ];
    for (key, afters) in cases {
        for after in afters {
            flow.instance(key).apply("go", set_tick(after)).await;
        }
    }
    host.advance("1h").await;
    let passed = format!("agenda WHERE due_at <= {}", (start + span("1h")).millis());
    eventually("the early place is given up", async || {
        host.database().count(&passed).await == 0
    })
    .await;
    for (key, afters) in cases {
        let mut history = vec![json!({"event": {"type": "go"}}); afters.len()];
        history.push(json!({"event": {"type": "timer:tick"}, "at": host.advance("1h").await}));
        flow.instance(key)
            .until_items("history", history.into())
            .await;
    }
}
