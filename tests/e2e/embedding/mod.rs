//! Stateward inside another program, and as a platform for many tenants.

mod common;
mod connectors;
mod feed;
mod fleet;
mod limits;
mod retry;
mod service;
mod sources;

use stateward::HostBuilder;

use crate::harness::*;

/// A host in this process, whose tenant `acme` has the standard puppet as `flow`.
struct Embedded {
    host: stateward::Host,
    acme: Tenant,
    flow: Workflow,
}

impl Embedded {
    async fn start(builder: HostBuilder) -> Self {
        let wasm = Puppet::standard().wasm();
        let host = builder.start().await.unwrap();
        let acme = Client::serving(host.http().router())
            .await
            .tenant_at("/v1/tenants/acme")
            .await;
        Self {
            host,
            flow: acme.deploy("flow", &wasm).await,
            acme,
        }
    }

    /// Lets retries come due until the instance's only effect has what is expected.
    async fn retry_until(&self, instance: &Instance, expected: Value) {
        eventually(&format!("the effect has {expected}"), async || {
            self.host.advance_clock(span("1s")).await.unwrap();
            has(&instance.effects().await[0], &expected)
        })
        .await;
    }
}

/// The script that declares one effect on `mail`.
fn sending() -> Value {
    json!({"effects": [{"kind": "send", "payload": {"to": "ann"}}]})
}

/// The script that reads the instance's order, and keeps what it was given as its data.
fn reading() -> Value {
    json!({"reads": [{"source": "orders"}], "echo": true})
}

/// JSON that is nested deeper than a tenant's default limit.
fn too_deep() -> stateward::Json {
    stateward::Json::of(&(0..70).fold(json!(0), |inner, _| json!([inner])))
}
