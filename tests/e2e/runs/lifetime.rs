//! What crosses from one run to the next, and what does not.

use super::*;

#[tokio::test]
async fn new_run_is_given_a_fresh_instance_and_a_repeat_is_still_a_repeat() {
    let (mut host, _acme, flow) = deployed(&starting().wasm()).await;
    let order = flow.instance("1");
    let refusal = order.send("go", json!({})).await;
    assert_mentions(&refusal.problem(409, "not_started")["detail"], &["`begin`"]);
    // Its connector is not configured, so the effect stays open.
    let first = merged(sending("done"), json!({"data": {"revised": 1}}));
    order.send_as("first", "begin", first.clone()).await.ok();

    let before = order.view().await;
    let dry_run = json!({"id": "trial", "type": "begin", "data": {"state": "b"}});
    let answer = order.post("events?dry_run=true", dry_run).await.ok();
    assert_has(&answer, json!({"would": "applied", "state": "b"}));
    let refusal = order.send("begin", json!({"refuse": "no"})).await;
    refusal.problem(422, "refused");
    assert_eq!(order.view().await, before);

    order.apply("begin", json!({"echo": true})).await;
    host.restart().await;
    let fresh = json!({"state": "a", "data": null, "revision": 0, "open_effects": []});
    assert_has(
        &order.view().await,
        json!({"run": 2, "created_at": before["created_at"], "data": {"instance": fresh}}),
    );
    order.apply("go", done()).await;
    let repeat = order.send_as("first", "begin", first).await.ok();
    assert_has(&repeat, json!({"duplicate": true, "revision": 1}));
    assert_eq!(order.view().await["run"], 2);
}

#[tokio::test]
async fn earlier_runs_effects_end_by_themselves_and_labels_count_anew() {
    let (_host, acme, flow) = deployed(&starting().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let gate = Gate::closed();
    mail.script([Reply::apply_then_hang_up(), Reply::status(400).after(&gate)]);
    let order = flow.instance("1");
    order.apply("begin", sending("done")).await;
    let doubt = acme.only_task(json!({"reason": "needs_human"})).await;
    order.apply("begin", sending("done")).await;
    gate.reached().await;
    order.apply("begin", json!({"state": "b"})).await;

    gate.open();
    let applied = json!({"applied": true});
    acme.act(&doubt, "resolve", applied).await.ok();
    acme.only_task(json!({"reason": "unhandled_ending"})).await;
    assert_eq!(column(&order.history().await, "/event/type"), ["begin"; 3]);

    // Neither the first run's success nor the third's, which are stored, reaches a later run.
    let mut expected = vec![json!({"status": "succeeded"}), json!({"status": "failed"})];
    for (run, event_type) in [(3, "go"), (4, "begin"), (5, "begin")] {
        order.apply(event_type, sending("done")).await;
        expected.push(json!({"run": run, "status": "succeeded"}));
        order.until_items("effects", json!(expected)).await;
    }
    order.apply("begin", json!({})).await;
    let follower = json!({"kind": "send", "options": {"after": {"kind": "send", "label": "only"}}});
    order.apply("go", json!({"effects": [follower]})).await;
    assert_eq!(order.effects().await[5]["reason"], "predecessor_ended");
}

#[tokio::test]
async fn starting_events_that_are_queued_behind_the_end_of_a_run_begin_the_next_ones() {
    let (mut host, acme, flow) = deployed(&starting().wasm()).await;
    let order = flow.instance("1");
    order.apply("begin", json!({"state": "b"})).await;
    let reads = json!({"reads": [{"source": "orders"}], "state": "done"});
    order.send("go", reads).await.queued("not_configured");
    order.send("begin", done()).await.queued("inbox");
    order.send("early", json!({})).await.queued("inbox");
    let last = order.send("begin", json!({"state": "b"})).await;
    last.queued("inbox");

    host.kill().await;
    host.restart().await;
    let _orders = acme.source("orders", json!({})).await;
    let step = |run, event_type| json!({"run": run, "event": {"type": event_type}});
    let steps = [
        (1, "begin"),
        (1, "go"),
        (2, "begin"),
        (3, "begin"),
        (3, "early"),
    ];
    let steps = steps.map(|(run, event_type)| step(run, event_type));
    order.until_items("history", json!(steps)).await;
    assert_no_tasks(&acme).await;
}

#[tokio::test]
async fn starting_event_that_faults_blocks_the_final_instance_until_a_version_takes_it() {
    let (_host, acme, flow) = deployed(&starting().wasm()).await;
    let order = flow.instance("1");
    order.apply("begin", done()).await;
    let faulty = order.send("begin", json!({"fault": "a bug"})).await;
    faulty.queued("blocked");
    assert_has(
        &order.view().await,
        json!({"run": 1, "state": "done", "status": "blocked"}),
    );

    let mended = starting().on("begin", json!({"state": "b"}));
    flow.upload(&mended.wasm()).await.ok();
    order.reaches(json!({"run": 2, "state": "b"})).await;
    assert_no_tasks(&acme).await;
    assert_eq!(
        flow.items("counts").await,
        json!([{"state": "b", "status": "active", "count": 1}])
    );
}

#[tokio::test]
async fn version_that_drops_starts_refuses_what_was_held_for_the_next_run_with_a_task() {
    let (_host, acme, flow) = deployed(&starting().wasm()).await;
    let ended = flow.instance("ended");
    let unstarted = flow.instance("unstarted");
    ended.apply("begin", done()).await;
    for instance in [&ended, &unstarted] {
        instance.send("early", json!({})).await.queued("held");
    }
    assert_eq!(unstarted.view().await["started_at"], Value::Null);

    flow.upload(&plain().wasm()).await.ok();
    acme.only_task(json!({"reason": "no_edge", "key": "ended"}))
        .await;
    ended.send("begin", json!({})).await.problem(409, "no_edge");
    unstarted.apply("go", json!({"state": "b"})).await;
    unstarted.reaches(json!({"held": 0, "queued": 0})).await;
}

#[tokio::test]
async fn keep_for_counts_from_the_end_of_the_last_run() {
    let (host, _acme, flow) = deployed(&starting().wasm()).await;
    let [once, twice, live] = ["once", "twice", "live"].map(|key| flow.instance(key));
    for instance in [&once, &twice, &live] {
        instance.send_as("first", "begin", done()).await.ok();
    }
    host.advance("20d").await;
    // One step leads from the end of a run to the same state.
    twice.apply("begin", done()).await;
    live.apply("begin", json!({})).await;

    host.advance("20d").await;
    let left = json!([{"key": "live"}, {"key": "twice"}]);
    flow.until_items("instances", left).await;
    host.advance("100d").await;
    let left = json!([{"key": "live"}]);
    flow.until_items("instances", left).await;
    let repeat = live.send_as("first", "begin", done()).await.ok();
    assert_has(&repeat, json!({"outcome": "applied", "duplicate": true}));
}
