//! What uses each source, connector and secret.

use stateward::{ReadRequest, Record, SourceError};

use super::*;

#[tokio::test]
async fn each_resource_shows_its_secrets_and_its_users() {
    let (_host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    let oauth = json!({
        "token_url": "http://127.0.0.1:1/token",
        "client_id": "shop",
        "client_secret": "client",
        "refresh_token": "refresh",
    });
    let approval = json!({"valid_for": "1h", "approvers": ["dana"]});
    let mail = merged(endpoint(""), json!({"oauth": oauth, "approval": approval}));
    let orders = merged(
        endpoint("{key}"),
        json!({"headers": {"X-Key": "{secret:client}"}}),
    );
    acme.put("connectors/mail", mail).await.ok();
    acme.put("sources/orders", orders).await.ok();
    let (hook, body) = RESOURCES[2];
    acme.put(hook, body(1)).await.ok();
    for secret in ["secrets/client", "secrets/spare"] {
        acme.put(secret, json!({"value": "key"})).await.ok();
    }

    let flow = ["workflows/flow"];
    let expected = json!([
        {
            "resource": "connectors/mail", "kind": "connector", "name": "mail", "owner": "tenant",
            "approval": [approval], "if_lost": "ask", "secrets": ["client", "refresh"], "used_by": flow,
        },
        {"resource": "hooks/shop", "secrets": ["signing"], "used_by": []},
        {"resource": "secrets/client", "owner": "tenant", "used_by": ["connectors/mail", "sources/orders"]},
        {"resource": "secrets/refresh", "owner": null, "used_by": ["connectors/mail"]},
        {"resource": "secrets/signing", "owner": null, "used_by": ["hooks/shop"]},
        {"resource": "secrets/spare", "owner": "tenant", "used_by": []},
        {"resource": "sources/orders", "owner": "tenant", "secrets": ["client"], "used_by": flow},
        {"resource": "sources/policies", "owner": null, "used_by": flow},
    ]);
    assert_has(&acme.items("dependencies?limit=3").await, expected);
    let sources = acme.items("dependencies?kind=source").await;
    assert_eq!(column(&sources, "/name"), ["orders", "policies"]);
    let misspelt = acme.get("dependencies?kind=secrets").await;
    assert_mentions(&misspelt.problem(422, "invalid")["detail"], &["`secret`"]);
    let operator = acme.member("dana", &["operate"]).await;
    operator.get("dependencies").await.problem(403, "forbidden");
}

struct Policies;

impl stateward::Source for Policies {
    async fn read(&self, _: ReadRequest) -> Result<Option<Record>, SourceError> {
        Ok(None)
    }
}

#[tokio::test]
async fn a_tenant_sees_common_resources_without_the_operators_settings() {
    let database = Database::fresh().await;
    let builder = database.builder().source("policies", Policies);
    let host = builder.start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    let acme = root.tenant_at("/v1/tenants/acme").await;
    acme.deploy("flow", &Puppet::standard().wasm()).await;
    let mail = json!({
        "kind": "http",
        "url": "https://private.example/send",
        "headers": {"X-Key": "{secret:private}"},
        "approval": {"valid_for": "1h"},
        "idempotency": {"header": "Idempotency-Key", "honoured_for": "24h"},
    });
    root.put("/v1/connectors/mail", mail).await.ok();
    root.put("/v1/secrets/private", json!({"value": "key"}))
        .await
        .ok();

    let admin = acme.member("dana", &["admin"]).await;
    let seen = admin.items("dependencies").await;
    let expected = json!([
        {
            "resource": "connectors/mail", "owner": "operator", "approval": [{"valid_for": "1h"}],
            "if_lost": "resend", "secrets": [], "used_by": ["workflows/flow"],
        },
        {"resource": "sources/orders", "owner": null},
        {"resource": "sources/policies", "owner": "program"},
    ]);
    assert_has(&seen, expected);
    assert!(!seen.to_string().contains("private"), "{seen}");
    admin
        .get("/v1/dependencies")
        .await
        .problem(403, "forbidden");
    assert_has(
        &root.items("/v1/dependencies?kind=secret").await,
        json!([{"name": "private", "owner": "operator", "used_by": ["connectors/mail"]}]),
    );
    host.shutdown().await;
}
