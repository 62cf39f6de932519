//! What the host tells its operator: metrics and log lines. Neither holds a key, a payload or a
//! guest's text.

pub mod activity;
pub mod condition;
mod log;
mod metrics;

pub use log::log_changes;
pub use metrics::{Metrics, tenant_metrics};
