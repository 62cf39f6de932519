//! When a tag changes, and when it does not.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

#[tokio::test]
async fn a_secrets_tag_is_new_with_each_value_and_is_no_function_of_it() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let mut tags = BTreeSet::new();
    for body in [
        json!({"value": "same"}),
        json!({"value": "other"}),
        json!({"value": "same"}),
        json!({"value": "same"}),
        json!({"workflows": ["flow"]}),
    ] {
        assert!(tags.insert(tag(&acme.put("secrets/pay", body).await)));
    }
}

#[tokio::test]
async fn tags_outlast_a_restart_that_rotates_the_vault_key() {
    let key = |byte: u8| BASE64_STANDARD.encode([byte; 32]);
    let setup = Setup::fresh().await.env("STATEWARD_VAULT_KEY", &key(1));
    let mut host = setup.start().await;
    let acme = host.tenant("acme").await;
    acme.deploy("flow", &Puppet::standard().wasm()).await;
    let mut tags = Vec::new();
    for (path, body) in RESOURCES {
        tags.push((path, tag(&acme.put(path, body(1)).await)));
    }

    let rotating = host.setup.clone().env("STATEWARD_VAULT_KEY", &key(2));
    host.setup = rotating.env("STATEWARD_OLD_VAULT_KEY", &key(1));
    host.restart().await;
    assert_mentions(host.log(), &["sealed with the new vault key"]);
    for (path, tag) in tags {
        assert_eq!(tag_at(&acme, path).await, tag, "{path}");
    }
}

#[tokio::test]
async fn a_refresh_token_that_its_provider_replaces_gets_a_new_tag() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let issuer = Endpoint::start().await;
    let grant = json!({"access_token": "access", "refresh_token": "second", "expires_in": 3600});
    issuer.always(Reply::status(200).json(grant));
    let oauth = json!({
        "token_url": format!("{}/token", issuer.origin),
        "client_id": "shop",
        "client_secret": "client",
        "refresh_token": "refresh",
    });
    let mail = acme.connector("mail", json!({"oauth": oauth})).await;
    let secret = json!({"value": "first", "workflows": ["flow"]});
    let client = tag(&acme.put("secrets/client", secret.clone()).await);
    let refresh = tag(&acme.put("secrets/refresh", secret.clone()).await);

    flow.instance("1").apply("go", sending()).await;
    mail.until_requests(1).await;
    assert_eq!(tag_at(&acme, "secrets/client").await, client);
    assert!(acme.get("secrets/refresh").await.ok()["replaced_at"].is_string());
    assert_refused(
        &put_if(&acme, "secrets/refresh", &refresh, secret).await,
        "has changed",
    );
}

#[tokio::test]
async fn a_schedules_tag_changes_with_a_pause_and_not_with_a_run() {
    let (host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    let tick = acme.at("schedules/tick");
    let put = tick.put("", hourly("{due}")).await;
    let seen = tag(&put);
    host.advance("1h").await;
    tick.until_items("runs", json!([{"outcome": "applied"}]))
        .await;
    let ran = tick.get("").await;
    assert_ne!(ran.json["next"], put.json["next"]);
    assert_eq!(tag(&ran), seen);

    let paused = tag(&post_if(&tick, "pause", &seen, json!({})).await);
    assert_refused(
        &put_if(&tick, "", &seen, hourly("other")).await,
        "has changed",
    );
    assert_refused(
        &post_if(&tick, "resume", &seen, json!({})).await,
        "has changed",
    );
    assert_eq!(tick.view().await["paused"], true);
    post_if(&tick, "resume", &paused, json!({})).await.ok();
}

#[tokio::test]
async fn a_tag_does_not_change_with_other_resources() {
    let (_host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    let own = tag_at(&acme, "").await;
    let mut tags = Vec::new();
    for (path, body) in RESOURCES {
        tags.push(tag(&acme.put(path, body(1)).await));
    }
    for ((path, body), tag) in RESOURCES.into_iter().zip(tags) {
        put_if(&acme, path, &tag, body(2)).await.ok();
    }
    assert_eq!(tag_at(&acme, "").await, own);
}
