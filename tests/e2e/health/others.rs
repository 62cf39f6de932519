//! Sources, hooks, schedules, workflows and pauses.

use hmac::{Hmac, KeyInit, Mac};

use super::*;
use crate::schedules::{at_midnight, hourly};

#[tokio::test]
async fn source_that_is_down_counts_the_steps_and_effects_that_wait_for_it() {
    let mut rig = Rig::start().await;
    let orders = rig.acme.source("orders", json!({})).await;
    let mail = rig.acme.connector("mail", json!({})).await;
    let later = json!({"not_before": rig.host.now().await + span("1s")});
    let reads = json!([{"source": "orders"}]);
    let effects = json!([{"kind": "send", "options": later}]);
    rig.run(0..3, json!({"reads": reads, "effects": effects}))
        .await;
    orders.go_down();
    let began = rig.host.advance("1s").await;
    rig.run(3..20, json!({"reads": reads, "state": "b"})).await;
    rig.until_failing("sources", 20).await;
    rig.until_ok("connectors").await;

    rig.host.restart().await;
    let failing = rig.until_failing("sources", 20).await;
    assert_eq!(time(&failing["since"]), began);
    assert_mentions(&failing["last_error"]["detail"], &["`orders`", "HTTP 503"]);
    orders.come_back();
    rig.try_now("sources/orders").await;
    rig.until_ok("sources").await;
    rig.until_ok("connectors").await;
    assert_eq!(mail.applied().len(), 3);
    let moved = rig.flow.items("instances?state=b").await;
    assert_eq!(column(&moved, "/key").len(), 17);
}

#[tokio::test]
async fn step_that_is_no_longer_stalled_stops_counting_though_it_has_a_later_timer() {
    let rig = Rig::start().await;
    let orders = rig.acme.source("orders", json!({})).await;
    let timer = json!({"timers": [{"name": "tick", "after_ms": 3_600_000}]});
    rig.run(0..1, timer).await;
    orders.go_down();
    rig.run(0..1, json!({"reads": [{"source": "orders"}]}))
        .await;
    rig.until_failing("sources", 1).await;
    orders.come_back();
    rig.try_now("sources/orders").await;
    rig.until_ok("sources").await;
}

async fn put_hook(rig: &Rig, key: &str) {
    let hook = json!({
        "verify": {"scheme": "hmac-sha256", "secret": "signing"},
        "workflow": "flow",
        "key": key,
        "id": "{body:/id}",
        "type": "go",
    });
    rig.acme.put("hooks/shop", hook).await.ok();
    let secret = json!({"value": "sesame"});
    rig.acme.put("secrets/signing", secret).await.ok();
}

async fn deliver(rig: &Rig, id: &str, secret: &str) -> Answer {
    let body = json!({"id": id, "order": "4821"}).to_string();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
    let request = rig.host.request(Method::POST, "/v1/hooks/acme/shop");
    Answer::to(request.header("x-signature", signature).body(body)).await
}

#[tokio::test]
async fn kept_deliveries_make_a_hook_fail_until_they_are_replayed() {
    let puppet = Puppet::standard().on("go", json!({"echo": true}));
    let mut rig = Rig::with(puppet).await;
    put_hook(&rig, "{body:/customer}").await;
    rig.until_ok("hooks").await;
    for id in ["1", "2"] {
        deliver(&rig, id, "sesame").await.ok();
    }
    rig.until_failing("hooks", 2).await;
    rig.host.restart().await;
    let failing = rig.until_failing("hooks", 2).await;
    assert_mentions(&failing["last_error"]["detail"], &["/customer"]);
    assert!(failing["since"].is_string(), "{failing}");

    put_hook(&rig, "{body:/order}").await;
    rig.try_now("hooks/shop").await;
    rig.until_ok("hooks").await;
    let history = rig.flow.instance("4821").history().await;
    assert_eq!(column(&history, "/event/id"), ["1", "2"]);
}

#[tokio::test]
async fn rejected_requests_make_a_hook_fail_until_one_is_verified_or_it_is_tried() {
    let rig = Rig::with(Puppet::standard().on("go", json!({"echo": true}))).await;
    put_hook(&rig, "{body:/order}").await;
    deliver(&rig, "1", "stale").await.expect(401);
    let first = rig.until_failing("hooks", 0).await;
    assert_mentions(&first["last_error"]["detail"], &["signature"]);
    deliver(&rig, "1", "stale").await.expect(401);
    assert_eq!(rig.until_failing("hooks", 0).await["since"], first["since"]);

    deliver(&rig, "1", "sesame").await.ok();
    rig.until_ok("hooks").await;
    // One in the same millisecond as the verified one does not count.
    let is_failing = async || {
        deliver(&rig, "2", "stale").await.expect(401);
        rig.acme.get("health").await.ok()["state"] == "failing"
    };
    eventually("the hook fails again", is_failing).await;
    rig.try_now("hooks/shop").await;
    rig.until_ok("hooks").await;
}

