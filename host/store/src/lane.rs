//! The lanes that the agenda is divided into.

use std::sync::Arc;

/// One tenant's effects on one connector, or the instances of one of its workflows that need
/// waking.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaneKey {
    pub tenant: Arc<str>,
    pub lane: Arc<str>,
}

impl LaneKey {
    /// The lane of the messages between parents and children. Each stands on the agenda in the
    /// place of an effect's id.
    pub const LINKS: &str = "host:links";

    /// The lane in which a workflow's instances wake. No connector's name begins with a colon.
    pub fn wakeups_of(workflow: &str) -> String {
        format!(":{workflow}")
    }

    pub fn is_for_wakeups(&self) -> bool {
        self.lane.starts_with(':')
    }
}
