//! What is failing, paused or waiting, and "try now". The clock stands still unless a test moves
//! it, so no backoff ends by itself.

mod access;
mod connectors;
mod figures;
mod others;

use crate::harness::*;

/// A host whose tenant `acme` has the workflow `flow`.
struct Rig {
    host: Host,
    acme: Tenant,
    flow: Workflow,
}

impl Rig {
    async fn start() -> Self {
        Self::with(Puppet::standard()).await
    }

    async fn with(puppet: Puppet) -> Self {
        let (host, acme, flow) = deployed(&puppet.wasm()).await;
        Self { host, acme, flow }
    }

    /// Has the instances with these numbers follow `script`.
    async fn run(&self, numbers: std::ops::Range<usize>, script: Value) {
        let send = async |number: &usize| {
            let instance = self.flow.instance(&number.to_string());
            instance.send("go", script.clone()).await
        };
        for numbers in Vec::from_iter(numbers).chunks(50) {
            for answer in join_all(numbers.iter().map(send)).await {
                assert!(matches!(answer.status, 200 | 202), "{answer:?}");
            }
        }
    }

    /// Waits until the only resource of this kind has what is expected, and returns it.
    async fn until(&self, kind: &str, expected: Value) -> Value {
        let mut health = self.acme.until("health", json!({kind: [expected]})).await;
        health[kind][0].take()
    }

    async fn until_failing(&self, kind: &str, waiting: usize) -> Value {
        self.until(kind, json!({"state": "failing", "waiting": waiting}))
            .await
    }

    async fn until_ok(&self, kind: &str) {
        let idle = json!({"state": "ok", "waiting": 0, "since": null, "last_error": null});
        self.until(kind, idle).await;
    }

    /// Waits until this many effects rest after a failure, so that none is due or in flight.
    async fn until_resting(&self, count: usize) {
        let now = self.host.now().await.millis();
        let resting = format!("agenda WHERE effect <> '' AND is_real = 0 AND due_at > {now}");
        let all_rest = async || self.host.database().count(&resting).await == count as i64;
        eventually("the effects rest", all_rest).await;
    }

    async fn try_now(&self, path: &str) -> Value {
        let route = format!("health/{path}/try");
        self.acme.post(&route, json!({})).await.ok()
    }
}

fn send() -> Value {
    json!({"effects": [{"kind": "send"}]})
}

fn keyed() -> Value {
    json!({"idempotency": {}})
}
