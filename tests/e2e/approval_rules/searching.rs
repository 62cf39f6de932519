//! Finding tasks by a part of their text, and by whom they wait for.

use super::{Shop, approve};
use crate::harness::*;

#[tokio::test]
async fn a_search_takes_parts_in_any_case_and_pages() {
    let kind = json!({"approval": {"needs": 2, "approvers": ["dana", "lee"]}, "summary": "Refund {payload:/to}"});
    let shop = Shop::start(kind, json!({})).await;
    let mut tasks = Vec::new();
    for (key, to) in [("A-4821", "Özlem"), ("A-1482", "100%"), ("B-77", "Özlem")] {
        tasks.push(shop.ask(key, json!({"to": to})).await);
    }
    approve(&shop.dana, &tasks[0]).await.ok();
    for (query, keys) in [
        (format!("q={}", encode("482")), vec!["A-4821", "A-1482"]),
        (format!("q={}", encode("özl")), vec!["A-4821", "B-77"]),
        (format!("q={}", encode(" ÖZLEM  b-")), vec!["B-77"]),
        (format!("q={}", encode("%")), vec!["A-1482"]),
        (format!("q={}", text(&tasks[2]["id"])), vec!["B-77"]),
        ("q=_".into(), vec![]),
        ("for=dana".into(), vec!["A-1482", "B-77"]),
        ("for=max".into(), vec![]),
        ("for=lee&q=a-".into(), vec!["A-4821", "A-1482"]),
    ] {
        let found = shop.acme.items(&format!("tasks?{query}")).await;
        assert_eq!(column(&found, "/key"), keys, "{query}");
    }
    let first = shop.acme.get("tasks?q=zlem&limit=1").await.ok();
    let rest = format!("tasks?q=zlem&limit=1&cursor={}", text(&first["next"]));
    assert_has(
        &shop.acme.get(&rest).await.ok(),
        json!({"items": [{"key": "B-77"}], "next": null}),
    );
}
