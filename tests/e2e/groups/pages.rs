//! Fan-outs that are read from a source, page by page.

use std::collections::BTreeSet;

use super::*;

struct Billing {
    host: Host,
    acme: Tenant,
    run: Instance,
    pages: Source,
    mail: Endpoint,
}

impl Billing {
    async fn of(puppet: Puppet, size: u64, total: u64) -> Self {
        let (host, acme, flow) = deployed(&puppet.wasm()).await;
        let pages = acme.source("orders", json!({})).await;
        serve_pages(&pages, size, total);
        let connector = json!({"idempotency": {}, "timeout": "2s"});
        Self {
            mail: acme.connector("mail", connector).await,
            run: flow.instance("may"),
            host,
            acme,
            pages,
        }
    }

    async fn start(&self) {
        self.run.apply("go", with_more(json!({}))).await;
    }

    fn assert_each_charged_once(&self, total: usize) {
        let applied = self.mail.applied();
        let customers = BTreeSet::from_iter(applied.iter().map(Request::text));
        assert_eq!((applied.len(), customers.len()), (total, total));
    }
}

#[tokio::test]
async fn fan_out_is_larger_than_the_limits_and_costs_a_step_and_a_read_for_each_page() {
    let billing = Billing::of(fanning_out(), 20, 300).await;
    let limits = json!({"open_effects": 50, "effects_per_step": 20});
    billing.acme.limit(limits).await;
    decline_every(&billing.mail, 10);
    billing.start().await;

    assert_has(
        &joined(&billing.run).await,
        json!({"succeeded": 270, "failed": 30}),
    );
    billing.assert_each_charged_once(270);
    let history = billing.run.history().await;
    assert_eq!(history.as_array().unwrap().len(), 1 + 15 + 1);
    assert_eq!(billing.pages.requests().len(), 15);
    assert_eq!(billing.acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn fan_out_goes_on_after_a_crash_and_joins_once() {
    let mut billing = Billing::of(fanning_out(), 10, 60).await;
    let limits = json!({"open_effects": 20, "effects_per_step": 10});
    billing.acme.limit(limits).await;
    let gate = Gate::closed();
    billing.mail.always(Reply::usual().answering_after(&gate));
    billing.start().await;
    gate.reached().await;
    billing.host.kill().await;
    gate.open();
    billing.host.restart().await;

    eventually("the group joins", async || {
        billing.host.advance("5s").await;
        billing.run.view().await["state"] == "b"
    })
    .await;
    assert_has(&joined(&billing.run).await, json!({"succeeded": 60}));
    billing.assert_each_charged_once(60);
    let history = billing.run.history().await;
    assert_eq!(history.as_array().unwrap().len(), 1 + 6 + 1);
}

#[tokio::test]
async fn members_are_sent_while_the_next_page_cannot_be_read() {
    let billing = Billing::of(fanning_out(), 5, 10).await;
    billing.pages.go_down();
    billing.run.apply("go", with_more(charges(0..5))).await;
    let waiting = json!({
        "stall": {"reason": "source_unavailable"},
        "groups": [{"status": "open", "succeeded": 5}],
    });
    billing.run.reaches(waiting).await;

    serve_pages(&billing.pages, 5, 10);
    billing.host.advance("10m").await;
    assert_has(&joined(&billing.run).await, json!({"succeeded": 10}));
}

#[tokio::test]
async fn members_that_wait_for_a_rate_limit_hold_back_the_next_page() {
    let billing = Billing::of(fanning_out(), 50, 1_000).await;
    let limited = json!({"limits": [{"max": 1, "per": "1d"}]});
    let connector = billing.mail.config(limited);
    billing.acme.put("connectors/mail", connector).await.ok();
    billing.start().await;
    let waiting = json!(vec![json!({"reason": "limited"}); 149]);
    let pending = "groups/charges/members?status=pending&limit=1000";
    billing.run.until_items(pending, waiting).await;
    assert_eq!(billing.pages.requests().len(), 3);
}

#[tokio::test]
async fn instance_is_not_settled_between_pages() {
    let billing = Billing::of(fanning_out(), 1, 5).await;
    billing.acme.limit(json!({"open_effects": 1})).await;
    let start = json!({"id": "start", "type": "go", "data": with_more(json!({}))});
    let answer = billing.run.post("events?wait=50s&until=settled", start);
    assert_has(&answer.await.ok(), json!({"state": "b"}));
    billing.assert_each_charged_once(5);
}

#[tokio::test]
async fn by_default_a_member_is_bound_to_its_page() {
    let puppet = fanning_out().with(json!({"effects": {"send": {"evidence": null}}}));
    let billing = Billing::of(puppet, 2, 2).await;
    billing
        .pages
        .script([Reply::status(200).json(charges(5..8))]);
    billing.start().await;
    assert_has(&joined(&billing.run).await, json!({"stale": 3}));
    billing.assert_each_charged_once(0);
}

/// The plans come from statistics, or from their absence, so they are asked of real rows.
#[tokio::test]
async fn neither_the_snapshot_nor_a_page_of_members_walks_the_ended_effects() {
    let billing = Billing::of(fanning_out(), 1, 1).await;
    billing.start().await;
    joined(&billing.run).await;
    let database = billing.host.database();
    let copies = "INSERT INTO effects (tenant, id, instance, number, doubt, is_open, record,
            group_name, ending)
        WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < 5000)
        SELECT tenant, id || n, instance, n, doubt, is_open, record, group_name, ending
        FROM effects, copies";
    database.execute(copies).await;

    let of_instance = "tenant = 'acme' AND instance = (SELECT instance FROM instances LIMIT 1)";
    let failed = "group_name = 'charges' AND ending = 'failed' AND number >= 1 AND number < 99999
        ORDER BY number LIMIT 101";
    for (column, wanted, index) in [
        ("record", "is_open = 1", "effects_open"),
        ("number", failed, "effects_by_group"),
    ] {
        let select = format!("SELECT {column} FROM effects WHERE {of_instance} AND {wanted}");
        let plan = database.plan(&select).await;
        assert!(plan.contains(index), "{plan}");
    }
}
