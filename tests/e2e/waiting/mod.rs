//! Waiting for an instance with `?wait=&until=`, and following its stream.

mod access;
mod conditions;
mod crowds;
mod embedded;
mod endings;
mod features;
mod streams;

use tokio::task::JoinHandle;

use crate::harness::*;

/// Longer than a test's patience, so an answer cannot have come from the time running out.
const LONG: &str = "5m";

/// The standard puppet. An effect's success leads to `b`, and a timer that is due at once goes on
/// to `c`. The event `early` is held until `b`.
fn puppet() -> Puppet {
    let tick = json!([{"name": "tick", "after_ms": 0}]);
    Puppet::standard()
        .with(json!({"events": {"early": {"early": "hold"}}}))
        .edge(json!({"from": ["b"], "on": "early", "to": ["c"]}))
        .edge(json!({"from": "*", "on": "effect:send:succeeded", "to": ["b"]}))
        .on(
            "effect:send:succeeded",
            json!({"state": "b", "data": {"paid": true}, "timers": tick}),
        )
        .on("timer:tick", json!({"state": "c"}))
}

/// A host, its tenant, and an instance that does not exist yet.
async fn start() -> (Host, Tenant, Instance) {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    (host, acme, flow.instance("1"))
}

fn to(state: &str) -> Value {
    json!({"state": state})
}

fn sending() -> Value {
    json!({"effects": [{"kind": "send"}]})
}

fn go(id: &str, script: Value) -> Value {
    json!({"id": id, "type": "go", "data": script})
}

async fn get(instance: &Client, wait: &str, until: &str) -> Answer {
    instance.get(&format!("?wait={wait}&until={until}")).await
}

async fn post(instance: &Client, wait: &str, until: &str, event: Value) -> Answer {
    let path = format!("events?wait={wait}&until={until}");
    instance.post(&path, event).await
}

/// Begins a long wait, and returns once the host counts it.
async fn begin_get(host: &Host, instance: &Client, until: &str) -> JoinHandle<Answer> {
    let request = instance.request(Method::GET, &format!("?wait={LONG}&until={until}"));
    let waiting = begin(host, request).await;
    // It shares the waiter's first read, or follows it.
    _ = get(&host.at(&instance.resolve("")), "0s", "final").await;
    waiting
}

/// Likewise, and once the event has been taken.
async fn begin_post(
    host: &Host,
    instance: &Client,
    until: &str,
    event: Value,
) -> JoinHandle<Answer> {
    let request = instance.request(Method::POST, &format!("events?wait={LONG}&until={until}"));
    let waiting = begin(host, request.json(&event)).await;
    let taken = format!("events/{}", text(&event["id"]));
    instance.until(&taken, json!({"duplicate": false})).await;
    waiting
}

async fn begin(host: &Host, request: reqwest::RequestBuilder) -> JoinHandle<Answer> {
    let before = host.waiters().await;
    let waiting = tokio::spawn(Answer::to(request));
    host.until_waiters(before + 1).await;
    waiting
}
