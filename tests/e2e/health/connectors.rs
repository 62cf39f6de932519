//! The ways in which a provider can be down, and the waits that are no trouble.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use super::*;

const BACKLOG: usize = 30;

/// The tenant as a host without workers serves it, which has seen no call. `None` on SQLite.
async fn through_another_host(rig: &Rig) -> Option<Tenant> {
    let database = rig.host.database();
    database.url()?;
    let other = database.builder().workers(false).start().await.unwrap();
    let api = Client::serving(other.http().router()).await;
    Some(api.tenant_at("/v1/tenants/acme").await)
}

#[tokio::test]
async fn outage_of_500_instances_shows_on_any_host_and_after_a_restart_until_it_is_drained() {
    let mut rig = Rig::start().await;
    let port = ClosedPort::reserve();
    let connector = json!({"kind": "http", "url": format!("{}/effects", port.origin)});
    rig.acme.put("connectors/mail", connector).await.ok();
    rig.until_ok("connectors").await;
    let began = rig.host.now().await;
    rig.run(0..500, send()).await;
    rig.until_resting(500).await;

    let expected = json!({
        "state": "failing",
        "connectors": [{"name": "mail", "state": "failing", "waiting": 500, "since": began}],
        "workflows": [{"name": "flow", "state": "ok"}],
    });
    let health = rig.acme.until("health", expected.clone()).await;
    let error = &health["connectors"][0]["last_error"];
    assert_mentions(&error["detail"], &["could not connect"]);
    rig.host.restart().await;
    assert_has(&rig.acme.get("health").await.ok(), expected.clone());
    if let Some(acme) = through_another_host(&rig).await {
        assert_has(&acme.get("health").await.ok(), expected);
    }

    let received = Arc::new(AtomicUsize::new(0));
    let counter = received.clone();
    let provider = axum::Router::new().fallback(async move || {
        counter.fetch_add(1, SeqCst);
        "{}"
    });
    let listener = port.listen();
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    tokio::spawn(axum::serve(listener, provider).into_future());
    let tried = rig.try_now("connectors/mail").await;
    assert_eq!(tried, json!({"waiting": 500, "more": false}));
    rig.until_ok("connectors").await;
    assert_eq!(received.load(SeqCst), 500);
}

#[tokio::test]
async fn errors_refusals_and_lost_answers_are_named_and_drained() {
    for (reply, why) in [
        (Reply::status(500), "HTTP 500"),
        (Reply::status(401), "HTTP 401"),
        (Reply::apply_then_hang_up(), "no answer"),
    ] {
        let rig = Rig::start().await;
        let mail = rig.acme.connector("mail", keyed()).await;
        mail.always(reply);
        rig.run(0..BACKLOG, send()).await;
        rig.until_resting(BACKLOG).await;
        let failing = rig.until_failing("connectors", BACKLOG).await;
        assert_mentions(&failing["last_error"]["detail"], &[why]);

        mail.come_back();
        rig.try_now("connectors/mail").await;
        rig.until_ok("connectors").await;
        assert_eq!(mail.applied().len(), BACKLOG);
        rig.acme.until_items("tasks", json!([])).await;
    }
}

#[tokio::test]
async fn try_reaches_the_open_breaker_of_another_host() {
    let mut rig = Rig::start().await;
    let Some(elsewhere) = through_another_host(&rig).await else {
        return;
    };
    let mail = rig.acme.connector("mail", keyed()).await;
    mail.always(Reply::status(503));
    rig.run(0..BACKLOG, send()).await;
    rig.until_resting(BACKLOG).await;
    rig.acme = elsewhere;
    rig.until_failing("connectors", BACKLOG).await;

    mail.come_back();
    rig.try_now("connectors/mail").await;
    rig.until_ok("connectors").await;
    assert_eq!(mail.applied().len(), BACKLOG);
}

#[tokio::test]
async fn provider_that_hangs_is_failing_before_any_attempt_times_out() {
    let rig = Rig::start().await;
    let settings = json!({"timeout": "5m", "max_concurrent": 2});
    let mail = rig.acme.connector("mail", settings).await;
    let hanging = Gate::closed();
    mail.always(Reply::usual().after(&hanging));
    rig.run(0..BACKLOG, send()).await;

    let failing = rig.until_failing("connectors", BACKLOG).await;
    assert_has(&failing, json!({"last_error": {"reason": "no_answer"}}));
    assert_eq!(time(&failing["since"]), rig.host.now().await);
    hanging.open();
    rig.until_ok("connectors").await;
}

#[tokio::test]
async fn doubt_is_left_to_a_person_and_is_no_outage_once_calls_are_answered() {
    let rig = Rig::start().await;
    let mail = rig.acme.connector("mail", json!({})).await;
    mail.always(Reply::status(500));
    rig.run(0..2, send()).await;
    let in_doubt = json!({"state": "failing", "waiting": 2, "needs_human": 2});
    let failing = rig.until("connectors", in_doubt).await;
    assert_mentions(&failing["last_error"]["detail"], &["person", "HTTP 500"]);

    mail.come_back();
    rig.try_now("connectors/mail").await;
    rig.run(2..3, send()).await;
    let recovered = json!({"state": "ok", "waiting": 2, "needs_human": 2});
    rig.until("connectors", recovered).await;
    assert_eq!(mail.requests().len(), 3);
    for task in rig.acme.items("tasks").await.as_array().unwrap() {
        let applied = json!({"applied": true});
        rig.acme.act(task, "resolve", applied).await.ok();
    }
    rig.until_ok("connectors").await;
}

