//! The order example, with a caller who waits for its outcome.

use crate::harness::*;

/// Places an order while the providers reject the actions in `refusing`. Returns the caller's
/// answer and the actions that were applied, in their order.
async fn place(refusing: &[&str]) -> (Value, Vec<String>) {
    let (_host, acme, orders) = deployed(guest("order")).await;
    let providers = Endpoint::start().await;
    let refused = Vec::from_iter(refusing.iter().map(|action| json!(action)));
    providers.respond_with(move |request| {
        if refused.contains(&request.json()["action"]) {
            Reply::status(400)
        } else {
            Reply::usual()
        }
    });
    for name in ["stock", "payments", "carrier"] {
        let path = format!("connectors/{name}");
        acme.put(&path, providers.config(json!({}))).await.ok();
    }
    let event = json!({"id": "e-1", "type": "place", "data": {"item": "lamp", "cents": 4900}});
    let order = orders.instance("o-1");
    let answer = order.post("events?wait=50s&until=shipped,failed", event);
    (answer.await.ok(), column(&providers.payloads(), "/action"))
}

#[tokio::test]
async fn the_caller_hears_that_it_has_shipped() {
    let (answer, actions) = place(&[]).await;
    assert_has(&answer, json!({"reached": true, "state": "shipped"}));
    assert_eq!(actions, ["reserve", "charge", "ship"]);
}

#[tokio::test]
async fn a_refused_shipment_is_undone_in_reverse_before_the_caller_hears() {
    let (answer, actions) = place(&["ship"]).await;
    let failed = json!({"reached": true, "state": "failed", "data": {"failed_to": "ship"}});
    assert_has(&answer, failed);
    assert_eq!(actions, ["reserve", "charge", "refund", "release"]);
}
