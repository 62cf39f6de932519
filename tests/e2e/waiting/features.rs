//! Waiting on instances with runs, children and groups.

use super::*;
use crate::{children, groups};

#[tokio::test]
async fn states_of_earlier_and_later_runs_do_not_count() {
    let puppet = Puppet::standard()
        .with(json!({"events": {"begin": {"starts": true}}}))
        .edge(json!({"from": ["a"], "on": "begin", "to": ["b", "c", "done"]}));
    let (_host, _acme, flow) = deployed(&puppet.wasm()).await;
    let order = flow.instance("1");
    let begin = |id: &str, state| json!({"id": id, "type": "begin", "data": to(state)});
    order.post("events", begin("first", "b")).await.ok();
    let mut stream = EventSource::open(&order, None).await;
    order.apply("go", to("done")).await;
    assert_has(
        &post(&order, "20ms", "b,final", begin("second", "c"))
            .await
            .ok(),
        json!({"reached": false, "stopped": "timeout"}),
    );

    for (until, met) in [("c", None), ("c,b", Some("b")), ("c,final", Some("final"))] {
        let repeat = post(&order, LONG, until, begin("first", "b")).await.ok();
        assert_eq!((repeat["met"].as_str(), text(&repeat["state"])), (met, "c"));
    }
    order.apply("go", to("done")).await;
    assert_has(
        &get(&order, LONG, "b").await.ok(),
        json!({"reached": false, "stopped": "final", "run": 2}),
    );
    assert_has(&get(&order, LONG, "b,c").await.ok(), json!({"met": "c"}));
    for run in [1, 2, 2] {
        assert_eq!(stream.skip_to("step").await["run"], run);
    }
}

#[tokio::test]
async fn parent_is_settled_once_its_child_is_final() {
    let (host, _acme, flow) = deployed(&children::kin().wasm()).await;
    let parent = flow.instance("parent");
    let child = flow.instance("child");
    let script = json!({"effects": [children::start("child", to("b"))]});
    let waiting = begin_post(&host, &parent, "settled", go("first", script)).await;
    assert_eq!(get(&child, LONG, "b").await.ok()["reached"], true);
    assert_eq!(get(&parent, "0s", "settled").await.ok()["reached"], false);
    child.apply("go", to("done")).await;
    assert_has(
        &waiting.await.unwrap().ok(),
        json!({"reached": true, "data": {"event": {"type": "effect:start:succeeded"}}}),
    );
}

#[tokio::test]
async fn fan_out_is_not_settled_between_its_pages_or_before_its_join() {
    let (_host, acme, flow) = deployed(&groups::fanning_out().wasm()).await;
    let _mail = acme.connector("mail", json!({})).await;
    let customers = acme.source("orders", json!({})).await;
    groups::serve_pages(&customers, 2, 10);
    let first = go("first", groups::with_more(groups::charges(0..2)));
    assert_has(
        &post(&flow.instance("1"), LONG, "settled", first).await.ok(),
        json!({"reached": true, "state": "b", "data": {"event": {"data": {"succeeded": 10}}}}),
    );
}
