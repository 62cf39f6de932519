//! Groups whose members are children.

use super::*;

fn child(number: u64) -> Value {
    let key = number.to_string();
    let start = json!({"workflow": "worker", "key": key, "type": "go", "data": {}});
    json!({"kind": "send", "label": key, "payload": start, "options": {"group": "charges"}})
}

#[tokio::test]
async fn children_run_up_to_the_limit_at_once_and_the_parent_joins_when_all_are_final() {
    let puppet = fanning_out().with(json!({"effects": {"send": {"connector": "host:child"}}}));
    let (_host, acme, flow) = deployed(&puppet.wasm()).await;
    acme.limit(json!({"open_members": 4})).await;
    let workers = acme.deploy("worker", &Puppet::standard().wasm()).await;
    let pages = acme.source("orders", json!({})).await;
    for first in [0, 2, 4] {
        let page = json!({"effects": [child(first), child(first + 1)]});
        let page = if first < 4 { with_more(page) } else { page };
        pages.set(&first.to_string(), page);
    }
    let run = flow.instance("may");
    run.apply("go", with_more(json!({}))).await;

    let waiting = json!({"reason": "child", "child": {"status": "active"}});
    run.until_items("groups/charges/members", json!(vec![waiting; 4]))
        .await;
    assert_eq!(pages.requests().len(), 2);

    workers.instance("0").delete("").await.expect(204);
    for number in 1..6 {
        let worker = workers.instance(&number.to_string());
        worker.reaches(json!({"state": "a"})).await;
        worker.apply("go", json!({"state": "done"})).await;
    }
    assert_has(&joined(&run).await, json!({"succeeded": 5, "failed": 1}));
    assert_eq!(acme.items("tasks").await, json!([]));
}
