//! The page of limits.

use super::*;

#[tokio::test]
async fn an_admin_sees_what_a_limit_has_spent_and_what_waits() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let limits = json!([{"max": 100, "per": "1d", "sum": "/cents", "by": "{payload:/to}"}]);
    let _mail = acme.connector("mail", json!({"limits": limits})).await;
    let pay = |label| json!({"kind": "send", "label": label, "payload": {"cents": 62.5, "to": 1}});
    let script = json!({"effects": [pay("a"), pay("b")]});
    flow.instance("1").apply("go", script).await;
    acme.until_items("limits", json!([{"waiting": 1}])).await;

    browser.sign_in(&acme, "acme/limits").await;
    browser.sees(&["connectors/mail"]).await;
    let cells = [
        "connectors/mail",
        "100 in /cents per 1d by {payload:/to}",
        "Waits",
        "62.5, the highest of 1 value",
        "1",
    ];
    assert_eq!(browser.texts("tbody td").await, cells);
}
