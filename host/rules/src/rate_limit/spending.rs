//! How a ledger's windows change.
//!
//! A request reaches its provider at some moment between its grant and its end. So it is counted
//! from its grant, as if it ended at its deadline, and moved to its true end once that is known.

use std::collections::BTreeSet;

use super::{
    account::Moment,
    amount::Amount,
    claim::{Charge, Claim, Grant, Refusal},
    ledger::{Ledger, WaiterId},
    record::{HeldSum, LimitNotice},
    settings::Measure,
};
use crate::Span;

/// How long after its grant an attempt's record may still appear. It is more than
/// [`Grant::SEND_WITHIN`].
const RECORD_WITHIN: Span = Span::seconds(3);

/// What came of a [`Grant`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GrantUse {
    /// The request was made, and is over.
    Sent,
    /// It was not made, but an attempt may have been recorded. The rules see to its sums.
    Unsent,
    /// No attempt was recorded.
    Unused,
}

impl Ledger {
    /// Spends under all limits or under none. The request will take no longer than `timeout`.
    pub fn grant(
        &mut self,
        claim: &Claim,
        who: Option<&WaiterId>,
        ticket: u64,
        timeout: Span,
    ) -> Result<Grant, Refusal> {
        self.judge(claim, who)?;
        let mut charges = BTreeSet::new();
        for (account, needs) in &claim.demands.0 {
            charges.extend(self.limits_in(needs).map(|(limit, amount)| Charge {
                account: account.clone(),
                measure: match &limit.measure {
                    Measure::Requests if claim.is_lookup => Measure::Lookups,
                    measure => measure.clone(),
                },
                amount,
            }));
            let mut queue = self.queues.get_mut(account).into_iter().flatten();
            if let Some(waiter) = queue.find(|waiter| Some(&waiter.id) == who) {
                waiter.needs.retain(|key, need| {
                    *need = *need - needs.get(key).copied().unwrap_or_default();
                    *need > Amount::ZERO
                });
            }
        }
        let (sums, counts) = charges.into_iter().partition(Charge::is_sum);
        let grant = Grant {
            ticket,
            counts,
            sums,
            deadline: Moment {
                real: self.now.real + Grant::SEND_WITHIN + timeout,
                ..self.now
            },
        };
        self.add(&grant.counts, grant.deadline);
        self.add(&grant.sums, grant.deadline);
        if !grant.sums.is_empty() {
            let held = HeldSum {
                sums: grant.sums.clone(),
                over_at: grant.deadline,
                lapses_at: Some(self.now.real + RECORD_WITHIN),
            };
            self.sums.insert(ticket, held);
        }
        Ok(grant)
    }

    /// Takes, at most once, what came of a grant. `over_at` is no earlier than the request's end.
    pub fn settle(&mut self, grant: &Grant, used: GrantUse, over_at: Moment) {
        self.remove(&grant.counts, grant.deadline);
        if used == GrantUse::Sent {
            self.add(&grant.counts, over_at);
        }
        if let Some(held) = self.take_sums(grant.ticket)
            && used != GrantUse::Unused
        {
            self.add(&held.sums, over_at);
            self.sums.insert(grant.ticket, HeldSum { over_at, ..held });
        }
    }

    /// `read_at` is no earlier than the commit that stored the notice.
    pub fn take_notice(&mut self, notice: &LimitNotice, read_at: Moment) {
        match notice {
            LimitNotice::Recorded(ticket) => {
                if let Some(held) = self.sums.get_mut(ticket) {
                    held.lapses_at = None;
                }
            }
            LimitNotice::Returned(ticket) => drop(self.take_sums(*ticket)),
            LimitNotice::Applied(_, sums) => self.add(sums, read_at),
            LimitNotice::Queue(_) => {}
        }
    }

    /// Gives back the sums that no attempt was recorded for, and forgets those that have left their
    /// windows. Every notice that was stored before [`Self::now`] must have been taken.
    pub fn expire_sums(&mut self) {
        let sums = self.sums.iter();
        let due = sums.filter(|(_, held)| self.keeps(held) == Span::ZERO);
        let due = Vec::from_iter(due.map(|(ticket, held)| (*ticket, held.lapses_at)));
        for (ticket, lapses_at) in due {
            match lapses_at {
                Some(_) => self.take_sums(ticket),
                None => self.sums.remove(&ticket),
            };
        }
    }

    /// How long until [`Self::expire_sums`] deals with it.
    pub fn keeps(&self, held: &HeldSum) -> Span {
        if let Some(at) = held.lapses_at {
            return at.since(self.now.real);
        }
        let limits = self.limits.iter().filter(|limit| limit.sum().is_some());
        let longest = limits.map(|limit| limit.per).max();
        // Its limit may be put back.
        self.now
            .left_of(longest.unwrap_or(Span::days(1)), held.over_at)
    }

    fn take_sums(&mut self, ticket: u64) -> Option<HeldSum> {
        let held = self.sums.remove(&ticket)?;
        self.remove(&held.sums, held.over_at);
        Some(held)
    }

    fn add(&mut self, charges: &[Charge], over_at: Moment) {
        for charge in charges {
            if let Some(account) = self.accounts.get_mut(&charge.account) {
                account.add(&charge.measure, charge.amount, over_at);
            }
        }
    }

    fn remove(&mut self, charges: &[Charge], over_at: Moment) {
        for charge in charges {
            if let Some(account) = self.accounts.get_mut(&charge.account) {
                account.remove(&charge.measure, charge.amount, over_at);
            }
        }
    }
}
