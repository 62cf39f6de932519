//! How many effects in doubt a change of their connector leaves to people.

use super::*;

fn keyed() -> Value {
    json!({"idempotency": {"header": "Idempotency-Key", "honoured_for": "30d"}})
}

/// Declares effects whose answers `mail` loses. The clock stands still, so none is resent yet.
async fn doubt(flow: &Workflow, mail: &Endpoint, keys: &[&str]) {
    for key in keys {
        mail.script([Reply::hang_up()]);
        let order = flow.instance(key);
        order.apply("go", sending()).await;
        order
            .until_items("effects", json!([{"status": "unknown"}]))
            .await;
    }
}

#[tokio::test]
async fn a_change_tells_how_many_tasks_it_will_make() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme.connector("mail", keyed()).await;
    let other = acme.connector("other", keyed()).await;
    flow.instance("sent").apply("go", sending()).await;
    flow.instance("sent")
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    doubt(&flow, &mail, &["1", "2", "3"]).await;
    let globex = host.tenant("globex").await;
    let theirs = globex.connector("mail", keyed()).await;
    let their_flow = globex.deploy("flow", &Puppet::standard().wasm()).await;
    doubt(&their_flow, &theirs, &["1"]).await;

    let changed = |patch: Value| merged(mail.config(keyed()), patch);
    let moved = json!({"url": format!("{}/v2", mail.origin)});
    for (patch, expected) in [
        (json!({}), None),
        (json!({"headers": {"X-Team": "billing"}}), None),
        (json!({"approval": {"valid_for": "1h"}}), Some(3)),
        (json!({"idempotency": null}), Some(3)),
        (moved.clone(), Some(3)),
    ] {
        let checked = acme
            .put("connectors/mail?dry_run=true", changed(patch.clone()))
            .await;
        assert_eq!(checked.ok()["new_tasks"].as_u64(), expected, "{patch}");
    }
    let unused = acme
        .put("connectors/other", other.config(moved.clone()))
        .await;
    assert!(unused.ok()["new_tasks"].is_null());
    let for_all = host
        .put("/v1/connectors/mail?dry_run=true", changed(moved.clone()))
        .await;
    assert_eq!(for_all.ok()["new_tasks"], 4);

    let saved = acme.put("connectors/mail", changed(moved)).await.ok();
    assert_eq!(saved["new_tasks"], 3);
    assert_mentions(&saved["warnings"], &["3 effects in doubt"]);
    host.advance("1h").await;
    let task = json!({"reason": "needs_human"});
    acme.until_items("tasks", json!([task, task, task])).await;
    let again = merged(saved, json!({"url": format!("{}/v3", mail.origin)}));
    assert!(acme.put("connectors/mail", again).await.ok()["new_tasks"].is_null());
}

#[tokio::test]
async fn a_resend_in_flight_counts_and_a_first_attempt_does_not() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme
        .connector("mail", merged(keyed(), json!({"timeout": "1m"})))
        .await;
    doubt(&flow, &mail, &["1"]).await;
    let gate = Gate::closed();
    mail.always(Reply::usual().after(&gate));
    host.advance("1h").await;
    flow.instance("2").apply("go", sending()).await;
    gate.reached_by(2).await;

    let checked = acme
        .put("connectors/mail?dry_run=true", endpoint("v2"))
        .await;
    assert_eq!(checked.ok()["new_tasks"], 1);
    gate.open();
}

#[tokio::test]
async fn a_deletion_tells_how_many_tasks_it_will_make() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme.connector("mail", keyed()).await;
    let dry_run = "connectors/mail?dry_run=true";
    assert_eq!(
        acme.delete(dry_run).await.ok(),
        json!({"new_tasks": 0, "warnings": []})
    );
    doubt(&flow, &mail, &["1", "2"]).await;

    let checked = acme.delete(dry_run).await.ok();
    assert_eq!(checked["new_tasks"], 2);
    assert_mentions(&checked["warnings"], &["2 effects in doubt"]);
    assert_refused(&delete_if(&acme, dry_run, "\"0\"").await, "has changed");
    let deleted = acme.delete("connectors/mail").await;
    assert_eq!(
        (deleted.status, deleted.header("stateward-new-tasks")),
        (204, Some("2"))
    );
    host.advance("20d").await;
    acme.until_items("tasks", json!([{}, {}])).await;
}
