//! Pausing a workflow and a connector.

use super::*;

#[tokio::test]
async fn a_paused_workflow_says_so_on_its_page_and_its_instances_until_it_is_resumed() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let order = flow.instance("1");
    order.apply("go", json!({})).await;
    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, "acme/workflows/flow").await;
    browser.click("Pause…").await;
    browser.fill("Reason", "<b>Wrong prices</b>").await;
    browser.click("Pause").await;
    let notice = [
        "The workflow flow is paused",
        "<b>Wrong prices</b>",
        "By dana",
    ];
    browser.sees(&notice).await;
    browser.screenshot("paused-workflow").await;

    order
        .send("go", json!({"state": "b"}))
        .await
        .queued("paused");
    browser.visit(&acme, INSTANCE_PAGE).await;
    browser.sees(&["What has happened", "Queued"]).await;
    browser.sees(&notice).await;
    assert_eq!(browser.texts("main .callout").await.len(), 1);
    browser.click("Resume").await;
    browser.loses("is paused").await;
    order.reaches(json!({"state": "b"})).await;
}

#[tokio::test]
async fn a_paused_connector_says_so_and_sends_once_it_is_resumed() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({})).await;
    browser.sign_in(&acme, "acme/connectors").await;
    browser.click("Pause…").await;
    browser.click("Pause").await;
    browser
        .sees(&["The connector mail is paused", "By root"])
        .await;
    browser.screenshot("paused-connector").await;

    let order = flow.instance("1");
    order
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    order
        .until_items("effects", json!([{"reason": "paused", "due_at": null}]))
        .await;
    assert!(mail.requests().is_empty());
    browser.click("Resume").await;
    browser.loses("is paused").await;
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
}
