//! The members of a definition, as they are written.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{ApprovalRules, Json, Renamed, Span, is_default, macros::words};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a definition object")]
pub struct Document {
    pub format: u32,
    /// The host features that the guest's steps use.
    #[serde(default)]
    pub requires: Vec<String>,
    pub initial: String,
    pub states: BTreeMap<String, State>,
    pub edges: Vec<Edge>,
    #[serde(default)]
    pub revised_by: Vec<String>,
    /// By the name of an index, the JSON pointer of the values that instances can be found by.
    #[serde(default)]
    pub indexed: BTreeMap<String, String>,
    /// The JSON pointers of the values that say whom an instance is about.
    #[serde(default)]
    pub subjects: Vec<String>,
    #[serde(default)]
    pub events: BTreeMap<String, EventKind>,
    #[serde(default)]
    pub sources: Vec<String>,
    /// By source, the schema of the records that the guest expects. Only the conformance suite uses
    /// them.
    #[serde(default)]
    pub records: BTreeMap<String, Json>,
    #[serde(default)]
    pub effects: BTreeMap<String, EffectKind>,
    #[serde(default = "first_data_version")]
    pub data_version: u32,
    pub data_schema: Option<Json>,
    /// Once it is checked, the new names have no prefix.
    #[serde(default)]
    pub renamed: Renamed,
    /// The timers, effect kinds and event types of earlier versions that are gone on purpose.
    #[serde(default)]
    pub dropped: Vec<String>,
    #[serde(default = "ninety_days")]
    pub keep_for: Span,
}

fn first_data_version() -> u32 {
    1
}

fn ninety_days() -> Span {
    Span::days(90)
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a state object")]
pub struct State {
    #[serde(rename = "final")]
    pub is_final: bool,
    pub timers: BTreeMap<String, Span>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an event object")]
pub struct EventKind {
    pub schema: Option<Json>,
    pub early: Option<Early>,
    /// It creates an instance, and begins a new run of one that is final.
    pub starts: bool,
    pub retain: bool,
}

words! {
    /// What becomes of an event that has no edge yet.
    Early {
        Hold = "hold",
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an edge object")]
pub struct Edge {
    pub from: States,
    pub on: String,
    #[serde(default)]
    pub to: Vec<String>,
    #[serde(default)]
    pub must_read: Vec<String>,
    #[serde(default)]
    pub effects: Vec<String>,
}

/// The rules of one kind of effect. Each effect keeps a copy of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an effect kind object")]
pub struct EffectKind {
    pub connector: String,
    pub valid_in: States,
    #[serde(default, skip_serializing_if = "is_default")]
    pub once: Once,
    #[serde(default, skip_serializing_if = "is_default")]
    pub survives_revision: bool,
    #[serde(skip_serializing)]
    pub evidence: Option<Vec<String>>,
    /// An effect's copy has only those that apply to its payload.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: ApprovalRules,
    #[serde(skip_serializing)]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry: Retry,
    #[serde(skip_serializing)]
    pub schema: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Json>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retain: bool,
}

/// For how long a success makes the same kind and label a duplicate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Once {
    #[default]
    Revision,
    Instance,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a retry object")]
pub struct Retry {
    #[serde(rename = "for")]
    pub budget: Span,
    pub initial: Span,
    pub max: Span,
    pub attempts: Option<u32>,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            budget: Span::hours(12),
            initial: Span::seconds(1),
            max: Span::minutes(10),
            attempts: None,
        }
    }
}

/// A list of states, or `"*"`.
#[derive(Clone, Debug, PartialEq)]
pub enum States {
    Every,
    Listed(Vec<String>),
}

impl States {
    pub fn contains(&self, state: &str) -> bool {
        match self {
            Self::Every => true,
            Self::Listed(states) => states.iter().any(|listed| listed == state),
        }
    }

    pub fn listed(&self) -> &[String] {
        match self {
            Self::Every => &[],
            Self::Listed(states) => states,
        }
    }
}

impl Serialize for States {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Every => "*".serialize(serializer),
            Self::Listed(states) => states.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for States {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = States;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of states, or \"*\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<States, E> {
                if text == "*" {
                    Ok(States::Every)
                } else {
                    Err(E::invalid_type(de::Unexpected::Str(text), &self))
                }
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, states: A) -> Result<States, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(states)).map(States::Listed)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
