//! Beginning a run, and reading about the earlier ones.

use super::*;
use crate::runs::starting;

#[tokio::test]
async fn a_final_instance_is_offered_its_starting_types_and_then_lists_its_earlier_run() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&starting().wasm()).await;
    let order = flow.instance("order-1");
    order.apply("begin", json!({"state": "done"})).await;

    let page = "acme/workflows/flow/instances/order-1";
    browser.sign_in(&acme, page).await;
    browser.click("Send an event…").await;
    assert_eq!(browser.texts("dialog option").await, ["begin"]);
    browser.click("Send").await;
    browser.sees(&["Earlier runs", "Run 1", "in run 2"]).await;
    assert_has(&order.view().await, json!({"run": 2, "state": "a"}));
}
