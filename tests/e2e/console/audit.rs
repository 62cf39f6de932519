//! Reading the audit trail.

use super::*;

const RESOURCES: &str = "td[data-title='Resource']";

#[tokio::test]
async fn changes_come_first_and_are_filtered_by_actor_action_resource_and_time() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let headers = json!({"headers": {"Authorization": "{secret:pay}"}});
    let mail = acme.connector("mail", headers).await;
    let ann = acme.member("ann", &["admin"]).await;
    let secret = json!({"value": "x", "workflows": ["*"]});
    ann.put("secrets/pay", secret).await.ok();
    ann.put("notes/tone", json!("warm")).await.ok();
    flow.instance("1")
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    mail.until_requests(1).await;
    acme.until_items("audit?action=use", json!([{}])).await;

    browser.sign_in(&acme, "acme/audit").await;
    browser.screenshot("audit").await;
    assert_eq!(browser.texts(RESOURCES).await[0], "notes/tone");
    browser.click("Uses of secrets").await;
    browser.sees(&["an effect"]).await;
    assert_eq!(browser.texts(RESOURCES).await, ["secrets/pay"]);
    browser.click("Changes").await;
    browser.sees(&["connectors/mail"]).await;

    for (filter, value, gone, left) in [
        ("Actor", "ann", "connectors/mail", 3),
        ("Resource starts with", "secrets", "notes/tone", 2),
        ("Action", "Grant", "for the origins", 1),
    ] {
        browser.fill(filter, value).await;
        browser.press(&["Enter"]).await;
        browser.loses(gone).await;
        assert_eq!(browser.texts(RESOURCES).await.len(), left);
    }
    for (filter, value, expected) in [
        ("From", "2200-01-01T10:00", "No entry matches"),
        ("From", "2001-01-01T10:00", "to the workflows"),
        ("Until", "2002-01-01T10:00", "No entry matches"),
    ] {
        browser.fill(filter, value).await;
        browser.press(&["Enter"]).await;
        browser.sees(&[expected]).await;
    }
    // The browser is in Berlin.
    assert_mentions(
        text(&browser.evaluate("location.hash").await),
        &["until=2002-01-01T09"],
    );
    assert_eq!(browser.entered("Until").await, "2002-01-01T10:00");
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
}
