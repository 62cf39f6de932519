//! What an event, a timer or an effect inherits from whatever caused it, also across instances.

use serde::{Deserialize, Serialize};

use crate::{Span, directory::folded, is_default, json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// A hash of its causes, back to an event's id. Effects' ids are made from it, so the same
    /// event gives the same idempotency keys again. Zero if there is none.
    #[serde(skip_serializing_if = "is_default")]
    pub seed: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub chain: Option<Chain>,
    /// Set if it may have happened once already, in history that a restore has lost: at least this
    /// long after the backup.
    #[serde(skip_serializing_if = "is_default")]
    pub replayed: Option<Span>,
    /// Who sent the event at the start of its causes.
    #[serde(skip_serializing_if = "is_default")]
    pub sender: Option<Sender>,
}

impl Provenance {
    pub fn sent_by(subject: &str) -> Self {
        Self {
            sender: Some(Sender::of(subject)),
            ..Self::default()
        }
    }
}

/// A short hash of a subject. Two that collide would only keep each other from approving.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender(u32);

impl Sender {
    pub fn of(subject: &str) -> Self {
        Self(derived_seed(0, &[&folded(subject)]) as u32)
    }
}

/// Messages on `host:events` and `host:child` that have caused each other, with no outside event,
/// person or real wait between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    pub id: u64,
    /// How many messages led here.
    pub hops: u32,
    /// How many instances on the way here did more than one thing about their message.
    pub forks: u32,
    /// Whether this instance has.
    pub has_forked: bool,
}

impl Chain {
    pub fn new(id: u64) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    /// As the receiver of a message finds it.
    #[must_use]
    pub fn delivered(self) -> Self {
        Self {
            hops: self.hops + 1,
            forks: self.forks + u32::from(self.has_forked),
            has_forked: false,
            ..self
        }
    }

    pub(crate) fn forked(self) -> Self {
        Self {
            has_forked: true,
            ..self
        }
    }
}

/// A seed for what follows from `seed` by way of `parts`.
pub fn derived_seed(seed: u64, parts: &[&str]) -> u64 {
    let hash = json::hash(&[&[seed.to_string().as_str()], parts].concat());
    hash[..8]
        .iter()
        .fold(0, |seed, byte| seed << 8 | u64::from(*byte))
}
