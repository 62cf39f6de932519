//! Events: as they are sent, as they wait, and what their senders are told.

use serde::{Deserialize, Serialize};

use crate::{
    Cause, EffectId, Evidence, Json, Limits, Provenance, Reason, Time, is_default, is_host_event,
    json,
    macros::words,
    name::{self, quote},
};

/// An event from outside.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an event: an object with `id`, `type` and `data`"
)]
pub struct Event {
    pub id: String,
    #[serde(rename = "type")]
    pub event_type: String,
    #[serde(default)]
    pub data: Json,
}

impl Event {
    /// The checks that no definition has a say in.
    pub fn well_formed(self, limits: &Limits) -> Result<Self, Reason> {
        let invalid = |error: String| Cause::InvalidEvent.because(error);
        name::check_path_key("event's id", &self.id).map_err(invalid)?;
        if is_host_event(&self.event_type) {
            return Err(Cause::HostEventType.because(format!(
                "events of type {} come from the host alone",
                quote(&self.event_type)
            )));
        }
        name::check("event", &self.event_type).map_err(invalid)?;
        let bytes = self.data.as_str().len() as u64;
        if bytes > limits.event_bytes {
            return Err(Cause::TooLarge.because(format!(
                "the event has {bytes} bytes; the limit is {}",
                limits.event_bytes
            )));
        }
        let data = Json::parse(self.data.as_str(), limits.depth())
            .map_err(|error| invalid(format!("in the event's data, {error}")))?;
        Ok(Self { data, ..self })
    }

    /// Tells a repeat from another event under the same id, however either is spelled.
    pub(crate) fn content(&self) -> String {
        hex::encode(&json::hash(&[&self.event_type, &self.data.tree().canonical()])[..16])
    }
}

/// An accepted event that is not decided yet. Its data is stored apart, and loaded when its turn
/// comes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    /// Counts the instance's waiting events as they arrive.
    pub number: u64,
    /// Its place in the inbox, lowest first; `None` while it is held.
    pub place: Option<i64>,
    pub id: String,
    pub event_type: String,
    pub received_at: Time,
    pub origin: Origin,
    /// The workflow of the instance whose effect on `host:child` sent it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    /// How many host events led to this one since the instance last made progress.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    /// The `traceparent` of what caused it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trace: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provenance: Provenance,
}

impl Waiting {
    /// A sender's event, which has no place in any instance.
    pub fn sent(event: &Event, now: Time) -> Self {
        Self {
            number: 0,
            place: None,
            id: event.id.clone(),
            event_type: event.event_type.clone(),
            received_at: now,
            origin: Origin::Sender {
                content: event.content(),
            },
            parent: None,
            depth: 0,
            trace: None,
            provenance: Provenance::default(),
        }
    }
}

/// Where a waiting event came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Sender {
        content: String,
    },
    Timer {
        name: String,
    },
    /// A parent has cancelled this effect.
    Parent {
        effect: EffectId,
    },
    Ending {
        effect: EffectId,
        succeeded: bool,
        /// The exception to open if no edge takes it.
        unhandled: Option<Reason>,
        /// Evidence that a model's answer carries on.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        evidence: Vec<Evidence>,
        /// The number of its effect's group, which reports it if no edge takes it.
        #[serde(default, skip_serializing_if = "is_default")]
        group: Option<u64>,
    },
    /// A group's `host:more` or `host:joined`.
    Group {
        number: u64,
        /// It is a join, and a member has succeeded.
        succeeded: bool,
    },
    Task {
        effect: EffectId,
        /// The revision that it speaks of, unless its effect survives revisions.
        revision: Option<u64>,
    },
}

words! {
    /// What became of an event.
    EventOutcome {
        Applied = "applied",
        Queued = "queued",
        Refused = "refused",
        Skipped = "skipped",
    }
}

/// What an event's sender is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: EventOutcome,
    pub state: String,
    pub revision: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip)]
    pub duplicate: bool,
}

/// What is kept under an event's id.
#[derive(Clone, Debug, PartialEq)]
pub struct DedupRecord {
    pub content: String,
    pub answer: Answer,
}

impl DedupRecord {
    /// The answer to an event that comes under this id. `None` after a refusal, which leaves the id
    /// unused.
    pub fn repeat(&self, event: &Event) -> Option<Result<Answer, Reason>> {
        if self.answer.outcome == EventOutcome::Refused {
            None
        } else if Json::parse(event.data.as_str(), json::MAX_DEPTH).is_ok()
            && self.content == event.content()
        {
            Some(Ok(Answer {
                duplicate: true,
                ..self.answer.clone()
            }))
        } else {
            let id = quote(&event.id);
            Some(Err(Cause::IdReused.because(format!(
                "the id {id} was used for an event with other content; give this one a new id"
            ))))
        }
    }
}

/// The payload of an effect on `host:events` or `host:child`.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `workflow`, `key`, `type` and `data`"
)]
pub struct Message {
    pub workflow: String,
    pub key: String,
    #[serde(rename = "type")]
    pub event_type: String,
    #[serde(default)]
    pub data: Json,
}

impl Message {
    /// The event that `effect` delivers. Its id makes a second delivery a duplicate.
    pub fn event(&self, effect: &EffectId) -> Event {
        Event {
            id: effect.to_string(),
            event_type: self.event_type.clone(),
            data: self.data.clone(),
        }
    }
}
