//! Debugging and repairing one instance.

use super::*;

#[tokio::test]
async fn a_blocked_step_shows_its_panic_and_only_an_admin_gets_its_event_and_export() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let script = json!({"print": "last words", "panic": "out of cheese", "note": "private"});
    flow.instance("1")
        .send_as("broken", "go", script)
        .await
        .queued("blocked");

    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, INSTANCE_PAGE).await;
    assert_mentions(
        &browser.texts(".callout pre").await[0],
        &["last words", "out of cheese"],
    );
    assert_eq!(browser.texts("main button").await, ["Retry", "Skip…"]);
    assert!(!browser.texts("main").await[0].contains("private"));

    browser.switch_to_tab(1).await;
    browser.sign_in(&acme, INSTANCE_PAGE).await;
    browser.unfold("Its data").await;
    browser.sees(&["private"]).await;
    browser.screenshot("blocked").await;
    let export = browser.download("Download the export").await;
    assert_has(
        &serde_json::from_str(&export).unwrap(),
        json!({"key": "1", "event": {"id": "broken", "data": {"note": "private"}}}),
    );
}

#[tokio::test]
async fn an_admin_fires_a_timer_repairs_and_terminates_and_the_timeline_says_who() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    host.set_clock("2040-03-01T09:00:00Z").await;
    let order = flow.instance("1");
    order
        .apply(
            "go",
            json!({"data": 1, "timers": [{"name": "tick", "after_ms": 86_400_000}]}),
        )
        .await;
    let ann = acme.member("ann", &["admin"]).await;
    browser.sign_in(&ann, INSTANCE_PAGE).await;
    browser.click("Fire now…").await;
    browser.click("Fire").await;
    browser.sees(&["timer:tick", "None is armed"]).await;

    browser.click("Repair…").await;
    browser.click("Repair").await;
    browser.sees(&["Nothing is edited"]).await;
    browser.choose("State", "c").await;
    browser.fill("Timer tick", "2040-03-05T10:00").await;
    browser.fill("Reason", "Stuck since the outage").await;
    browser.screenshot("repair").await;
    // The data was not edited, so a step that comes between keeps its own.
    order.apply("go", json!({"data": 2})).await;
    browser.click("Repair").await;
    browser.sees(&["data was changed"]).await;
    browser.click("Set what I have edited, even so").await;
    browser.click("Repair").await;
    let timers = json!([{"name": "tick", "at": "2040-03-05T09:00:00Z"}]);
    order
        .reaches(json!({"state": "c", "data": 2, "timers": timers}))
        .await;
    browser.sees(&["Stuck since the outage", "in 4 days"]).await;
    browser.screenshot("repaired").await;

    browser.click("Repair…").await;
    browser.fill("Data", r#"{"mended": true}"#).await;
    browser.fill("Timer tick", "").await;
    browser.click("Repair").await;
    order
        .reaches(json!({"state": "c", "data": {"mended": true}, "timers": []}))
        .await;
    browser.sees(&["cleared the timer"]).await;

    browser.click("Terminate…").await;
    browser.fill("Reason", "No way out").await;
    order.apply("go", json!({"state": "b"})).await;
    browser.click("Terminate").await;
    browser.click("Go ahead even so").await;
    // An instance that keeps moving can still be stopped.
    order.apply("go", json!({"state": "a"})).await;
    browser.click("Terminate").await;
    browser
        .sees(&["This instance was terminated", "No way out"])
        .await;
    browser.screenshot("terminated").await;
    assert_eq!(
        browser
            .texts(".timeline strong:has(+ :text('by ann'))")
            .await,
        ["Terminated", "Repaired", "Repaired", "Repaired"]
    );
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
}

#[tokio::test]
async fn a_failed_effect_is_sent_again_once() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::status(422)]);
    let order = flow.instance("1");
    order
        .apply(
            "go",
            json!({"effects": [{"kind": "send", "payload": {"to": "ada"}}]}),
        )
        .await;
    order
        .until_items("effects", json!([{"status": "failed"}]))
        .await;

    browser.sign_in(&acme, INSTANCE_PAGE).await;
    browser.click("Send again…").await;
    browser.click("Send again").await;
    browser
        .sees(&["Succeeded", "sent again as a new effect", "by root"])
        .await;
    browser.loses("Send again…").await;
    browser.screenshot("resent").await;
    assert_eq!(mail.payloads(), json!([{"to": "ada"}]));
}
