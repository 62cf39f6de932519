//! One parent that reads its children from a source, page by page, and joins them.

use std::time::{Duration, Instant};

use crate::{harness::*, shared::*};

/// As many as a step may declare.
const PAGE: usize = 64;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

pub async fn measure(size: usize) -> Column {
    let host = on_real_clock().await.start().await;
    let mut column = Column::default();
    let acme = host.tenant("acme").await;
    acme.deploy("child", &Puppet::standard().wasm()).await;
    let parent = acme.deploy("parent", &parent().wasm()).await;
    let pages = acme.source("orders", json!({})).await;
    pages.respond_with(move |request| {
        Reply::status(200).json(page(request.subject().parse().unwrap(), size))
    });

    let run = parent.instance("run");
    let memory = MemoryWatch::start(&host);
    let idle = cpu_time(&host);
    let started = Instant::now();
    run.apply("go", json!({"options": {"more": ["children"]}}))
        .await;
    let mut progress = (Value::Null, Instant::now());
    let joined = loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let view = run.view().await;
        if view["state"] == "done" {
            break view;
        } else if view["groups"] != progress.0 {
            progress = (view["groups"].clone(), Instant::now());
        }
        assert!(progress.1.elapsed() < PATIENCE, "it is stuck: {view:#}");
    };
    let took = started.elapsed().as_secs_f64();
    column.add("until the join, s", took);
    column.add("children a second", size as f64 / took);
    column.add("the host's CPU, s", (cpu_time(&host) - idle).as_secs_f64());
    column.add("peak memory, MiB", memory.peak());

    let all = json!({"succeeded": size, "failed": 0, "stale": 0, "cancelled": 0});
    assert_has(&joined["data"]["event"]["data"], all);
    assert_has(
        &acme.workflow("child").items("counts").await,
        json!([{"state": "done", "count": size}]),
    );
    column
}

fn parent() -> Puppet {
    let child = json!({"connector": "host:child", "valid_in": "*", "evidence": []});
    Puppet::standard()
        .with(json!({"effects": {"child": child}}))
        .edge(json!({"from": "*", "on": "host:more", "effects": ["child"]}))
        .edge(json!({"from": "*", "on": "host:joined", "to": ["done"]}))
        .on("host:more", json!({"page_from": "orders"}))
        .on("host:joined", json!({"state": "done", "echo": true}))
}

/// The parent's script for the children that follow the first `declared`.
fn page(declared: usize, size: usize) -> Value {
    let end = size.min(declared + PAGE);
    let child = |number: usize| {
        let key = number.to_string();
        let start =
            json!({"workflow": "child", "key": key, "type": "go", "data": {"state": "done"}});
        json!({"kind": "child", "label": key, "payload": start, "options": {"group": "children"}})
    };
    let more = Vec::from_iter((end < size).then_some("children"));
    json!({"effects": Vec::from_iter((declared..end).map(child)), "options": {"more": more}})
}
