//! Today's host on what 0.1 left. Each invoice's key says how it was left.

use hmac::{Hmac, KeyInit, Mac};

use super::fixture::*;
use crate::harness::*;

const RELEASE: &str = "0.1";

#[tokio::test]
async fn all_that_was_stored_reads_as_it_did() {
    let (database, record) = restore(RELEASE).await;
    // Without workers, an attempt that was in flight stays so.
    let host = database.builder().workers(false).start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    assert!(!record.views.is_empty());
    for (path, view) in record.views {
        let now = root.get(&path).await.ok();
        assert!(has(&now, &view), "{path} was {view:#}\nand is {now:#}");
    }
    host.shutdown().await;
}

#[tokio::test]
async fn effects_are_listed_across_instances() {
    let (database, _) = restore(RELEASE).await;
    let nul = r#"UPDATE effects SET record = replace(record, '"label":"', '"label":"\u0000')"#;
    database.execute(nul).await;
    let host = database.builder().workers(false).start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    let mut listed = 0;
    for tenant in ["acme", "wary"].map(|name| root.at(&format!("/v1/tenants/{name}"))) {
        let effects = tenant.items("effects?limit=2").await;
        let effects = effects.as_array().unwrap();
        assert!(effects.is_sorted_by_key(|effect| time(&effect["declared_at"])));
        for effect in effects {
            let filter = |name| format!("{name}={}", effect[name].as_str().unwrap_or_default());
            let filters = ["status", "connector", "workflow", "kind", "reason"].map(filter);
            let found = tenant
                .items(&format!("effects?{}", filters.join("&")))
                .await;
            assert_has(&found, json!([{"id": effect["id"], "workflow": "invoice"}]));
        }
        listed += effects.len() as i64;
    }
    assert_eq!((listed, database.count("effects").await), (6, 6));
    host.shutdown().await;
}

#[tokio::test]
async fn work_that_was_under_way_carries_on() {
    let resumed = Resumed::start().await;
    resumed.old_events_get_their_first_answers().await;
    resumed.host.advance("30m").await;
    resumed.lookups_settle_doubts().await;
    resumed.retry_is_sent().await;
    resumed.queued_events_are_decided().await;
    resumed.person_settles_a_doubt().await;
    resumed.approval_leads_to_a_send().await;
    resumed.timer_fires().await;
    resumed.hook_takes_a_delivery().await;

    let mail = &resumed.providers.mail;
    assert_eq!(
        column(&mail.payloads(), "/invoice"),
        ["pending", "awaiting_approval", "sleeping"]
    );
    assert_eq!(mail.requests().len(), 3);
    for request in mail.requests().iter().chain(&mail.lookups.requests()) {
        assert_eq!(
            request.header("authorization"),
            Some(format!("Bearer {MAIL_SECRET}").as_str())
        );
    }
    for tenant in [&resumed.acme, &resumed.wary] {
        assert_eq!(tenant.items("tasks").await, json!([]));
    }
}

#[tokio::test]
async fn refusal_leaves_its_id_unused_after_an_erasure() {
    let (database, _) = restore(RELEASE).await;
    // The release left no refusal, so the payment of the invoice `paid` becomes one.
    let refuse = r#"UPDATE receipts SET answer = replace(answer, 'applied', 'refused')
        WHERE answer = '{"outcome":"applied","state":"paid","revision":0}'"#;
    database.execute(refuse).await;
    let host = database.builder().workers(false).start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    let paid = "/v1/tenants/acme/workflows/invoice/instances/paid";
    assert_eq!(
        database.count("receipts WHERE outcome = 1").await,
        1,
        "one is queued"
    );

    root.delete(paid).await.expect(204);
    let sent = root.get(&format!("{paid}/events/send")).await;
    assert_eq!(sent.ok()["outcome"], "erased");
    let refused = root.get(&format!("{paid}/events/payment")).await;
    refused.problem(404, "not_found");
    host.shutdown().await;
}

#[tokio::test]
async fn guest_can_be_uploaded_afresh_and_run() {
    let (host, acme, flow) = deployed(&std::fs::read(folder(RELEASE).join(GUEST)).unwrap()).await;
    let books = acme.source("invoices", json!({})).await;
    let mail = acme.connector("mail", json!({})).await;
    books.set("new", unpaid());
    let invoice = flow.instance("new");
    assert_eq!(invoice.apply("send", json!({})).await["state"], "sent");
    host.advance("7d").await;
    invoice
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    assert_has(
        &mail.payloads(),
        json!([{"invoice": "new", "amount": 12900, "reminder": "first"}]),
    );
    assert_eq!(invoice.apply("payment", json!({})).await["state"], "paid");
}

/// The tenants are seen through the tokens that the release gave out.
struct Resumed {
    host: Host,
    providers: Providers,
    record: Record,
    acme: Tenant,
    wary: Tenant,
}

