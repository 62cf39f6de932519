//! Decides whether a request may go, and whose turn it is among those that wait.
//!
//! A request goes if it fits together with all that is ahead of it in the queue. So the order is
//! kept, and small amounts cannot starve a large one.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    account::{Account, Moment},
    amount::Amount,
    claim::{Claim, Excess, LedgerId, Needs, Refusal, Turn},
    record::HeldSum,
    settings::{Measure, Over, RateLimit},
};
use crate::{EffectId, Span, Time, name::quote};

/// The most waiters of one queue that a decision looks at.
const LONGEST_HEAD: u64 = 128;
/// How soon a queue is looked at after a call, which misses a waiter that is being changed.
const CHECK_CALLS: Span = Span::seconds(2);
/// How soon it is looked at when only a waiter's moving on can make room, of which a notice tells.
const LONGEST_REST: Span = Span::hours(1);

/// An effect, or without one an instance's next step.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaiterId {
    pub tenant: Arc<str>,
    pub instance: [u8; 16],
    pub effect: Option<EffectId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Waiter {
    pub id: WaiterId,
    pub place: u64,
    /// Less what it has been granted since it joined.
    pub needs: Needs,
    /// It is to be woken when it fits. Not so if it has been, or if it waits for something else.
    pub is_asleep: bool,
}

/// The part of a resource's accounts, queues and sums that some decisions need. Whoever changes it
/// must keep everyone else from the resource until the changes are stored.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub id: LedgerId,
    pub limits: Vec<Arc<RateLimit>>,
    /// No later than the true time.
    pub now: Moment,
    /// When sending was last released after a restore.
    pub restored: Option<Moment>,
    pub accounts: BTreeMap<String, Account>,
    /// By account, the first [`Self::head_length`] waiters in order.
    pub queues: BTreeMap<String, Vec<Waiter>>,
    /// By ticket.
    pub sums: BTreeMap<u64, HeldSum>,
}

impl Ledger {
    /// Brings an account up to now. Do so before anything else is asked of it.
    pub fn open(&mut self, id: &str) {
        let limits = self.limits.iter().filter(|it| id.starts_with(&it.scope));
        let account = self.accounts.entry(id.to_owned()).or_default();
        account.catch_up(self.now, limits);
    }

    /// No more than a count's `max` can go at once, and as many may have just gone.
    pub fn head_length(&self, account: &str) -> u64 {
        let limits = self.limits.iter();
        let counts = limits.filter(|it| account.starts_with(&it.scope) && it.sum().is_none());
        let lengths = counts.map(|limit| limit.max.floor().saturating_mul(2).saturating_add(8));
        lengths.fold(LONGEST_HEAD, u64::min)
    }

    /// Whether there is room for `claim` under all limits. A wait goes before other refusals, since
    /// there may be room once it is over.
    pub fn judge(&self, claim: &Claim, who: Option<&WaiterId>) -> Result<(), Refusal> {
        let mut wait: Option<(Turn, &RateLimit)> = None;
        let mut failure = None;
        let mut exceeded = BTreeMap::new();
        for (account, needs) in &claim.demands.0 {
            let ahead = self.ahead(account, claim.place, who);
            let mut unmet = needs.clone();
            unmet.retain(|key, _| !claim.approved.contains(key));
            for (limit, amount) in self.limits_in(needs) {
                if self.is_spent_already(claim, account, limit) || amount == Amount::ZERO {
                    unmet.remove(&limit.key);
                }
            }
            let queued: Needs = (self.limits_in(&unmet))
                .filter(|(limit, amount)| *amount <= limit.max && self.waits_for(limit, claim))
                .map(|(limit, amount)| (limit.key.clone(), amount))
                .collect();
            for (limit, amount) in self.limits_in(&unmet) {
                let fits = |wanted| self.spent(account, limit) + wanted <= limit.max;
                if queued.contains_key(&limit.key) {
                    let before = |ahead: &Needs| ahead.get(&limit.key).copied().unwrap_or_default();
                    if !ahead.as_ref().is_some_and(|it| fits(before(it) + amount)) {
                        let turn = self.turn(account, limit, claim.place, &queued);
                        // It must not stand in everyone's queue while it waits for its own value.
                        let rank = |turn: &Turn| (turn.is_keyed, turn.not_before);
                        if wait.as_ref().is_none_or(|it| rank(&it.0) < rank(&turn)) {
                            wait = Some((turn, limit));
                        }
                    }
                } else if !fits(amount) {
                    let detail = self.excess(limit, amount);
                    if limit.over == Over::Approval && !claim.is_in_doubt {
                        exceeded.insert(limit.key.clone(), detail);
                    } else if amount > limit.max {
                        return Err(Refusal::Fail(detail));
                    } else {
                        failure = Some(detail);
                    }
                }
            }
        }
        match (wait, failure) {
            (Some((turn, limit)), _) => {
                let detail = self.wait_sentence(limit, turn.not_before);
                Err(Refusal::Wait(turn.into(), detail))
            }
            (None, Some(detail)) => Err(Refusal::Fail(detail)),
            (None, None) if exceeded.is_empty() => Ok(()),
            (None, None) => Err(Refusal::Approval(Excess {
                limits: exceeded.keys().chain(&claim.approved).cloned().collect(),
                detail: Vec::from_iter(exceeded.into_values()).join(", and "),
            })),
        }
    }

