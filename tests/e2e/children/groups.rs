//! Children as the members of a group.

use super::*;
use crate::groups::joined;

/// It takes each page's script from the source `orders`, and ends with the join as its data.
async fn family() -> Family {
    let family = Family::new().await;
    let puppet = kin()
        .with(json!({"effects": {"keep": {"evidence": []}}}))
        .edge(json!({"from": "*", "on": "host:more", "effects": ["keep"]}))
        .edge(json!({"from": "*", "on": "host:joined", "to": ["b"]}))
        .on("host:more", json!({"page_from": "orders"}))
        .on("host:joined", json!({"state": "b", "echo": true}));
    family.flow.upload(&puppet.wasm()).await.ok();
    family
}

fn member(key: &str, script: Value) -> Value {
    let member = json!({"kind": "keep", "label": key, "options": {"group": "all"}});
    merged(start(key, script), member)
}

#[tokio::test]
async fn join_counts_each_way_that_a_child_can_end() {
    let family = family().await;
    let members = [
        member("finished", finish(json!(1))),
        member("refused", json!({"refuse": "no"})),
        member("erased", json!({})),
        member("withdrawn", json!({})),
    ];
    family.parent.apply("go", json!({"effects": members})).await;
    let running = merged(waiting(), json!({"child": {"status": "active"}}));
    let listed = json!([{"status": "succeeded"}, {"status": "failed"}, running, running]);
    family
        .parent
        .until_items("groups/all/members", listed)
        .await;

    family.flow.instance("erased").delete("").await.expect(204);
    family
        .parent
        .apply("go", json!({"withdraw": ["withdrawn"]}))
        .await;
    assert_has(
        &joined(&family.parent).await,
        json!({"succeeded": 1, "failed": 2, "cancelled": 1}),
    );
    family.assert_no_task().await;
}

/// It has more pages than a chain may have hops, and more children than a chain may spread to. On
/// the manual clock, one that was slowed would never start.
#[tokio::test]
async fn wide_fan_out_is_not_taken_for_a_loop() {
    const PAGE: u64 = 8;
    const TOTAL: u64 = 140 * PAGE;
    let family = family().await;
    let more = json!({"options": {"more": ["all"]}});
    let first = more.clone();
    family.orders.respond_with(move |request| {
        let declared: u64 = request.subject().parse().unwrap();
        let keys = (declared..declared + PAGE).map(|number| number.to_string());
        let members = Value::from_iter(keys.map(|key| member(&key, finish(json!(1)))));
        let page = json!({"effects": members});
        Reply::status(200).json(match declared + PAGE < TOTAL {
            true => merged(page, more.clone()),
            false => page,
        })
    });
    family.parent.apply("go", first).await;
    for hundreds in 1..=TOTAL / 100 {
        let child = family.flow.instance(&(hundreds * 100).to_string());
        child.reaches(json!({"state": "done"})).await;
    }
    assert_has(&joined(&family.parent).await, json!({"succeeded": TOTAL}));
    family.assert_no_task().await;
}
