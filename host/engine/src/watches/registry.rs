//! Which instances have waiters on this host, and how many waiters each tenant has.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Unbounded},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use parking_lot::Mutex;
use stateward_base::{Address, Error, Hash, Result};
use tokio::sync::{Notify, Semaphore};

use super::{
    reading::{Reader, Reading},
    watch::Watch,
};
use crate::{
    catalog::{Catalog, Config},
    services::Services,
};

/// One tenant's watches make no more reads at once, which leaves connections for everyone's steps.
const READS_AT_ONCE: usize = 8;

pub(super) type Key = (Hash, Arc<str>);

pub struct Watches {
    pub(super) services: Arc<Services>,
    catalog: Arc<Catalog>,
    tenants: Mutex<BTreeMap<Arc<str>, Share>>,
    watches: Mutex<BTreeMap<Key, Arc<Watch>>>,
    added: Notify,
}

/// That of a tenant with waiters.
struct Share {
    waiters: u64,
    reads: Arc<Semaphore>,
}

/// One waiter's place within its tenant's limit, which is free again on drop.
pub struct WaiterPermit {
    watches: Arc<Watches>,
    tenant: Arc<str>,
    reads: Arc<Semaphore>,
}

/// One waiter's hold on an instance's watch. The watch ends with the last of them.
pub struct Subscription {
    watch: Arc<Watch>,
    permit: WaiterPermit,
}

impl Watches {
    pub fn new(services: Arc<Services>, catalog: Arc<Catalog>) -> Self {
        Self {
            services,
            catalog,
            tenants: Mutex::default(),
            watches: Mutex::default(),
            added: Notify::new(),
        }
    }

    pub fn admit(self: &Arc<Self>, config: &Config) -> Result<WaiterPermit> {
        let mut tenants = self.tenants.lock();
        let share = tenants.entry(config.tenant.clone()).or_insert(Share {
            waiters: 0,
            reads: Arc::new(Semaphore::new(READS_AT_ONCE)),
        });
        if share.waiters >= config.limits.waiters {
            return Err(Error::overloaded(
                "the tenant is at its limit of `waiters`; nothing was stored, so send it again \
                 shortly",
            ));
        }
        share.waiters += 1;
        self.services.metrics.waiters.inc();
        Ok(WaiterPermit {
            watches: self.clone(),
            tenant: config.tenant.clone(),
            reads: share.reads.clone(),
        })
    }

    /// This host has committed a change to the instance.
    pub fn committed(&self, address: &Address) {
        let watches = self.watches.lock();
        if !watches.is_empty()
            && let Some(watch) = watches.get(&key(address))
        {
            watch.wake();
        }
    }

    pub(super) fn get(&self, key: &Key) -> Option<Arc<Watch>> {
        self.watches.lock().get(key).cloned()
    }

    /// Up to `most` watches, which follow the one at `last` in a circle.
    pub(super) fn following(&self, last: &Key, most: usize) -> Vec<Arc<Watch>> {
        let watches = self.watches.lock();
        let later = watches.range::<Key, _>((Excluded(last), Unbounded));
        let circle = later.chain(watches.range::<Key, _>(..=last));
        circle.take(most).map(|(_, watch)| watch.clone()).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.watches.lock().is_empty()
    }

    pub(super) async fn added(&self) {
        self.added.notified().await;
    }
}

pub(super) fn key(address: &Address) -> Key {
    (address.hash, address.tenant.clone())
}

impl WaiterPermit {
    pub fn subscribe(self, address: &Address) -> Subscription {
        let start = || {
            self.watches.added.notify_one();
            Watch::start(Reader {
                services: self.watches.services.clone(),
                catalog: self.watches.catalog.clone(),
                address: address.clone(),
                permits: self.reads.clone(),
            })
        };
        let watch = (self.watches.watches.lock().entry(key(address)))
            .and_modify(|watch| _ = watch.subscribers.fetch_add(1, Relaxed))
            .or_insert_with(start)
            .clone();
        Subscription {
            watch,
            permit: self,
        }
    }
}

impl Drop for WaiterPermit {
    fn drop(&mut self) {
        self.watches.services.metrics.waiters.dec();
        let mut tenants = self.watches.tenants.lock();
        if let Some(share) = tenants.get_mut(&self.tenant) {
            share.waiters -= 1;
            if share.waiters == 0 {
                tenants.remove(&self.tenant);
            }
        }
    }
}

impl Subscription {
    /// A reading that was made after this call began. Those who ask at the same time share one.
    pub async fn fresh(&self) -> Result<Arc<Reading>> {
        self.watch.fresh().await
    }

    /// The reading that follows one which has turned out to be out of date.
    pub async fn replace(&self, outdated: &Arc<Reading>) -> Result<Arc<Reading>> {
        let fresh = self.fresh().await?;
        match Arc::ptr_eq(&fresh, outdated) {
            true => Err(Error::stopping()),
            false => Ok(fresh),
        }
    }

    /// The last reading, once there has been a fresh one.
    pub fn latest(&self) -> Result<Arc<Reading>> {
        self.watch.latest()
    }

    /// Waits until `seen` is not the latest reading. False if the host is shutting down.
    pub async fn changed(&self, seen: &Arc<Reading>) -> bool {
        self.watch.changed(seen).await
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut watches = self.permit.watches.watches.lock();
        if self.watch.subscribers.fetch_sub(1, Relaxed) == 1 {
            watches.remove(&key(self.watch.address()));
            self.watch.wake();
        }
    }
}
