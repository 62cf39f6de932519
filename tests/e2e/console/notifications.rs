//! Notifications, and what they have sent.

use super::*;
use crate::notifications::Office;

#[tokio::test]
async fn a_notification_is_added_mended_followed_and_deleted() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let office = Office::start().await;
    browser.sign_in(&office.acme, "acme/notifications").await;
    browser.sees(&["No notifications yet"]).await;
    browser.click("Add a notification…").await;
    browser.fill("Name", "tell").await;
    let slip = json!({"on": ["approval", "handoff"], "connector": "mial"});
    browser.fill("Settings", &slip.to_string()).await;
    browser.click("Save").await;
    browser.sees(&["is not configured", "None yet"]).await;

    browser.click("Edit…").await;
    let escalate = json!({"after": "1d", "to": "group:leads"});
    let more = json!({"connector": "mail", "remind": {"every": "4h"}, "escalate": escalate});
    browser
        .fill("Settings", &merged(slip, more).to_string())
        .await;
    browser.click("Save").await;
    browser.loses("is not configured").await;
    office.refund("4821").await;
    let kim = format!("people/{}", encode("<b>kim</b>"));
    office.acme.put(&kim, json!({})).await.ok();
    office.handoff("1", json!({"owner": "<b>kim</b>"})).await;
    office.settle().await;
    browser.reload().await;
    browser
        .sees(&[
            "Not reached",
            "<b>kim</b>",
            "Sent",
            "After 1d, to group:leads",
        ])
        .await;
    browser.screenshot("notification").await;
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;

    browser
        .visit(
            &office.host,
            "acme/workflows/host:notifications/instances/tell:dana",
        )
        .await;
    browser.sees(&["tell:dana", "Succeeded"]).await;
    browser.visit(&office.host, "acme/notifications").await;
    browser.sees(&["Every 4h"]).await;
    browser.screenshot("notifications").await;
    browser.click("tell").await;
    browser.click("Delete…").await;
    browser.click("Delete").await;
    browser.sees(&["No notifications yet"]).await;
}
