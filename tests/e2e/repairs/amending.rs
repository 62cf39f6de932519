//! Setting an instance's state, data and timers, and firing a timer.

use super::*;

#[tokio::test]
async fn a_repair_is_a_step_that_is_audited_and_calls_off_what_it_makes_invalid() {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    let order = flow.instance("order-4821");
    order.apply("go", send()).await;
    let at = host.now().await + span("2d");
    let repair = json!({
        "state": "b",
        "data": {"revised": 1},
        "timers": {"tick": at},
        "reason": "paid by phone",
    });
    let dana = acme.member("dana", &["admin"]).await;
    let repaired = order.with_token(dana.token()).post("repair", repair).await;

    let timers = json!([{"name": "tick", "at": at}]);
    let expected = json!({"state": "b", "data": {"revised": 1}, "revision": 1, "timers": timers});
    assert_has(&repaired.ok(), expected);
    let effects = until_effects(&order, &["cancelled"]).await;
    assert_eq!(effects[0]["reason"], "state_left");
    let step = last_step(&order).await;
    let event = json!({"type": "host:repaired"});
    assert_has(
        &step,
        json!({"event": event, "from": "a", "to": "b", "by": "dana"}),
    );
    assert_mentions(
        &step["detail"],
        &["set the data", "`tick`", "paid by phone"],
    );
    let trail = acme.items("audit?resource=workflows/flow/instances").await;
    assert_has(&trail, json!([{"actor": "dana", "action": "repair"}]));
    assert!(!trail.to_string().contains("order-4821"), "{trail}");
    let counts = json!([{"state": "b", "status": "active", "count": 1}]);
    assert_has(&flow.items("counts").await, counts);

    host.advance("2d").await;
    order.reaches(json!({"timers": []})).await;
    assert_eq!(last_step(&order).await["event"]["type"], "timer:tick");
}

#[tokio::test]
async fn new_data_calls_off_an_effect_of_the_old_revision() {
    let (_host, _acme, flow) = deployed(&puppet().wasm()).await;
    let order = flow.instance("1");
    order.apply("go", send()).await;
    order
        .post("repair", json!({"data": {"revised": 2}}))
        .await
        .ok();
    let effects = until_effects(&order, &["cancelled"]).await;
    assert_eq!(effects[0]["reason"], "revised");
}

#[tokio::test]
async fn a_repair_that_breaks_the_definition_changes_nothing() {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    acme.limit(json!({"data_bytes": 50})).await;
    let order = flow.instance("1");
    order.apply("go", json!({"data": {}})).await;
    let before = order.view().await;
    let now = host.now().await;
    for (repair, clue) in [
        (json!({}), "nothing to change"),
        (json!({"state": "don"}), "`done`"),
        (json!({"state": "b", "data": 5}), "object"),
        (json!({"data": null}), "object"),
        (json!({"data": {"a": "x".repeat(50)}}), "the limit is 50"),
        (json!({"state": "b", "timers": {"tock": now}}), "`tick`"),
        (json!({"state": "done", "timers": {"tick": now}}), "final"),
        (json!({"status": "final"}), "state"),
    ] {
        let problem = order.post("repair", repair).await.problem(422, "invalid");
        assert_mentions(problem, &[clue]);
    }
    assert_eq!(order.view().await, before);
    let missing = flow
        .instance("2")
        .post("repair", json!({"state": "b"}))
        .await;
    missing.problem(404, "not_found");
}

#[tokio::test]
async fn a_blocked_event_runs_again_on_the_repaired_data() {
    let (_host, acme, flow) = deployed(&puppet().wasm()).await;
    let order = flow.instance("1");
    let when = json!([{"data": "/seats", "is_absent": true, "then": {"fault": "no seats"}}]);
    let sent = order.send("go", json!({"when": when, "state": "b"})).await;
    sent.queued("blocked");

    let repaired = order.post("repair", json!({"data": {"seats": 2}})).await;
    assert_has(&repaired.ok(), json!({"state": "b", "status": "active"}));
    assert_eq!(acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn a_final_instance_is_taken_up_again_and_then_not_removed() {
    let (host, _acme, flow) = deployed(&puppet().with(json!({"keep_for": "1d"})).wasm()).await;
    let [reopened, ended] = ["reopened", "ended"].map(|key| flow.instance(key));
    reopened.apply("go", json!({"state": "done"})).await;
    ended.apply("go", json!({})).await;

    let view = reopened.post("repair", json!({"state": "b"})).await.ok();
    assert_has(&view, json!({"status": "active", "run": 1}));
    let view = ended.post("repair", json!({"state": "done"})).await.ok();
    assert_has(&view, json!({"status": "final", "timers": []}));
    host.advance("2d").await;
    flow.until_items("instances", json!([{"key": "reopened"}]))
        .await;
    reopened.apply("go", json!({"state": "c"})).await;
}

#[tokio::test]
async fn a_timer_that_is_fired_does_not_fire_again() {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let order = flow.instance("1");
    order.apply("go", json!({})).await;

    let fired = order.post("timers/nudge/fire", json!({})).await;
    assert_has(&fired.ok(), json!({"timers": []}));
    until_effects(&order, &["succeeded"]).await;
    let again = order.post("timers/nudge/fire", json!({})).await;
    assert_mentions(again.problem(409, "conflict"), &["`nudge` is not set"]);
    host.advance("2h").await;
    order.apply("go", json!({})).await;
    let types = column(&order.history().await, "/event/type");
    assert_eq!(types, ["go", "host:repaired", "timer:nudge", "go"]);
    assert_eq!(mail.requests().len(), 1);
}

#[tokio::test]
async fn a_state_timer_that_was_moved_outlasts_an_upgrade_and_ends_with_its_state() {
    let (host, _acme, flow) = deployed(&puppet().wasm()).await;
    let order = flow.instance("1");
    order.apply("go", json!({})).await;
    let at = host.now().await + span("9d");
    order
        .post("repair", json!({"timers": {"nudge": at}}))
        .await
        .ok();

    flow.upload(&puppet().on("timer:tick", json!({})).wasm())
        .await
        .ok();
    assert_has(&order.view().await, json!({"timers": [{"at": at}]}));
    order.apply("go", json!({"state": "b"})).await;
    assert_has(&order.view().await, json!({"timers": []}));
}

#[tokio::test]
async fn nothing_is_done_to_an_instance_that_has_changed_since_it_was_read() {
    let (_host, _acme, flow) = deployed(&puppet().wasm()).await;
    let order = flow.instance("1");
    let tag = async || order.get("").await.header("etag").unwrap().to_owned();
    let request = async |method, path, tag: &str, body: Value| {
        Answer::to(
            order
                .request(method, path)
                .header("if-match", tag)
                .json(&body),
        )
        .await
    };
    order.apply("go", json!({"data": {"n": 1}})).await;
    let old = tag().await;
    order.apply("go", json!({"data": {"n": 2}})).await;
    for (method, path, body) in [
        (Method::POST, "repair", json!({"data": {"n": 1}})),
        (Method::POST, "timers/nudge/fire", json!({})),
        (Method::POST, "terminate", json!({})),
        (Method::DELETE, "", json!({})),
    ] {
        let refused = request(method, path, &old, body).await;
        refused.problem(412, "precondition_failed");
    }

    let repaired = request(Method::POST, "repair", &tag().await, json!({"state": "b"})).await;
    assert_has(&repaired.ok(), json!({"state": "b", "data": {"n": 2}}));
    let new = repaired.header("etag").unwrap();
    request(Method::DELETE, "", new, json!({}))
        .await
        .expect(204);
}
