//! Events that are refused, throttled or queued.

use super::*;

fn refusing() -> Value {
    json!({"data": {"refuse": "not for Ada Lovelace"}})
}

#[tokio::test]
async fn refused_events_share_one_task_whose_retry_sends_them_again() {
    let rig = Rig::start(refusing()).await;
    for _ in 0..3 {
        rig.advance("1h").await;
    }
    let expected = json!({"type": "exception", "reason": "refused", "resource": "schedules/tick"});
    let task = rig.acme.only_task(expected.clone()).await;
    assert_has(&rig.tick.view().await, json!({"refused": 3}));
    assert_mentions(&rig.tick.items("runs").await[0]["detail"], &["not for Ada"]);

    rig.acme.act(&task, "retry", json!({})).await.ok();
    rig.settles(rig.hour(3)).await;
    let again = rig.acme.only_task(expected).await;
    assert_ne!(again["id"], task["id"]);

    rig.put(json!({"paused": true})).await;
    rig.acme
        .act(&again, "retry", json!({}))
        .await
        .problem(409, "conflict");
    rig.put(json!({})).await;
    assert_has(
        &rig.acme.post("tasks/retry", json!({})).await.ok(),
        json!({"retried": 1}),
    );
    rig.settles(rig.hour(3)).await;
    assert_eq!(rig.hours().await, [1, 2, 3]);
    assert_eq!(rig.acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn task_ends_with_a_skip_a_backfill_or_the_schedule() {
    let rig = Rig::start(refusing()).await;
    rig.advance("1h").await;
    let task = rig.acme.only_task(json!({})).await;
    rig.acme.act(&task, "skip", json!({})).await.ok();
    let skipped = json!([{"from": rig.hour(1), "reason": "refused"}]);
    assert_has(
        &rig.tick.view().await,
        json!({"refused": 0, "skipped": skipped}),
    );

    rig.advance("1h").await;
    rig.put(json!({})).await;
    rig.backfill(2, 2).await;
    rig.put(refusing()).await;
    rig.advance("1h").await;
    rig.tick.delete("").await.expect(204);
    let tasks = rig.acme.items("tasks?status=all").await;
    assert_eq!(column(&tasks, "/status"), ["withdrawn"; 3]);
    assert_eq!(rig.hours().await, [2]);
}

#[tokio::test]
async fn due_times_with_one_date_key_are_warned_of_and_go_to_one_instance() {
    let daily_key = json!({"key": "{date}", "data": {"state": "done"}});
    let rig = Rig::start(daily_key.clone()).await;
    assert_mentions(
        &rig.put(daily_key).await["warnings"],
        &["`2100-01-01`", "{due}"],
    );
    rig.advance("1h").await;
    rig.advance("1h").await;
    let task = rig.acme.only_task(json!({"reason": "no_edge"})).await;
    assert_mentions(
        &task["question"],
        &["`tick`", "2100-01-01T02:00:00Z", "final"],
    );
}

#[tokio::test]
async fn deleted_workflow_opens_a_task_and_its_schedule_can_still_be_paused() {
    let rig = Rig::start(json!({})).await;
    rig.flow.delete("").await.expect(204);
    rig.advance("1h").await;
    rig.acme
        .only_task(json!({"reason": "not_configured"}))
        .await;
    assert_mentions(
        &rig.put(json!({"paused": true})).await["warnings"],
        &["no workflow `flow`"],
    );
}

#[tokio::test]
async fn erasure_takes_the_workflows_words_out_of_the_runs() {
    let script = json!({"refuse": "not for Ada Lovelace"});
    let rig = Rig::with(Puppet::standard().on("go", script), json!({"key": "ada"})).await;
    rig.advance("1h").await;
    let task = rig.acme.only_task(json!({})).await;
    assert!(!task.to_string().contains("Lovelace"), "{task}");
    assert_mentions(rig.tick.items("runs").await, &["Lovelace"]);
    rig.flow.instance("ada").delete("").await.expect(204);
    assert_eq!(rig.tick.items("runs").await, json!([]));
}

#[tokio::test]
async fn events_that_are_queued_or_find_the_inbox_full_arrive_in_order() {
    let rig = Rig::start(json!({"key": "one", "every": "30s"})).await;
    rig.acme.limit(json!({"queued_events": 2})).await;
    let one = rig.flow.instance("one");
    one.send("go", json!({"fault": "stuck"}))
        .await
        .queued("blocked");
    rig.advance("30s").await;
    for pending in 1..=4 {
        rig.host.advance("30s").await;
        rig.tick.until("", json!({"pending": pending})).await;
    }
    assert_mentions(&rig.tick.view().await["waiting"], &["2 events waiting"]);

    let task = rig.acme.only_task(json!({"reason": "guest_fault"})).await;
    rig.acme.act(&task, "skip", json!({})).await.ok();
    rig.tick
        .until("", json!({"pending": 0, "waiting": null, "skipped": []}))
        .await;
    let history = one.until_items("history", json!(vec![json!({}); 6])).await;
    let ids = (1..=5).map(|half| format!("schedule:tick:{}", rig.start + Span::seconds(30 * half)));
    assert_eq!(column(&history, "/event/id")[1..], Vec::from_iter(ids));
}

#[tokio::test]
async fn tenants_limit_of_events_slows_a_backfill_and_drops_nothing() {
    let rig = Rig::start(json!({})).await;
    rig.acme.limit(json!({"events_per_second": 5})).await;
    rig.advance("8h").await;
    rig.backfill(1, 8).await;
    rig.settles(rig.hour(8)).await;
    assert_eq!(rig.hours().await, Vec::from_iter(1..=8));
}
