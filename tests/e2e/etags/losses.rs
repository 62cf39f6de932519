//! Edits from an older copy, each of which would undo something that matters.

use super::*;

#[tokio::test]
async fn an_edit_from_an_older_tab_leaves_a_newer_approval_rule() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    let tab = acme.get("connectors/mail").await;
    let guarded = mail.config(json!({"approval": {"valid_for": "1h"}}));
    acme.put("connectors/mail", guarded).await.ok();

    let edited = merged(tab.ok(), json!({"timeout": "20s"}));
    let saved = put_if(&acme, "connectors/mail", &tag(&tab), edited).await;
    assert_refused(&saved, "the connector `mail` has changed");
    flow.instance("1").apply("go", sending()).await;
    acme.only_task(json!({"type": "approval"})).await;
    assert!(mail.requests().is_empty());
}

#[tokio::test]
async fn rotating_a_secret_leaves_a_grant_withdrawn() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let headers = json!({"headers": {"Authorization": "Bearer {secret:pay}"}});
    let mail = acme.connector("mail", headers).await;
    let granted = |value: &str| json!({"value": value, "workflows": ["flow"]});
    let tab = tag(&acme.put("secrets/pay", granted("old")).await);
    acme.put("secrets/pay", json!({"workflows": []})).await.ok();

    let rotated = put_if(&acme, "secrets/pay", &tab, granted("new")).await;
    assert_refused(&rotated, "the secret `pay` has changed");
    let order = flow.instance("1");
    order.apply("go", sending()).await;
    let waiting = json!([{"reason": "not_configured"}]);
    order.until_items("effects", waiting).await;
    assert!(mail.requests().is_empty());
    assert_eq!(
        column(&acme.items("audit?prefix=secrets/").await, "/action"),
        ["set", "grant", "grant"]
    );
}

#[tokio::test]
async fn saving_or_erasing_a_contact_leaves_a_fact_that_a_workflow_has_just_written() {
    let remembering = json!({"effects": {"send": {"connector": "host:contacts"}}});
    let (_host, acme, flow) = deployed(&Puppet::standard().with(remembering).wasm()).await;
    let tab = tag(&acme.put(ADA, language("en")).await);
    let fact = json!({"contact": "ada@example.com", "name": "calls", "kind": "constraint", "value": "never"});
    let thread = flow.instance("1");
    thread
        .apply(
            "go",
            json!({"effects": [{"kind": "send", "payload": fact}]}),
        )
        .await;
    thread
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;

    assert_refused(
        &put_if(&acme, ADA, &tab, language("de")).await,
        "has changed",
    );
    assert_refused(&delete_if(&acme, ADA, &tab).await, "has changed");
    let fresh = acme.get(ADA).await;
    let saved = put_if(&acme, ADA, &tag(&fresh), merged(fresh.ok(), language("de"))).await;
    let facts = json!({"calls": {"value": "never"}, "language": {"value": "de"}});
    assert_has(&saved.ok()["facts"], facts);
}
