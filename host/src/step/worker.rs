//! The one task that changes an instance on this host. It loads the instance and runs a round, while there is mail.

use std::{sync::Arc, time::Duration};

use super::{
    command::{Delivery, Mail},
    next_stage,
    round::{Round, Setback},
};
use crate::{Error, address::Address, engine::Engine, store::Loaded};

const EVENTS_PER_ROUND: usize = 64;
const MOST_CONFLICTS: u32 = 100;

pub struct Worker {
    engine: Arc<Engine>,
    address: Address,
    mail: Mail,
    /// The instance as the last round left it.
    known: Option<Loaded>,
    closed: bool,
}

impl Worker {
    pub fn new(engine: Arc<Engine>, address: Address) -> Self {
        let known = engine.mailboxes.snapshots.take(&address);
        Self { engine, address, mail: Mail::default(), known, closed: false }
    }

    pub async fn run(mut self) {
        let mut conflicts = 0;
        next_stage().await;
        while self.collect_mail() {
            match self.round().await {
                Ok(()) => conflicts = 0,
                Err(Setback::Conflict) if conflicts < MOST_CONFLICTS => {
                    // Another host is busy with this instance. Pausing at random lets each win in turn.
                    conflicts += 1;
                    if conflicts > 2 {
                        tokio::time::sleep(Duration::from_millis(rand::random_range(0..u64::from(conflicts.min(20)))))
                            .await;
                    }
                }
                Err(Setback::Conflict) => self
                    .mail
                    .fail(&Error::unavailable("other hosts keep changing the instance; send the request again")),
                Err(Setback::Failed(error)) => self.mail.fail(&error),
            }
        }
    }

    /// Takes the new mail. With none left it closes the mailbox, and returns false.
    fn collect_mail(&mut self) -> bool {
        let mailboxes = &self.engine.mailboxes;
        let mut open = mailboxes.open.lock();
        open.get_mut(&self.address).into_iter().for_each(|mail| self.mail.append(mail));
        if !self.mail.is_empty() {
            return true;
        }
        open.remove(&self.address);
        self.closed = true;
        // Still under the lock, so that the next worker cannot be overtaken by this older snapshot.
        if let Some(known) = self.known.take() {
            mailboxes.snapshots.keep(&self.address, known);
        }
        false
    }

    async fn round(&mut self) -> Result<(), Setback> {
        let (engine, address) = (&*self.engine, &self.address);
        let taken = self.mail.deliveries.len().min(EVENTS_PER_ROUND);
        let ids: Vec<&str> = self
            .mail
            .deliveries
            .iter()
            .take(taken)
            .filter_map(Delivery::event)
            .map(|event| event.id.as_str())
            .collect();
        let (config, loaded) = match self.known.take() {
            // With no other host, only a removal can have outdated it, and the round's end finds that out.
            Some(known) if !engine.store.is_shared() => {
                (engine.config(&address.tenant).await?, engine.store.assume(address, &ids, known).await?)
            }
            known => {
                let loaded = engine.store.load(address, &ids, known).await?;
                (engine.catalog.at(&engine.store, &address.tenant, loaded.epoch).await?, loaded)
            }
        };
        let loaded = Round::new(engine, address, &config, loaded, &mut self.mail)?.run(taken).await?;
        self.known = Some(loaded).filter(|loaded| loaded.filed.is_some());
        Ok(())
    }
}

/// After a panic, those who wait are told, and the next request gets a new worker.
impl Drop for Worker {
    fn drop(&mut self) {
        if !self.closed {
            self.engine.mailboxes.open.lock().remove(&self.address);
        }
    }
}
