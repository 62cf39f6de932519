//! The overview.

use super::*;

#[tokio::test]
async fn overview_tells_what_is_wrong_and_sets_it_going_again() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({"idempotency": {}})).await;
    acme.source("orders", json!({})).await;
    let dunning = acme.deploy("dunning", &puppet()).await;
    let send = async |keys: std::ops::Range<usize>| {
        for key in keys {
            let script = json!({"effects": [{"kind": "send"}]});
            flow.instance(&key.to_string()).apply("go", script).await;
        }
    };
    for keys in [0..2, 2..7, 7..10] {
        send(keys.clone()).await;
        mail.until_requests(keys.end).await;
        acme.get("health/history").await.ok();
        host.advance("40m").await;
    }
    browser.sign_in(&acme, "acme").await;
    browser.sees(&["Nothing is wrong", "Steps"]).await;
    assert_eq!(browser.texts(".tile strong").await[0], "10");
    let bars = browser.texts(".tile:first-child rect title").await;
    assert_eq!(bars.len(), 3, "{bars:?}");

    mail.always(Reply::status(503).body("<b>back soon</b>"));
    send(10..13).await;
    dunning.post("pause", json!({})).await.ok();
    let trouble = [
        "1 connector is failing",
        "1 workflow is paused",
        "3 waiting",
        "HTTP 503: <b>back soon</b>",
    ];
    browser.sees(&trouble).await;
    let bars = browser.texts(".trouble rect title").await;
    assert!(bars[0].ends_with(": 3"), "{bars:?}");
    browser.screenshot("overview").await;
    for key in 10..13 {
        let instance = flow.instance(&key.to_string());
        let waiting = json!([{"status": "unknown"}]);
        instance.until_items("effects", waiting).await;
    }

    mail.come_back();
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
    browser.click("Try now").await;
    browser.click("Resume").await;
    browser.sees(&["Nothing is wrong"]).await;
    eventually("all are sent", async || mail.applied().len() == 13).await;
}

#[tokio::test]
async fn reader_sees_doubt_on_the_overview_and_has_no_buttons() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::apply_then_hang_up());
    let script = json!({"effects": [{"kind": "send"}]});
    flow.instance("4821").apply("go", script).await;
    let reader = acme.member("dana", &["read"]).await;
    browser.sign_in(&reader, "acme/overview").await;
    browser.sees(&["1 effect in doubt must be resolved"]).await;
    assert_eq!(browser.texts(".trouble button").await, [""; 0]);

    browser.click("Open the exceptions").await;
    browser.sees(&["Was the effect"]).await;
}
