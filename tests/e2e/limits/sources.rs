//! Limits on how often a source is read.

use super::*;

struct Shop {
    bank: Bank,
    orders: Source,
}

impl Shop {
    async fn open(limits: Value) -> Self {
        let bank = Bank::open(json!([])).await;
        Self {
            orders: bank.acme.source("orders", json!({"limits": limits})).await,
            bank,
        }
    }

    /// Sends an event whose step reads these keys, and then is in the state `b`.
    async fn read(&self, instance: &str, keys: &[&str], more: Value) -> Answer {
        let reads = keys
            .iter()
            .map(|key| json!({"source": "orders", "key": key}));
        let script = json!({"reads": Vec::from_iter(reads), "state": "b"});
        let instance = self.bank.flow.instance(instance);
        instance.send("go", merged(script, more)).await
    }

    async fn until_decided(&self, instance: &str) {
        let instance = self.bank.flow.instance(instance);
        instance.reaches(json!({"state": "b", "stall": null})).await;
    }
}

#[tokio::test]
async fn a_step_waits_for_its_own_key_and_never_escalates() {
    let shop = Shop::open(json!([{"max": 1, "per": "1d", "by": "{key}"}])).await;
    shop.read("first", &["1"], json!({})).await.ok();
    shop.read("second", &["1"], json!({}))
        .await
        .queued("limited");
    shop.read("other", &["2"], json!({})).await.ok();

    let now = shop.bank.host.advance("5h").await;
    let second = shop.bank.flow.instance("second");
    second.send("go", json!({})).await.expect(202);
    let stall = &second.view().await["stall"];
    assert_has(stall, json!({"reason": "limited", "task": null}));
    assert!(time(&stall["retry_at"]).since(now) <= span("19h"));
    shop.bank
        .until_limits(json!([{"resource": "sources/orders", "waiting": 1}]))
        .await;

    shop.bank.host.advance("19h").await;
    shop.until_decided("second").await;
    assert_eq!(shop.orders.requests().len(), 3);
    assert_eq!(shop.bank.acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn a_step_with_several_reads_waits_for_room_for_all() {
    let shop = Shop::open(json!([{"max": 3, "per": "1d"}])).await;
    shop.read("early", &["1"], json!({})).await.ok();
    shop.bank.host.advance("12h").await;
    let wide = shop.read("wide", &["1", "2", "3"], json!({})).await;
    wide.queued("limited");
    shop.bank.host.advance("12h").await;
    shop.read("narrow", &["1"], json!({}))
        .await
        .queued("limited");

    shop.bank.host.advance("12h").await;
    shop.until_decided("wide").await;
    assert_eq!(shop.orders.requests().len(), 6);
}

#[tokio::test]
async fn steps_and_gates_with_more_reads_than_a_window_holds_come_through() {
    let shop = Shop::open(json!([{"max": 2, "per": "200ms"}])).await;
    let arrivals = Arrivals::at(&shop.orders);
    let keys = ["a", "b", "c"];
    for key in keys {
        let answer = shop.read(key, &["1", "2", "3"], many(1)).await;
        answer.queued("limited");
    }
    for key in keys {
        let once = json!({"status": "succeeded", "attempts": 1});
        shop.bank.until(key, once).await;
    }
    assert!((1..=2).contains(&arrivals.most_in("200ms")));
}

#[tokio::test]
async fn a_gate_waits_for_its_source_without_spending_its_budget() {
    let shop = Shop::open(json!([{"max": 1, "per": "7d"}])).await;
    shop.read("a", &["1"], many(1)).await.ok();
    let effect = shop.bank.until("a", waiting()).await;
    assert_mentions(&effect["explanation"], &["sources/orders"]);
    shop.bank.host.advance("7d").await;
    shop.bank.until("a", succeeded()).await;
    assert_eq!(shop.bank.acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn a_gate_whose_reads_could_never_be_close_together_says_so() {
    let shop = Shop::open(json!([{"max": 1, "per": "1h"}])).await;
    shop.read("a", &["1", "2"], many(1)).await.queued("limited");
    shop.bank.host.advance("1h").await;
    shop.until_decided("a").await;
    let effect = shop
        .bank
        .until("a", json!({"reason": "not_configured"}))
        .await;
    assert_mentions(&effect["explanation"], &["raise `max`"]);

    let looser = json!({"limits": [{"max": 4, "per": "1h"}]});
    let config = merged(shop.orders.config(), looser);
    shop.bank.acme.put("sources/orders", config).await.ok();
    shop.bank.until("a", succeeded()).await;
}

#[tokio::test]
async fn effects_come_through_a_full_connector_and_a_full_source() {
    let rate = json!([{"max": 3, "per": "200ms"}]);
    let shop = Shop::open(rate.clone()).await;
    shop.bank.set(rate).await;
    let reads = Arrivals::at(&shop.orders);
    let sends = Arrivals::at(&shop.bank.provider);
    shop.read("a", &["1"], many(24)).await.ok();
    let instance = shop.bank.flow.instance("a");
    instance
        .until_items("effects", json!(vec![succeeded(); 24]))
        .await;
    assert!(reads.most_in("200ms") <= 3 && sends.most_in("200ms") <= 3);
    assert!(shop.orders.requests().len() <= 3 * 24);
}
