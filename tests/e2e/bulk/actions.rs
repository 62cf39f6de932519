//! Each action but `send`.

use super::*;

pub fn declaring(kind: &str) -> Value {
    json!({"effects": [{"kind": kind}]})
}

fn settling(select: Value, settle: Value) -> Value {
    json!({"select": select, "settle": settle})
}

async fn until_tasks(acme: &Tenant, count: usize, expected: Value) -> Value {
    acme.until_items("tasks", json!(vec![expected; count]))
        .await
}

#[tokio::test]
async fn an_erasure_leaves_what_is_in_doubt_unless_it_is_forced() {
    let (host, acme, flow) = with_instances(3).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::apply_then_hang_up());
    flow.instance("doubt").apply("go", declaring("send")).await;
    acme.only_task(json!({"reason": "needs_human"})).await;

    let erase = json!({"select": {"workflow": "flow"}, "erase": {}});
    assert_has(
        &run(&acme, erase.clone()).await,
        json!({"done": 3, "failed": 1, "failures": [{"key": "doubt", "reason": "in_doubt"}]}),
    );
    assert_eq!(keys(&flow, "").await, ["doubt"]);
    assert!(!host.database().holds(&key(0)).await);

    let forced = run(&acme, merged(erase, json!({"force": true}))).await;
    assert_has(&forced, json!({"total": 1, "done": 1}));
    assert_eq!(flow.items("instances").await, json!([]));
}

#[tokio::test]
async fn a_retry_that_fails_again_is_not_retried_again() {
    let (_host, acme, flow) = with_instances(0).await;
    acme.limit(json!({"data_bytes": 8})).await;
    let faults = [
        ("mended", json!({"data": "over the limit"})),
        ("broken", json!({"fault": "for good"})),
    ];
    for (key, script) in faults {
        flow.instance(key)
            .send("go", script)
            .await
            .queued("blocked");
    }
    acme.limit(json!({})).await;

    let select = json!({"workflow": "flow", "status": "blocked"});
    let job = run(&acme, json!({"select": select, "retry": true})).await;
    assert_has(&job, json!({"total": 2, "done": 2}));
    let mended = json!({"status": "active", "data": "over the limit"});
    flow.instance("mended").reaches(mended).await;
    let statuses = json!([{"status": "completed"}, {"status": "open"}]);
    acme.until_items("tasks?key=broken&status=all", statuses)
        .await;
}

#[tokio::test]
async fn tasks_are_selected_by_type_reason_and_connector_in_every_workflow() {
    let (_host, acme, flow) = with_instances(0).await;
    let other = acme.deploy("other", &puppet().wasm()).await;
    let mut providers = Vec::new();
    for name in ["mail", "sms"] {
        let provider = acme.connector(name, json!({})).await;
        provider.always(Reply::apply_then_hang_up());
        providers.push(provider);
    }
    let mails = [flow.instance("mail"), other.instance("mail")];
    for instance in &mails {
        instance.apply("go", declaring("send")).await;
    }
    flow.instance("sms").apply("go", declaring("text")).await;
    flow.instance("pay").apply("go", declaring("pay")).await;
    until_tasks(&acme, 4, json!({})).await;

    let select = json!({"type": "exception", "reason": "needs_human", "connector": "mail"});
    let request = settling(select, json!({"action": "resolve", "applied": true}));
    let preview = dry_run(&acme, request.clone()).await;
    assert_has(
        &preview,
        json!({"total": 2, "sample": [{"key": "mail"}, {"key": "mail"}]}),
    );
    assert_eq!(run(&acme, request).await["done"], 2);
    for instance in &mails {
        assert_has(&instance.effects().await, json!([{"status": "succeeded"}]));
    }
    assert_eq!(providers[0].requests().len(), 2);

    let assign = settling(json!({}), json!({"action": "assign", "owner": "dana"}));
    assert_eq!(run(&acme, assign.clone()).await["done"], 2);
    until_tasks(&acme, 2, json!({"owner": "dana"})).await;
    assert_eq!(dry_run(&acme, assign).await["total"], 0);

    let deny = settling(json!({"type": "approval"}), json!({"action": "deny"}));
    assert_eq!(run(&acme, deny).await["done"], 1);
    assert_has(
        &flow.instance("pay").effects().await,
        json!([{"status": "failed", "reason": "approval_denied"}]),
    );
}