    /// The sleeping waiters of an account that fit, and how soon to ask again.
    pub fn call(&self, account: &str) -> (Vec<WaiterId>, Span) {
        let room = |limit: &Arc<RateLimit>| limit.max - self.spent(account, limit);
        let room: Needs = (self.limits.iter())
            .map(|limit| (limit.key.clone(), room(limit)))
            .collect();
        let mut called = Vec::new();
        let mut ahead = Needs::new();
        let mut again = None;
        for waiter in self.queues.get(account).into_iter().flatten() {
            add_needs(&mut ahead, &waiter.needs);
            if !waiter.is_asleep {
                continue;
            }
            // What no longer fits a limit at all must be told so.
            let lacking = self.limits_in(&waiter.needs).filter(|(limit, amount)| {
                *amount <= limit.max && ahead[&limit.key] > room[&limit.key]
            });
            let mut lacking = lacking.map(|(limit, _)| limit).peekable();
            if lacking.peek().is_none() {
                called.push(waiter.id.clone());
            } else if again.is_none() {
                let wait = |limit: &RateLimit| {
                    let room_at = self.room_at(account, limit, ahead[&limit.key]);
                    room_at.map_or(LONGEST_REST, |at| at.since(self.now.real))
                };
                again = lacking.map(wait).max();
            }
        }
        let check = (!called.is_empty()).then_some(CHECK_CALLS);
        let again = again.into_iter().chain(check).min();
        (called, again.unwrap_or(LONGEST_REST))
    }

    /// What the limit's window holds in this account.
    pub fn spent(&self, account: &str, limit: &RateLimit) -> Amount {
        let amounts = self.held(account, limit).map(|(_, amount)| amount);
        amounts.fold(Amount::ZERO, |sum, amount| sum + amount)
    }

