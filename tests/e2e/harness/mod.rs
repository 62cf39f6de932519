//! What every end-to-end test is made of. A topic starts with `use crate::harness::*`.
//!
//! ```ignore
//! let host = Host::start().await;
//! let acme = host.tenant("acme").await;
//! let mail = acme.connector("mail", json!({})).await;
//! let order = acme.deploy("orders", &Puppet::standard().wasm()).await.instance("4821");
//! order.apply("go", json!({"effects": [{"kind": "send"}]})).await;
//! order.until_items("effects", json!([{"status": "succeeded"}])).await;
//! assert_eq!(mail.applied().len(), 1);
//! ```

mod check;
mod client;
mod database;
mod embedded;
mod guests;
mod host;
mod mailbox;
mod model;
mod postgres;
mod provider;
mod python;
mod reply;
mod resources;
mod schemas;
mod waiters;

pub use check::{
    PATIENCE, assert_has, assert_mentions, column, eventually, has, merged, patiently, skip, span,
    text, time,
};
pub use client::{Answer, Client, encode};
pub use database::Database;
pub use futures_util::future::join_all;
pub use guests::{Puppet, guest};
pub use host::{Host, Setup, stateward};
pub use mailbox::{Mail, Mailbox, Misstep};
pub use model::Model;
pub use postgres::{Pooler, Postgres, Relay};
pub use provider::{ClosedPort, Endpoint, Request, Route, Source};
pub use python::{Python, RunningScript};
pub use reply::{Gate, Reply};
pub use reqwest::Method;
pub use resources::{Instance, Tenant, Workflow};
pub use schemas::assert_schemas_agree;
pub use serde_json::{Value, json};
pub use stateward_rules::{Span, Time};
pub use waiters::{Crowd, EventSource};

/// A new host, its tenant `acme`, and this component as the workflow `flow`.
pub async fn deployed(wasm: &[u8]) -> (Host, Tenant, Workflow) {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", wasm).await;
    (host, acme, flow)
}
