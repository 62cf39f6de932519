//! What a task tells of a retry, and of the task that took its place.

use super::{Shop, approve, open, refund};
use crate::harness::*;

#[tokio::test]
async fn an_approval_whose_facts_changed_names_the_one_that_replaced_it() {
    let shop = Shop::with_approval(json!({})).await;
    let old = shop.ask("4821", json!({})).await;
    shop.orders.set("4821", json!({"status": "returned"}));
    approve(&shop.dana, &old)
        .await
        .problem(409, "evidence_changed");
    assert_eq!(open(&shop.dana, &old).await["replaced_by"], Value::Null);

    let new = shop.ask("4821", json!({})).await;
    assert_eq!(open(&shop.dana, &old).await["replaced_by"], new["id"]);
}

#[tokio::test]
async fn a_retry_says_whether_the_event_failed_again() {
    let shop = Shop::with_approval(json!({})).await;
    let puppet = |script| Puppet::standard().on("go", script).wasm();
    let read = json!([{"source": "orders"}]);
    let when = json!([{"read": "/status", "is": "delivered", "then": {"fault": "no invoice"}}]);
    let billing = shop
        .acme
        .deploy("billing", &puppet(json!({"reads": read, "when": when})))
        .await;
    billing
        .instance("4821")
        .send("go", json!({}))
        .await
        .queued("blocked");

    let first = shop.task_of("4821").await;
    let failed = shop.dana.act(&first, "retry", json!({})).await.ok();
    assert_eq!(failed["retried"]["outcome"], "failed");
    assert_mentions(&failed["retried"]["detail"], &["no invoice"]);
    let second = shop.task_of("4821").await;
    assert_eq!(failed["replaced_by"], second["id"]);

    shop.orders.set("4821", json!({"status": "invoiced"}));
    let worked = shop.dana.act(&second, "retry", json!({})).await.ok();
    assert_eq!(worked["retried"]["outcome"], "worked");
}

#[tokio::test]
async fn a_retry_says_whether_the_effect_could_be_sent() {
    let shop = Shop::start(
        json!({"connector": "bank", "retry": {"for": "1m"}}),
        json!({}),
    )
    .await;
    shop.order("4821").apply("go", refund(json!({}))).await;
    shop.until_refund("4821", json!({"reason": "not_configured"}))
        .await;
    shop.host.advance("1h").await;
    let task = shop.task_of("4821").await;
    let failed = shop.dana.act(&task, "retry", json!({})).await.ok();
    assert_eq!(failed["retried"]["outcome"], "failed");
    assert_mentions(&failed["retried"]["detail"], &["`bank`"]);
}
