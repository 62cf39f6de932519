//! What the rules hand to the store. All of it commits together with the instance, or none.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    DedupRecord, Effect, EffectId, EventOutcome, Evidence, Identity, Json, LinkMessage,
    PriorOutcome, Reason, RunNumber, Status, Task, TaskId, TaskStatus, TaskType, Time, Waiting,
    is_default,
};

/// The changes of one or more inputs to one instance.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Whether there is anything to commit.
    pub any: bool,
    /// By event id.
    pub dedup_records: BTreeMap<String, DedupRecord>,
    /// Events that began to wait or changed their place, by number.
    pub waiting: BTreeMap<u64, Waiting>,
    /// The data of those that began to wait.
    pub event_data: BTreeMap<u64, Json>,
    /// Stored events that wait no more.
    pub departed: Vec<u64>,
    pub effects: BTreeMap<EffectId, Arc<Effect>>,
    /// The payloads of the effects that were declared.
    pub payloads: BTreeMap<EffectId, Json>,
    /// A new run has begun, so the stored prior outcomes go before those here are added.
    pub forgets_prior_outcomes: bool,
    /// Each follows the stored one; see [`PriorOutcome::followed_by`].
    pub prior_outcomes: BTreeMap<Identity, PriorOutcome>,
    pub tasks: BTreeMap<TaskId, Task>,
    /// True for those that are to be done, and false for those that have been.
    pub link_messages: BTreeMap<LinkMessage, bool>,
    /// What each effect, or without one the instance, now waits for in the queues of limits.
    pub limit_waits: BTreeMap<Option<EffectId>, Option<crate::LimitWait>>,
    pub limit_notices: std::collections::BTreeSet<(crate::LedgerId, crate::LimitNotice)>,
    pub journal: Vec<Entry>,
}

/// A line of an instance's journal.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub number: u64,
    pub at: Time,
    pub record: JournalRecord,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalRecord {
    Step(Step),
    Ending {
        effect: EffectId,
        identity: Identity,
        status: Status,
        reason: Option<Reason>,
    },
    Task {
        task: TaskId,
        task_type: TaskType,
        status: TaskStatus,
        owner: Option<String>,
    },
}

/// What an event did to an instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub event_id: String,
    pub event_type: String,
    pub outcome: EventOutcome,
    pub from: String,
    pub to: String,
    pub revision: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: RunNumber,
    pub version: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub effects: Vec<(EffectId, Identity)>,
    /// The event's data, kept only with `retain`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub log: String,
    /// Set if a person took it, and no guest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Author>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub subject: String,
    /// What they did and why, as a sentence.
    pub detail: String,
}
