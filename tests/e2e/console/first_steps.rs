//! From an empty host to a succeeded effect, without a terminal.

use super::*;

#[tokio::test]
async fn the_operator_gets_from_an_empty_host_to_a_succeeded_effect() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    let mail = Endpoint::start().await;
    browser.sign_in(&host, "").await;
    browser.sees(&["No tenants yet"]).await;
    browser.click("Add a tenant…").await;
    browser.fill("Name", "acme").await;
    browser.click("Add").await;

    browser.click("Upload a workflow…").await;
    let _file = browser.upload("Component", &puppet()).await;
    browser.fill("Name", "flow").await;
    browser.click("Upload and activate").await;
    browser.sees(&["Set up connectors"]).await;
    browser.screenshot("new-workflow").await;
    browser.click("Set up connectors").await;
    browser.click("Add mail…").await;
    let configuration = mail.config(json!({"headers": {"Authorization": "{secret:key}"}}));
    browser
        .fill("Configuration", &configuration.to_string())
        .await;
    browser.click("Save").await;
    browser.sees(&["Asks a person"]).await;
    browser.click("Secrets").await;
    browser.click("Add key…").await;
    browser.fill("Value", "s3cret").await;
    browser.click("flow").await;
    browser.click("Save").await;
    browser.sees(&["May be sent to"]).await;

    browser.click("Workflows").await;
    browser.sees(&["Activated"]).await;
    browser.click("flow").await;
    browser.click("Send an event…").await;
    browser.fill("Key", "first").await;
    browser
        .fill("Data", r#"{"effects": [{"kind": "send"}]}"#)
        .await;
    browser.screenshot("first-event").await;
    browser.click("Send").await;
    browser.sees(&["What has happened", "Succeeded"]).await;
    assert_eq!(browser.texts("h1").await, ["first"]);
    assert_eq!(mail.applied()[0].header("authorization"), Some("s3cret"));
}