#[tokio::test]
async fn refused_runs_make_a_schedule_fail_until_they_are_sent() {
    let rig = Rig::start().await;
    let midnight = at_midnight(&rig.host).await;
    let tick = rig.acme.at("schedules/tick");
    let refusing = json!({"data": {"refuse": "the books are closed"}});
    tick.put("", hourly(refusing)).await.ok();
    rig.until_ok("schedules").await;
    for refused in 1..=2 {
        rig.host.advance("1h").await;
        tick.until("", json!({"refused": refused})).await;
    }
    let failing = rig.until_failing("schedules", 2).await;
    assert_eq!(time(&failing["since"]), midnight + span("1h"));
    assert_mentions(&failing["last_error"]["detail"], &["the books are closed"]);

    tick.put("", hourly(json!({}))).await.ok();
    rig.try_now("schedules/tick").await;
    rig.until_ok("schedules").await;
    assert_eq!(rig.acme.get("usage").await.ok()["steps"], 2);
}

#[tokio::test]
async fn blocked_instances_make_a_workflow_fail_until_they_are_retried() {
    let rig = Rig::start().await;
    rig.acme.limit(json!({"data_bytes": 8})).await;
    let too_much = json!({"data": "more than eight bytes"});
    let began = rig.host.now().await;
    rig.run(0..2, too_much.clone()).await;
    let latest = rig.host.advance("1h").await;
    rig.run(2..5, too_much).await;
    let failing = rig.until_failing("workflows", 5).await;
    assert_has(
        &failing,
        json!({"since": began, "last_error": {"at": latest}}),
    );
    assert_mentions(&failing["last_error"]["detail"], &["data_bytes"]);

    rig.acme.limit(json!({"data_bytes": 1000})).await;
    rig.try_now("workflows/flow").await;
    rig.until_ok("workflows").await;
    assert_eq!(rig.acme.get("usage").await.ok()["steps"], 5);
}

#[tokio::test]
async fn pauses_show_with_what_they_hold_back_and_are_not_ended_by_a_try() {
    let rig = Rig::start().await;
    let mail = rig.acme.connector("mail", json!({})).await;
    let yearly = hourly(json!({"every": "365d"}));
    rig.acme.put("schedules/tick", yearly).await.ok();
    let act = async |path: &str, action: &str| {
        let answer = rig.acme.post(&format!("{path}/{action}"), json!({})).await;
        assert!(answer.status < 300, "{answer:?}");
    };
    let paths = ["connectors/mail", "workflows/flow", "schedules/tick"];
    let now = rig.host.now().await;
    let paused = |waiting: usize| json!({"state": "paused", "waiting": waiting, "since": now});
    act(paths[0], "pause").await;
    rig.run(0..3, send()).await;
    rig.until_resting(3).await;
    rig.until("connectors", paused(3)).await;
    act(paths[0], "resume").await;
    rig.until_ok("connectors").await;

    for path in paths {
        act(path, "pause").await;
        let route = format!("health/{path}/try");
        let tried = rig.acme.post(&route, json!({})).await;
        assert_mentions(tried.problem(409, "conflict"), &["resume"]);
    }
    rig.run(3..5, send()).await;
    rig.until("workflows", paused(2)).await;
    let schedule = rig.until("schedules", json!({"state": "paused"})).await;
    assert!(schedule["since"].is_string(), "{schedule}");
    assert_eq!(rig.acme.get("health").await.ok()["state"], "paused");

    for path in paths {
        act(path, "resume").await;
    }
    mail.until_requests(5).await;
    for kind in ["workflows", "connectors", "schedules"] {
        rig.until_ok(kind).await;
    }
}

#[tokio::test]
async fn hold_after_a_restore_is_reported() {
    let mut rig = Rig::start().await;
    rig.host.stop().await;
    let database = rig.host.database();
    let held = stateward::hold_sending(database.dir(), database.url());
    held.await.unwrap();
    rig.host.restart().await;
    let expected = json!({"state": "paused", "sending_held": true});
    assert_has(&rig.acme.get("health").await.ok(), expected);
}
