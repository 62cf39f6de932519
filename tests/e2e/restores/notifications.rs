//! A notification whose sending a restore has lost.

use super::*;

#[tokio::test]
async fn a_message_that_was_sent_after_the_backup_is_not_sent_again() {
    let approved = json!({"effects": {"send": {"approval": {}}}});
    let mut shop = Shop::open(Puppet::standard().with(approved), with_lookup()).await;
    let acme = shop.host.tenant("acme").await;
    let settings = json!({"on": ["approval"], "connector": "mail"});
    acme.put("notifications/tell", settings).await.ok();
    let messages = "notifications/tell/messages";
    acme.post("connectors/mail/pause", json!({})).await.ok();
    shop.order.apply("go", send(Value::Null)).await;
    acme.until_items(messages, json!([{"reason": "paused"}]))
        .await;
    let backup = back_up(&mut shop.host).await;
    acme.post("connectors/mail/resume", json!({}))
        .await
        .expect(204);
    acme.until_items(messages, json!([{"status": "succeeded"}]))
        .await;

    let shop = shop.restore(backup).await;
    let acme = shop.host.tenant("acme").await;
    acme.post("connectors/mail/resume", json!({}))
        .await
        .expect(204);
    release(&shop.host).await;
    acme.until_items(messages, json!([{"status": "succeeded"}]))
        .await;
    assert_eq!(shop.mail.requests().len(), 1);
}