#[tokio::test]
async fn one_failure_among_answers_is_trouble_only_after_a_minute() {
    let slow_retries = json!({"effects": {"send": {"retry": {"initial": "10m", "max": "1h"}}}});
    let rig = Rig::with(Puppet::standard().with(slow_retries)).await;
    let mail = rig.acme.connector("mail", keyed()).await;
    mail.script([Reply::status(429)]);
    rig.run(0..1, send()).await;
    rig.until_resting(1).await;
    rig.until_failing("connectors", 1).await;

    rig.run(1..2, send()).await;
    let passing = json!({"state": "ok", "waiting": 1, "last_error": {"reason": "retrying"}});
    rig.until("connectors", passing).await;
    rig.host.advance("1m").await;
    rig.until_failing("connectors", 1).await;
    rig.try_now("connectors/mail").await;
    rig.until_ok("connectors").await;
}

#[tokio::test]
async fn outage_outlasts_the_effects_that_it_has_failed() {
    let hasty = json!({"effects": {"send": {"retry": {"for": "1m"}}}});
    let rig = Rig::with(Puppet::standard().with(hasty)).await;
    let settings = json!({"classify": {"503": "retry"}});
    let mail = rig.acme.connector("mail", settings).await;
    mail.go_down();
    rig.run(0..BACKLOG, send()).await;
    let has_task = async || {
        rig.host.advance("2s").await;
        let tasks = rig.acme.items("tasks").await.to_string();
        tasks.contains("connectors/mail")
    };
    eventually("the breaker's task opens", has_task).await;
    rig.host.advance("1h").await;
    let failing = rig.until_failing("connectors", 0).await;
    assert_mentions(&failing["last_error"]["detail"], &["HTTP 503"]);

    rig.try_now("connectors/mail").await;
    rig.until_ok("connectors").await;
}

#[tokio::test]
async fn connector_that_is_not_configured_is_listed_while_effects_wait_for_it() {
    let rig = Rig::start().await;
    rig.run(0..2, send()).await;
    let missing = json!({
        "name": "mail",
        "state": "failing",
        "waiting": 2,
        "last_error": {"reason": "not_configured"},
    });
    rig.until("connectors", missing).await;
    rig.acme.connector("mail", json!({})).await;
    rig.until_ok("connectors").await;
}

#[tokio::test]
async fn waits_for_an_approval_a_window_a_time_or_a_limit_are_no_trouble() {
    let pay = json!({"connector": "mail", "valid_in": "*", "approval": {"valid_for": "1h"}});
    let edge = json!({"from": "*", "on": "go", "to": [], "effects": ["send", "pay"]});
    let puppet = Puppet::standard().with(json!({"effects": {"pay": pay}}));
    let rig = Rig::with(puppet.edge(edge)).await;
    let limits = json!({"limits": [{"max": 1, "per": "1d"}]});
    let mail = rig.acme.connector("mail", limits).await;
    let midnight = rig.host.set_clock("2100-01-01T00:00:00Z").await;
    let window = json!({"from": "09:00", "to": "17:00", "zone": "UTC"});
    let effects = json!([
        {"kind": "pay"},
        {"kind": "send", "label": "window", "options": {"window": window}},
        {"kind": "send", "label": "later", "options": {"not_before": midnight + span("1h")}},
    ]);
    rig.run(0..1, send()).await;
    mail.until_requests(1).await;
    rig.run(1..2, send()).await;
    rig.run(2..3, json!({"effects": effects})).await;
    let waits = ["approval", "window", "not_before"].map(|reason| json!({"reason": reason}));
    let effects_of = |key| rig.flow.instance(key);
    effects_of("2").until_items("effects", json!(waits)).await;
    let limited = json!([{"reason": "limited"}]);
    effects_of("1").until_items("effects", limited).await;

    rig.until_ok("connectors").await;
    rig.try_now("connectors/mail").await;
    rig.until_ok("connectors").await;
    assert_eq!(rig.acme.get("health").await.ok()["state"], "ok");
    assert_eq!(mail.requests().len(), 1);
}

#[tokio::test]
async fn refused_oauth_credentials_are_asked_about_again() {
    let rig = Rig::start().await;
    let issuer = Endpoint::start().await;
    issuer.always(Reply::status(400).json(json!({"error": "invalid_client"})));
    let secret = json!({"value": "client-secret", "workflows": ["*"]});
    rig.acme.put("secrets/client", secret).await.ok();
    let oauth = json!({
        "token_url": format!("{}/token", issuer.origin),
        "client_id": "shop",
        "client_secret": "client",
    });
    rig.acme.connector("mail", json!({"oauth": oauth})).await;
    rig.run(0..1, send()).await;
    rig.until_resting(1).await;
    let failing = rig.until_failing("connectors", 1).await;
    assert_mentions(&failing["last_error"]["detail"], &["invalid_client"]);

    issuer.always(Reply::status(200).json(json!({"access_token": "granted-token"})));
    rig.try_now("connectors/mail").await;
    rig.until_ok("connectors").await;
}

#[tokio::test]
async fn outage_on_a_real_clock_ends_by_itself() {
    let host = Setup::fresh().await.without("--clock").start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    let rig = Rig { host, acme, flow };
    let mail = rig.acme.connector("mail", keyed()).await;
    mail.go_down();
    rig.run(0..BACKLOG, send()).await;
    rig.until_failing("connectors", BACKLOG).await;
    mail.come_back();
    rig.until_ok("connectors").await;
    assert_eq!(mail.applied().len(), BACKLOG);
}
