//! Ending an instance whose workflow has no way out.

use super::*;
use crate::{children::Family, runs::starting};

#[tokio::test]
async fn it_is_final_where_it_stands_and_nothing_that_waited_runs() {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    let order = flow.instance("1");
    order.apply("go", send()).await;
    order
        .send_as("bad", "go", json!({"fault": "stuck"}))
        .await
        .queued("blocked");
    order
        .send_as("next", "go", json!({}))
        .await
        .queued("blocked");

    let view = order
        .post("terminate", json!({"reason": "no way out"}))
        .await;
    let expected = json!({
        "state": "a", "status": "final", "timers": [], "queued": 0, "stall": null,
        "terminated": {"by": "root", "reason": "no way out"},
    });
    assert_has(&view.ok(), expected);
    let effects = until_effects(&order, &["cancelled"]).await;
    assert_eq!(effects[0]["reason"], "terminated");
    let steps = order.history().await;
    assert_eq!(
        column(&steps, "/outcome"),
        ["applied", "skipped", "skipped", "applied"]
    );
    assert_eq!(steps[3]["event"]["type"], "host:terminated");
    assert_eq!(order.get("events/next").await.ok()["outcome"], "skipped");
    assert_eq!(acme.items("tasks").await, json!([]));
    assert_eq!(host.database().count("agenda").await, 0);

    let late = order.send("go", json!({})).await.problem(409, "no_edge");
    assert_mentions(late, &["terminated"]);
    order
        .post("terminate", json!({}))
        .await
        .problem(409, "conflict");
    let waited = order.get("?wait=5s&until=final").await.ok();
    assert_eq!(waited["met"], "final");
    let counts = json!([{"state": "a", "status": "final", "count": 1}]);
    assert_has(&flow.items("counts").await, counts);
}

#[tokio::test]
async fn doubt_survives_and_keeps_the_instance() {
    let (host, acme, flow) = deployed(&puppet().with(json!({"keep_for": "1d"})).wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::hang_up()]);
    let [doubtful, plain] = ["doubtful", "plain"].map(|key| flow.instance(key));
    doubtful.apply("go", send()).await;
    plain.apply("go", json!({})).await;
    let task = acme.only_task(json!({"reason": "needs_human"})).await;

    for instance in [&doubtful, &plain] {
        instance.post("terminate", json!({})).await.ok();
    }
    host.advance("2d").await;
    flow.until_items("instances", json!([{"key": "doubtful"}]))
        .await;
    until_effects(&doubtful, &["needs_human"]).await;
    doubtful.delete("").await.problem(409, "in_doubt");

    let resolved = acme.act(&task, "resolve", json!({"applied": false})).await;
    assert_eq!(resolved.ok()["status"], "completed");
    let is_gone_or_cancelled = async || {
        let effects = doubtful.get("effects").await;
        effects.status == 404 || effects.ok()["items"][0]["status"] == "cancelled"
    };
    eventually("the effect has ended", is_gone_or_cancelled).await;
    assert_eq!(mail.requests().len(), 1);
}

#[tokio::test]
async fn an_attempt_in_flight_is_recorded_as_it_turns_out() {
    let (_host, acme, flow) = deployed(&puppet().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let answer = mail.hold_next_answer();
    let order = flow.instance("1");
    order.apply("go", send()).await;
    answer.reached().await;

    order.post("terminate", json!({})).await.ok();
    answer.open();
    until_effects(&order, &["succeeded"]).await;
    acme.only_task(json!({"reason": "late_success"})).await;
}

#[tokio::test]
async fn a_terminated_child_is_no_success_for_its_parent() {
    let family = Family::started().await;
    family.child.post("terminate", json!({})).await.ok();
    let effects = until_effects(&family.parent, &["failed"]).await;
    assert_has(
        &effects[0],
        json!({"reason": "terminated", "can_resend": false}),
    );
}

#[tokio::test]
async fn a_terminated_parent_cancels_its_child() {
    let family = Family::started().await;
    family.parent.post("terminate", json!({})).await.ok();
    family.child.reaches(json!({"state": "c"})).await;
    until_effects(&family.parent, &["cancelled"]).await;
}

#[tokio::test]
async fn a_starting_event_begins_a_new_run() {
    let (_host, _acme, flow) = deployed(&starting().wasm()).await;
    let order = flow.instance("1");
    order.apply("begin", json!({"state": "b"})).await;
    order.post("terminate", json!({})).await.ok();
    order.apply("begin", json!({})).await;
    let expected = json!({"run": 2, "state": "a", "status": "active", "terminated": null});
    assert_has(&order.view().await, expected);
}
