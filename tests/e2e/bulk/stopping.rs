//! Stopping a job, and what a running one leaves to others.

use super::*;

#[tokio::test]
async fn a_stop_is_answered_with_the_final_counts() {
    const COUNT: usize = 200;
    let (mut host, acme, flow) = with_instances(COUNT).await;
    let (_orders, gate) = holding_after(&acme, 0).await;
    let job = start(&acme, reading()).await;
    gate.reached_by(AT_ONCE).await;

    let open_once_stopped = async {
        job.until("", json!({"status": "stopped"})).await;
        gate.open();
    };
    let (stopped, ()) = tokio::join!(job.post("stop", json!({})), open_once_stopped);
    let stopped = stopped.ok();
    let why = json!({"reason": "stopped", "detail": "stopped by `root`"});
    assert_has(&stopped, json!({"status": "stopped", "stopped": why}));

    host.stop().await;
    host.restart().await;
    let moved = keys(&flow, "state=b").await.len();
    assert!((AT_ONCE..COUNT).contains(&moved), "{moved}");
    assert_eq!(stopped["done"], moved);
    assert_eq!(job.post("stop", json!({})).await.ok(), stopped);
    let database = host.database();
    eventually("its items are gone", async || {
        database.count("bulk_items").await == 0
    })
    .await;
}

#[tokio::test]
async fn a_job_stops_when_its_token_is_revoked() {
    let (_host, acme, flow) = with_instances(AT_ONCE + 4).await;
    let (_orders, gate) = holding_after(&acme, 0).await;
    let dana = acme.member("dana", &["send"]).await;
    let id = dana.post("jobs", reading()).await.ok()["id"].take();
    gate.reached_by(AT_ONCE).await;

    let token = acme.items("tokens").await[0]["id"].take();
    let path = format!("tokens/{}", text(&token));
    acme.delete(&path).await.expect(204);
    gate.open();

    let stopped = json!({"status": "stopped", "done": 0, "stopped": {"reason": "revoked"}});
    acme.until(&format!("jobs/{}", text(&id)), stopped).await;
    assert_eq!(keys(&flow, "state=b").await, [""; 0]);
}

#[tokio::test]
async fn a_job_stops_at_the_first_turn_after_its_token_has_expired() {
    let (host, acme, _flow) = with_instances(3).await;
    let (_orders, gate) = holding_after(&acme, 0).await;
    // A turn then has one item.
    acme.limit(json!({"events_per_second": 1})).await;
    let expires_at = host.now().await + span("1h");
    let token = json!({"subject": "dana", "roles": ["send"], "expires_at": expires_at});
    let token = acme.post("tokens", token).await.ok();
    let dana = acme.with_token(text(&token["token"]));
    start(&dana, merged(reading(), json!({"id": "late"}))).await;
    gate.reached().await;

    host.advance("2h").await;
    gate.open();
    let stopped = json!({"status": "stopped", "done": 1, "stopped": {"reason": "revoked"}});
    acme.until("jobs/late", stopped).await;
}

#[tokio::test]
async fn a_job_goes_on_under_a_configuration_that_changes() {
    let (_host, acme, _flow) = with_instances(AT_ONCE + 4).await;
    let (_orders, gate) = holding_after(&acme, 0).await;
    let job = start(&acme, reading()).await;
    gate.reached_by(AT_ONCE).await;
    acme.member("dana", &["read"]).await;
    gate.open();
    let counts = json!({"done": AT_ONCE + 4, "failed": 0, "skipped": 0});
    assert_has(&finished(&job).await, counts);
}

#[tokio::test]
async fn a_job_takes_none_of_the_room_for_live_events() {
    let (_host, acme, flow) = with_instances(5).await;
    let (orders, gate) = holding_after(&acme, 0).await;
    acme.limit(json!({"concurrent_events": 1})).await;
    let job = start(&acme, reading()).await;
    gate.reached().await;

    flow.instance("live").apply("go", json!({})).await;
    assert_eq!(orders.requests().len(), 1);
    gate.open();
    assert_eq!(finished(&job).await["done"], 5);
}

#[tokio::test]
async fn a_job_that_sends_waits_while_the_tenant_has_no_storage_left() {
    let (mut host, acme, _flow) = with_instances(2).await;
    let idle = Idle::replacing(&mut host).await;
    idle.start("full", sending(json!({}))).await;
    let limits = serde_json::from_value(json!({"storage_bytes": 1})).unwrap();
    idle.acme.put(Some(limits)).await.unwrap();
    idle.give_way_to(&mut host).await;

    let job = acme.at("jobs/full");
    eventually("the job waits", async || {
        job.view().await["waiting"].is_string()
    })
    .await;
    assert_mentions(job.view().await, &["storage_bytes"]);
    acme.limit(json!({})).await;
    assert_has(&finished(&job).await, json!({"done": 2, "waiting": null}));
}
