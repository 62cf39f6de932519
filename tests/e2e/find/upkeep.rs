//! The index follows the data: through steps, repairs, runs, new versions and removals.

use super::*;
use crate::deploying::{clone_instance, hold_jobs, release_jobs};

const ANN: &str = "where.email=ann@example.com";
const BOB: &str = "where.email=bob@example.com";

#[tokio::test]
async fn step_writes_only_the_entries_that_it_changes() {
    let (host, acme, flow) = deployed(&indexing().wasm()).await;
    let entries = async || host.database().count("index_entries").await;
    let plain = acme.deploy("plain", &Puppet::standard().wasm()).await;
    store(&plain, "1", order("ann@example.com", 10)).await;
    assert_eq!(entries().await, 0);

    store(&flow, "1", order("ann@example.com", 10)).await;
    store(&flow, "1", order("bob@example.com", 10)).await;
    assert_eq!(keys(&flow, ANN).await, NONE);
    assert_eq!(keys(&flow, BOB).await, ["1"]);
    assert_eq!(entries().await, 3, "the address, the total and the subject");

    // Whatever is written from here on shows.
    host.database().execute("DELETE FROM index_entries").await;
    let same = merged(order("BOB@example.com", 10), json!({"note": "new"}));
    let script = json!({"state": "b", "data": same});
    flow.instance("1").apply("go", script).await;
    assert_eq!(entries().await, 0);
    store(&flow, "1", order("bob@example.com", 11)).await;
    assert_eq!(entries().await, 1);
}

#[tokio::test]
async fn entries_follow_a_repair_and_a_new_run_and_leave_with_the_instance() {
    let begin = json!({"from": ["a"], "on": "begin", "to": ["b", "done"]});
    let starts = json!({"events": {"begin": {"starts": true}}, "keep_for": "1d"});
    let (mut host, _, flow) = deployed(&indexing().edge(begin).with(starts).wasm()).await;
    let first = flow.instance("1");
    let ann = order("ann@example.com", 10);
    first.apply("begin", json!({"data": ann})).await;
    host.kill().await;
    host.restart().await;
    assert_eq!(keys(&flow, ANN).await, ["1"]);

    let repair = json!({"data": order("bob@example.com", 10)});
    first.post("repair", repair).await.ok();
    first.apply("go", json!({"state": "done"})).await;
    assert_eq!(keys(&flow, ANN).await, NONE);
    assert_eq!(keys(&flow, BOB).await, ["1"]);

    first.apply("begin", json!({"state": "b"})).await;
    assert_eq!(keys(&flow, BOB).await, NONE);
    store(&flow, "1", ann.clone()).await;
    let last = json!({"state": "done", "data": ann});
    flow.instance("2").apply("begin", last).await;
    assert_eq!(keys(&flow, ANN).await, ["1", "2"]);

    first.delete("").await.expect(204);
    host.advance("2d").await;
    let is_empty = async || host.database().count("index_entries").await == 0;
    eventually("no entry is left", is_empty).await;
}

