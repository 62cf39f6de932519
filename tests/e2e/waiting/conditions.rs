//! What counts as reached.

use super::*;

#[tokio::test]
async fn event_is_answered_once_its_effect_has_led_to_the_state() {
    let (host, acme, order) = start().await;
    let mail = acme.connector("mail", json!({})).await;
    let gate = Gate::closed();
    mail.always(Reply::usual().after(&gate));
    let waiting = begin_post(&host, &order, "c,done", go("place", sending())).await;
    gate.reached().await;
    assert!(!waiting.is_finished());
    gate.open();
    assert_eq!(
        waiting.await.unwrap().ok(),
        json!({
            "outcome": "applied", "duplicate": false, "state": "c", "revision": 0,
            "reached": true, "met": "c", "data": {"paid": true},
        })
    );
    host.until_waiters(0).await;
}

#[tokio::test]
async fn state_that_is_left_at_once_counts_and_a_repeat_gets_the_same_answer() {
    let (mut host, acme, order) = start().await;
    let _mail = acme.connector("mail", json!({})).await;
    let place = || post(&order, LONG, "b", go("pl\"a,ce%é", sending()));
    assert_has(&place().await.ok(), json!({"reached": true, "met": "b"}));
    order.reaches(json!({"state": "c"})).await;
    host.restart().await;
    assert_has(
        &place().await.ok(),
        json!({"duplicate": true, "reached": true, "met": "b", "state": "c"}),
    );
}

#[tokio::test]
async fn state_that_is_left_within_one_commit_counts() {
    let (host, _acme, order) = start().await;
    order.send("early", to("c")).await.queued("held");
    let waiting = begin_get(&host, &order, "b").await;
    let answer = post(&order, LONG, "b", go("through", to("b"))).await;
    assert_has(&answer.ok(), json!({"reached": true}));
    assert_has(&waiting.await.unwrap().ok(), json!({"reached": true}));
    let steps = json!([{"to": "b"}, {"to": "c"}]);
    order.until_items("history", steps).await;
}

#[tokio::test]
async fn state_from_before_the_event_does_not_count_and_running_out_of_time_is_no_error() {
    let (host, _acme, order) = start().await;
    order.apply("go", to("b")).await;
    let now = host.now().await;
    for duplicate in [false, true] {
        assert_eq!(
            post(&order, "50ms", "b", go("leave", to("c"))).await.ok(),
            json!({
                "outcome": "applied", "duplicate": duplicate, "state": "c", "revision": 0,
                "reached": false, "stopped": "timeout", "data": null,
            })
        );
    }
    let timed_out = json!({"reached": false, "stopped": "timeout"});
    let view = order.view().await;
    let answer = get(&order, "50ms", "b").await.ok();
    assert_has(&answer, view);
    assert_has(&answer, timed_out);
    assert_eq!(host.now().await, now, "the manual clock has not moved");
}

#[tokio::test]
async fn moving_the_manual_clock_does_not_end_a_wait() {
    let (host, _acme, order) = start().await;
    let timer = json!({"timers": [{"name": "tick", "after_ms": 7_200_000}]});
    let waiting = begin_post(&host, &order, "c", go("arm", timer)).await;
    host.advance("1h").await;
    host.advance("1h").await;
    assert_has(&waiting.await.unwrap().ok(), json!({"reached": true}));
}

#[tokio::test]
async fn get_counts_the_current_state_and_one_that_is_left_for_good() {
    let (_host, _acme, order) = start().await;
    order.apply("go", to("b")).await;
    assert_has(
        &get(&order, LONG, "c,b").await.ok(),
        json!({"reached": true, "met": "b", "key": "1"}),
    );
    order.apply("go", to("done")).await;
    assert_has(
        &get(&order, LONG, "c,b").await.ok(),
        json!({"reached": true, "met": "b", "state": "done"}),
    );
    assert_has(
        &get(&order, LONG, "c").await.ok(),
        json!({"reached": false, "stopped": "final"}),
    );
}

#[tokio::test]
async fn instance_that_does_not_exist_yet_is_waited_for() {
    let (host, _acme, order) = start().await;
    get(&order, "20ms", "b").await.problem(404, "not_found");
    let waiting = begin_get(&host, &order, "final").await;
    order.apply("go", to("done")).await;
    assert_has(
        &waiting.await.unwrap().ok(),
        json!({"reached": true, "met": "final", "state": "done", "status": "final"}),
    );
}

