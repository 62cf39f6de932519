//! The record that an activation leaves for instances to catch up with.
//!
//! It is stored as one map: the new version's `renamed`, and beside that the keys below and one
//! for the indexes. No name has their prefixes, so they rename nothing.

use crate::{Renamed, Time};

const ACTIVATED_AT: &str = "activated:";
/// Followed by a host event type that lost an edge.
const LOST_EDGE: &str = "lost:";

/// Reads the record of one activation.
#[derive(Clone, Copy)]
pub(super) struct Activation<'a>(pub &'a Renamed);

impl Activation<'_> {
    /// The stored form. `lost_edges` are host event types, by their new names.
    pub fn record(
        renamed: &Renamed,
        lost_edges: impl Iterator<Item = String>,
        now: Time,
    ) -> Renamed {
        let mut record = renamed.clone();
        record.extend(lost_edges.map(|on| (format!("{LOST_EDGE}{on}"), String::new())));
        // Renaming only states needs no time.
        if record.keys().any(|key| key.contains(':')) {
            record.insert(ACTIVATED_AT.to_owned(), now.to_string());
        }
        record
    }

    /// Whether what began at `since` may have been there when it happened.
    pub fn may_have_met(self, since: Time) -> bool {
        let activated_at = self
            .0
            .get(ACTIVATED_AT)
            .and_then(|at| at.parse::<Time>().ok());
        activated_at.is_none_or(|at| since <= at)
    }

    /// Whether it took an edge away from this host event type.
    pub fn lost_edge(self, event_type: &str) -> bool {
        self.0.contains_key(&format!("{LOST_EDGE}{event_type}"))
    }
}
