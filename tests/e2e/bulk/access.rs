//! Who may start and stop a job, and what the audit trail says of it.

use super::*;

#[tokio::test]
async fn a_job_takes_the_role_of_its_single_action() {
    let (_host, acme, _flow) = with_instances(0).await;
    let on_flow = |action| merged(json!({"select": {"workflow": "flow"}}), action);
    let requests = [
        ("send", sending(json!({}))),
        ("operate", on_flow(json!({"retry": true}))),
        ("operate", on_flow(json!({"settle": {"action": "deny"}}))),
        ("admin", on_flow(json!({"erase": true}))),
        ("admin", on_flow(json!({"resend": true}))),
        ("admin", on_flow(json!({"terminate": true}))),
        ("admin", json!({"erase_subject": "ann"})),
    ];
    for role in ["read", "deploy", "send", "operate", "admin"] {
        let member = acme.member(role, &[role]).await;
        for (needed, request) in &requests {
            let status = if [needed, &"admin"].contains(&&role) {
                200
            } else {
                403
            };
            member.post("jobs", request.clone()).await.expect(status);
        }
    }
}

#[tokio::test]
async fn a_token_that_only_sends_learns_nothing_of_instances_and_stops_only_sending() {
    let (_host, acme, _flow) = with_instances(1).await;
    let sender = acme.member("shop", &["send"]).await;
    let refused = merged(sending(json!({"refuse": "no"})), json!({"id": "refused"}));
    run(&acme, refused.clone()).await;
    let retry = json!({"select": {}, "retry": true, "id": "retry"});
    run(&acme, retry).await;

    let by_value = merged(
        sending(json!({})),
        json!({"select": {"where": {"email": "a"}}}),
    );
    for (path, request) in [
        ("jobs?dry_run=true", refused.clone()),
        ("jobs", by_value),
        ("jobs/retry/stop", json!({})),
    ] {
        sender.post(path, request).await.problem(403, "forbidden");
    }
    for (path, request) in [("jobs", refused), ("jobs/refused/stop", json!({}))] {
        let job = sender.post(path, request).await.ok();
        assert_has(&job, json!({"status": "done", "failed": 1}));
        assert!(!job.to_string().contains(&key(0)), "{job}");
    }
}

#[tokio::test]
async fn a_job_stays_within_its_tenant_and_goes_with_it() {
    let (host, acme, _flow) = with_instances(1).await;
    let globex = host.tenant("globex").await;
    let foreign = globex.deploy("flow", &puppet().wasm()).await;
    foreign.instance(&key(0)).apply("go", json!({})).await;
    let request = merged(sending(json!({"refuse": "no"})), json!({"id": "own"}));
    assert_has(&run(&acme, request).await, json!({"total": 1, "failed": 1}));

    assert_eq!(globex.items("jobs").await, json!([]));
    globex.get("jobs/own").await.problem(404, "not_found");
    acme.delete("").await.expect(204);
    for table in ["bulk_jobs", "bulk_items"] {
        assert_eq!(host.database().count(table).await, 0);
    }
}

#[tokio::test]
async fn the_audit_trail_has_a_jobs_start_and_its_end() {
    let (_host, acme, _flow) = with_instances(2).await;
    let dana = acme.member("dana", &["send", "read"]).await;
    run(&dana, merged(sending(json!({})), json!({"id": "march"}))).await;
    let begun = "send `go` to instances of `flow`; 2 selected";
    assert_has(
        &acme.items("audit?resource=jobs/march").await,
        json!([
            {"actor": "dana", "action": "start", "detail": begun},
            {"actor": "dana", "action": "finish", "detail": "2 done, 0 failed, 0 skipped"},
        ]),
    );
}
