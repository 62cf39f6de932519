//! Waits that end at once, since their goal cannot be reached without help.

use super::*;

#[tokio::test]
async fn final_state_that_is_not_listed_ends_the_wait() {
    let (host, _acme, order) = start().await;
    let posted = begin_post(&host, &order, "b", go("first", json!({}))).await;
    let got = begin_get(&host, &order, "b").await;
    order.apply("go", to("done")).await;
    for waiting in [posted, got] {
        assert_has(
            &waiting.await.unwrap().ok(),
            json!({"reached": false, "stopped": "final", "state": "done"}),
        );
    }
}

#[tokio::test]
async fn blocked_instance_ends_the_wait_and_a_skipped_event_has_none() {
    let (host, acme, order) = start().await;
    let waiting = begin_post(&host, &order, "b", go("first", json!({}))).await;
    let stuck = || post(&order, LONG, "a", go("stuck", json!({"fault": "no"})));
    let blocked = json!({"reached": false, "stopped": "blocked"});
    assert_has(&stuck().await.queued("blocked"), blocked.clone());
    assert_has(&waiting.await.unwrap().ok(), blocked.clone());
    assert_has(&get(&order, LONG, "settled").await.ok(), blocked);

    let task = acme.only_task(json!({})).await;
    acme.act(&task, "skip", json!({})).await.ok();
    assert_has(
        &stuck().await.ok(),
        json!({"outcome": "skipped", "reached": false, "stopped": "skipped"}),
    );
}

#[tokio::test]
async fn queued_event_that_is_refused_during_the_wait_gets_its_error() {
    let (host, _acme, order) = start().await;
    let early = json!({"id": "early", "type": "early", "data": {"refuse": "too late"}});
    let waiting = begin_post(&host, &order, "b", early).await;
    order.apply("go", to("b")).await;
    let problem = waiting.await.unwrap().problem(422, "refused");
    assert_mentions(&problem["detail"], &["too late"]);
}

#[tokio::test]
async fn erasure_ends_the_wait_even_if_the_key_is_used_again_at_once() {
    let (host, _acme, order) = start().await;
    let first = go("first", json!({"data": "secret"}));
    let posted = begin_post(&host, &order, "b", first.clone()).await;
    let got = begin_get(&host, &order, "b").await;
    order.delete("").await.expect(204);
    order.apply("go", json!({})).await;
    order.apply("go", to("b")).await;

    got.await.unwrap().problem(404, "not_found");
    for answer in [posted.await.unwrap(), post(&order, LONG, "b", first).await] {
        assert_has(&answer.ok(), json!({"reached": false, "stopped": "erased"}));
        assert_eq!(answer.json.get("data"), None);
    }
}

#[tokio::test]
async fn erasing_the_tenant_ends_its_waits_and_streams() {
    let (host, acme, order) = start().await;
    let posted = begin_post(&host, &order, "b", go("first", json!({}))).await;
    let mut stream = EventSource::open(&order, None).await;
    acme.delete("").await.expect(204);
    assert_eq!(posted.await.unwrap().ok()["stopped"], "erased");
    assert_eq!(stream.skip_to("end").await["code"], "not_found");
}

#[tokio::test]
async fn shutdown_answers_waits_and_ends_streams() {
    let (mut host, _acme, order) = start().await;
    let posted = begin_post(&host, &order, "b", go("first", json!({}))).await;
    let got = begin_get(&host, &order, "b").await;
    let mut stream = EventSource::open(&order, None).await;
    host.stop().await;
    for waiting in [posted, got] {
        assert_has(
            &waiting.await.unwrap().ok(),
            json!({"reached": false, "stopped": "unavailable", "state": "a"}),
        );
    }
    assert_eq!(stream.skip_to("end").await["code"], "unavailable");
    assert_eq!(stream.next().await, None);
}

#[tokio::test]
async fn history_that_is_pruned_is_not_guessed_at() {
    let (host, acme, order) = start().await;
    acme.limit(json!({"history_entries": 1})).await;
    order.send_as("first", "go", to("b")).await.ok();
    let mut stream = EventSource::open(&order, None).await;
    stream.expect("instance").await;
    for state in ["c", "a", "b"] {
        order.apply("go", to(state)).await;
    }
    host.advance("8d").await;
    order.until_items("history", json!([{"number": 4}])).await;

    let repeat = |until| post(&order, LONG, until, go("first", to("b")));
    assert_eq!(repeat("b").await.ok()["reached"], true);
    assert_eq!(repeat("c").await.ok()["stopped"], "pruned");
    for last_id in [&stream.last_id, "0"] {
        let mut resumed = EventSource::open(&order, Some(last_id)).await;
        assert_eq!(resumed.expect("reset").await, json!({"reason": "pruned"}));
        assert_eq!(resumed.expect("step").await["number"], 4);
        assert_eq!(resumed.expect("instance").await["state"], "b");
    }
}