#[tokio::test]
async fn blocking_events_are_skipped_and_notices_are_completed() {
    let (_host, acme, flow) = with_instances(0).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::status(400));
    flow.instance("failed").apply("go", declaring("send")).await;
    let blocked = flow.instance("blocked");
    let fault = blocked.send("go", json!({"fault": "no"})).await;
    fault.queued("blocked");
    until_tasks(&acme, 2, json!({})).await;

    for action in ["skip", "complete"] {
        let job = run(&acme, settling(json!({}), json!({"action": action}))).await;
        assert_has(&job, json!({"total": 1, "done": 1}));
    }
    assert_eq!(acme.items("tasks").await, json!([]));
    assert_has(&blocked.history().await, json!([{"outcome": "skipped"}]));
}

#[tokio::test]
async fn failed_effects_are_sent_again_once_and_only_through_the_gate() {
    let (_host, acme, flow) = with_instances(0).await;
    let mail = acme.connector("mail", json!({})).await;
    let sms = acme.connector("sms", json!({})).await;
    let orders = acme.source("orders", json!({})).await;
    mail.always(Reply::status(400));
    sms.always(Reply::status(400));
    orders.set("changed", json!({"due": 1}));
    let reading = merged(declaring("send"), json!({"reads": [{"source": "orders"}]}));
    let [again, changed, left] = ["again", "changed", "left"].map(|key| flow.instance(key));
    again.apply("go", declaring("send")).await;
    changed.apply("go", reading).await;
    left.apply("go", declaring("text")).await;
    until_tasks(&acme, 3, json!({})).await;
    orders.set("changed", json!({"due": 0}));
    left.apply("go", json!({"state": "b"})).await;

    let select = json!({"connector": "mail", "kind": "send", "reason": "rejected"});
    let request = json!({"select": select, "resend": true});
    assert_has(
        &run(&acme, request.clone()).await,
        json!({"total": 2, "done": 2}),
    );
    let after = |status: &str| json!([{"status": "failed"}, {"status": status}]);
    again.until_items("effects", after("failed")).await;
    changed.until_items("effects", after("stale")).await;
    assert_eq!(mail.requests().len(), 3);

    mail.always(Reply::usual());
    assert_has(&run(&acme, request).await, json!({"total": 1, "done": 1}));
    let last = json!([{}, {}, {"status": "succeeded"}]);
    again.until_items("effects", last).await;

    let texts = run(&acme, json!({"select": {"kind": "text"}, "resend": true})).await;
    let id = &left.effects().await[0]["id"];
    let failure = json!({"key": "left", "target": id, "reason": "conflict"});
    assert_has(&texts, json!({"done": 0, "failures": [failure]}));
    assert_eq!(sms.requests().len(), 1);
}

#[tokio::test]
async fn a_connector_that_only_old_effects_name_can_be_selected() {
    let (_host, acme, flow) = with_instances(0).await;
    let sms = acme.connector("sms", json!({})).await;
    sms.always(Reply::status(400));
    flow.instance("1").apply("go", declaring("text")).await;
    acme.only_task(json!({})).await;
    let moved = json!({"effects": {"text": {"connector": "mail"}}});
    acme.deploy("flow", &puppet().with(moved).wasm()).await;
    acme.delete("connectors/sms").await.expect(204);

    let request = json!({"select": {"connector": "sms"}, "resend": true});
    assert_eq!(dry_run(&acme, request).await["total"], 1);
}

#[tokio::test]
async fn terminating_takes_the_live_instances_and_keeps_their_doubt() {
    let (_host, acme, flow) = with_instances(1).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::apply_then_hang_up());
    let [doubt, ended] = ["doubt", "ended"].map(|key| flow.instance(key));
    ended.apply("go", json!({"state": "done"})).await;
    doubt.apply("go", declaring("send")).await;
    let task = acme.only_task(json!({"reason": "needs_human"})).await;

    let request = json!({"select": {"workflow": "flow"}, "terminate": {"reason": "retired"}});
    assert_eq!(dry_run(&acme, request.clone()).await["total"], 2);
    assert_has(&run(&acme, request).await, json!({"total": 2, "done": 2}));
    let terminated = json!({"by": "root", "reason": "retired"});
    assert_has(
        &doubt.view().await,
        json!({"status": "final", "terminated": terminated}),
    );
    assert!(ended.view().await["terminated"].is_null());
    acme.only_task(json!({"id": task["id"]})).await;
}
