//! An instance's own timer with `cron`.

use super::*;

fn monthly(zone: &str) -> Value {
    json!({"timers": [{"name": "tick", "options": {"cron": "0 9 1 * *", "zone": zone}}]})
}

fn renewing() -> Puppet {
    Puppet::standard().on("timer:tick", json!({"effects": [{"kind": "send"}]}))
}

#[tokio::test]
async fn cron_timer_renews_each_month_and_once_after_downtime() {
    let (mut host, acme, flow) = deployed(&renewing().wasm()).await;
    let mail = acme.connector("mail", json!({"idempotency": {}})).await;
    at_midnight(&host).await;
    let plan = flow.instance("plan");
    plan.apply("go", monthly("Europe/Berlin")).await;
    let armed = |at: &str| json!({"timers": [{"name": "tick", "at": at, "cron": "0 9 1 * *", "zone": "Europe/Berlin"}]});
    assert_has(&plan.view().await, armed("2100-01-01T08:00:00Z"));

    host.advance("8h").await;
    plan.reaches(armed("2100-02-01T08:00:00Z")).await;
    plan.until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    host.restart_after("100d").await;
    plan.reaches(armed("2100-05-01T07:00:00Z")).await;
    plan.until_items("effects", json!(vec![json!({"status": "succeeded"}); 2]))
        .await;
    assert_eq!(mail.applied().len(), 2);
}

#[tokio::test]
async fn cron_timer_survives_a_rename_and_ends_when_it_is_dropped() {
    let (host, _, flow) = deployed(&Puppet::standard().wasm()).await;
    at_midnight(&host).await;
    let plan = flow.instance("plan");
    plan.apply("go", monthly("UTC")).await;
    let without = Puppet::standard().without("timer:tick");
    let renamed = without
        .clone()
        .edge(json!({"from": "*", "on": "timer:renew"}));
    flow.upload(
        &renamed
            .with(json!({"renamed": {"timer:tick": "renew"}}))
            .wasm(),
    )
    .await
    .ok();
    host.advance("9h").await;
    plan.reaches(json!({"timers": [{"name": "renew", "at": "2100-02-01T09:00:00Z"}]}))
        .await;
    assert_eq!(
        column(&plan.history().await, "/event/type"),
        ["go", "timer:renew"]
    );

    flow.upload(&without.with(json!({"dropped": ["timer:renew"]})).wasm())
        .await
        .ok();
    host.advance("31d").await;
    plan.reaches(json!({"timers": []})).await;
}

#[tokio::test]
async fn cron_timer_with_an_unknown_zone_blocks_with_the_cause() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    flow.instance("plan")
        .send("go", monthly("Berlin"))
        .await
        .queued("blocked");
    let task = acme.only_task(json!({"reason": "proposal_rejected"})).await;
    assert_mentions(&task["question"], &["timer `tick`", "`Berlin`", "IANA"]);
}
