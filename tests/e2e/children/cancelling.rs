//! A child that was started hears once that it is not wanted, and its parent is told the truth.

use super::*;

fn withdraw() -> Value {
    json!({"withdraw": ["child"]})
}

#[tokio::test]
async fn each_way_of_cancelling_tells_the_child_once() {
    let family = Family::new().await;
    let expiry = family.host.now().await + span("30d");
    let cases = [
        (Some(withdraw()), "cancelled", "withdrawn", "withdrew"),
        (
            Some(json!({"state": "c"})),
            "cancelled",
            "state_left",
            "`c`",
        ),
        (Some(finish(json!(1))), "cancelled", "state_left", "`done`"),
        (
            Some(json!({"data": {"revised": 1}})),
            "cancelled",
            "revised",
            "revision",
        ),
        (None, "stale", "expired", "expired"),
    ];
    for (number, (script, status, reason, hint)) in cases.into_iter().enumerate() {
        let parent_key = format!("parent-{number}");
        let parent = family.flow.instance(&parent_key);
        let child = family.flow.instance(&number.to_string());
        let options = json!({"options": {"expires_at": expiry}});
        let effect = merged(start(&number.to_string(), json!({})), options);
        parent.apply("go", declare(effect)).await;
        parent.until_items("effects", json!([waiting()])).await;
        match script {
            Some(script) => drop(parent.apply("go", script).await),
            None => drop(family.host.advance("30d").await),
        }
        let ended = json!([{"status": status, "reason": reason}]);
        let effect = parent.until_items("effects", ended).await[0].take();
        let data = json!({"workflow": "flow", "key": parent_key, "effect": effect["id"]});
        let view = child
            .reaches(json!({"data": {"event": {"data": data}}}))
            .await;
        assert_mentions(&view["data"]["event"]["data"]["reason"], &[hint]);

        child.apply("go", finish(json!(1))).await;
        family.until_idle().await;
        assert_eq!(event_types(&child).await, ["go", "host:cancelled", "go"]);
        assert_eq!(parent.effects().await[0]["status"], status);
    }
    family.assert_no_task().await;
}

#[tokio::test]
async fn cancellation_is_quiet_where_no_edge_takes_it() {
    let family = Family::started().await;
    family.child.apply("go", json!({"state": "b"})).await;
    family.parent.apply("go", withdraw()).await;
    family.until(json!({"status": "cancelled"})).await;
    family.child.apply("go", json!({"state": "a"})).await;
    family.until_idle().await;
    assert_eq!(event_types(&family.child).await, ["go", "go", "go"]);
    family.assert_no_task().await;
}

#[tokio::test]
async fn child_that_was_never_started_is_told_nothing() {
    let family = Family::new().await;
    family.child.apply("go", json!({})).await;
    family
        .declare(with_kind("vetted", start("child", json!({}))))
        .await;
    let task = family.acme.only_task(json!({"type": "approval"})).await;
    family.acme.act(&task, "deny", json!({})).await.ok();
    family.until_idle().await;
    assert_eq!(event_types(&family.child).await, ["go"]);
}

#[tokio::test]
async fn start_that_still_waits_at_the_child_is_taken_back() {
    let family = Family::new().await;
    let held = merged(
        start("child", json!({})),
        json!({"payload": {"type": "later"}}),
    );
    family.declare(held).await;
    family.until(waiting()).await;
    family.parent.apply("go", withdraw()).await;
    family.until(json!({"status": "cancelled"})).await;
    family.child.apply("go", json!({"state": "b"})).await;
    family.until_idle().await;
    assert_has(
        &family.child.history().await,
        json!([{"event": {"type": "later"}, "outcome": "skipped"}, {"to": "b"}]),
    );
    family.assert_no_task().await;
}

#[tokio::test]
async fn cancellation_during_the_start_follows_it() {
    let family = Family::new().await;
    let child_reads = family.orders.hold_next_answer();
    family.declare(start("child", slowly(json!({})))).await;
    child_reads.reached().await;
    family.parent.apply("go", withdraw()).await;
    family.until(json!({"status": "attempting"})).await;
    child_reads.open();
    family.until(json!({"status": "cancelled"})).await;
    family.until_idle().await;
    assert_eq!(event_types(&family.child).await, ["go", "host:cancelled"]);
}

#[tokio::test]
async fn cancelling_a_child_that_has_finished_succeeds_and_opens_a_task() {
    let family = Family::started().await;
    let parent_reads = family.hold_parent(withdraw()).await;
    family.child.apply("go", finish(json!("shipped"))).await;
    parent_reads.open();
    let effect = family.until(json!({"status": "succeeded"})).await;
    let task = json!({"reason": "late_success", "effect": effect["id"]});
    family.acme.only_task(task).await;
    family.until_idle().await;
    assert_eq!(
        event_types(&family.parent).await,
        ["go", "go", "effect:start:succeeded"]
    );
}

#[tokio::test]
async fn cancellation_reaches_grandchildren() {
    let family = Family::new().await;
    let script = declare(start("grandchild", json!({})));
    family.declare(start("child", script)).await;
    family.until(waiting()).await;
    family
        .child
        .until_items("effects", json!([waiting()]))
        .await;
    family.parent.apply("go", withdraw()).await;
    let told = json!({"event": {"type": "host:cancelled", "data": {"key": "child"}}});
    let grandchild = family.flow.instance("grandchild");
    grandchild.reaches(json!({"data": told})).await;
}

#[tokio::test]
async fn one_parents_cancellation_leaves_the_other_waiting() {
    let family = Family::started().await;
    let other = family.flow.instance("other");
    other.apply("go", declare(start("child", json!({})))).await;
    other.until_items("effects", json!([waiting()])).await;
    family.parent.apply("go", withdraw()).await;
    family.child.reaches(json!({"state": "c"})).await;
    family.child.apply("go", finish(json!(1))).await;
    let succeeded = json!([{"status": "succeeded"}]);
    other.until_items("effects", succeeded).await;
    family.until(json!({"status": "cancelled"})).await;
}

#[tokio::test]
async fn step_can_replace_a_child_under_the_same_label() {
    let family = Family::started().await;
    let replace = merged(withdraw(), declare(start("second", json!({}))));
    family.parent.apply("go", replace).await;
    let effects = json!([{"status": "cancelled", "reason": "withdrawn"}, waiting()]);
    family.parent.until_items("effects", effects).await;
}
