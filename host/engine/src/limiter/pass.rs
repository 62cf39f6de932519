//! One transaction on a ledger: it loads what a batch needs, has the rules decide, stores the
//! result, and wakes those whose turn has come.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use stateward_base::Result;
use stateward_rules::{
    Due, Grant, HeldSum, Ledger, LedgerId, LimitNotice, Moment, Refusal, Span, Time, Waiter,
};
use stateward_store::{LaneKey, LedgerTx, StoredAccount};
use tokio::time::Instant;

use super::request::{Batch, Limited, Ticket};
use crate::{catalog::Catalog, restore::RestoreGuard, services::Services};

pub struct Pass<'a> {
    pub services: &'a Services,
    pub catalog: &'a Catalog,
    pub restores: &'a RestoreGuard,
    pub id: &'a LedgerId,
}

type Answer = Result<Option<Ticket>, Refusal>;

/// What a ledger was loaded from.
struct Stored {
    accounts: BTreeMap<String, StoredAccount>,
    queues: BTreeMap<String, Vec<Waiter>>,
    sums: BTreeMap<u64, HeldSum>,
}

impl Pass<'_> {
    /// Answers the batch, and returns how soon the ledger has more to do.
    pub async fn run(&self, mut batch: Batch) -> Result<Option<Duration>> {
        batch.asks.sort_by_key(|ask| ask.claim.place);
        match self.transact(&batch).await {
            Ok((answers, next)) => {
                for (ask, answer) in batch.asks.into_iter().zip(answers) {
                    ask.reply.send(Ok(answer)).ok();
                }
                Ok(next)
            }
            Err(error) => {
                for ask in batch.asks {
                    ask.reply.send(Err(error.clone())).ok();
                }
                Err(error)
            }
        }
    }

    async fn transact(&self, batch: &Batch) -> Result<(Vec<Answer>, Option<Duration>)> {
        let (mut tx, mut ledger, began) = self.begin().await?;
        let (notices, has_all_notices) = tx.take_notices().await?;
        let stored = load(&mut tx, &mut ledger, batch, &notices).await?;

        // All that is reported happened before the time was read, which was rounded down.
        let just_after = Moment {
            real: ledger.now.real + Span::from_millis(1),
            ..ledger.now
        };
        for settlement in &batch.settlements {
            let over_at = Moment {
                manual: settlement.manual,
                ..just_after
            };
            ledger.settle(&settlement.grant, settlement.used, over_at);
        }
        for notice in &notices {
            ledger.take_notice(notice, just_after);
        }
        if has_all_notices {
            ledger.expire_sums();
        }
        let answers = self.answer(&mut ledger, batch, began);

        let now = ledger.now.combined();
        let lanes = save(&mut tx, ledger, stored).await?;
        let due = tx.commit().await?;
        for lane in lanes {
            self.services
                .wakeups
                .wake_at(lane, Due::At(Time::default()));
        }
        let next = due.map(|due| Duration::from(due.since(now)).saturating_sub(began.elapsed()));
        let next = if has_all_notices {
            next
        } else {
            Some(Duration::ZERO)
        };
        Ok((answers, next))
    }

    /// An empty ledger with the current limits, and an instant from just before its time was read.
    /// That time is the database's, so no host's clock can shorten a window.
    async fn begin(&self) -> Result<(LedgerTx<'_>, Ledger, Instant)> {
        let Services { store, clock, .. } = self.services;
        let mut config = self.catalog.recent(&self.id.owner).await?;
        loop {
            let mut tx = store.open_ledger(self.id).await?;
            let began = Instant::now();
            let (epoch, time) = tx.epoch_and_time().await?;
            if epoch != config.epoch {
                tx.commit().await?;
                config = self.catalog.at(&self.id.owner, Some(epoch)).await?;
                continue;
            }
            let limited = Limited::of_ledger(self.services, &config, self.id);
            let ledger = Ledger {
                id: self.id.clone(),
                limits: limited.map_or_else(Vec::new, |limited| limited.limits),
                now: Moment {
                    real: time.unwrap_or_else(|| clock.real_now()),
                    manual: clock.manual_time(),
                },
                restored: self.restores.released(),
                ..Ledger::default()
            };
            return Ok((tx, ledger, began));
        }
    }

    fn answer(&self, ledger: &mut Ledger, batch: &Batch, began: Instant) -> Vec<Answer> {
        let answers = batch.asks.iter().map(|ask| {
            let Some(timeout) = ask.timeout else {
                return ledger.judge(&ask.claim, ask.who.as_ref()).map(|()| None);
            };
            // The database's integers have a sign.
            let ticket = self.services.system.random() >> 1;
            Ok(Some(Ticket {
                ledger: self.id.clone(),
                grant: ledger.grant(&ask.claim, ask.who.as_ref(), ticket, timeout)?,
                send_by: began + Duration::from(Grant::SEND_WITHIN),
            }))
        });
        answers.collect()
    }
}

