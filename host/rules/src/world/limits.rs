//! The limits of a world's connectors, kept by the same ledger as on a host.

use std::collections::BTreeMap;

use super::{Guest, World};
use crate::{
    Changes, CheckResult, Effect, Grant, GrantUse, Ledger, LedgerId, Moment, RateLimits, Span,
    Spender, Waiter, WaiterId,
};

impl<G: Guest> World<G> {
    /// Replaces a connector's limits. What was spent stays spent.
    pub fn set_limits(&mut self, connector: &str, limits: &RateLimits) {
        let ledgers = &mut self.ledgers.by_connector;
        let ledger = ledgers.entry(connector.to_owned()).or_default();
        ledger.id.resource = format!("connectors/{connector}");
        ledger.limits = limits.listed().to_vec();
        self.review_limits(&Changes::default());
        self.run_until_idle();
    }

    /// Spends for an attempt. `None` if its connector has no limits.
    pub(super) fn claim(
        &mut self,
        effect: &Effect,
    ) -> Result<Option<(LedgerId, Grant)>, CheckResult> {
        let Some(ledger) = self.ledgers.by_connector.get_mut(&effect.rules.connector) else {
            return Ok(None);
        };
        let spender = Spender {
            salt: "",
            tenant: "",
            workflow: "",
            key: &self.key,
            payload: &self.store.payloads[&effect.id].tree(),
        };
        let mut claim = effect.claim(self.now);
        let counted = claim.demands.add(&ledger.limits, spender);
        counted.map_err(CheckResult::Unsendable)?;
        ledger.now.real = self.now;
        claim.demands.0.keys().for_each(|id| ledger.open(id));
        self.ledgers.tickets += 1;
        let who = waiter(effect);
        let grant = ledger.grant(&claim, Some(&who), self.ledgers.tickets, Span::ZERO)?;
        Ok(Some((ledger.id.clone(), grant)))
    }

    /// A request takes no time here.
    pub(super) fn settle(&mut self, effect: &Effect, grant: &Grant, used: GrantUse) {
        if let Some(ledger) = self.ledgers.by_connector.get_mut(&effect.rules.connector) {
            ledger.settle(grant, used, ledger.now);
        }
    }

    /// Tells the ledgers of a commit, and finds out whose turn is next.
    pub(super) fn review_limits(&mut self, changes: &Changes) {
        let now = Moment {
            real: self.now,
            manual: None,
        };
        self.ledgers.turns.clear();
        for ledger in self.ledgers.by_connector.values_mut() {
            ledger.now = now;
            for (id, notice) in &changes.limit_notices {
                if *id == ledger.id {
                    ledger.take_notice(notice, now);
                }
            }
            ledger.queues = queues(ledger, self.snapshot.effects.values().map(|it| &**it));
            for account in Vec::from_iter(ledger.queues.keys().cloned()) {
                ledger.open(&account);
                let (called, again) = ledger.call(&account);
                let head = ledger.queues[&account].first().filter(|it| it.is_asleep);
                let later = head.map(|head| (head.id.clone(), self.now + again));
                let called = called.into_iter().map(|id| (id, self.now));
                let turns = later.into_iter().chain(called);
                let turns = turns.filter_map(|(id, at)| Some((id.effect?, at)));
                self.ledgers.turns.extend(turns);
            }
        }
    }
}

fn queues<'a>(
    ledger: &Ledger,
    effects: impl Iterator<Item = &'a Effect>,
) -> BTreeMap<String, Vec<Waiter>> {
    let mut queues = BTreeMap::<String, Vec<_>>::new();
    for (effect, wait) in effects.filter_map(|effect| Some((effect, effect.limit_wait()?))) {
        for turn in wait.turns().filter(|turn| turn.ledger == ledger.id) {
            queues
                .entry(turn.account.clone())
                .or_default()
                .push(Waiter {
                    id: waiter(effect),
                    place: turn.place,
                    needs: turn.needs.clone(),
                    is_asleep: *turn == wait.turn,
                });
        }
    }
    for (account, queue) in &mut queues {
        queue.sort_by_key(|waiter| waiter.place);
        queue.truncate(ledger.head_length(account) as usize);
    }
    queues
}

fn waiter(effect: &Effect) -> WaiterId {
    WaiterId {
        effect: Some(effect.id.clone()),
        ..WaiterId::default()
    }
}
