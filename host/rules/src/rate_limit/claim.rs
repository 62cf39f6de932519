//! What a request asks of a resource's limits, and what it is told.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    account::Moment,
    amount::Amount,
    by::{Spender, member},
    settings::{Measure, RateLimit},
};
use crate::{Span, Time, name::quote};

/// Which connector's or source's limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LedgerId {
    /// The tenant, or the operator for what all tenants use.
    pub owner: String,
    /// Its path, such as `connectors/pay`.
    pub resource: String,
}

/// Amounts, by [`RateLimit::key`].
pub type Needs = BTreeMap<String, Amount>;

/// What is needed of each account. An account serves one value of a `by`, or all limits without.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demands(pub BTreeMap<String, Needs>);

impl Demands {
    /// Adds one request. An error says why it cannot be counted, and so must not be made.
    pub fn add(&mut self, limits: &[Arc<RateLimit>], spender: Spender<'_>) -> Result<(), String> {
        for limit in limits {
            let uncountable = |why: String| format!("{limit} cannot count it: {why}");
            let amount = match limit.sum() {
                Some(pointer) => amount_at(spender, pointer).map_err(uncountable)?,
                None => Amount::ONE,
            };
            for hash in limit.by.hashes(spender).map_err(uncountable)? {
                let account = format!("{}{}", limit.scope, &hash[..32]);
                let needs = self.0.entry(account).or_default();
                let need = needs.entry(limit.key.clone()).or_default();
                *need = *need + amount;
            }
        }
        Ok(())
    }

    /// Cuts each need down to its limit's `max`. Returns how long the rest would have to wait.
    pub fn cap(&mut self, limits: &[Arc<RateLimit>]) -> Span {
        let mut longest = Span::ZERO;
        for limit in limits {
            for need in self.0.values_mut().filter_map(|it| it.get_mut(&limit.key)) {
                let windows = need.floor().div_ceil(limit.max.floor().max(1));
                let wait = windows.saturating_sub(1) * limit.per.millis();
                longest = longest.max(Span::from_millis(wait));
                *need = limit.max.min(*need);
            }
        }
        longest
    }
}

fn amount_at(spender: Spender<'_>, pointer: &str) -> Result<Amount, String> {
    Amount::of(member(spender.payload, pointer)?).map_err(|is| {
        format!(
            "the payload's {} must be a number from 0, and is {is}",
            quote(pointer)
        )
    })
}

/// A request that asks whether it may go.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    pub demands: Demands,
    /// Its place in any queue. The lowest goes first.
    pub place: u64,
    /// The keys of the limits that a person has let it exceed.
    pub approved: Vec<String>,
    /// It may have been applied already, so it can neither fail nor ask for approval.
    pub is_in_doubt: bool,
    pub is_lookup: bool,
    /// The ticket of the same effect's last attempt, whose sums it need not spend again.
    pub replaces: Option<u64>,
}

impl Claim {
    /// Ahead of all that queues: a lookup, or a read that a person waits for.
    pub const FIRST: u64 = 0;
    /// A further attempt has waited its turn once, and its idempotency key is running out.
    pub const RETRY: u64 = 1;

    /// The place of what first asks at the real time `now`. `number` orders one millisecond's.
    pub fn place_at(now: Time, number: u64) -> u64 {
        (now.millis() << 16) | (number & 0xffff)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// It must wait for this turn, as the sentence says.
    Wait(Box<Turn>, String),
    Approval(Excess),
    Fail(String),
}

/// A place in the queue of one account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub ledger: LedgerId,
    pub account: String,
    pub place: u64,
    pub needs: Needs,
    /// The key of the limit that had no room, with its `per`, and whether it has a `by`.
    pub limit: String,
    pub per: Span,
    pub is_keyed: bool,
    /// The earliest that it can come, in workflow time.
    pub not_before: Time,
}

/// The limits that an effect would exceed.
#[derive(Clone, Debug, PartialEq)]
pub struct Excess {
    /// Their keys.
    pub limits: Vec<String>,
    pub detail: String,
}

/// An amount in one account.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Charge {
    pub account: String,
    pub measure: Measure,
    pub amount: Amount,
}

impl Charge {
    pub(super) fn is_sum(&self) -> bool {
        matches!(self.measure, Measure::Sum(_))
    }
}

/// Permission to make one request. It has been counted as if it took until `deadline`.
#[derive(Clone, Debug)]
pub struct Grant {
    pub ticket: u64,
    pub counts: Vec<Charge>,
    pub sums: Vec<Charge>,
    pub deadline: Moment,
}

impl Grant {
    /// The request must leave this soon after it was granted, or not at all.
    pub const SEND_WITHIN: Span = Span::seconds(2);
}
