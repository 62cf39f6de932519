//! What a test can see of groups.

use stateward_rules::name::{quote, suggest};

use super::Simulation;
use crate::{Data, State};

/// How far a group has come.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupView {
    /// `open` while the workflow has more members for it, then `closed`, then `joined`.
    pub status: &'static str,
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

impl<S: State, D: Data> Simulation<S, D> {
    /// The latest group of this name. Panics if the instance has none.
    #[track_caller]
    pub fn group(&self, name: &str) -> GroupView {
        let instance = self.harness.world.instance();
        let Some(group) = instance.group(name) else {
            let known = instance.current_groups().map(|group| &group.name);
            panic!(
                "there is no group {}; {}",
                quote(name),
                suggest(name, known)
            )
        };
        GroupView {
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
