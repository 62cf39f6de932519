//! Holds requests to the limits of their connectors and sources, across all hosts.
//!
//! While a ledger has work, one task on this host takes all that has queued up for it into one
//! transaction. Work that has no room waits in the database, and only the head of its queue is woken.

mod pass;
mod request;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
pub use request::{Limited, Ticket};
use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::{Claim, GrantUse, LedgerId, Moment, Over, Refusal, Span, WaiterId};
use tokio::sync::{Notify, oneshot};

use self::{
    pass::Pass,
    request::{Ask, Batch, Settlement},
};
use crate::{catalog::Catalog, restore::RestoreGuard, services::Services};

/// A task waits for what is due this soon. The scan finds what is due later.
const STAYS_FOR: Duration = Duration::from_secs(2);

pub struct Limiter {
    services: Arc<Services>,
    catalog: Arc<Catalog>,
    restores: Arc<RestoreGuard>,
    /// The ledgers that have a task.
    inboxes: Mutex<BTreeMap<LedgerId, Inbox>>,
}

#[derive(Default)]
struct Inbox {
    /// `None` while nobody has asked for a transaction.
    batch: Option<Batch>,
    posted: Arc<Notify>,
}

impl Limiter {
    pub fn new(
        services: Arc<Services>,
        catalog: Arc<Catalog>,
        restores: Arc<RestoreGuard>,
    ) -> Self {
        Self {
            services,
            catalog,
            restores,
            inboxes: Mutex::default(),
        }
    }

    /// Durably spends for one request that takes up to `timeout`, under all limits or none.
    pub async fn claim(
        self: &Arc<Self>,
        id: &LedgerId,
        claim: Claim,
        who: Option<WaiterId>,
        timeout: Span,
    ) -> Result<Result<Ticket, Refusal>> {
        let answer = self.ask(id, claim, who, Some(timeout)).await?;
        if let Err(refusal) = &answer {
            self.count(refusal);
        }
        let ticket = answer.transpose();
        ticket.ok_or_else(|| Error::internal("a claim was granted without a ticket"))
    }

    /// The wait that a claim would be told of, for work that should not begin without room. If the
    /// database fails there is none, and the claim itself will fail.
    pub async fn wait_for(
        self: &Arc<Self>,
        id: &LedgerId,
        claim: Claim,
        who: Option<WaiterId>,
    ) -> Option<Refusal> {
        let refusal = self.ask(id, claim, who, None).await.ok()?.err();
        let wait = refusal.filter(|refusal| matches!(refusal, Refusal::Wait(..)));
        wait.inspect(|wait| self.count(wait))
    }

    /// Says what came of a ticket. Without this, it counts as a request that took all its time.
    pub fn settle(self: &Arc<Self>, ticket: Option<Ticket>, used: GrantUse) {
        if let Some(Ticket { ledger, grant, .. }) = ticket {
            let settlement = Settlement {
                grant,
                used,
                manual: self.services.clock.manual_time(),
            };
            self.post(&ledger, |batch| batch.settlements.push(settlement));
        }
    }

    /// Has a ledger read its notices, and do what is due.
    pub fn alert(self: &Arc<Self>, id: &LedgerId) {
        self.post(id, |_| ());
    }

    /// Finds the work that another host or an earlier run has left.
    pub async fn scan(self: &Arc<Self>) -> Result<()> {
        let Services { store, clock, .. } = &*self.services;
        let now = Moment {
            real: clock.real_now(),
            manual: clock.manual_time(),
        };
        for id in store.due_ledgers(now.combined()).await? {
            self.alert(&id);
        }
        Ok(())
    }

    fn count(&self, refusal: &Refusal) {
        self.services.metrics.limited(match refusal {
            Refusal::Wait(..) => Over::Wait,
            Refusal::Approval(_) => Over::Approval,
            Refusal::Fail(_) => Over::Fail,
        });
    }

    async fn ask(
        self: &Arc<Self>,
        id: &LedgerId,
        claim: Claim,
        who: Option<WaiterId>,
        timeout: Option<Span>,
    ) -> Result<Result<Option<Ticket>, Refusal>> {
        let (reply, answer) = oneshot::channel();
        let ask = Ask {
            claim,
            who,
            timeout,
            reply,
        };
        self.post(id, |batch| batch.asks.push(ask));
        answer.await.map_err(|_| Error::stopping())?
    }

    fn post(self: &Arc<Self>, id: &LedgerId, add: impl FnOnce(&mut Batch)) {
        let mut inboxes = self.inboxes.lock();
        let is_new = !inboxes.contains_key(id);
        let inbox = inboxes.entry(id.clone()).or_default();
        add(inbox.batch.get_or_insert_default());
        inbox.posted.notify_one();
        let posted = inbox.posted.clone();
        drop(inboxes);
        if is_new {
            let serve = self.clone().serve(id.clone(), posted);
            self.services.spawner.spawn(Box::pin(serve));
        }
    }

    async fn serve(self: Arc<Self>, id: LedgerId, posted: Arc<Notify>) {
        let spawner = &self.services.spawner;
        let pass = Pass {
            services: &self.services,
            catalog: &self.catalog,
            restores: &self.restores,
            id: &id,
        };
        let mut is_due = false;
        while let Some(batch) = self.next_batch(&id, is_due) {
            let next = pass.run(batch).await.unwrap_or_else(|error| {
                if error.kind() != ErrorKind::NotFound {
                    tracing::debug!(tenant = id.owner, "a limit could not be checked: {error}");
                }
                None
            });
            is_due = match next.filter(|wait| *wait <= STAYS_FOR) {
                Some(wait) => {
                    let woken = tokio::time::timeout(wait, posted.notified());
                    spawner.unless_stopping(woken).await.is_some()
                }
                None => false,
            };
        }
    }

    /// `None` ends the ledger's task.
    fn next_batch(&self, id: &LedgerId, is_due: bool) -> Option<Batch> {
        let mut inboxes = self.inboxes.lock();
        let inbox = inboxes.get_mut(id)?;
        // What was posted so far is in this batch, and must not wake the task again.
        futures_util::FutureExt::now_or_never(inbox.posted.notified());
        let batch = inbox.batch.take().or_else(|| is_due.then(Batch::default));
        if batch.is_none() {
            inboxes.remove(id);
        }
        batch
    }
}
