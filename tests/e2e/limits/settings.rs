//! Putting and changing limits, on every kind of connector.

use super::*;

#[tokio::test]
async fn a_mistake_in_a_limit_is_refused_with_its_cause() {
    let bank = Bank::open(json!([])).await;
    let rate = |patch| json!([merged(json!({"max": 1, "per": "1s"}), patch)]);
    let of_connectors = [
        (json!({"max": 1, "per": "1s"}), "must be a list"),
        (json!([7]), "an object with `max` and `per`"),
        (rate(json!({"per": null})), "missing member `per`"),
        (rate(json!({"per": "0s"})), "from 10ms to 366d"),
        (rate(json!({"per": "day"})), "not a duration"),
        (rate(json!({"max": -1})), "negative"),
        (rate(json!({"max": "1"})), "a string"),
        (rate(json!({"max": 0})), "would never end"),
        (rate(json!({"max": 1.5})), "must be whole"),
        (rate(json!({"sum": "cents"})), "not a JSON pointer"),
        (rate(json!({"sum": ""})), "a member of the payload"),
        (rate(json!({"by": "/to"})), "no placeholder"),
        (
            rate(json!({"by": "{secret:pay}"})),
            "no placeholder of `by`",
        ),
        (rate(json!({"over": "approve"})), "did you mean `approval`"),
        (rate(json!({"burst": 2})), "in `limits[0]`"),
        (
            json!([rate(json!({}))[0], rate(json!({"max": 2}))[0]]),
            "keep the stricter",
        ),
    ];
    for (limits, said) in of_connectors {
        let config = bank.provider.config(json!({"limits": limits}));
        let answer = bank.acme.put("connectors/mail", config).await;
        assert_mentions(answer.problem(422, "invalid"), &[said]);
    }
    for counted in [
        json!({"sum": "/Cents"}),
        json!({"by": "{payload:/cents/to}"}),
    ] {
        let settings = json!({"limits": rate(counted), "inject": {"/cents": "{payload:/amount}"}});
        let answer = bank
            .acme
            .put("connectors/mail", bank.provider.config(settings))
            .await;
        assert_mentions(answer.problem(422, "invalid"), &["`inject` sets `/cents`"]);
    }
    let of_sources = [
        (rate(json!({"sum": "/cents"})), "no `sum`"),
        (rate(json!({"over": "fail"})), "can only wait"),
        (rate(json!({"by": "{payload:/to}"})), "use `{key}`"),
    ];
    let orders = Source::start().await;
    for (limits, said) in of_sources {
        let config = merged(orders.config(), json!({"limits": limits}));
        let answer = bank.acme.put("sources/orders", config).await;
        assert_mentions(answer.problem(422, "invalid"), &[said]);
    }
}

#[tokio::test]
async fn no_edit_resets_what_was_spent_and_a_looser_limit_wakes_those_waiting() {
    let bank = Bank::open(daily(100, "fail")).await;
    bank.pay("a", 80, succeeded()).await;
    let sum =
        |max: u64, per: &str| json!({"max": max, "per": per, "sum": "/cents", "over": "fail"});
    let edits = [
        json!([{"max": 9, "per": "1s"}, sum(90, "1d")]),
        json!([sum(100, "7d")]),
        json!([sum(100, "1h")]),
    ];
    for (key, limits) in edits.into_iter().enumerate() {
        bank.set(limits).await;
        bank.pay(&key.to_string(), 30, over_limit()).await;
    }
    bank.host.advance("2h").await;
    bank.pay("b", 10, succeeded()).await;
    bank.acme.delete("connectors/mail").await.expect(204);
    bank.set(daily(100, "wait")).await;
    bank.pay("c", 11, waiting()).await;
    bank.pay("d", 500, over_limit()).await;
    bank.pay("e", 50, waiting()).await;

    bank.set(daily(101, "wait")).await;
    bank.until("c", succeeded()).await;
    bank.set(json!([])).await;
    bank.until("e", succeeded()).await;
}

#[tokio::test]
async fn mail_models_and_presets_take_limits() {
    let bank = Bank::open(json!([])).await;
    let origin = &bank.provider.origin;
    let secret = json!({"value": "sk_test_of_a_stand_in", "workflows": ["flow"]});
    bank.acme.put("secrets/pay", secret).await.ok();
    let closed = ClosedPort::reserve();
    let smtp = closed.origin.replace("http", "smtp");
    let kinds = [
        (
            json!({"kind": "smtp", "url": smtp, "from": "shop@example.com"}),
            json!({"to": "ann@example.com", "subject": "Hello", "text": "Hello"}),
        ),
        (
            json!({"kind": "model", "api": "openai", "url": origin, "model": "any"}),
            json!({"instructions": "Say hello"}),
        ),
        (
            json!({"preset": "stripe", "secret": "pay", "url": format!("{origin}/v1/refunds")}),
            json!({"amount": 1}),
        ),
    ];
    for (key, (config, payload)) in kinds.into_iter().enumerate() {
        let limits = json!({"limits": [{"max": 0, "per": "1d", "over": "fail"}]});
        let config = merged(config, limits);
        bank.acme.put("connectors/mail", config).await.ok();
        bank.declare(&key.to_string(), json!({"payload": payload}), over_limit())
            .await;
    }
}

#[tokio::test]
async fn an_operators_limit_counts_all_tenants_and_a_tenants_only_its_own() {
    let bank = Bank::open(daily(100, "wait")).await;
    let other = bank.host.tenant("other").await;
    let others = other.deploy("flow", &Puppet::standard().wasm()).await;
    let own = json!({"limits": daily(100, "wait")});
    let _provider = other.connector("mail", own.clone()).await;
    let pay = async |key: &str, cents: u64, expected: Value| {
        let effect = json!({"kind": "send", "payload": {"cents": cents}});
        let instance = others.instance(key);
        instance.apply("go", json!({"effects": [effect]})).await;
        instance.until_items("effects", json!([expected])).await;
    };
    bank.pay("a", 100, succeeded()).await;
    pay("a", 100, succeeded()).await;
    bank.pay("b", 60, waiting()).await;

    let common = bank.provider.config(own);
    bank.host.put("/v1/connectors/mail", common).await.ok();
    bank.until("b", succeeded()).await;
    pay("b", 50, waiting()).await;
    bank.pay("c", 10, waiting()).await;
    let shared = json!([{"resource": "connectors/mail", "spent": 60, "waiting": 2}]);
    bank.host.until_items("/v1/limits", shared).await;
    assert_eq!(bank.acme.items("limits").await, json!([]));

    other.delete("").await.expect(204);
    bank.until("c", succeeded()).await;
}
