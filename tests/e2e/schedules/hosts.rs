//! Runs that are on their way when a schedule changes, or when a host crashes.

use super::*;

/// A schedule whose run of the first hour waits for a source.
async fn caught_on_its_way() -> (Rig, Gate, Source) {
    let rig = Rig::start(reading("{due}")).await;
    let orders = rig.acme.source("orders", json!({})).await;
    let gate = Gate::closed();
    orders.always(Reply::usual().after(&gate));
    rig.host.advance("1h").await;
    gate.reached().await;
    (rig, gate, orders)
}

fn reading(key: &str) -> Value {
    json!({"key": key, "data": {"reads": [{"source": "orders"}]}})
}

#[tokio::test]
async fn answered_pause_or_delete_stops_an_event_that_is_on_its_way() {
    for (method, path) in [(Method::POST, "pause"), (Method::DELETE, "")] {
        let (rig, gate, _orders) = caught_on_its_way().await;
        let answer = Answer::to(rig.tick.request(method, path)).await;
        assert!(answer.status < 300, "{answer:?}");
        gate.open();
        // It takes its turn behind the schedule's event.
        let instance = rig.flow.instance(&rig.hour(1).to_string());
        instance.send_as("mine", "go", json!({})).await.ok();
        assert_eq!(column(&instance.history().await, "/event/id"), ["mine"]);
    }
}

#[tokio::test]
async fn run_on_its_way_during_an_edit_goes_once_by_the_new_settings() {
    let (rig, gate, _orders) = caught_on_its_way().await;
    rig.put(reading("new")).await;
    gate.open();
    rig.settles(rig.hour(1)).await;
    assert_eq!(column(&rig.flow.items("instances").await, "/key"), ["new"]);
}

#[tokio::test]
async fn run_on_its_way_during_a_crash_is_sent_however_long_the_downtime() {
    let (mut rig, gate, orders) = caught_on_its_way().await;
    orders.always(Reply::usual());
    let now = rig.host.restart_after("3h").await;
    gate.open();
    rig.settles(now).await;
    assert_eq!(rig.hours().await, [1, 4]);
}

#[tokio::test]
async fn two_hosts_that_are_killed_in_turn_send_each_due_time_once() {
    let Some(server) = Postgres::start().await else {
        return;
    };
    let setup = server.setup();
    let mut hosts = [setup.clone().start().await, setup.start().await];
    let acme = hosts[0].tenant("acme").await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    let start = at_midnight(&hosts[0]).await;
    let settings = hourly(json!({"missed": "all", "key": "one"}));
    acme.put("schedules/tick", settings).await.ok();
    let one = flow.instance("one");
    for (round, host) in (0..).zip(&mut hosts) {
        host.advance("40h").await;
        let begun = format!(
            "events/schedule:tick:{}",
            start + Span::hours(40 * round + 1)
        );
        one.until(&begun, json!({"outcome": "applied"})).await;
        host.restart().await;
    }
    let ids = (1..=80).map(
        |hour| json!({"event": {"id": format!("schedule:tick:{}", start + Span::hours(hour))}}),
    );
    one.until_items("history", json!(Vec::from_iter(ids))).await;

    hosts[1].advance("500h").await;
    hosts[1]
        .post("/v1/tenants/acme/schedules/tick/pause", json!({}))
        .await
        .ok();
    let steps = column(&one.history().await, "/event/id").len() as u64;
    let skipped = acme.get("schedules/tick").await.ok()["skipped"].take();
    assert_has(
        &skipped,
        json!([{"count": 580 - steps, "reason": "paused"}]),
    );
    for host in &mut hosts {
        host.stop().await;
    }
    assert_eq!(hosts[0].database().count("receipts").await as u64, steps);
}

#[tokio::test]
async fn on_a_real_clock_it_fires_by_itself() {
    let host = Setup::fresh().await.without("--clock").start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    let put = acme
        .put("schedules/tick", hourly(json!({"every": "1s"})))
        .await
        .ok();
    for due in &put["next"].as_array().unwrap()[..2] {
        let instance = flow
            .instance(text(due))
            .reaches(json!({"state": "a"}))
            .await;
        assert!(time(&instance["created_at"]) >= time(due));
    }
}
