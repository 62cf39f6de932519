//! Which instances a job acts on.

use super::*;

#[tokio::test]
async fn a_job_sends_its_event_once_to_each_instance_that_it_selects() {
    let (_host, acme, flow) = with_instances(150).await;
    let other = flow.instance("other");
    other.apply("go", json!({"state": "c"})).await;
    let request = merged(
        sending(json!({"data": 1})),
        json!({"select": {"state": "a"}}),
    );

    let preview = dry_run(&acme, request.clone()).await;
    assert_has(&preview, json!({"dry_run": true, "total": 150}));
    assert_eq!(
        column(&preview["sample"], "/key"),
        Vec::from_iter((0..20).map(key))
    );
    assert_eq!(acme.items("jobs").await, json!([]));

    let job = run(&acme, request).await;
    assert_has(
        &job,
        json!({
            "action": "send", "total": 150, "done": 150, "failed": 0, "skipped": 0, "by": "root",
            "reasons": [], "failures": [], "stopped": null,
            "description": "send `go` to instances of `flow`, with state `a`",
        }),
    );
    let event = json!({"event": {"id": format!("job:{}", text(&job["id"]))}});
    for number in [0, 149] {
        let history = flow.instance(&key(number)).history().await;
        assert_has(&history, json!([{}, event]));
    }
    assert_has(&other.history().await, json!([{}]));
    assert_eq!(acme.get("usage").await.ok()["steps"], 151 + 150);
}

#[tokio::test]
async fn where_selects_by_indexed_values_and_ranges() {
    let (_host, acme, flow) = with_instances(0).await;
    for (key, email, total) in [("1", "a@x", 5), ("2", "a@x", 50), ("3", "b@x", 500)] {
        let data = json!({"email": email, "total": total});
        flow.instance(key).apply("go", json!({"data": data})).await;
    }
    let conditions = json!({"select": {"where": {"email": "a@x", "total.gte": 10}}});
    let job = run(&acme, merged(sending(json!({"state": "b"})), conditions)).await;
    assert_has(&job, json!({"total": 1, "done": 1}));
    assert_eq!(keys(&flow, "state=b").await, ["2"]);
}

#[tokio::test]
async fn an_instance_that_has_left_the_selection_by_its_turn_is_skipped() {
    let (host, acme, flow) = with_instances(AT_ONCE + 4).await;
    let [moved, erased, reborn] = [0, 1, 2].map(|at| flow.instance(&key(AT_ONCE + at)));
    let (_orders, gate) = holding_after(&acme, 0).await;
    let job = start(&acme, reading()).await;
    gate.reached_by(AT_ONCE).await;

    moved.apply("go", json!({"state": "c"})).await;
    erased.delete("").await.expect(204);
    reborn.delete("").await.expect(204);
    host.advance("1s").await;
    reborn.apply("go", json!({})).await;
    flow.instance("later").apply("go", json!({})).await;
    gate.open();

    assert_has(
        &finished(&job).await,
        json!({"total": AT_ONCE + 4, "done": AT_ONCE + 1, "skipped": 3, "failed": 0}),
    );
    assert_eq!(keys(&flow, "state=c").await, [key(AT_ONCE)]);
    assert_eq!(keys(&flow, "state=a").await, [&key(AT_ONCE + 2), "later"]);
    erased.get("").await.problem(404, "not_found");
}

#[tokio::test]
async fn an_instance_whose_value_has_changed_by_its_turn_is_not_erased() {
    let (mut host, acme, flow) = with_instances(0).await;
    let idle = Idle::replacing(&mut host).await;
    for key in ["kept", "small"] {
        idle.go(key, json!({"data": {"total": 1}})).await;
    }
    let select = json!({"workflow": "flow", "where": {"total.lt": 10}});
    idle.start("tidy", json!({"select": select, "erase": true}))
        .await;
    idle.go("kept", json!({"data": {"total": 99}})).await;
    idle.give_way_to(&mut host).await;

    let job = finished(&acme.at("jobs/tidy")).await;
    assert_has(&job, json!({"total": 2, "done": 1, "skipped": 1}));
    assert_eq!(keys(&flow, "").await, ["kept"]);
}

#[tokio::test]
async fn a_long_selection_leaves_out_instances_made_while_it_is_listed() {
    const COUNT: usize = 2010;
    let (mut host, acme, flow) = with_instances(0).await;
    let idle = Idle::replacing(&mut host).await;
    for some in Vec::from_iter((0..COUNT).map(key)).chunks(200) {
        join_all(some.iter().map(|key| idle.go(key, json!({})))).await;
    }
    let request = json!({"select": {"workflow": "flow"}, "terminate": true});
    assert_eq!(idle.start("all", request).await.total, COUNT as u64);
    // The clock stands, so only the journal can tell that this one is newer.
    idle.go("zz", json!({})).await;
    idle.give_way_to(&mut host).await;

    let job = finished(&acme.at("jobs/all")).await;
    assert_has(&job, json!({"total": COUNT, "done": COUNT, "skipped": 0}));
    assert_eq!(keys(&flow, "status=active").await, ["zz"]);
}

#[tokio::test]
async fn a_job_follows_its_state_through_a_rename_and_stops_without_its_event() {
    let (mut host, acme, flow) = with_instances(2).await;
    let idle = Idle::replacing(&mut host).await;
    let in_a = json!({"select": {"state": "a"}});
    idle.start("renamed", merged(sending(json!({"state": "b"})), in_a))
        .await;
    let nudge = json!({"send": {"type": "nudge"}});
    idle.start("lost", merged(sending(json!({})), nudge)).await;
    let next = Puppet::new(json!({
        "format": 1,
        "initial": "first",
        "states": {"first": {}, "b": {}},
        "renamed": {"a": "first"},
        "edges": [{"from": "*", "on": "go", "to": ["b"]}],
    }));
    let workflow = idle.acme.workflow("flow");
    workflow.deploy(next.wasm()).await.unwrap();
    drop(workflow);
    idle.give_way_to(&mut host).await;

    assert_eq!(finished(&acme.at("jobs/renamed")).await["done"], 2);
    assert_eq!(keys(&flow, "state=b").await.len(), 2);
    let stopped = json!({"status": "stopped", "done": 0, "stopped": {"reason": "invalid"}});
    acme.until("jobs/lost", stopped).await;
}

#[tokio::test]
async fn failures_are_counted_by_reason_and_the_first_hundred_are_named() {
    let (_host, acme, flow) = with_instances(101).await;
    let closed = flow.instance("closed");
    closed.apply("go", json!({"state": "c"})).await;
    let request = json!({"send": {"type": "nudge"}});
    let request = merged(sending(json!({"refuse": "not today"})), request);

    let job = run(&acme, request).await;
    let reasons = json!([{"reason": "refused", "count": 101}, {"reason": "no_edge", "count": 1}]);
    assert_has(&job, json!({"done": 0, "failed": 102, "reasons": reasons}));
    assert_eq!(column(&job["failures"], "/key").len(), 100);
    assert_has(
        &job["failures"][0],
        json!({"workflow": "flow", "key": "closed", "reason": "no_edge"}),
    );
    assert_mentions(&job["failures"][1]["detail"], &["not today"]);
}
