//! A handoff that was accepted and is not done.

use super::{Shop, open};
use crate::harness::*;

async fn accepted_by_dana() -> (Shop, Value) {
    let shop = Shop::start(json!({}), json!({})).await;
    let payload = json!({"question": "Call back?", "owner": "dana", "accept_within": "30m", "requested_at": "2040-03-01T14:00:00Z"});
    let script = json!({"effects": [{"kind": "ask", "payload": payload}]});
    shop.order("4821").apply("go", script).await;
    let task = shop.task_of("4821").await;
    shop.dana.act(&task, "accept", json!({})).await.ok();
    (shop, task)
}

async fn until_told(shop: &Shop, after_acceptance: &[&str]) {
    let told = ["assigned", "accepted"].iter().chain(after_acceptance);
    let types = ["go".to_owned()]
        .into_iter()
        .chain(told.map(|it| format!("task:ask:{it}")));
    let steps = Value::from_iter(types.map(|it| json!({"event": {"type": it}})));
    shop.order("4821").until_items("history", steps).await;
}

#[tokio::test]
async fn it_can_go_to_someone_else_and_the_workflow_hears_that_the_promise_is_void() {
    let (shop, task) = accepted_by_dana().await;
    let assigned = shop.max.act(&task, "assign", json!({"owner": "lee"})).await;
    assert_has(
        &assigned.ok(),
        json!({"status": "assigned", "owner": "lee", "at": null}),
    );
    until_told(&shop, &["declined", "assigned"]).await;
    shop.dana
        .act(&task, "accept", json!({}))
        .await
        .problem(403, "not_yours");
    shop.lee.act(&task, "accept", json!({})).await.ok();
    shop.lee.act(&task, "complete", json!({})).await.ok();
}

#[tokio::test]
async fn it_is_overdue_once_its_time_has_passed() {
    let (shop, task) = accepted_by_dana().await;
    shop.host.set_clock("2040-03-01T14:00:00Z").await;
    assert_eq!(open(&shop.lee, &task).await["overdue"], false);
    shop.host.advance("1m").await;
    let overdue = json!([{"id": task["id"], "status": "accepted", "overdue": true}]);
    shop.acme.until_items("tasks?overdue=true", overdue).await;
    until_told(&shop, &["overdue"]).await;

    shop.lee
        .act(&task, "assign", json!({"owner": "lee"}))
        .await
        .ok();
    let renewed = json!({"overdue": false, "accept_by": "2040-03-01T14:31:00Z"});
    assert_has(&open(&shop.lee, &task).await, renewed);
    let later = json!({"at": "2040-03-01T16:00:00Z"});
    assert_eq!(
        shop.lee.act(&task, "accept", later).await.ok()["overdue"],
        false
    );
    shop.host.advance("3h").await;
    until_told(
        &shop,
        &["overdue", "declined", "assigned", "accepted", "overdue"],
    )
    .await;
}
