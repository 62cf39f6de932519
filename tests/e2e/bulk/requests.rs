//! What starts a job, and what does not.

use super::*;

#[tokio::test]
async fn a_request_that_is_repeated_under_its_id_starts_one_job() {
    let (_host, acme, flow) = with_instances(1).await;
    let request = merged(sending(json!({})), json!({"id": "march"}));
    for answer in join_all((0..4).map(|_| acme.post("jobs", request.clone()))).await {
        assert_eq!(answer.ok()["id"], "march");
    }
    finished(&acme.at("jobs/march")).await;
    let again = acme.post("jobs", request.clone()).await.ok();
    assert_has(&again, json!({"status": "done", "done": 1}));
    let other = merged(request, json!({"select": {"state": "b"}}));
    acme.post("jobs", other).await.problem(422, "id_reused");

    let later = run(&acme, sending(json!({}))).await;
    let listed = acme.items("jobs?limit=1").await;
    assert_eq!(column(&listed, "/id"), [text(&later["id"]), "march"]);
    let history = flow.instance(&key(0)).history().await;
    assert_has(&history, json!([{}, {}, {}]));
}

#[tokio::test]
async fn a_request_that_is_unclear_is_refused_with_its_cause() {
    let (_host, acme, _flow) = with_instances(1).await;
    let erasing =
        |select| json!({"select": merged(json!({"workflow": "flow"}), select), "erase": true});
    let settling = |settle| json!({"select": {}, "settle": settle});
    let with = |more| merged(sending(json!({})), more);
    let resending = |select| json!({"select": select, "resend": true});
    let cases = [
        (resending(json!({"connector": "nope"})), "`mail`, `sms`"),
        (resending(json!({"kind": "sned"})), "did you mean `send`"),
        (json!({"select": {"workflow": "flow"}}), "exactly one"),
        (with(json!({"erase": true})), "exactly one"),
        (json!({"erase": true}), "needs a `select`"),
        (json!({"select": {}, "erase": true}), "`workflow`"),
        (
            json!({"select": {"state": "a"}, "retry": true}),
            "`workflow`",
        ),
        (json!({"select": {}, "retry": "yes"}), "`true`"),
        (erasing(json!({"stat": "a"})), "did you mean `state`"),
        (erasing(json!({"state": ""})), "no state"),
        (erasing(json!({"status": "blokced"})), "`blocked`"),
        (erasing(json!({"where": {"emial": "a"}})), "`email`"),
        (erasing(json!({"where": {"email": ""}})), "email"),
        (erasing(json!({"connector": "mail"})), "`connector`"),
        (with(json!({"send": {"type": "nugde"}})), "`nudge`"),
        (
            with(json!({"send": {"type": "timer:tick"}})),
            "from a sender",
        ),
        (
            with(json!({"send": {"type": "nudge", "data": 1}})),
            "does not fit",
        ),
        (with(json!({"force": true})), "`force`"),
        (with(json!({"id": "a/b"})), "`id`"),
        (settling(json!({"action": "approve"})), "has seen"),
        (settling(json!({"action": "resolve"})), "`applied`"),
        (
            settling(json!({"action": "deny", "owner": "dana"})),
            "`assign`",
        ),
        (json!({"erase_subject": "ann", "select": {}}), "no `select`"),
        (
            json!({"erase_subject": "ann", "id": "erase-Ann"}),
            "must not name",
        ),
    ];
    for (request, clue) in cases {
        for path in ["jobs", "jobs?dry_run=true"] {
            let problem = acme
                .post(path, request.clone())
                .await
                .problem(422, "invalid");
            assert_mentions(&problem["detail"], &[clue]);
        }
    }
    let elsewhere = erasing(json!({"workflow": "nowhere"}));
    acme.post("jobs", elsewhere).await.problem(404, "not_found");
    acme.get("jobs/none").await.problem(404, "not_found");
    assert_eq!(acme.items("jobs").await, json!([]));
}

#[tokio::test]
async fn a_tenant_runs_at_most_a_hundred_jobs_and_a_host_without_workers_runs_none() {
    let (mut host, _acme, _flow) = with_instances(1).await;
    let idle = Idle::replacing(&mut host).await;
    for number in 0..100 {
        idle.start(&key(number), sending(json!({}))).await;
    }
    let jobs = idle.acme.jobs();
    let mut request = stateward::JobRequest::on(stateward::JobSelection::workflow("flow"));
    request.erase = true;
    assert_eq!(jobs.start(&request).await.unwrap_err().code(), "overloaded");

    let stopped = jobs.stop(&key(0)).await.unwrap();
    assert_eq!((stopped.status, stopped.done), ("stopped", 0));
    assert_eq!(jobs.start(&request).await.unwrap().status, "running");
    idle.host.shutdown().await;
}
