//! Holds a tenant to its `storage_bytes`. Weighing reads all that it has, so that is done only when what this host
//! has written since could matter.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::Config;
use crate::{Error, Result, engine::Engine};

/// A request waits this long for a weighing, and then goes by the last.
const PATIENCE: Duration = Duration::from_secs(1);
/// It is weighed again when this host alone may have filled this part of the room that was left.
const PARTS: u64 = 8;
/// Weighing takes up at most this part of the time.
const REST: u32 = 10;

#[derive(Default)]
pub struct StorageMeter {
    last: Mutex<Option<Weight>>,
    /// No less than this host has added since.
    written: AtomicU64,
    weighing: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone, Copy)]
enum Weight {
    /// The size of the whole database.
    AtMost(u64),
    Exactly {
        bytes: u64,
        stands_until: Instant,
    },
}

impl StorageMeter {
    pub fn add(&self, bytes: u64) {
        self.written.fetch_add(bytes, Relaxed);
    }

    fn is_outdated(&self, limit: u64) -> bool {
        match *self.last.lock() {
            None => true,
            Some(Weight::Exactly { stands_until, .. }) if Instant::now() < stands_until => false,
            Some(Weight::AtMost(bytes) | Weight::Exactly { bytes, .. }) => {
                self.written.load(Relaxed) >= limit.saturating_sub(bytes) / PARTS
            }
        }
    }

    fn may_be_full(&self, limit: u64) -> bool {
        self.last.lock().is_none_or(|(Weight::AtMost(bytes) | Weight::Exactly { bytes, .. })| {
            bytes + self.written.load(Relaxed) >= limit
        })
    }

    async fn weigh(&self, engine: &Engine, tenant: &str, limit: u64) -> Result<()> {
        let (started, written) = (Instant::now(), self.written.load(Relaxed));
        let weight = match engine.store.size().await? {
            whole if whole < limit / PARTS => Weight::AtMost(whole),
            _ => {
                let bytes = engine.store.footprint(tenant, false).await?;
                Weight::Exactly { bytes, stands_until: started + started.elapsed() * REST }
            }
        };
        *self.last.lock() = Some(weight);
        self.written.fetch_sub(written, Relaxed);
        Ok(())
    }
}

impl Engine {
    /// Refuses to take in anything new for a tenant that is at its limit. `adding` is what it would store, unless a
    /// commit will count that.
    pub async fn check_storage(&self, config: &Config, adding: usize) -> Result<()> {
        let (meter, limit) = (&config.quota.storage, config.limits.storage_bytes);
        if meter.is_outdated(limit) {
            if let Ok(turn) = meter.weighing.clone().try_lock_owned() {
                let (engine, meter, tenant) = (self.shared()?, meter.clone(), config.tenant.clone());
                self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
                    // The request that set it off will meet the same failure, and the next tries again.
                    meter.weigh(&engine, &tenant, limit).await.ok();
                    drop(turn);
                }));
            }
            if meter.may_be_full(limit) {
                tokio::time::timeout(PATIENCE, meter.weighing.lock()).await.ok();
            }
        }
        match *meter.last.lock() {
            Some(Weight::Exactly { bytes, .. }) if bytes >= limit => Err(Error::overloaded(format!(
                "the tenant stores {bytes} bytes, and its limit of `storage_bytes` is {limit}; nothing was stored, so \
                 send it again when some instances have been erased or the limit is higher"
            ))),
            _ => {
                meter.add(adding as u64);
                Ok(())
            }
        }
    }
}