#[tokio::test]
async fn settled_waits_for_open_effects_and_for_their_endings() {
    let reading = json!({"reads": [{"source": "orders"}], "state": "b"});
    let puppet = puppet().on("effect:send:succeeded", reading);
    let (host, acme, flow) = deployed(&puppet.wasm()).await;
    let order = flow.instance("1");
    let waiting = begin_post(&host, &order, "settled", go("place", sending())).await;
    assert_eq!(get(&order, "0s", "settled").await.ok()["reached"], false);

    let _mail = acme.connector("mail", json!({})).await;
    order
        .reaches(json!({"stall": {"reason": "not_configured"}}))
        .await;
    assert_has(&order.effects().await, json!([{"status": "succeeded"}]));
    assert_eq!(get(&order, "0s", "settled").await.ok()["reached"], false);

    let _orders = acme.source("orders", json!({})).await;
    assert_has(
        &waiting.await.unwrap().ok(),
        json!({"reached": true, "met": "settled", "state": "b"}),
    );
}

#[tokio::test]
async fn nothing_counts_while_the_callers_own_event_is_held() {
    let (host, _acme, order) = start().await;
    let early = json!({"id": "early", "type": "early", "data": to("c")});
    assert_has(
        &post(&order, "20ms", "a,settled", early.clone())
            .await
            .queued("held"),
        json!({"reached": false, "stopped": "timeout"}),
    );
    assert_eq!(get(&order, LONG, "settled").await.ok()["reached"], true);

    let waiting = begin_post(&host, &order, "b,c", early).await;
    order.apply("go", to("b")).await;
    let answer = waiting.await.unwrap().ok();
    assert_has(&answer, json!({"outcome": "applied", "met": "c"}));
    assert_eq!(answer.get("reason"), None);
}

#[tokio::test]
async fn state_called_final_or_settled_goes_before_the_word() {
    let puppet = Puppet::new(json!({
        "format": 1,
        "initial": "open",
        "states": {"open": {}, "final": {}, "settled": {"final": true}},
        "edges": [{"from": "*", "on": "go", "to": ["final", "settled"]}],
    }));
    let (_host, _acme, flow) = deployed(&puppet.wasm()).await;
    let order = flow.instance("1");
    let reached = async |until| get(&order, "0s", until).await.ok()["reached"] == true;
    order.apply("go", to("final")).await;
    assert!(reached("final").await && !reached("host:final").await);
    assert!(!reached("settled").await && reached("host:settled").await);
}

#[tokio::test]
async fn wait_follows_its_state_through_a_rename() {
    let (host, acme, order) = start().await;
    order.send_as("first", "go", to("b")).await.ok();
    order.apply("go", to("a")).await;
    let waiting = begin_get(&host, &order, "b").await;
    let renamed = Puppet::new(json!({
        "format": 1,
        "initial": "a",
        "states": {"a": {}, "paid": {}},
        "renamed": {"b": "paid"},
        "edges": [{"from": "*", "on": "go", "to": ["a", "paid"]}],
    }));
    acme.deploy("flow", &renamed.wasm()).await;
    let repeat = post(&order, LONG, "paid", go("first", to("b"))).await;
    assert_has(&repeat.ok(), json!({"reached": true, "state": "a"}));
    order.apply("go", to("paid")).await;
    assert_has(
        &waiting.await.unwrap().ok(),
        json!({"reached": true, "met": "b", "state": "paid"}),
    );
}

#[tokio::test]
async fn bad_parameters_are_refused_before_the_event_is_taken() {
    let (host, _acme, order) = start().await;
    for (query, says) in [
        ("wait=1s&until=dome", "did you mean `done`?"),
        ("wait=1s&until=b,", "which is no state"),
        ("wait=1s&until=host:b", "which is no state"),
        ("wait=1s&until=", "`wait` needs `until`"),
        ("wait=1s", "`wait` needs `until`"),
        ("until=b", "`until` needs `wait`"),
        ("wait=30&until=b", "is not a duration"),
        ("wait=-1s&until=b", "is not a duration"),
        ("wait=301s&until=b", "at most 5m"),
    ] {
        let event = go("first", to("b"));
        let sent = order.post(&format!("events?{query}"), event).await;
        for answer in [sent, order.get(&format!("?{query}")).await] {
            assert_mentions(&answer.problem(422, "invalid")["detail"], &[says]);
        }
    }
    let dry_run = post(&order, "1s", "b&dry_run=true", go("first", to("b"))).await;
    assert_mentions(&dry_run.problem(422, "invalid")["detail"], &["dry run"]);
    let refused = post(&order, LONG, "b", go("first", json!({"refuse": "no"}))).await;
    refused.problem(422, "refused");
    order.get("").await.problem(404, "not_found");
    assert_eq!(host.waiters().await, 0);
}
