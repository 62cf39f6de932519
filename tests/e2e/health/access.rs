//! Who may see and try what, and what an error may not give away.

use super::*;

#[tokio::test]
async fn reading_takes_read_and_trying_takes_operate_and_is_audited() {
    let rig = Rig::start().await;
    let reader = rig.acme.member("dana", &["read"]).await;
    let operator = rig.acme.member("omar", &["operate"]).await;
    let sender = rig.acme.member("shop", &["send"]).await;
    for route in ["health", "health/history", "health/metrics"] {
        reader.get(route).await.expect(200);
        sender.get(route).await.problem(403, "forbidden");
    }
    let try_now =
        async |who: &Tenant, path: &str| who.post(&format!("health/{path}/try"), json!({})).await;
    let refused = try_now(&reader, "workflows/flow").await;
    refused.problem(403, "forbidden");
    try_now(&operator, "workflows/flow").await.ok();
    let trail = rig.acme.items("audit?resource=workflows/flow").await;
    assert_has(
        trail.as_array().unwrap().last().unwrap(),
        json!({"actor": "omar", "action": "try"}),
    );

    let misspelt = try_now(&operator, "workflows/flwo").await;
    assert_mentions(misspelt.problem(404, "not_found"), &["`flow`"]);
    let unknown = try_now(&operator, "secrets/key").await;
    assert_mentions(unknown.problem(404, "not_found"), &["connectors/NAME"]);
}

#[tokio::test]
async fn common_connector_shows_each_tenant_only_its_own_trouble() {
    let rig = Rig::start().await;
    let globex = rig.host.tenant("globex").await;
    let mail = Endpoint::start().await;
    mail.always(Reply::status(429));
    let settings = mail.config(json!({}));
    rig.host.put("/v1/connectors/mail", settings).await.ok();
    rig.run(0..2, send()).await;
    rig.until_resting(2).await;
    rig.until_failing("connectors", 2).await;

    let untouched = json!({"name": "mail", "state": "ok", "waiting": 0, "last_error": null});
    let health = globex.get("health").await.ok();
    assert_has(&health, json!({"state": "ok", "connectors": [untouched]}));
    let history = globex.get("health/history").await.ok();
    assert_eq!(history["resources"], json!({}));
}

#[tokio::test]
async fn error_shows_no_secret_and_is_erased_with_the_instance_that_it_quotes() {
    let rig = Rig::start().await;
    let secret = json!({"value": "sk-live-abcdef", "workflows": ["*"]});
    rig.acme.put("secrets/key", secret).await.ok();
    let headers = json!({"headers": {"Authorization": "Bearer {secret:key}"}});
    let mail = rig.acme.connector("mail", headers).await;
    mail.respond_with(|request| {
        let key = request.header("authorization");
        Reply::status(401).json(json!({"key": key, "request": request.json()}))
    });
    let ann = rig.flow.instance("ann");
    let effect = json!({"kind": "send", "payload": {"to": "ann@example.com"}});
    ann.apply("go", json!({"effects": [effect]})).await;
    rig.until_resting(1).await;
    let failing = rig.until_failing("connectors", 1).await.to_string();
    assert!(failing.contains("ann@example.com"), "{failing}");
    assert!(!failing.contains("sk-live"), "{failing}");
    // These wait behind the breaker that Ann's effect has opened.
    rig.run(0..5, send()).await;
    rig.until_resting(6).await;
    rig.acme.only_task(json!({})).await;

    ann.delete("").await.expect(204);
    let failing = rig.until_failing("connectors", 5).await;
    assert_mentions(&failing["last_error"]["detail"], &["HTTP 401"]);
    assert!(!rig.host.database().holds("ann@example.com").await);
    assert!(!rig.host.log().contains("ann@example.com"));
}

#[tokio::test]
async fn figures_go_with_their_tenant() {
    let rig = Rig::start().await;
    rig.acme.connector("mail", json!({})).await;
    rig.run(0..1, send()).await;
    rig.until_ok("connectors").await;
    let database = rig.host.database();
    let tables = ["health_samples", "last_calls"];
    for table in tables {
        eventually(&format!("{table} has a row"), async || {
            rig.acme.get("health/history").await.ok();
            database.count(table).await > 0
        })
        .await;
    }
    rig.run(1..2, json!({})).await;
    rig.acme.delete("").await.expect(204);
    for table in tables {
        assert_eq!(database.count(table).await, 0, "{table}");
    }
}

#[tokio::test]
async fn embedder_reads_the_health_and_tries_again() {
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let api = Client::serving(host.http().router()).await;
    let acme = api.tenant_at("/v1/tenants/acme").await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    let stuck = flow
        .instance("1")
        .send("go", json!({"fault": "stuck"}))
        .await;
    stuck.queued("blocked");

    let acme = host.tenant("acme");
    let health = acme.health().await.unwrap();
    assert_eq!((health.state, health.workflows[0].waiting), ("failing", 1));
    assert_eq!(acme.try_now("workflows/flow").await.unwrap().waiting, 1);
    assert_eq!(acme.health_history().await.unwrap().steps.len(), 72);
    assert_mentions(acme.health_metrics().await.unwrap(), &[r#"name="flow""#]);
    host.shutdown().await;
}
