//! Limits on rate and money, judged by the providers' ledgers.

mod hosts;
mod money;
mod rates;
mod settings;
mod sources;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::harness::*;

/// A host whose workflow `flow` pays through the connector `mail`.
struct Bank {
    host: Host,
    acme: Tenant,
    flow: Workflow,
    provider: Endpoint,
}

impl Bank {
    async fn open(limits: Value) -> Self {
        Self::with(Puppet::standard(), json!({"limits": limits})).await
    }

    async fn with(puppet: Puppet, settings: Value) -> Self {
        let (host, acme, flow) = deployed(&puppet.wasm()).await;
        Self {
            provider: acme.connector("mail", settings).await,
            host,
            acme,
            flow,
        }
    }

    async fn set(&self, limits: Value) {
        let config = self.provider.config(json!({"limits": limits}));
        self.acme.put("connectors/mail", config).await.ok();
    }

    /// Declares one effect on an instance of its own, and waits until it has what is expected.
    async fn declare(&self, key: &str, effect: Value, expected: Value) -> Value {
        let effect = merged(json!({"kind": "send"}), effect);
        let instance = self.flow.instance(key);
        instance.apply("go", json!({"effects": [effect]})).await;
        self.until(key, expected).await
    }

    async fn pay(&self, key: &str, cents: u64, expected: Value) -> Value {
        self.declare(key, json!({"payload": {"cents": cents}}), expected)
            .await
    }

    async fn until(&self, key: &str, expected: Value) -> Value {
        let instance = self.flow.instance(key);
        instance.until_items("effects", json!([expected])).await[0].take()
    }

    async fn until_limits(&self, expected: Value) -> Value {
        self.acme.until_items("limits", expected).await
    }

    /// The amounts that the provider has applied, in order.
    fn paid(&self) -> Vec<u64> {
        let applied = self.provider.applied().into_iter();
        let cents = applied.map(|request| request.json()["cents"].as_u64().unwrap());
        cents.collect()
    }
}

fn daily(max: u64, over: &str) -> Value {
    json!([{"max": max, "per": "1d", "sum": "/cents", "over": over}])
}

fn succeeded() -> Value {
    json!({"status": "succeeded"})
}

fn waiting() -> Value {
    json!({"status": "pending", "reason": "limited", "attempts": 0})
}

fn over_limit() -> Value {
    json!({"status": "failed", "reason": "over_limit", "attempts": 0})
}

/// The script that declares `count` effects.
fn many(count: usize) -> Value {
    let effect = |number| json!({"kind": "send", "label": format!("{number}")});
    json!({"effects": Vec::from_iter((0..count).map(effect))})
}

/// When each request reached a provider.
#[derive(Clone, Default)]
struct Arrivals(Arc<Mutex<Vec<Instant>>>);

impl Arrivals {
    fn at(route: &Route) -> Self {
        let arrivals = Self::default();
        let noted = arrivals.clone();
        route.respond_with(move |_| {
            noted.0.lock().push(Instant::now());
            Reply::usual()
        });
        arrivals
    }

    /// The most that any sliding window of this length holds.
    fn most_in(&self, per: &str) -> usize {
        let per = Duration::from(span(per));
        let times = self.0.lock();
        let from = |start: usize| times[start..].partition_point(|at| *at - times[start] <= per);
        (0..times.len()).map(from).max().unwrap()
    }
}
