//! A restore has lost what was spent, and must not let it be spent again.

use super::*;

#[tokio::test]
async fn a_sum_counts_as_used_up_until_its_window_has_passed_or_an_admin_says_what_was_lost() {
    let limit = json!({"max": 100, "per": "1d", "sum": "/cents", "over": "fail"});
    let pay = |cents: u64| json!({"effects": [{"kind": "send", "payload": {"cents": cents}}]});
    let mut shop = Shop::open(Puppet::standard(), json!({"limits": [limit]})).await;
    let backup = back_up(&mut shop.host).await;
    shop.order.apply("go", pay(70)).await;
    shop.until_all(1, "succeeded").await;

    let shop = shop.restore(backup).await;
    release(&shop.host).await;
    let acme = shop.host.tenant("acme").await;
    let paying = async |key: &str, cents: u64, expected: Value| {
        let instance = acme.workflow("flow").instance(key);
        instance.apply("go", pay(cents)).await;
        instance.until_items("effects", json!([expected])).await[0].take()
    };
    let effect = paying("a", 30, json!({"reason": "limited"})).await;
    assert_mentions(&effect["explanation"], &["a restore has lost", "until"]);
    let view = acme.items("limits").await[0].take();
    assert_has(&view, json!({"spent": 100, "waiting": 1}));

    let lost = json!({"lost": {"sum": 70, "until": view["restored_at"]}});
    let stated = shop
        .mail
        .config(json!({"limits": [merged(limit.clone(), lost)]}));
    acme.put("connectors/mail", stated).await.ok();
    let first = acme.workflow("flow").instance("a");
    first
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    paying("b", 1, json!({"reason": "over_limit"})).await;

    let unstated = shop.mail.config(json!({"limits": [limit]}));
    acme.put("connectors/mail", unstated).await.ok();
    shop.host.advance("1d").await;
    paying("c", 100, json!({"status": "succeeded"})).await;
}