#[tokio::test]
async fn new_index_is_filled_by_a_job_and_queries_say_so_meanwhile() {
    let (mut host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    store(&flow, "order", order("ann@example.com", 10)).await;
    clone_instance(&host, "order", 1199).await;
    hold_jobs(&host).await;
    flow.upload(&indexing().wasm()).await.ok();
    let job = json!({"kind": "indexing", "done": 0, "total": 1200});
    assert_has(&flow.view().await["jobs"][1], job);

    let early = flow.get(&format!("instances?{ANN}")).await;
    assert_mentions(&early.problem(409, "indexing")["detail"], &["`email`"]);
    let search = acme.get("search?q=ann@example.com").await.ok();
    assert_has(&search, json!({"items": [], "indexing": ["flow"]}));

    // One moves without touching its data, one changes it, and one goes.
    let moving = flow.instance("order-0001");
    moving.apply("go", json!({"state": "b"})).await;
    store(&flow, "order-0002", order("bob@example.com", 10)).await;
    flow.instance("order-0003").delete("").await.expect(204);
    host.kill().await;
    host.restart().await;
    release_jobs(&host, &flow).await;

    assert_eq!(keys(&flow, &format!("{ANN}&limit=1000")).await.len(), 1198);
    assert_eq!(keys(&flow, &format!("{ANN}&state=b")).await, ["order-0001"]);
    assert_eq!(keys(&flow, BOB).await, ["order-0002"]);
    assert_eq!(host.database().count("index_entries").await, 3 * 1199);

    flow.upload(&Puppet::standard().wasm()).await.ok();
    flow.get(&format!("instances?{ANN}")).await.expect(422);
    flow.until("", json!({"jobs": []})).await;
    assert_eq!(host.database().count("index_entries").await, 0);
}

#[tokio::test]
async fn index_that_comes_back_with_a_rollback_has_no_stale_entry() {
    let (host, _, flow) = deployed(&indexing().wasm()).await;
    store(&flow, "1", order("ann@example.com", 10)).await;
    store(&flow, "2", order("ann@example.com", 10)).await;
    hold_jobs(&host).await;
    flow.upload(&Puppet::standard().wasm()).await.ok();
    store(&flow, "1", order("bob@example.com", 10)).await;
    flow.upload(&indexing().wasm()).await.ok();
    flow.get(&format!("instances?{ANN}")).await.expect(409);
    release_jobs(&host, &flow).await;
    assert_eq!(keys(&flow, ANN).await, ["2"]);
    assert_eq!(keys(&flow, BOB).await, ["1"]);
}

#[tokio::test]
async fn changed_pointer_replaces_its_entries_and_leaves_other_indexes_usable() {
    let (host, _, flow) = deployed(&indexing().wasm()).await;
    let data = merged(
        order("ann@example.com", 10),
        json!({"to": "bob@example.com"}),
    );
    store(&flow, "1", data).await;
    hold_jobs(&host).await;
    let changed = indexing().with(json!({"indexed": {"email": "/to"}}));
    flow.upload(&changed.wasm()).await.ok();
    flow.get(&format!("instances?{BOB}")).await.expect(409);
    assert_eq!(keys(&flow, "where.total=10").await, ["1"]);
    release_jobs(&host, &flow).await;
    assert_eq!(keys(&flow, ANN).await, NONE);
    assert_eq!(keys(&flow, BOB).await, ["1"]);
}

#[tokio::test]
async fn data_of_an_earlier_version_is_found_where_that_version_had_it() {
    let (_host, _, flow) = deployed(&indexing().wasm()).await;
    store(&flow, "old", order("ann@example.com", 10)).await;
    store(&flow, "migrated", order("ann@example.com", 10)).await;
    let moved = json!({"data_version": 2, "indexed": {"email": "/to"}});
    let uploaded = flow.upload(&indexing().with(moved).wasm()).await.ok();
    assert_eq!(uploaded["jobs"], json!([]), "so few are indexed at once");
    assert_eq!(keys(&flow, ANN).await, ["migrated", "old"]);

    let data = merged(
        order("ann@example.com", 10),
        json!({"to": "bob@example.com"}),
    );
    store(&flow, "migrated", data).await;
    assert_eq!(keys(&flow, ANN).await, ["old"]);
    assert_eq!(keys(&flow, BOB).await, ["migrated"]);
}

#[tokio::test]
async fn value_and_state_combine_while_a_rename_waits_for_its_job() {
    let (host, _, flow) = deployed(&indexing().wasm()).await;
    for state in ["a", "b"] {
        let script = json!({"state": state, "data": order("ann@example.com", 10)});
        flow.instance(state).apply("go", script).await;
    }
    let other = json!({"state": "b", "data": order("bob@example.com", 10)});
    flow.instance("other").apply("go", other).await;
    hold_jobs(&host).await;
    let edges = [json!({"from": "*", "on": "go", "to": ["a", "c", "done"]})];
    let merging = json!({"states": {"b": null}, "renamed": {"b": "c"}, "edges": edges});
    flow.upload(&indexing().with(merging).wasm()).await.ok();
    assert_eq!(keys(&flow, &format!("{ANN}&state=c")).await, ["b"]);
    assert_eq!(keys(&flow, &format!("{BOB}&state=c")).await, ["other"]);
    assert_eq!(keys(&flow, &format!("{ANN}&state=b")).await, NONE);
}
