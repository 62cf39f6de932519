//! A restore takes a parent and its child back together.

use super::*;
use crate::children::{declare, kin, start};

#[tokio::test]
async fn child_that_finishes_again_reports_again_and_what_follows_is_not_sent_twice() {
    let puppet = kin()
        .edge(json!({"from": "*", "on": "effect:start:succeeded", "effects": ["send"]}))
        .on("effect:start:succeeded", send(Value::Null));
    let mut shop = Shop::open(puppet, with_lookup()).await;
    let finish = async |host: &Host| {
        let flow = host.tenant("acme").await.workflow("flow");
        let child = flow.instance("child");
        child
            .send_as("last", "go", json!({"state": "done"}))
            .await
            .ok();
    };
    let script = declare(start("child", json!({})));
    shop.order.apply("go", script).await;
    let waiting = json!([{"reason": "child"}]);
    shop.order.until_items("effects", waiting).await;
    let backup = back_up(&mut shop.host).await;
    finish(&shop.host).await;
    shop.until_all(2, "succeeded").await;

    let shop = shop.restore(backup).await;
    finish(&shop.host).await;
    let held = json!([{"status": "succeeded"}, {"reason": "restored"}]);
    shop.order.until_items("effects", held).await;
    release(&shop.host).await;
    shop.until_all(2, "succeeded").await;
    assert_eq!(shop.mail.applied().len(), 1);
}
