//! What the world outside the hosts knows to be true. No crash or restore changes it.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Hash;
use stateward_rules::{EffectId, Json, Span, Time, Waiting};

use crate::workflow::{Kind, Phase};

#[derive(Default)]
pub struct Ledgers {
    pub shop: Shop,
    pub provider: Provider,
    pub guest: GuestRuns,
    pub people: People,
    /// Every request since the last restore, which no count outlasts.
    pub traffic: Vec<Traffic>,
    pub restores: u32,
}

#[derive(Clone)]
pub struct Traffic {
    /// A connector or a source.
    pub to: String,
    pub write: Option<EffectId>,
    /// Set if it arrived before its timeout, as limits assume.
    pub arrived_at: Option<Time>,
    /// When it was answered, or else its timeout.
    pub over_at: Time,
}

/// An application whose request arrived before its timeout.
pub struct Payment {
    pub connector: String,
    pub effect: EffectId,
    pub serial: u64,
    pub at: Time,
}

/// A source's number, and a value that differs exactly when a reader of its record must notice a
/// change.
pub type Sighting = (usize, u64);

/// The record of each source, with its past and with every read that a host got the answer to.
#[derive(Default)]
pub struct Shop {
    /// Zero when there is no such record.
    pub statuses: [u64; 2],
    pub writes: [u64; 2],
    pub is_down: bool,
    history: Vec<(Time, Sighting)>,
    reads: Vec<Read>,
}

pub struct Read {
    pub machine: u64,
    pub sighting: Sighting,
    pub finished_at: Time,
}

impl Shop {
    pub fn write(&mut self, source: usize, status: u64, now: Time) {
        self.statuses[source] = status;
        self.writes[source] += 1;
        self.history.push((now, self.sighting(source)));
    }

    pub fn sighting(&self, source: usize) -> Sighting {
        let is_versioned = source == 1 && self.statuses[source] > 0;
        (
            source,
            if is_versioned {
                self.writes[source]
            } else {
                self.statuses[source]
            },
        )
    }

    pub fn record_read(&mut self, read: Read) {
        self.reads.push(read);
    }

    /// Whether `machine` has read all of `seen` lately, and has finished doing so at most `age`
    /// before `at`.
    pub fn was_confirmed(&self, machine: u64, seen: &[Sighting], at: Time, age: Span) -> bool {
        /// How much older one of several reads may be: a second, and the time to read the other
        /// again.
        const SKEW: Span = Span::seconds(4);
        let last_read = |sighting: &Sighting| {
            let mut reads = self
                .reads
                .iter()
                .rev()
                .filter(|read| read.machine == machine && read.finished_at <= at);
            reads
                .find(|read| read.sighting == *sighting)
                .map(|read| read.finished_at)
        };
        let Some(times) = seen.iter().map(last_read).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let Some(newest) = times.iter().max() else {
            return true;
        };
        at <= *newest + age && times.iter().all(|time| *newest <= *time + SKEW)
    }

    /// Whether any record of `seen` has been otherwise at some moment since `from`.
    pub fn has_differed(&self, seen: &[Sighting], from: Time) -> bool {
        seen.iter().any(|sighting| {
            let writes = Vec::from_iter(
                self.history
                    .iter()
                    .filter(|(_, written)| written.0 == sighting.0),
            );
            let in_force = writes
                .partition_point(|(at, _)| *at < from)
                .saturating_sub(1);
            writes[in_force..]
                .iter()
                .any(|(_, written)| written != sighting)
        })
    }
}

/// What the providers have really applied.
#[derive(Default)]
pub struct Provider {
    pub applied: Vec<Application>,
    pub payments: Vec<Payment>,
    /// Requests that have left a host and not arrived yet.
    pub in_flight: Vec<EffectId>,
    pub is_down: bool,
}

pub struct Application {
    pub effect: EffectId,
    pub account: String,
    pub at: Time,
    /// When a lookup begins to show it.
    pub listed_at: Time,
}

impl Provider {
    pub fn times_applied(&self, effect: &EffectId) -> usize {
        self.applied
            .iter()
            .filter(|line| line.effect == *effect)
            .count()
    }
}

/// Every answer that the guest gave, whether or not a host committed it.
#[derive(Default)]
pub struct GuestRuns {
    /// A step's log is its position here.
    pub proposals: Vec<Meaning>,
    /// The ids of the events on which it failed.
    pub faults: BTreeSet<String>,
}

/// What a proposal means.
#[derive(Clone)]
pub struct Meaning {
    pub event: Waiting,
    pub data: Json,
    pub phase: Phase,
    pub slot: u64,
    pub intents: Vec<Intent>,
    pub withdrawn: Vec<EffectId>,
    /// The group of all its effects, and whether that stays open.
    pub group: Option<(&'static str, bool)>,
    pub poke: Option<Option<Time>>,
}

#[derive(Clone, Debug)]
pub struct Intent {
    /// It is in the payload, and no other effect has it.
    pub serial: u64,
    pub kind: &'static Kind,
    pub label: &'static str,
    pub not_before: Option<Time>,
    pub expires_at: Option<Time>,
    /// The hours at which its window opens and closes.
    pub window: Option<(u64, u64)>,
    pub after: Option<(&'static Kind, &'static str)>,
    pub seen: Vec<Sighting>,
}

/// What senders and people have asked for, whether or not they got an answer.
#[derive(Default)]
pub struct People {
    /// How often each event id was sent.
    pub sends: BTreeMap<String, u32>,
    /// The effect, the name of the action on its task, and who took it.
    pub actions: BTreeSet<(EffectId, &'static str, String)>,
    /// By event id, the subject who sent it, unless it came through a hook.
    pub senders: BTreeMap<String, &'static str>,
    pub approvings: Vec<Approving>,
    /// The instances that somebody has asked to erase.
    pub erasures: BTreeSet<Hash>,
}

/// A request to approve an effect. Its times are true ones.
pub struct Approving {
    pub effect: EffectId,
    pub subject: String,
    /// The token's id.
    pub token: String,
    pub began_at: Time,
    /// Without an answer, it may have been committed at any later time.
    pub answered_at: Option<Time>,
}

impl People {
    pub fn has_done(&self, effect: &EffectId, action: &'static str, subject: &str) -> bool {
        self.actions
            .contains(&(effect.clone(), action, subject.to_owned()))
    }
}
