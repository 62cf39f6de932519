//! An instance's own record: its state, data and timers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    EarlierRun, Group, Identity, Intervention, Json, Origin, Parents, Provenance, Reason,
    Recurrence, RunNumber, Sender, Task, Time, Waiting, is_default, macros::words,
};

/// Where an instance stands in its current run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub state: String,
    pub data: Json,
    pub data_version: u32,
    pub revision: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: RunNumber,
    /// Its definition has starting types, and none has been applied to it yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unstarted: bool,
    /// When the run began, if that was not when the instance was created.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started_at: Option<Time>,
    /// The latest of the runs before this one, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub earlier_runs: Vec<EarlierRun>,
    /// While it is final, when the oldest event that is held for the next run is given up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_until: Option<Time>,
    /// The workflow version that it has caught up with, and that version's activation.
    pub version: u32,
    pub generation: u32,
    pub created_at: Time,
    pub entered_at: Time,
    pub updated_at: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished_at: Option<Time>,
    /// Set if a person has ended the run. Its state then need not be a final one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub terminated: Option<Box<Intervention>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub timers: BTreeMap<String, Timer>,
    /// The state's timers that fired or were cleared during this stay. An upgrade does not bring
    /// them back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spent_timers: BTreeSet<String>,
    /// The groups that have not joined, and the last few that have, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: Vec<Group>,
    /// Why the first event of the inbox is not being decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stall: Option<Box<Stall>>,
    /// Of all its runs, since an earlier one may still have to report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Parents,
    /// Who asked for the last few actions that waited for approval and were not sent, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requesters: Vec<(Identity, Sender)>,
    pub counts: Counts,
    /// The last restore that it has caught up with; see [`crate::Restore::number`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub restore: u32,
}

/// How many of each the instance has had, for numbering the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub entries: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub effects: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: u64,
    /// Those of this run that left a prior outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub endings: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub groups: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    pub at: Time,
    /// Armed by entering the state, rather than by a proposal.
    pub of_state: bool,
    /// The number of its firing, once that is in the inbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub firing: Option<u64>,
    /// The depth that its firing will have; see [`crate::Waiting::depth`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provenance: Provenance,
    /// Set if it is armed again after each firing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recurrence: Option<Box<Recurrence>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub reason: Reason,
    pub since: Time,
    pub failures: u32,
    /// When to try again. `None` means blocked: only a person or a new version ends that.
    pub retry_at: Option<Time>,
    pub task: Option<Task>,
    /// The turn that its step waits for at a source. The source's ledger wakes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit_wait: Option<crate::LimitWait>,
    /// If the guest has blocked it, what that call was given beside the instance and the event.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: Option<FailedCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCall {
    pub now: Time,
    /// The fields that it read, which only the vault can open. `None` if they were too large.
    pub sealed_facts: Option<String>,
}

impl Stall {
    pub(crate) fn new(reason: Reason, since: Time, retry_at: Option<Time>) -> Self {
        Self {
            reason,
            since,
            failures: 0,
            retry_at,
            task: None,
            limit_wait: None,
            call: None,
        }
    }
}

words! {
    /// Whether an instance takes events.
    InstanceStatus {
        Active = "active",
        Blocked = "blocked",
        Final = "final",
    }
}

impl Instance {
    /// Whether a run is under way. Otherwise only a starting event has an edge.
    pub fn is_running(&self) -> bool {
        !self.unstarted && self.finished_at.is_none()
    }

    pub fn run_started_at(&self) -> Time {
        self.started_at.unwrap_or(self.created_at)
    }

    /// The `extra` that a guest is given with it.
    pub fn extra(&self) -> Option<String> {
        (self.run > RunNumber::FIRST).then(|| format!(r#"{{"run":{}}}"#, self.run))
    }

    pub fn is_blocked(&self) -> bool {
        self.stall
            .as_ref()
            .is_some_and(|stall| stall.retry_at.is_none())
    }

    /// The groups of the current run.
    pub fn current_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.run == self.run)
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.current_groups().find(|group| group.name == name)
    }

    /// The data of a group's event. It is made when its turn comes, so that its counts are current.
    pub fn group_event_data(&self, event: &Waiting) -> Option<Json> {
        let Origin::Group { number, .. } = event.origin else {
            return None;
        };
        let group = self.groups.iter().find(|group| group.number == number);
        group.map(Group::event_data)
    }

    pub fn status(&self) -> InstanceStatus {
        match (self.is_blocked(), self.finished_at) {
            (true, _) => InstanceStatus::Blocked,
            (false, Some(_)) => InstanceStatus::Final,
            (false, None) => InstanceStatus::Active,
        }
    }
}
