use super::*;

async fn endless(puppet: Puppet) -> (Host, Tenant, Instance) {
    let (host, acme, flow) = deployed(&puppet.wasm()).await;
    acme.limit(json!({"history_entries": 3})).await;
    (host, acme, flow.instance("endless"))
}

async fn idle_steps(instance: &Instance, ids: std::ops::Range<u32>) {
    for id in ids {
        instance
            .send_as(&id.to_string(), "go", json!({}))
            .await
            .ok();
    }
}

#[tokio::test]
async fn history_keeps_the_last_week_and_the_limit_before_that() {
    let (host, _acme, endless) = endless(mindful()).await;
    idle_steps(&endless, 0..300).await;
    age(&host, "6d").await;
    idle_steps(&endless, 300..302).await;
    assert_eq!(host.database().count("journal").await, 302);

    age(&host, "1d").await;
    assert_eq!(
        column(&endless.history().await, "/event/id"),
        ["297", "298", "299", "300", "301"]
    );
    age(&host, "7d").await;
    assert_eq!(
        column(&endless.items("history?order=newest").await, "/event/id"),
        ["301", "300", "299"]
    );
}

#[tokio::test]
async fn pruned_id_lasts_forty_five_days_and_one_in_the_history_for_ever() {
    let (host, _acme, endless) = endless(mindful()).await;
    idle_steps(&endless, 0..5).await;
    age(&host, "44d").await;
    assert_has(
        &endless.send_as("0", "go", json!({})).await.ok(),
        json!({"outcome": "applied", "duplicate": true}),
    );

    age(&host, "1d").await;
    endless.get("events/0").await.problem(404, "not_found");
    age(&host, "3650d").await;
    assert_eq!(
        endless.send_as("2", "go", json!({})).await.ok()["duplicate"],
        true
    );
    assert_eq!(host.database().count("receipts").await, 3);
}

#[tokio::test]
async fn open_effects_tasks_held_events_and_successes_outlive_their_history() {
    let early = mindful().edge(json!({"from": ["b"], "on": "early", "to": []}));
    let (host, acme, endless) =
        endless(early.with(json!({"events": {"early": {"early": "hold"}}}))).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::usual(), Reply::status(400)]);
    let send = |label: &str, options: Value| {
        json!({
            "effects": [{"kind": "send", "label": label, "options": options}],
        })
    };
    endless.apply("go", send("once", json!({}))).await;
    endless
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    endless.apply("go", send("rejected", json!({}))).await;
    let task = acme.only_task(json!({"type": "exception"})).await;
    endless
        .apply(
            "go",
            send(
                "later",
                json!({"not_before": host.now().await + span("101d")}),
            ),
        )
        .await;
    endless
        .send_as("early", "early", json!({}))
        .await
        .queued("held");
    idle_steps(&endless, 0..5).await;

    age(&host, "100d").await;
    assert_has(
        &endless.effects().await,
        json!([{"label": "later", "status": "pending"}]),
    );
    assert_eq!(
        acme.get(&format!("tasks/{}", text(&task["id"]))).await.ok()["status"],
        "open"
    );
    assert_eq!(
        endless
            .send_as("early", "early", json!({}))
            .await
            .queued("held")["duplicate"],
        true
    );
    assert_has(
        &endless.items("inbox").await,
        json!([{"id": "early", "type": "early", "held": true}]),
    );
    endless.apply("go", send("once", json!({}))).await;
    host.advance("1d").await;
    endless
        .until_items(
            "effects",
            json!([{"status": "succeeded"}, {"status": "cancelled", "reason": "duplicate"}]),
        )
        .await;
    assert_eq!(mail.applied().len(), 2);
}

#[tokio::test]
async fn steps_go_on_while_their_instance_is_pruned() {
    let (host, _acme, endless) = endless(mindful()).await;
    for batch in 0..6 {
        join_all((0..100).map(|n| idle_steps(&endless, batch * 100 + n..batch * 100 + n + 1)))
            .await;
    }
    host.advance("8d").await;
    idle_steps(&endless, 600..700).await;

    age(&host, "1m").await;
    assert_eq!(
        column(&endless.history().await, "/event/id")[3..],
        Vec::from_iter((600..700).map(|n| n.to_string()))
    );
}

#[tokio::test]
async fn failed_effects_payload_is_kept_for_a_week_unless_it_is_retained() {
    let (host, acme, flow) = deployed(&mindful().wasm()).await;
    let retaining = mindful().with(json!({"effects": {"send": {"retain": true}}}));
    let retaining = acme.deploy("retaining", &retaining.wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::status(400));
    for (workflow, payload) in [(flow, "DROPPED"), (retaining, "RETAINED")] {
        let order = workflow.instance("1");
        let send = json!({"effects": [{"kind": "send", "payload": payload}]});
        order.apply("go", send).await;
        order
            .until_items("effects", json!([{"status": "failed"}]))
            .await;
    }
    let payloads = async |which: &str| {
        let rows = format!("effects WHERE payload LIKE '%{which}%'");
        host.database().count(&rows).await
    };
    age(&host, "6d").await;
    assert_eq!(payloads("DROPPED").await, 1);
    age(&host, "1d").await;
    assert_eq!(
        (payloads("DROPPED").await, payloads("RETAINED").await),
        (0, 1)
    );
}