impl Resumed {
    async fn start() -> Self {
        let providers = Providers::start().await;
        let (database, record) = restore(RELEASE).await;
        for key in [
            "pending",
            "queued",
            "sleeping",
            "awaiting_approval",
            "unknown",
            "attempting",
            "needs_human",
        ] {
            providers.books.set(key, unpaid());
        }
        for key in ["unknown", "attempting"] {
            let effects = &record.views
                [&format!("/v1/tenants/acme/workflows/invoice/instances/{key}/effects")];
            providers
                .mail
                .applied_earlier(text(&effects["items"][0]["id"]));
        }
        // Without the suite's artifacts, the guest that runs is the one in the database.
        let host = Setup::on(database).without("--artifact-dir").start().await;
        let dana = async |tenant| host.tenant(tenant).await.with_token(&record.tokens[tenant]);
        let acme = dana("acme").await;
        let wary = dana("wary").await;
        Self {
            host,
            providers,
            record,
            acme,
            wary,
        }
    }

    async fn old_events_get_their_first_answers(&self) {
        assert!(!self.record.events.is_empty());
        for SentEvent {
            path,
            body,
            status,
            answer,
        } in &self.record.events
        {
            let again = self.host.post(path, body.clone()).await.expect(*status);
            assert_has(
                &again,
                merged(answer.clone(), json!({"duplicate": true, "detail": null})),
            );
            self.host
                .post(path, merged(body.clone(), json!({"data": {"other": 1}})))
                .await
                .problem(422, "id_reused");
        }
    }

    async fn lookups_settle_doubts(&self) {
        for key in ["unknown", "attempting"] {
            let effect = until_sent(&self.acme, key, 1).await;
            assert!(
                self.providers
                    .mail
                    .lookups
                    .requests()
                    .iter()
                    .any(|lookup| lookup.subject() == effect["id"])
            );
        }
    }

    async fn retry_is_sent(&self) {
        let effect = until_sent(&self.acme, "pending", 2).await;
        let sent = &self.providers.mail.applied()[0];
        assert_eq!(sent.header("idempotency-key"), effect["id"].as_str());
        assert_has(
            &sent.json(),
            json!({"to": "buyer@example.com", "amount": 12900, "reminder": "first"}),
        );
    }

    async fn queued_events_are_decided(&self) {
        let queued = invoice(&self.acme, "queued");
        queued.reaches(json!({"state": "paid", "queued": 0})).await;
        assert_eq!(
            column(&queued.history().await, "/event/type"),
            ["send", "timer:due", "payment"]
        );
        assert_has(
            &queued.effects().await,
            json!([{"status": "cancelled", "attempts": 0}]),
        );
    }

    async fn person_settles_a_doubt(&self) {
        let task = self.wary.items("tasks?type=exception").await[0].take();
        self.wary
            .act(&task, "resolve", json!({"applied": true}))
            .await
            .ok();
        until_sent(&self.wary, "needs_human", 1).await;
    }

    /// It quotes the intent that the release showed.
    async fn approval_leads_to_a_send(&self) {
        let tasks = self.record.views["/v1/tenants/wary/tasks?status=all"]["items"]
            .as_array()
            .unwrap();
        let task = tasks
            .iter()
            .find(|task| task["key"] == "awaiting_approval")
            .unwrap();
        self.wary
            .act(task, "approve", json!({"intent": task["intent"]}))
            .await
            .ok();
        until_sent(&self.wary, "awaiting_approval", 1).await;
    }

    async fn timer_fires(&self) {
        let sleeping = invoice(&self.acme, "sleeping");
        let view = sleeping.view().await;
        assert_has(&view, json!({"state": "sent", "timers": [{"name": "due"}]}));
        self.host.set_clock(text(&view["timers"][0]["at"])).await;
        until_sent(&self.acme, "sleeping", 1).await;
        assert_eq!(
            column(&sleeping.history().await, "/to"),
            ["sent", "first_reminder"]
        );
    }

    async fn hook_takes_a_delivery(&self) {
        let body = r#"{"id": "transfer-1", "invoice": "sleeping"}"#;
        let mac = Hmac::<sha2::Sha256>::new_from_slice(HOOK_SECRET.as_bytes())
            .unwrap()
            .chain_update(body);
        let delivery = self
            .host
            .without_token()
            .request(Method::POST, "/v1/hooks/acme/bank")
            .body(body);
        Answer::to(delivery.header("x-signature", hex::encode(mac.finalize().into_bytes())))
            .await
            .ok();
        assert_eq!(
            invoice(&self.acme, "sleeping").view().await["state"],
            "paid"
        );
    }
}

fn invoice(tenant: &Tenant, key: &str) -> Instance {
    tenant.workflow("invoice").instance(key)
}

async fn until_sent(tenant: &Tenant, key: &str, attempts: u32) -> Value {
    invoice(tenant, key)
        .until_items(
            "effects",
            json!([{"status": "succeeded", "attempts": attempts}]),
        )
        .await[0]
        .take()
}
