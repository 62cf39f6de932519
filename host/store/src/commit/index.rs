//! What the indexes hold of an instance, so that a commit touches one only when it must.

use stateward_rules::{Active, InstanceStatus, Json, Snapshot, Time, state_since};

/// An instance's stamp, indexed columns and wake-up, as they are stored.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredIndex {
    pub(crate) stamp: i64,
    pub(super) columns: IndexedColumns,
    pub(super) wakeup: Option<Wakeup>,
    pub(super) generation: u32,
    /// What its index entries were made from.
    pub(super) data: Json,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct IndexedColumns {
    pub state: String,
    pub status: InstanceStatus,
    pub data_version: u32,
    /// Decides `remove_at`. One commit can go from the end of a run to the end of the next.
    pub finished_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wakeup {
    pub at: Time,
    pub awaits_config: bool,
    pub is_stalled: bool,
}

impl StoredIndex {
    pub(crate) fn of(snapshot: &Snapshot, stamp: i64) -> Self {
        let instance = &snapshot.instance;
        Self {
            stamp,
            columns: IndexedColumns {
                state: instance.state.clone(),
                status: instance.status(),
                data_version: instance.data_version,
                finished_at: instance.finished_at,
            },
            wakeup: snapshot.wake_at().map(|at| Wakeup {
                at,
                awaits_config: snapshot.awaits_configuration(),
                is_stalled: instance.stall.is_some(),
            }),
            generation: instance.generation,
            data: instance.data.clone(),
        }
    }

    pub(super) fn has_data_of(&self, other: &Self) -> bool {
        self.columns.data_version == other.columns.data_version
            && self.data.as_str() == other.data.as_str()
    }

    /// The state that activations have renamed it to since it was stored.
    pub(super) fn state_under<'a>(&'a self, active: &'a Active) -> &'a str {
        state_since(&active.renames, self.generation, &self.columns.state)
    }
}

/// Whether the agenda can stay as it is. A timer that is put off, as one for silence is by every
/// event, keeps its earlier place: the instance then wakes for nothing, once, and takes its new
/// one.
pub(super) fn wakes_in_time(before: Option<Wakeup>, after: Option<Wakeup>, now: Time) -> bool {
    let timer = |wakeup: Option<Wakeup>| {
        wakeup.filter(|wakeup| !wakeup.awaits_config && !wakeup.is_stalled)
    };
    match (timer(before), timer(after)) {
        (Some(before), Some(after)) if now < before.at => before.at <= after.at,
        _ => before == after,
    }
}
