//! Nobody waits for an instance that is gone, and a key that is used again is a stranger.

use super::*;

#[tokio::test]
async fn erasing_the_child_fails_the_effect_and_its_successor_reports_to_nobody() {
    let family = Family::started().await;
    family.child.delete("").await.expect(204);
    family.child.apply("go", finish(json!(1))).await;
    let effect = family
        .until(json!({"status": "failed", "reason": "erased", "child": null}))
        .await;
    assert_mentions(&effect["explanation"], &["child was erased"]);
    family.until_idle().await;
    assert_eq!(
        event_types(&family.parent).await,
        ["go", "effect:start:failed"]
    );
    assert_eq!(family.child.view().await["parents"], json!([]));
}

#[tokio::test]
async fn erasing_the_parent_cancels_the_child_and_its_successor_hears_nothing() {
    let family = Family::started().await;
    family.parent.delete("").await.expect(204);
    family.parent.apply("go", json!({})).await;
    let data = json!({"workflow": "flow", "key": "", "reason": "the parent was erased"});
    let told = json!({"data": {"event": {"data": data}}, "parents": []});
    family.child.reaches(told).await;
    family.child.apply("go", finish(json!(1))).await;
    family.until_idle().await;
    assert_eq!(event_types(&family.parent).await, ["go"]);
    family.assert_no_task().await;
}

#[tokio::test]
async fn erased_key_is_left_on_neither_side() {
    let family = Family::new().await;
    let parent = family.flow.instance("PARENT-MARKER");
    parent.apply("go", declare(start("child", json!({})))).await;
    parent.until_items("effects", json!([waiting()])).await;
    family
        .declare(start("CHILD-MARKER", finish(json!(1))))
        .await;
    family.until(json!({"status": "succeeded"})).await;
    family.until_idle().await;

    parent.delete("").await.expect(204);
    let child = family.flow.instance("CHILD-MARKER");
    child.delete("").await.expect(204);
    family
        .until(json!({"status": "succeeded", "child": null}))
        .await;
    eventually("nothing of either is left", async || {
        family.host.advance("1m").await;
        !family.host.database().holds("-MARKER").await
    })
    .await;
}

#[tokio::test]
async fn erasing_the_parent_during_the_start_cancels_the_child() {
    let family = Family::new().await;
    let child_reads = family.orders.hold_next_answer();
    family.declare(start("child", slowly(json!({})))).await;
    child_reads.reached().await;
    family.parent.delete("").await.problem(409, "in_doubt");
    family.parent.delete("?force=true").await.expect(204);
    child_reads.open();
    family.child.reaches(json!({"state": "c"})).await;
    family.until_idle().await;
}

#[tokio::test]
async fn erasing_both_at_once_leaves_no_work_behind() {
    let family = Family::started().await;
    let erased = join_all([family.parent.delete(""), family.child.delete("")]).await;
    assert!(erased.iter().all(|it| it.status == 204), "{erased:?}");
    assert_eq!(family.host.database().count("agenda").await, 0);
}

#[tokio::test]
async fn childs_workflow_is_deleted_only_after_its_parent_will_be_told() {
    let family = Family::new().await;
    let other = family.acme.deploy("other", &kin().wasm()).await;
    let elsewhere = json!({"payload": {"workflow": "other"}});
    family
        .declare(merged(start("child", json!({})), elsewhere))
        .await;
    family.until(waiting()).await;
    other.delete("").await.expect(409);
    other.instance("child").delete("").await.expect(204);
    other.delete("").await.expect(204);
    family
        .until(json!({"status": "failed", "reason": "erased"}))
        .await;
}

#[tokio::test]
async fn retention_keeps_a_child_until_it_has_reported_and_a_parent_while_it_waits() {
    let family = Family::started().await;
    let patient = family.flow.instance("patient");
    let script = declare(with_kind("keep", start("slow", json!({}))));
    patient.apply("go", merged(script, finish(json!(1)))).await;
    let parent_reads = family.hold_parent(json!({})).await;
    family.child.apply("go", finish(json!(1))).await;
    family.host.advance("1s").await;
    let stranger = family.flow.instance("stranger");
    stranger.apply("go", finish(json!(1))).await;

    let is_removed = async |instance: &Instance| {
        family.host.advance("91d").await;
        instance.get("").await.status == 404
    };
    eventually("retention has run", async || is_removed(&stranger).await).await;
    family.child.view().await;
    patient.view().await;
    parent_reads.open();
    family.until(json!({"status": "succeeded"})).await;
    eventually("the child is removed", async || {
        is_removed(&family.child).await
    })
    .await;
}
