//! The panic, the event and the facts of a blocked step.

use super::*;

fn failing() -> Value {
    json!({
        "print": "dividing",
        "reads": [{"source": "orders", "fields": ["/plan/seats"]}, {"source": "orders", "key": "none"}],
        "panic": "attempt to divide by zero",
    })
}

async fn blocked(record: Value) -> (Host, Tenant, Instance, Source) {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    let orders = acme.source("orders", json!({})).await;
    orders.set("1", record);
    let order = flow.instance("1");
    order
        .apply("go", merged(send(), json!({"data": {"total": 7}})))
        .await;
    order
        .send_as("bad", "go", failing())
        .await
        .queued("blocked");
    (host, acme, order, orders)
}

#[tokio::test]
async fn the_instance_and_its_history_give_the_panic_and_a_skip_keeps_it() {
    let (_host, acme, order, _orders) = blocked(json!({})).await;
    let stall = order.view().await["stall"].take();
    assert_has(&stall, json!({"event": {"id": "bad", "type": "go"}}));
    assert_mentions(&stall["log"], &["dividing", "attempt to divide by zero"]);

    let blocked = json!({"outcome": "blocked", "reason": "trap", "log": stall["log"]});
    let history = json!({"items": [{"outcome": "applied"}], "blocked": blocked});
    assert_has(&order.get("history").await.ok(), history);

    let task = acme.only_task(json!({"event": "bad"})).await;
    acme.act(&task, "skip", json!({})).await.ok();
    let steps = order.history().await;
    assert_has(
        &steps[1],
        json!({"outcome": "skipped", "log": stall["log"]}),
    );
}

#[tokio::test]
async fn only_an_admin_sees_the_data_of_the_event_that_blocks() {
    let (_host, acme, order, _orders) = blocked(json!({})).await;
    assert_eq!(order.items("inbox").await[0]["data"], failing());
    let operator = acme.member("dana", &["operate"]).await;
    let inbox = order.with_token(operator.token()).items("inbox").await;
    assert_eq!(
        (&inbox[0]["id"], inbox[0].get("data")),
        (&json!("bad"), None)
    );
}

#[tokio::test]
async fn an_export_has_the_fields_that_were_read_as_they_were_and_they_are_not_in_the_clear() {
    let record = json!({"plan": {"seats": "none-left", "name": "unread"}, "email": "unread"});
    let (mut host, acme, order, orders) = blocked(record).await;
    orders.set("1", json!({"plan": {"seats": 3}}));
    let failed_at = host.now().await;
    host.restart_after("1m").await;

    let export = order.get("export").await.ok();
    let facts = json!([
        {"source": "orders", "key": "1", "record": {"plan": {"seats": "none-left"}}, "changed": false},
        {"source": "orders", "key": "none", "record": null, "changed": false},
    ]);
    assert_eq!(export["facts"], facts);
    let expected = json!({
        "state": "a",
        "data": {"total": 7},
        "now": failed_at,
        "timers": {"nudge": {"at": failed_at + span("1h")}},
        "open_effects": [{"kind": "send", "label": "mail", "status": "pending"}],
        "event": {"id": "bad", "data": failing()},
        "failure": {"reason": "trap"},
    });
    assert_has(&export, expected);
    assert!(!host.database().holds("none-left").await);

    let task = acme.only_task(json!({"event": "bad"})).await;
    acme.act(&task, "skip", json!({})).await.ok();
    order.get("export").await.problem(409, "conflict");
    let kept = "instances WHERE record LIKE '%sealed_facts%'";
    assert_eq!(host.database().count(kept).await, 0);
}

#[tokio::test]
async fn facts_that_were_too_large_to_keep_are_read_again_and_compared() {
    let (_host, _acme, order, orders) =
        blocked(json!({"plan": {"seats": "x".repeat(140_000)}})).await;
    assert_eq!(order.get("export").await.ok()["facts"][0]["changed"], false);
    orders.set("1", json!({"plan": {"seats": 3}}));
    let fact = json!({"record": {"plan": {"seats": 3}}, "changed": true});
    assert_has(&order.get("export").await.ok()["facts"][0], fact);
}