async fn load(
    tx: &mut LedgerTx<'_>,
    ledger: &mut Ledger,
    batch: &Batch,
    notices: &[LimitNotice],
) -> Result<Stored> {
    let mut tickets = BTreeSet::new();
    let mut ids = BTreeSet::new();
    let mut changed_queues = BTreeSet::new();
    for ask in &batch.asks {
        tickets.extend(ask.claim.replaces);
        ids.extend(ask.claim.demands.0.keys().cloned());
    }
    for grant in batch.settlements.iter().map(|it| &it.grant) {
        tickets.extend((!grant.sums.is_empty()).then_some(grant.ticket));
        ids.extend(grant.counts.iter().map(|it| it.account.clone()));
    }
    for notice in notices {
        match notice {
            LimitNotice::Recorded(ticket) | LimitNotice::Returned(ticket) => {
                tickets.insert(*ticket);
            }
            LimitNotice::Applied(_, sums) => ids.extend(sums.iter().map(|it| it.account.clone())),
            LimitNotice::Queue(account) => {
                changed_queues.insert(account);
                ids.insert(account.clone());
            }
        }
    }
    let now = ledger.now.combined();
    let sums = tx.sums(&tickets, now).await?;
    let charges = sums.values().flat_map(|held| &held.sums);
    ids.extend(charges.map(|charge| charge.account.clone()));
    let accounts = tx.accounts(&ids, now).await?;
    ids.extend(accounts.keys().cloned());
    for id in &ids {
        let stored = accounts.get(id);
        if let Some(stored) = stored {
            ledger.accounts.insert(id.clone(), stored.account.clone());
        }
        ledger.open(id);
        if changed_queues.contains(id) || stored.is_some_and(|stored| stored.has_waiters) {
            let queue = tx.queue(id, ledger.head_length(id)).await?;
            ledger.queues.insert(id.clone(), queue);
        }
    }
    ledger.sums.clone_from(&sums);
    Ok(Stored {
        accounts,
        queues: ledger.queues.clone(),
        sums,
    })
}

/// Writes only what has changed. Returns the lanes in which something has been woken.
async fn save(tx: &mut LedgerTx<'_>, ledger: Ledger, stored: Stored) -> Result<Vec<LaneKey>> {
    let now = ledger.now.combined();
    let mut called = BTreeSet::new();
    let mut accounts = Vec::new();
    for (id, account) in &ledger.accounts {
        let has_waiters = ledger.queues.get(id).is_some_and(|queue| !queue.is_empty());
        let due_in = if has_waiters {
            let (waiters, again) = ledger.call(id);
            called.extend(waiters);
            Some(again)
        } else {
            account.empty_at().map(|at| at.since(ledger.now.real))
        };
        let row = due_in.map(|due_in| StoredAccount {
            account: account.clone(),
            has_waiters,
            due_at: now + due_in,
        });
        if row.as_ref() != stored.accounts.get(id) {
            accounts.push((id.clone(), row));
        }
    }
    tx.save_accounts(accounts).await?;

    // One that was loaded may have been due, and is then given a later time even if it is the same.
    let tickets = BTreeSet::from_iter(ledger.sums.keys().chain(stored.sums.keys()));
    let sums = tickets.into_iter().map(|ticket| {
        let held = ledger.sums.get(ticket);
        (*ticket, held.map(|held| (held, now + ledger.keeps(held))))
    });
    tx.save_sums(sums.collect()).await?;

    let mut needs = BTreeMap::new();
    for (id, queue) in &ledger.queues {
        let pairs = queue.iter().zip(&stored.queues[id]);
        for (waiter, _) in pairs.filter(|(waiter, before)| waiter.needs != before.needs) {
            needs.insert((waiter.id.clone(), id.clone()), waiter.needs.clone());
        }
    }
    tx.update_waiters(&called, &needs).await
}
