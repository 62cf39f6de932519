//! Looking at groups: how far each has come.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_rules::Group;

/// How far a group has come.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GroupView {
    /// Its name.
    pub name: String,
    /// `open` while the workflow has more members for it, then `closed`, then `joined`.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// How many members it has had so far. The other counts add up to this.
    pub declared: u64,
    /// How many have not ended.
    pub open: u64,
    /// How many have succeeded.
    pub succeeded: u64,
    /// How many have failed.
    pub failed: u64,
    /// How many are stale.
    pub stale: u64,
    /// How many were cancelled.
    pub cancelled: u64,
}

impl GroupView {
    pub(crate) fn of(group: &Group) -> Self {
        Self {
            name: group.name.clone(),
            status: group.status.as_str(),
            declared: group.declared,
            open: group.open_members(),
            succeeded: group.ended.succeeded,
            failed: group.ended.failed,
            stale: group.ended.stale,
            cancelled: group.ended.cancelled,
        }
    }
}
