//! What a group's join says, and how its members are shown.

use super::*;

async fn labels(run: &Instance, query: &str) -> Vec<String> {
    let members = run.items(&format!("groups/charges/members?{query}")).await;
    column(&members, "/label")
}

#[tokio::test]
async fn declined_members_are_counted_and_listed_and_open_no_task() {
    let (_host, acme, flow) = deployed(&fanning_out().wasm()).await;
    decline_every(&acme.connector("mail", json!({})).await, 3);
    let run = flow.instance("may");
    let mut script = charges(0..8);
    let effects = script["effects"].as_array_mut().unwrap();
    effects.push(effects[1].clone());
    effects.push(json!({"kind": "send", "payload": {"customer": 1}}));
    run.apply("go", script).await;

    let ended = json!({"succeeded": 5, "failed": 3, "stale": 0, "cancelled": 1});
    assert_eq!(
        joined(&run).await,
        merged(json!({"group": "charges"}), ended.clone())
    );
    let progress = json!({"name": "charges", "status": "joined", "declared": 9, "open": 0});
    assert_eq!(run.view().await["groups"], json!([merged(progress, ended)]));
    assert_eq!(run.history().await.as_array().unwrap().len(), 2);
    assert_eq!(acme.items("tasks").await, json!([]));

    assert_eq!(
        labels(&run, "limit=2").await,
        ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c1"]
    );
    assert_eq!(
        labels(&run, "status=failed&order=newest&limit=1").await,
        ["c6", "c3", "c0"]
    );
    assert_has(
        &run.items("groups/charges/members?status=cancelled").await,
        json!([{"group": "charges", "reason": "duplicate"}]),
    );
    run.get("groups/charges/members?status=faild")
        .await
        .problem(422, "invalid");
    for name in ["other", "%00"] {
        run.get(&format!("groups/{name}/members"))
            .await
            .problem(404, "not_found");
    }
}

#[tokio::test]
async fn open_members_are_listed_and_the_guest_is_told_their_group() {
    let (host, acme, flow) = deployed(&fanning_out().wasm()).await;
    acme.connector("mail", json!({})).await;
    let run = flow.instance("may");
    let mut script = charges(0..3);
    script["effects"][1]["options"]["not_before"] = json!(host.now().await + span("1h"));
    run.apply("go", script).await;
    run.reaches(json!({"groups": [{"status": "closed", "open": 1}]}))
        .await;

    assert_eq!(labels(&run, "limit=1").await, ["c0", "c1", "c2"]);
    assert_eq!(labels(&run, "status=pending").await, ["c1"]);
    run.apply("go", json!({"echo": true})).await;
    assert_has(
        &run.view().await["data"]["instance"]["open_effects"],
        json!([{"label": "c1", "extra": {"group": "charges"}}]),
    );
}

#[tokio::test]
async fn name_that_is_used_again_lists_only_its_latest_members() {
    let (_host, acme, flow) = deployed(&fanning_out().wasm()).await;
    acme.connector("mail", json!({})).await;
    let run = flow.instance("may");
    for numbers in [0..2, 2..3] {
        let script = merged(charges(numbers), json!({"state": "a"}));
        run.apply("go", script).await;
        joined(&run).await;
    }
    assert_eq!(labels(&run, "").await, ["c2"]);

    // Later groups push it out of the view, and its members can still be listed.
    for number in 0..10 {
        let groups = json!({"groups": [format!("g{number}")]});
        run.apply("go", json!({"state": "a", "options": groups}))
            .await;
        joined(&run).await;
    }
    assert_eq!(labels(&run, "").await, ["c0", "c1", "c2"]);
}

#[tokio::test]
async fn without_an_edge_on_the_join_the_failures_share_one_task() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    decline_every(&acme.connector("mail", json!({})).await, 1);
    flow.instance("may").apply("go", charges(0..20)).await;
    let task = acme.only_task(json!({"reason": "unhandled_ending"})).await;
    assert!(text(&task["question"]).contains("20 failed"), "{task}");
}

#[tokio::test]
async fn dry_run_shows_the_groups_and_declares_none() {
    let (_host, _acme, flow) = deployed(&fanning_out().wasm()).await;
    let run = flow.instance("may");
    let event = json!({"id": "try", "type": "go", "data": with_more(charges(0..1))});
    assert_has(
        &run.post("events?dry_run=true", event).await.ok()["proposal"],
        json!({"groups": ["charges"], "more": ["charges"]}),
    );
    run.get("").await.problem(404, "not_found");
}
