//! The lists of connectors and secrets, and what a change to a connector would cause.

use super::*;

#[tokio::test]
async fn the_tasks_that_a_new_url_would_open_are_counted_before_it_is_saved() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let keyed = json!({"idempotency": {}});
    let mail = acme.connector("mail", keyed.clone()).await;
    mail.always(Reply::hang_up());
    for key in ["1", "2", "3"] {
        let order = flow.instance(key);
        order
            .apply("go", json!({"effects": [{"kind": "send"}]}))
            .await;
        order
            .until_items("effects", json!([{"status": "unknown"}]))
            .await;
    }

    browser.sign_in(&acme, "acme/connectors").await;
    browser.click("Edit…").await;
    let harmless = merged(keyed.clone(), json!({"headers": {"X-Shop": "north"}}));
    browser
        .fill("Configuration", &mail.config(harmless).to_string())
        .await;
    browser.click("Save").await;
    browser.loses("Edit mail").await;

    let before = acme.get("connectors/mail").await.ok();
    browser.click("Delete…").await;
    browser.click("Delete").await;
    browser.sees(&["This would open 3 tasks"]).await;
    browser.click("Cancel").await;
    let moved = Endpoint::start().await.config(keyed);
    browser.click("Edit…").await;
    browser.fill("Configuration", &moved.to_string()).await;
    browser.click("Save").await;
    browser
        .sees(&["This would open 3 tasks", "3 effects in doubt"])
        .await;
    browser.screenshot("new-tasks").await;
    assert_eq!(acme.get("connectors/mail").await.ok(), before);

    browser.click("Go ahead, and open 3 tasks").await;
    browser.click("Save").await;
    acme.until("connectors/mail", json!({"url": moved["url"]}))
        .await;
}

#[tokio::test]
async fn the_lists_show_oauths_secrets_approvals_common_connectors_and_what_uses_each() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, _) = deployed(&puppet()).await;
    let provider = Endpoint::start().await;
    let approval = json!({"approval": {"valid_for": "2h", "approvers": ["root"]}});
    host.put("/v1/connectors/mail", provider.config(approval))
        .await
        .ok();
    let oauth = json!({
        "token_url": text(&provider.config(json!({}))["url"]).replace("{effect}", "token"),
        "client_id": "shop",
        "client_secret": "crm-client",
        "refresh_token": "crm-refresh",
    });
    let settings = json!({"oauth": oauth, "approval": {"valid_for": "1h", "approvers": ["dana"]}});
    acme.put("connectors/crm", provider.config(settings))
        .await
        .ok();
    for name in ["crm-client", "spare"] {
        acme.put(&format!("secrets/{name}"), json!({"value": "x"}))
            .await
            .ok();
    }
    let column = |title: &str| format!("td[data-title='{title}']");

    let ann = acme.member("ann", &["admin"]).await;
    browser.sign_in(&ann, "acme/connectors").await;
    browser
        .sees(&["Common connectors", "Set by the operator"])
        .await;
    browser.screenshot("connectors").await;
    assert_eq!(browser.texts("td .medium").await, ["crm", "mail"]);
    assert_eq!(
        browser.texts("td .meta").await,
        ["dana, valid for 1h", "root, valid for 2h"]
    );
    assert_eq!(
        browser.texts("td .chip").await,
        ["crm-client", "crm-refresh"]
    );
    assert_eq!(browser.texts(&column("Used by")).await, ["Nothing", "flow"]);

    browser.click("Secrets").await;
    browser.sees(&["Add crm-refresh…"]).await;
    browser.screenshot("secrets").await;
    assert_eq!(
        browser.texts(&column("Name")).await,
        ["crm-client", "spare"]
    );
    assert_eq!(
        browser.texts(&column("Used by")).await,
        ["connectors/crm", "Nothing"]
    );
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
}
