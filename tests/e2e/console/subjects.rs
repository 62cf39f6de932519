//! The page that erases a person.

use super::*;
use crate::subjects::{ANN, BOB, about, in_doubt, personal, remember};

#[tokio::test]
async fn a_person_is_looked_up_and_erased_and_stays_out_of_the_address() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&personal()).await;
    let order = flow.instance("<b>order-1</b>");
    let script = merged(about(ANN), json!({"effects": [remember(ANN)]}));
    order.apply("go", script).await;
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    in_doubt(&acme, &flow.instance("order-2")).await;
    let referred = json!({"data": {"email": BOB, "by": ANN}});
    flow.instance("order-3").apply("go", referred).await;

    browser.sign_in(&acme, "acme/erasure").await;
    browser.fill("Person", "nobody@example.com").await;
    browser.click("Look up").await;
    browser.sees(&["Nothing is filed"]).await;
    browser.fill("Person", ANN).await;
    browser.click("Look up").await;
    browser
        .sees(&["<b>order-1</b>", "order-2", "In doubt", "tone"])
        .await;
    browser.screenshot("erasure").await;
    let address = browser.evaluate("location.href").await;
    assert!(text(&address).ends_with("#/acme/erasure"), "{address}");

    browser.click("Erase…").await;
    browser.sees(&["including 2 instances"]).await;
    browser
        .click("Also erase instances with an effect in doubt")
        .await;
    browser.click("Erase").await;
    browser
        .sees(&["Redacted", "Still mentioned", "order-3"])
        .await;
    browser.screenshot("erased").await;
    assert_eq!(column(&flow.items("instances").await, "/key"), ["order-3"]);
    assert_eq!(acme.items("contacts").await, json!([]));
}
