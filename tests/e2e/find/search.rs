//! `GET T/search`.

use super::*;

async fn search(tenant: &Tenant, text: &str) -> Value {
    let found = tenant.get(&format!("search?q={}", encode(text))).await;
    found.ok()["items"].take()
}

#[tokio::test]
async fn one_search_finds_keys_values_and_ids_in_every_workflow() {
    let (host, acme, flow) = deployed(&indexing().wasm()).await;
    let second = acme.deploy("second", &indexing().wasm()).await;
    let ann = "ann@example.com";
    store(&flow, "order-10", order(ann, 10)).await;
    store(&second, ann, order(ann, 20)).await;
    let first = second.instance("order-1");
    let sending = json!({"effects": [{"kind": "send"}]});
    first.send_as("evt/1", "go", sending).await.ok();
    let broken = flow.instance("broken");
    let sent = broken.send_as("evt/1", "go", json!({"panic": "!"})).await;
    sent.queued("blocked");
    let effect = first.effects().await[0]["id"].clone();
    let task = broken.view().await["stall"]["task"].clone();

    for (text, expected) in [
        (
            "order-1",
            json!([
                {"type": "key", "exact": true, "workflow": "second", "key": "order-1", "state": "a"},
                {"type": "key", "exact": false, "workflow": "flow", "key": "order-10"},
            ]),
        ),
        (
            " ann@example.com\n",
            json!([
                {"type": "value", "index": "email", "key": "order-10", "status": "active"},
                {"type": "key", "key": ann},
            ]),
        ),
        (
            "20.0",
            json!([{"type": "value", "index": "total", "key": ann}]),
        ),
        (
            text(&effect),
            json!([{"type": "effect", "id": effect, "key": "order-1", "status": "pending"}]),
        ),
        (
            text(&task),
            json!([{"type": "task", "id": task, "key": "broken", "status": "open"}]),
        ),
        ("ORDER", json!([])),
        ("%\0'", json!([])),
        (&"x".repeat(3000), json!([])),
    ] {
        assert_has(&search(&acme, text).await, expected);
    }
    let mut events = search(&acme, "evt/1").await;
    let by_key = |hit: &Value| hit["key"].to_string();
    events.as_array_mut().unwrap().sort_by_key(by_key);
    assert_has(
        &events,
        json!([
            {"type": "event", "id": "evt/1", "key": "broken", "status": "queued"},
            {"type": "event", "id": "evt/1", "key": "order-1", "status": "applied"},
        ]),
    );
    let cut = acme.get("search?q=order-1&limit=1").await.ok();
    assert_has(&cut, json!({"items": [{"key": "order-1"}], "more": true}));
    acme.get("search?q=%20").await.problem(422, "invalid");

    let other = host.tenant("other").await;
    first.delete("").await.expect(204);
    assert_has(&search(&acme, "evt/1").await, json!([{"key": "broken"}]));
    for text in ["order", ann, "evt/1", text(&task)] {
        assert_eq!(search(&other, text).await, json!([]));
    }
}

#[tokio::test]
async fn ids_of_many_events_are_searched_when_nothing_else_matches_or_on_request() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    for number in 0..12 {
        let instance = flow.instance(&format!("order-{number}"));
        instance.send_as("order", "go", json!({})).await.ok();
        instance.send_as("payment", "go", json!({})).await.ok();
    }
    let many = "INSERT INTO usage VALUES ('acme', 1000, 700000, 0, 0, 0, 0, 0)";
    host.database().execute(many).await;

    for (query, skipped, events) in [
        ("q=order", true, 0),
        ("q=order&events=true", false, 12),
        ("q=payment", false, 12),
    ] {
        let result = acme.get(&format!("search?{query}")).await.ok();
        let mut types = column(&result["items"], "/type");
        types.retain(|hit| hit == "event");
        assert_eq!(result["skipped_events"], skipped, "{query}");
        assert_eq!(types.len(), events, "{query}");
    }
}
