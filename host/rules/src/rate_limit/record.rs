//! What an effect or a waiting step remembers of limits, and what its commits tell their ledgers.

use serde::{Deserialize, Serialize};

use super::{
    account::Moment,
    claim::{Charge, LedgerId, Turn},
};
use crate::{Time, is_default};

/// An effect's dealings with limits. One that has had none has no record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LimitRecord {
    /// The place that it got when it first had to wait.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub wait: Option<LimitWait>,
    #[serde(skip_serializing_if = "is_default")]
    pub spend: Option<Spend>,
    /// The id of the last task that asked to exceed limits, and their keys.
    #[serde(skip_serializing_if = "is_default")]
    pub asked: Option<(String, Vec<String>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LimitWait {
    /// In workflow time.
    pub since: Time,
    /// What it waits for.
    pub turn: Turn,
    /// Turns that have come, and that it keeps meanwhile.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: Vec<Turn>,
}

impl LimitWait {
    /// A wait for `turn`, after `earlier` has ended.
    ///
    /// Without keeping turns, it could go from one full queue to the other for ever. But a kept
    /// turn holds up all behind it, so none is kept during a longer wait, or one for a `by` value.
    pub(crate) fn new(turn: Turn, earlier: Option<Self>, now: Time) -> Self {
        let is_kept = |old: &Turn| match old.ledger == turn.ledger {
            _ if turn.is_keyed => false,
            true => old.account != turn.account,
            false => old.per >= turn.per,
        };
        let old = earlier.iter().flat_map(Self::turns);
        Self {
            since: now,
            kept: old.filter(|old| is_kept(old)).cloned().collect(),
            turn,
        }
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.kept.iter().chain([&self.turn])
    }
}

/// The sums of an effect's last attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub ledger: LedgerId,
    pub ticket: u64,
    pub sums: Vec<Charge>,
    /// They have been given back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_returned: bool,
    /// An attempt on a repeatable connector may have been applied, which leaves no other trace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_final: bool,
}

/// Stored with the commit that causes it, and read by the ledger before it next decides.
/// Their order does not matter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitNotice {
    /// An attempt was recorded with this ticket.
    Recorded(u64),
    /// This ticket's sums were not applied, or a later ticket carries them.
    Returned(u64),
    /// This ticket's sums were given back, and then turned out to have been applied.
    Applied(u64, Vec<Charge>),
    /// Something has joined or left this account's queue.
    Queue(String),
}

/// The ledger's side of a [`Spend`]: where in its windows the sums are, should they come back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldSum {
    pub sums: Vec<Charge>,
    pub over_at: Moment,
    /// Unless an attempt is recorded by this real time, none is sent, and the sums come back.
    pub lapses_at: Option<Time>,
}
