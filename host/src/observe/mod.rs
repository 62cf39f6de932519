//! What the host tells its operator: metrics, log lines and traces. None holds a key, a payload or a guest's text.

mod log;
mod metrics;
pub mod trace;

use std::time::Duration;

pub use metrics::Metrics;
use stateward_rules::Changes;

use crate::{address::Address, engine::Engine};

impl Engine {
    /// Reports changes once they are durable, so that a round which is run again counts once.
    pub fn committed(&self, address: &Address, changes: &Changes, attempts: u64, took: Duration) {
        self.metrics.committed(changes, attempts, took);
        changes.journal.iter().for_each(|entry| log::happened(address, changes, &entry.happening));
    }
}
