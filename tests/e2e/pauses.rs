//! A paused workflow queues its events and runs nothing, and a paused connector sends nothing.

use crate::harness::*;

fn send() -> Value {
    json!({"effects": [{"kind": "send"}]})
}

async fn pause(resource: &Client) -> Value {
    resource.post("pause", json!({})).await.ok()
}

async fn resume(resource: &Client) {
    resource.post("resume", json!({})).await.expect(204);
}

#[tokio::test]
async fn events_and_timers_wait_through_a_restart_and_then_run_in_their_order() {
    let (mut host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let order = flow.instance("1");
    let timer = json!({"timers": [{"name": "tick", "after_ms": 60_000}]});
    order.apply("go", timer).await;
    let paused = flow.post("pause", json!({"reason": "a bad release"})).await;
    let expected = json!({"resource": "workflows/flow", "by": "root", "reason": "a bad release"});
    assert_has(&paused.ok(), expected.clone());

    let first = order.send_as("first", "go", json!({"state": "b"})).await;
    assert!(!first.queued("paused").to_string().contains("a bad release"));
    host.advance("1h").await;
    host.restart().await;
    let last = order.send_as("last", "go", json!({"state": "c"})).await;
    last.queued("paused");
    let new = flow.instance("new");
    new.send("go", json!({"state": "b"})).await.queued("paused");
    order
        .send("unknown", json!({}))
        .await
        .problem(409, "no_edge");
    let stall = json!({"reason": "paused", "retry_at": null, "event": {"id": "first"}});
    let waiting = json!({"state": "a", "status": "active", "queued": 3, "stall": stall});
    assert_has(&order.view().await, waiting);
    assert_has(&flow.view().await, json!({"paused": expected}));
    assert_has(&acme.items("pauses").await, json!([expected]));

    resume(&flow).await;
    order.reaches(json!({"state": "c", "stall": null})).await;
    new.reaches(json!({"state": "b", "stall": null})).await;
    let types = column(&order.history().await, "/event/type");
    assert_eq!(types, ["go", "go", "timer:tick", "go"]);
    let trail = acme.items("audit?resource=workflows/flow").await;
    assert_eq!(column(&trail, "/action"), ["activate", "pause", "resume"]);
    assert_eq!(acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn another_change_of_configuration_does_not_end_a_pause() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let other = acme.deploy("other", &Puppet::standard().wasm()).await;
    let since = pause(&flow).await;
    let order = flow.instance("1");
    order
        .send("go", json!({"state": "b"}))
        .await
        .queued("paused");

    let fixed = Puppet::standard().on("go", json!({"state": "c"}));
    flow.upload(&fixed.wasm()).await.ok();
    acme.member("dana", &["read"]).await;
    assert_eq!(pause(&flow).await, since);
    other.instance("1").apply("go", json!({})).await;
    order.send("go", json!({})).await.queued("paused");
    assert_eq!(order.history().await, json!([]));
    let event = json!({"id": "try", "type": "go"});
    let dry_run = flow.instance("2").post("events?dry_run=true", event).await;
    let would = json!({"would": "queued", "reason": "paused", "proposal": {"state": "c"}});
    assert_has(&dry_run.ok(), would);

    resume(&flow).await;
    order.reaches(json!({"state": "c", "queued": 0})).await;
}

#[tokio::test]
async fn a_paused_workflow_sends_nothing_and_a_queued_event_may_call_its_effect_off() {
    let in_a = json!({"effects": {"send": {"valid_in": ["a"]}}});
    let (host, acme, flow) = deployed(&Puppet::standard().with(in_a).wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let soon = host.now().await + span("1m");
    let later = json!({"effects": [{"kind": "send", "options": {"not_before": soon}}]});
    let [kept, cancelled] = ["kept", "cancelled"].map(|key| flow.instance(key));
    kept.apply("go", later.clone()).await;
    cancelled.apply("go", later).await;

    pause(&flow).await;
    host.advance("1h").await;
    let paused = json!([{"status": "pending", "reason": "paused", "due_at": null}]);
    kept.until_items("effects", paused.clone()).await;
    cancelled.until_items("effects", paused).await;
    let moved = cancelled.send("go", json!({"state": "b"})).await;
    moved.queued("paused");
    assert_eq!(mail.requests().len(), 0);

    resume(&flow).await;
    kept.until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    cancelled
        .until_items("effects", json!([{"status": "cancelled"}]))
        .await;
    assert_eq!(mail.requests().len(), 1);
}

#[tokio::test]
async fn what_a_connector_resumes_passes_the_gate_afresh() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let orders = acme.source("orders", json!({})).await;
    let connector = acme.at("connectors/mail");
    pause(&connector).await;
    let bound = merged(send(), json!({"reads": [{"source": "orders"}]}));
    let instances = ["same", "changed"].map(|key| flow.instance(key));
    for instance in &instances {
        instance.apply("go", bound.clone()).await;
        instance
            .until_items("effects", json!([{"reason": "paused"}]))
            .await;
    }
    orders.set("changed", json!({"paid": true}));
    acme.put("connectors/mail", mail.config(json!({"timeout": "9s"})))
        .await
        .ok();
    host.advance("30d").await;
    assert_eq!(mail.requests().len(), 0);

    resume(&connector).await;
    for (instance, status) in instances.iter().zip(["succeeded", "stale"]) {
        instance
            .until_items("effects", json!([{"status": status}]))
            .await;
    }
    assert_eq!(mail.requests().len(), 1);
}

#[tokio::test]
async fn a_pause_uses_up_none_of_a_retry_budget() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::status(429)]);
    let order = flow.instance("1");
    order.apply("go", send()).await;
    order
        .until_items("effects", json!([{"reason": "retrying"}]))
        .await;

    let connector = acme.at("connectors/mail");
    pause(&connector).await;
    host.advance("30d").await;
    order
        .until_items("effects", json!([{"reason": "paused"}]))
        .await;
    resume(&connector).await;
    let sent = json!([{"status": "succeeded", "attempts": 2}]);
    order.until_items("effects", sent).await;
}

#[tokio::test]
async fn an_attempt_in_flight_finishes_and_its_ending_waits() {
    let ending = json!({"from": "*", "on": "effect:send:succeeded", "to": ["b"]});
    let puppet = Puppet::standard().edge(ending);
    let puppet = puppet.on("effect:send:succeeded", json!({"state": "b"}));
    let (_host, acme, flow) = deployed(&puppet.wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let answer = mail.hold_next_answer();
    let order = flow.instance("1");
    order.apply("go", send()).await;
    answer.reached().await;

    pause(&flow).await;
    answer.open();
    order
        .reaches(json!({"state": "a", "stall": {"reason": "paused"}}))
        .await;
    assert_has(&order.effects().await, json!([{"status": "succeeded"}]));
    resume(&flow).await;
    order.reaches(json!({"state": "b"})).await;
}

#[tokio::test]
async fn a_pause_needs_something_to_pause_and_goes_with_its_workflow() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    for path in [
        "workflows/none/pause",
        "connectors/none/pause",
        "connectors/none/resume",
    ] {
        acme.post(path, json!({})).await.problem(404, "not_found");
    }
    let long = json!({"reason": "x".repeat(1001)});
    flow.post("pause", long).await.problem(413, "too_large");
    resume(&flow).await;

    pause(&flow).await;
    flow.delete("").await.expect(204);
    assert_eq!(acme.items("pauses").await, json!([]));
}