    pub(super) fn limits_in<'a>(
        &'a self,
        needs: &Needs,
    ) -> impl Iterator<Item = (&'a RateLimit, Amount)> {
        let limits = self.limits.iter();
        limits.filter_map(|limit| Some((&**limit, *needs.get(&limit.key)?)))
    }

    /// What those before `who` need. `None` if there are too many to say.
    fn ahead(&self, account: &str, place: u64, who: Option<&WaiterId>) -> Option<Needs> {
        let queue = self.queues.get(account).map_or(&[][..], Vec::as_slice);
        let own = queue.iter().position(|waiter| Some(&waiter.id) == who);
        let count = own.unwrap_or_else(|| queue.partition_point(|waiter| waiter.place <= place));
        let mut needs = Needs::new();
        for waiter in &queue[..count] {
            add_needs(&mut needs, &waiter.needs);
        }
        ((count as u64) < self.head_length(account)).then_some(needs)
    }

    fn is_spent_already(&self, claim: &Claim, account: &str, limit: &RateLimit) -> bool {
        let earlier = claim.replaces.and_then(|ticket| self.sums.get(&ticket));
        earlier.is_some_and(|earlier| {
            let mut sums = earlier.sums.iter();
            self.now.left_of(limit.per, earlier.over_at) > Span::ZERO
                && sums.any(|sum| sum.account == account && sum.measure == limit.measure)
        })
    }

    /// Nothing fails for what is merely not known.
    fn waits_for(&self, limit: &RateLimit, claim: &Claim) -> bool {
        match limit.over {
            Over::Wait => true,
            Over::Approval => claim.is_in_doubt,
            Over::Fail => claim.is_in_doubt || self.unknown_since(limit).is_some(),
        }
    }

    /// The release after a restore, while the limit's window reaches back before it and no admin
    /// has said what was spent. The window then counts as full.
    pub fn unknown_since(&self, limit: &RateLimit) -> Option<Moment> {
        self.restored.filter(|released| {
            let is_stated = |(_, until): (Amount, Time)| until >= released.workflow();
            limit.sum().is_some()
                && !limit.lost.is_some_and(is_stated)
                && self.now.left_of(limit.per, *released) > Span::ZERO
        })
    }

    /// Each amount in the limit's window, with the real time at which it leaves.
    fn held(&self, account: &str, limit: &RateLimit) -> impl Iterator<Item = (Time, Amount)> {
        let lost = match (self.unknown_since(limit), limit.lost) {
            (Some(released), _) => Some((self.now.left_of(limit.per, released), limit.max)),
            (None, Some((sum, until))) => {
                Some(((until + limit.per).since(self.now.workflow()), sum))
            }
            (None, None) => None,
        };
        let now = self.now.real;
        let recorded = self.accounts.get(account).map(|it| it.entries(limit));
        let lost = lost.map(|(left, amount)| (now + left, amount));
        let all = recorded.into_iter().flatten().chain(lost);
        all.filter(move |(leaves_at, _)| *leaves_at > now)
    }

    /// The real time from which `wanted` fits. `None` if it is more than an empty window holds.
    fn room_at(&self, account: &str, limit: &RateLimit, wanted: Amount) -> Option<Time> {
        if wanted > limit.max {
            return None;
        }
        let mut held = Vec::from_iter(self.held(account, limit));
        held.sort();
        let mut total = wanted;
        let must_leave = held.into_iter().rev().find(|(_, amount)| {
            total = total + *amount;
            total > limit.max
        });
        Some(must_leave.map_or(self.now.real, |(leaves_at, _)| leaves_at))
    }

    fn turn(&self, account: &str, limit: &RateLimit, place: u64, needs: &Needs) -> Turn {
        let room_at = self.room_at(account, limit, needs[&limit.key]);
        // A request in flight is counted until its deadline, and may be over at any moment.
        let wait = room_at.unwrap_or_default().since(self.now.real);
        Turn {
            ledger: self.id.clone(),
            account: account.to_owned(),
            place,
            needs: needs.clone(),
            limit: limit.key.clone(),
            per: limit.per,
            is_keyed: limit.is_keyed(),
            not_before: self.now.workflow() + wait.min(limit.per),
        }
    }

    fn wait_sentence(&self, limit: &RateLimit, not_before: Time) -> String {
        let resource = quote(&self.id.resource);
        match self.unknown_since(limit) {
            Some(released) => format!(
                "{limit} on {resource} counts as used up until {not_before}, since a restore has \
                 lost what was spent; an admin can say how much that was, by adding \
                 \"lost\": {{\"sum\": AMOUNT, \"until\": \"{}\"}} to the limit",
                released.workflow()
            ),
            None if limit.measure == Measure::InFlight => {
                format!("it waits its turn under {limit} on {resource}")
            }
            None => format!(
                "it waits its turn under {limit} on {resource}, which is not before {not_before}"
            ),
        }
    }

    /// It does not tell what others have spent, who may be other tenants.
    fn excess(&self, limit: &RateLimit, amount: Amount) -> String {
        let resource = quote(&self.id.resource);
        match limit.sum() {
            None => format!("it would exceed {limit} on {resource}"),
            Some(_) if amount > limit.max => {
                format!("its amount of {amount} alone exceeds {limit} on {resource}")
            }
            Some(_) if self.unknown_since(limit).is_some() => format!(
                "its amount of {amount} may exceed {limit} on {resource}, since a restore has \
                 lost what was spent"
            ),
            Some(_) => format!("its amount of {amount} would exceed {limit} on {resource}"),
        }
    }
}

fn add_needs(total: &mut Needs, more: &Needs) {
    for (key, amount) in more {
        match total.get_mut(key) {
            Some(sum) => *sum = *sum + *amount,
            None => drop(total.insert(key.clone(), *amount)),
        }
    }
}
