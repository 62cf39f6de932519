//! Stateward runs other people's workflows without trusting them.
//!
//! A tenant uploads a WebAssembly component that can read facts and return a proposal. The [`Host`]
//! checks the proposal, commits it, and proves before every attempt at an effect that it is still
//! right.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use stateward::{Host, Json};
//!
//! let host = Host::builder("stateward-data").start().await?;
//! let acme = host.tenant("acme");
//! acme.put(None).await?;
//!
//! let counter = acme.workflow("counter");
//! counter.deploy(std::fs::read("counter.wasm")?).await?;
//! let data = Json::of(&serde_json::json!({"amount": 2}));
//! let sent = counter.instance("visits").send("evt-1", "add", data).await?;
//! assert_eq!(sent.outcome, "applied");
//!
//! host.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! A program that embeds the host can offer its own data as a [`Source`] and its own actions as a
//! [`Connector`]. With the feature `http`, `Host::http` gives the HTTP API, to mount in its server
//! behind its own authentication. The default feature `cli` is only for the `stateward` command.
//!
//! All that is documented here keeps working in later releases. Views and queries may gain fields,
//! and the statuses and reasons in them may gain words, so start a query from its `default()`. The
//! API names the traits of serde 1 and schemars 1 and, with `http`, types of axum 0.8 and Tokio 1.

#![forbid(unsafe_code)]
#![warn(missing_docs)]
// What is public is promised, so it must have a name, and room to grow.
#![warn(unnameable_types, clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod api;
pub mod conformance;
mod embed;
#[cfg(feature = "http")]
mod http;

pub use api::*;
pub use embed::{
    ApprovalRule, Connector, EffectRequest, Limit, Lookup, Outcome, ReadRequest, Record, Source,
    SourceError, Terms,
};
#[cfg(feature = "http")]
pub use http::*;
pub use stateward_base::{Error, Result};
pub use stateward_engine::{
    Sent,
    access::{Caller, Role},
    operations::{deploy::DeployOptions, tasks::TaskAction},
};
pub use stateward_rules::{Json, Limits, Span, Time};
pub use stateward_store::{AuditEntry, StoredTable, backup, copy_to_postgres, hold_sending};
