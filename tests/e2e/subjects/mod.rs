//! Erasing a person: what goes, what stays, and that nothing is left to confirm a guess with.

mod deliveries;
mod doubt;
mod everywhere;
mod feed;
mod hashes;
mod jobs;
mod mentions;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use sqlx::AssertSqlSafe;
use stateward_rules::json::hash;

use crate::{children, harness::*};

pub const ANN: &str = "ann.lee@example.com";
pub const BOB: &str = "bob.ray@example.com";
const SIGNING_KEY: &str = "a-signing-key";

/// Its instances are about `/email`. It may start children, `remember` facts and `ask` a person.
pub fn personal() -> Vec<u8> {
    let effects = json!({
        "remember": {"connector": "host:contacts", "valid_in": "*"},
        "ask": {"connector": "host:human", "valid_in": "*"},
    });
    let go = json!({
        "from": "*", "on": "go", "to": ["a", "b", "c", "done"],
        "effects": ["send", "start", "keep", "remember", "ask"],
    });
    children::kin()
        .with(json!({"subjects": ["/email"], "indexed": {"email": "/email"}, "effects": effects}))
        .edge(go)
        .wasm()
}

/// The script that makes an instance about this person.
pub fn about(person: &str) -> Value {
    json!({"data": {"email": person}})
}

pub fn remember(contact: &str) -> Value {
    let fact = json!({"contact": contact, "name": "tone", "kind": "preference", "value": "brief"});
    json!({"kind": "remember", "label": "tone", "payload": fact})
}

/// Leaves the instance about Ann, with an effect that a person must settle. Returns that effect.
pub async fn in_doubt(acme: &Tenant, instance: &Instance) -> Value {
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::apply_then_hang_up());
    let send = json!({"effects": [{"kind": "send"}]});
    instance.apply("go", merged(about(ANN), send)).await;
    let doubted = json!([{"status": "needs_human"}]);
    instance.until_items("effects", doubted).await[0].take()
}

async fn start_job(acme: &Tenant, request: Value) -> String {
    let job = acme.post("jobs", request).await;
    assert!(job.status < 300, "{job:?}");
    format!("jobs/{}", text(&job.json["id"]))
}

async fn finished(acme: &Tenant, job: &str) -> Value {
    acme.until(job, json!({"status": "done"})).await
}

/// Returns the finished job.
async fn erase(acme: &Tenant, value: &str) -> Value {
    let job = start_job(acme, json!({"erase_subject": value})).await;
    finished(acme, &job).await
}

async fn dry_run(acme: &Tenant, value: &str) -> Value {
    let request = json!({"erase_subject": value});
    acme.post("jobs?dry_run=true", request).await.ok()
}

async fn keys(workflow: &Workflow) -> Vec<String> {
    column(&workflow.items("instances").await, "/key")
}

/// The hook `shop`, which sends a body's `script` to the instance of `flow` that `order` names.
async fn add_hook(acme: &Tenant) {
    let hook = json!({
        "verify": {"scheme": "hmac-sha256", "secret": "signing"},
        "workflow": "flow",
        "key": "{body:/note/order}",
        "id": "{body:/note/id}",
        "type": "go",
    });
    acme.put("hooks/shop", hook).await.ok();
    let secret = json!({"value": SIGNING_KEY});
    acme.put("secrets/signing", secret).await.ok();
}

async fn deliver(host: &Host, body: impl ToString) -> Value {
    let body = body.to_string();
    let mac = Hmac::<Sha256>::new_from_slice(SIGNING_KEY.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
    let request = host.request(Method::POST, "/v1/hooks/acme/shop");
    let answer = Answer::to(request.header("x-signature", signature).body(body)).await;
    assert!(answer.status < 300, "{answer:?}");
    answer.json
}

/// Whether these bytes are stored, as they are or in hexadecimal.
async fn stores(database: &Database, bytes: &[u8]) -> bool {
    let digits = hex::encode(bytes);
    let Some(mut postgres) = database.connect_postgres().await else {
        let files = database.dir().read_dir().unwrap();
        let mut files = files.filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        let has = |file: Vec<u8>| file.windows(bytes.len()).any(|window| window == bytes);
        return files.any(has) || database.holds(&digits).await;
    };
    let searches = "SELECT string_agg(format('SELECT FROM %I t WHERE strpos(t::text, $1) > 0',
        tablename), ' UNION ALL ') FROM pg_tables
        WHERE schemaname = 'stateward' AND tablename <> 'components'";
    let searches = sqlx::query_scalar(searches).fetch_one(&mut postgres);
    let searches: String = searches.await.unwrap();
    let search = sqlx::query_scalar(AssertSqlSafe(format!("SELECT EXISTS ({searches})")));
    search.bind(digits).fetch_one(&mut postgres).await.unwrap()
}

/// The forms of `value` that are in the data directory, the database or the log.
async fn traces(host: &Host, value: &str) -> Vec<String> {
    let mut found = Vec::new();
    for spelling in [value, &value.to_uppercase(), &value.replace('@', "%40")] {
        if host.database().holds(spelling).await || host.log().contains(spelling) {
            found.push(spelling.to_owned());
        }
    }
    let mut hashes = vec![
        ("SHA-256", Sha256::digest(value).into()),
        ("id", hash(&[value])),
    ];
    for prefix in ["flow", "plain", "host:contacts", "keep"] {
        hashes.push((prefix, hash(&[prefix, value])));
    }
    for (name, hash) in hashes {
        if stores(host.database(), &hash[..16]).await {
            found.push(format!("hash: {name}"));
        }
    }
    found
}

async fn assert_gone(host: &Host, value: &str) {
    assert_eq!(traces(host, value).await, [""; 0]);
}

const KEY: &str = "STATEWARD_VAULT_KEY";
const OLD_KEY: &str = "STATEWARD_OLD_VAULT_KEY";

fn vault_key(byte: u8) -> String {
    BASE64_STANDARD.encode([byte; 32])
}

/// Kills a host that has the first key, and leaves it running on the second alone.
async fn rotate(host: &mut Host) {
    let rotated = host.setup.clone().env(KEY, &vault_key(2));
    for setup in [rotated.clone().env(OLD_KEY, &vault_key(1)), rotated] {
        host.setup = setup;
        host.restart().await;
    }
}

async fn pseudonym(tenant: &Tenant, of: Value) -> Value {
    tenant.post("pseudonyms", of).await.ok()["pseudonym"].take()
}
