//! Dunning that is keyed by subscription, and driven by a payment provider's webhooks.

use hmac::{Hmac, KeyInit, Mac};

use super::*;

const SECRET: &str = "a-signing-secret-for-billing";
const DELIVERIES: &str = "hooks/billing/deliveries";

/// A failed payment is charged again. `paid` ends the chase in the state `recovered`.
fn dunning(recovered: Value, payment_failed: Value) -> Puppet {
    Puppet::new(json!({
        "format": 1,
        "initial": "healthy",
        "states": {"healthy": {}, "chasing": {}, "recovered": recovered},
        "events": {"payment_failed": payment_failed},
        "effects": {"charge": {"connector": "cards", "valid_in": ["chasing"]}},
        "edges": [
            {"from": "*", "on": "payment_failed", "to": ["chasing"], "effects": ["charge"]},
            {"from": "*", "on": "paid", "to": ["recovered"]},
        ],
    }))
    .on(
        "payment_failed",
        json!({"state": "chasing", "effects": [{"kind": "charge", "label": "retry"}]}),
    )
    .on("paid", json!({"state": "recovered"}))
}

fn with_runs() -> Puppet {
    dunning(json!({"final": true}), json!({"starts": true}))
}

struct Billing {
    host: Host,
    acme: Tenant,
    cards: Endpoint,
    subscription: Instance,
}

impl Billing {
    async fn open(puppet: Puppet) -> Self {
        let (host, acme, flow) = deployed(&puppet.wasm()).await;
        let hook = json!({
            "verify": {"scheme": "hmac-sha256", "secret": "signing"},
            "workflow": "flow",
            "key": "{body:/subscription}",
            "id": "{body:/id}",
            "type": "{body:/type}",
        });
        let secret = json!({"value": SECRET});
        acme.put("secrets/signing", secret).await.ok();
        acme.put("hooks/billing", hook).await.ok();
        Self {
            cards: acme.connector("cards", json!({"idempotency": {}})).await,
            subscription: flow.instance("sub-1"),
            host,
            acme,
        }
    }

    /// Delivers an event, and waits until the hook has dealt with it.
    async fn report(&self, id: &str, event_type: &str) -> Value {
        let body = json!({"id": id, "type": event_type, "subscription": "sub-1"});
        self.deliver(body.to_string()).await
    }

    async fn deliver(&self, body: String) -> Value {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
        let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
        let provider = self.host.without_token();
        let request = provider.request(Method::POST, "/v1/hooks/acme/billing");
        let answer = Answer::to(request.header("x-signature", signature).body(body)).await;
        assert!(matches!(answer.status, 200 | 202), "{answer:?}");
        self.acme.until(DELIVERIES, json!({"queued": 0})).await;
        answer.json
    }

    async fn until_charges(&self, statuses: &[&str]) -> Value {
        let effects = statuses.iter().map(|status| json!({"status": status}));
        self.subscription
            .until_items("effects", effects.collect())
            .await
    }
}

#[tokio::test]
async fn a_resent_delivery_that_found_no_run_does_not_end_a_later_one() {
    let billing = Billing::open(with_runs()).await;
    billing.report("january", "paid").await;
    billing.report("february", "payment_failed").await;
    billing.report("february-late", "paid").await;
    billing.report("march", "paid").await;
    billing.report("april", "payment_failed").await;

    for id in ["january", "march"] {
        let same = billing.report(id, "paid").await;
        // Other bytes, as when a provider signs each attempt anew.
        let body = json!({"id": id, "type": "paid", "subscription": "sub-1"});
        let respelt = billing.deliver(format!("{body:#}")).await;
        assert_eq!([&same["reason"], &respelt["reason"]], ["not_started"; 2]);
    }
    let chasing = json!({"run": 2, "state": "chasing"});
    assert_has(&billing.subscription.view().await, chasing);
    assert_eq!(billing.report("may", "paid").await["state"], "recovered");
}

#[tokio::test]
async fn each_failed_payment_is_chased_and_a_healthy_one_leaves_nothing() {
    let billing = Billing::open(with_runs()).await;
    let subscription = &billing.subscription;
    billing.report("january", "paid").await;
    subscription.get("").await.problem(404, "not_found");

    billing.report("february", "payment_failed").await;
    billing.until_charges(&["succeeded"]).await;
    billing.report("february-late", "paid").await;
    billing.report("march", "paid").await;
    let repeat = billing.report("february", "payment_failed").await;
    assert_eq!(repeat["duplicate"], true);
    assert_has(
        &subscription.view().await,
        json!({"run": 1, "status": "final", "earlier_runs": []}),
    );

    let april = billing.host.advance("60d").await;
    billing.report("april", "payment_failed").await;
    let charges = billing.until_charges(&["succeeded", "succeeded"]).await;
    assert_has(&charges, json!([{"run": 1}, {"run": 2}]));
    assert_eq!(billing.cards.applied().len(), 2);
    let first = json!({"run": 1, "state": "recovered"});
    assert_has(
        &subscription.view().await,
        json!({"run": 2, "state": "chasing", "started_at": april, "earlier_runs": [first]}),
    );
    assert_has(
        &subscription.history().await,
        json!([{"run": 1}, {"run": 1}, {"run": 2, "from": "healthy", "to": "chasing"}]),
    );

    assert_no_tasks(&billing.acme).await;
    let deliveries = billing.acme.get(DELIVERIES).await.ok();
    assert_eq!(deliveries["kept"], 0);
    let counts = deliveries["counts"].as_array().unwrap();
    for reason in ["not_started", "no_edge"] {
        let ignored = json!({"outcome": "ignored", "reason": reason, "count": 1});
        assert!(counts.iter().any(|it| has(it, &ignored)), "{counts:?}");
    }
}

#[tokio::test]
async fn without_starts_the_failed_payment_is_kept_until_a_version_has_them() {
    let billing = Billing::open(dunning(json!({"final": true}), json!({}))).await;
    billing.report("january", "paid").await;
    billing.report("february", "payment_failed").await;
    let task = json!({"reason": "no_edge", "resource": "hooks/billing"});
    let task = billing.acme.only_task(task).await;
    assert_mentions(&task["question"], &["starts"]);
    let kept = billing.acme.items(DELIVERIES).await[0].take();
    assert_has(&kept, json!({"status": "kept", "event": "february"}));
    assert_mentions(
        text(&kept["detail"]),
        &["which is final", "`\"starts\": true`"],
    );

    billing.acme.deploy("flow", &with_runs().wasm()).await;
    billing.acme.act(&task, "retry", json!({})).await.ok();
    billing.until_charges(&["succeeded"]).await;
    assert_has(
        &billing.subscription.view().await,
        json!({"run": 2, "version": 2, "earlier_runs": [{"version": 1}]}),
    );
}

#[tokio::test]
async fn looping_back_opens_a_task_for_the_charge_that_is_taken_for_a_duplicate() {
    let billing = Billing::open(dunning(json!({}), json!({}))).await;
    billing.report("february", "payment_failed").await;
    billing.until_charges(&["succeeded"]).await;
    billing.report("february-late", "paid").await;
    billing.report("april", "payment_failed").await;

    let charges = billing.until_charges(&["succeeded", "cancelled"]).await;
    let task = json!({"reason": "unhandled_ending", "effect": charges[1]["id"]});
    let task = billing.acme.only_task(task).await;
    assert_mentions(&task["question"], &["duplicate", "another label"]);
}
