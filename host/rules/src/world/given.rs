//! An instance and an event that a test gives whole, in place of the history that led to them.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Json, Limits, Read, RunNumber, Status, Time};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an instance with a `state`")]
pub struct GivenInstance {
    pub state: String,
    #[serde(default)]
    pub data: Json,
    /// The definition's, when absent.
    pub data_version: Option<u32>,
    #[serde(default)]
    pub revision: u64,
    #[serde(default)]
    pub run: RunNumber,
    /// Now, when absent.
    pub entered_at: Option<Time>,
    /// The state's own, when absent.
    pub timers: Option<BTreeMap<String, GivenTimer>>,
    /// Those that are open, oldest first.
    #[serde(default)]
    pub effects: Vec<GivenEffect>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a timer with an `at`")]
pub struct GivenTimer {
    pub at: Time,
    pub cron: Option<String>,
    pub zone: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an effect with a `kind` and a `label`"
)]
pub struct GivenEffect {
    pub id: Option<String>,
    pub kind: String,
    pub label: String,
    /// Pending, when absent.
    pub status: Option<Status>,
    pub group: Option<String>,
    #[serde(default)]
    pub payload: Json,
}

/// An event of any type, the host's own included, whose turn has come.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an event")]
pub struct GivenEvent {
    pub id: Option<String>,
    #[serde(default)]
    pub data: Json,
    /// Now, when absent.
    pub received_at: Option<Time>,
    /// What a model was shown, if the event is its answer.
    #[serde(default)]
    pub evidence: Vec<Read>,
    /// The tenant's, which apply from this event on.
    pub limits: Option<Limits>,
}
