//! A link belongs to one run of the child.

use super::*;

/// `go` begins a run.
async fn family() -> Family {
    let family = Family::new().await;
    let puppet = kin().with(json!({"events": {"go": {"starts": true}}}));
    family.flow.upload(&puppet.wasm()).await.ok();
    family
}

#[tokio::test]
async fn start_begins_a_new_run_and_each_run_reports_its_own_result() {
    let family = family().await;
    family
        .declare(with_kind("keep", start("child", json!({}))))
        .await;
    family.until(waiting()).await;
    // The first run's report cannot be delivered before the second has begun.
    let parent_reads = family.hold_parent(json!({})).await;
    family.child.apply("go", finish(json!("first"))).await;
    let other = family.flow.instance("other");
    let script = declare(with_kind("keep", start("child", json!({"data": "second"}))));
    other.apply("go", script).await;
    other.until_items("effects", json!([waiting()])).await;
    parent_reads.open();
    family
        .until(json!({"status": "succeeded", "response": {"data": "first"}}))
        .await;
    let parents = json!([
        {"key": "parent", "run": 1, "waiting": false},
        {"key": "other", "run": 2, "waiting": true},
    ]);
    assert_has(
        &family.child.view().await,
        json!({"run": 2, "parents": parents}),
    );

    family.child.apply("go", json!({"state": "done"})).await;
    let succeeded = json!([{"status": "succeeded", "response": {"data": "second"}}]);
    other.until_items("effects", succeeded).await;
}

#[tokio::test]
async fn late_cancellation_does_not_reach_the_next_run() {
    let family = family().await;
    family.declare(start("child", json!({}))).await;
    family.until(waiting()).await;
    let parent_reads = family.hold_parent(json!({"withdraw": ["child"]})).await;
    family.child.apply("go", finish(json!(1))).await;
    family.child.apply("go", json!({})).await;
    parent_reads.open();
    family.until(json!({"status": "succeeded"})).await;
    family.until_idle().await;
    assert_eq!(event_types(&family.child).await, ["go", "go", "go"]);
}

#[tokio::test]
async fn child_can_begin_a_new_run_of_a_parent_that_is_final() {
    let family = family().await;
    let restart = declare(start("parent", json!({})));
    let script = declare(with_kind("keep", start("child", restart)));
    family
        .parent
        .apply("go", merged(script, finish(json!(1))))
        .await;
    family.parent.reaches(json!({"run": 2})).await;
    family
        .child
        .until_items("effects", json!([waiting()]))
        .await;
    family.assert_no_task().await;
}
