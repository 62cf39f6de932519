//! Sending a failed effect again.

use super::*;

struct Failed {
    host: Host,
    acme: Tenant,
    order: Instance,
    mail: Endpoint,
    orders: Source,
    id: String,
}

impl Failed {
    /// Its effect is bound to a record, and the provider has rejected it.
    async fn new() -> Self {
        let (host, acme, flow) = deployed(&puppet().wasm()).await;
        let keyed = json!({"idempotency": {"header": "Idempotency-Key", "honoured_for": "24h"}});
        let mail = acme.connector("mail", keyed).await;
        let orders = acme.source("orders", json!({})).await;
        mail.script([Reply::status(422)]);
        let order = flow.instance("1");
        let reads = json!({"reads": [{"source": "orders"}], "timers": [{"name": "nudge"}]});
        order.apply("go", merged(send(), reads)).await;
        let effects = until_effects(&order, &["failed"]).await;
        Self {
            id: text(&effects[0]["id"]).to_owned(),
            host,
            acme,
            order,
            mail,
            orders,
        }
    }

    async fn resend(&self) -> Answer {
        let path = format!("effects/{}/resend", self.id);
        self.order.post(&path, json!({})).await
    }

    async fn assert_refused(&self, clue: &str) {
        assert_mentions(self.resend().await.problem(409, "conflict"), &[clue]);
    }
}

#[tokio::test]
async fn the_same_payload_goes_once_under_a_new_key_and_the_task_is_done() {
    let mut failed = Failed::new().await;
    failed
        .acme
        .only_task(json!({"reason": "unhandled_ending"}))
        .await;
    failed.host.restart().await;

    let answers = join_all([failed.resend(), failed.resend()]).await;
    let mut statuses = Vec::from_iter(answers.iter().map(|answer| answer.status));
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409]);
    let effects = until_effects(&failed.order, &["failed", "succeeded"]).await;
    assert_has(
        &effects[0],
        json!({"resent_as": effects[1]["id"], "can_resend": false}),
    );
    let [first, second] = &failed.mail.requests()[..] else {
        panic!("two requests were expected");
    };
    assert_eq!(first.body, second.body);
    assert_eq!(second.header("idempotency-key"), effects[1]["id"].as_str());
    assert_eq!(failed.acme.items("tasks").await, json!([]));
    assert_eq!(
        last_step(&failed.order).await["event"]["type"],
        "host:resent"
    );
    let old = failed.order.get(&format!("effects/{}", failed.id)).await;
    assert_eq!(old.ok().get("payload"), None);
}

#[tokio::test]
async fn it_is_stale_if_its_evidence_has_changed() {
    let failed = Failed::new().await;
    failed.orders.set("1", json!({"paid": true}));
    failed.resend().await.ok();
    until_effects(&failed.order, &["failed", "stale"]).await;
    assert_eq!(failed.mail.requests().len(), 1);
}

#[tokio::test]
async fn it_needs_an_approval_of_its_own_and_a_denial_is_final() {
    let mut failed = Failed::new().await;
    let demand = json!({"approval": {"valid_for": "1h"}});
    failed
        .acme
        .put("connectors/mail", failed.mail.config(demand))
        .await
        .ok();
    failed.id = text(&failed.resend().await.ok()["id"]).to_owned();

    let task = failed.acme.only_task(json!({"type": "approval"})).await;
    failed.acme.act(&task, "deny", json!({})).await.ok();
    failed.assert_refused("denied").await;
    assert_eq!(failed.mail.requests().len(), 1);
}

#[tokio::test]
async fn it_is_refused_once_the_workflow_has_sent_the_same() {
    let failed = Failed::new().await;
    let answer = failed.mail.hold_next_answer();
    failed.order.apply("go", send()).await;
    failed.assert_refused("is open").await;
    answer.open();
    until_effects(&failed.order, &["failed", "succeeded"]).await;
    failed.assert_refused("has succeeded since").await;
}

#[tokio::test]
async fn it_is_refused_where_it_is_no_longer_valid() {
    let failed = Failed::new().await;
    failed.order.apply("go", json!({"state": "b"})).await;
    failed.assert_refused("moved to `b`").await;
    failed
        .order
        .apply("go", json!({"state": "a", "data": {"revised": 1}}))
        .await;
    failed.assert_refused("revision 0").await;
    failed.order.post("terminate", json!({})).await.ok();
    failed.assert_refused("is over").await;
}
