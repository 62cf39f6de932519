//! One tenant's share of this host. Work waits for its own tenant's permits before it takes
//! anything that all tenants share, so a flood queues behind itself.

mod permits;
mod storage;

use std::sync::{Arc, atomic::AtomicU64};

use parking_lot::Mutex;
pub use permits::Permit;
use stateward_base::{Error, Result, guest::TenantPermits};
use stateward_rules::Limits;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    time::Instant,
};

use self::{permits::Permits, storage::StorageMeter};
use crate::{
    breaker::{Breakers, Monitor},
    services::Services,
};

pub struct Quota {
    events: Arc<Semaphore>,
    unverified: Semaphore,
    event_rate: Mutex<TokenBucket>,
    pub(crate) reads: Permits,
    pub(crate) attempts: Permits,
    pub(crate) breakers: Arc<Breakers>,
    pub(crate) storage: Arc<StorageMeter>,
    /// An upload is held in memory until it is compiled.
    uploads: Arc<Semaphore>,
    pub(crate) guests: TenantPermits,
    /// Apart from `guests`, so that no live step waits for a shadow.
    pub(crate) shadows: TenantPermits,
    /// Fuel that no commit has carried yet, such as that of a refused event.
    pub unbilled_fuel: Arc<AtomicU64>,
}

impl Quota {
    const UPLOADS: usize = 4;
    const UNVERIFIED: usize = 256;

    /// `previous` is the quota under the limits that these replace.
    pub(crate) fn new(
        services: &Services,
        monitor: &Monitor,
        limits: &Limits,
        previous: Option<&Self>,
    ) -> Self {
        let new_breakers = || Arc::new(Breakers::for_tenant(services, monitor.clone()));
        Self {
            events: Arc::new(Semaphore::new(limits.concurrent_events as usize)),
            unverified: Semaphore::new(Self::UNVERIFIED),
            event_rate: TokenBucket::full(limits.events_per_second as f64).into(),
            reads: Permits::new(limits.concurrent_reads),
            attempts: Permits::new(limits.concurrent_effects),
            breakers: previous.map_or_else(new_breakers, |previous| previous.breakers.clone()),
            storage: previous
                .map(|previous| previous.storage.clone())
                .unwrap_or_default(),
            uploads: Arc::new(Semaphore::new(Self::UPLOADS)),
            guests: services.guests.tenant_permits(),
            shadows: TenantPermits::new(1),
            unbilled_fuel: previous
                .map(|previous| previous.unbilled_fuel.clone())
                .unwrap_or_default(),
        }
    }

    pub fn admit_event(&self) -> Result<OwnedSemaphorePermit> {
        let refused = |_| {
            Error::overloaded(
                "the tenant is at its limit of `concurrent_events`; nothing was stored, so send \
                 it again shortly",
            )
        };
        let permit = self.events.clone().try_acquire_owned().map_err(refused)?;
        if !self.event_rate.lock().take() {
            return Err(Error::overloaded(
                "the tenant is at its limit of `events_per_second`; nothing was stored, so send \
                 it again shortly",
            ));
        }
        Ok(permit)
    }

    /// For reading a hook's delivery, until its signature is checked.
    pub fn admit_unverified(&self) -> Result<SemaphorePermit<'_>> {
        self.unverified.try_acquire().map_err(|_| {
            Error::overloaded(
                "too many deliveries are arriving at once; send this one again shortly",
            )
        })
    }

    pub fn admit_upload(&self) -> Result<OwnedSemaphorePermit> {
        let refused = |_| {
            Error::overloaded(format!(
                "the tenant has {} uploads under way; send this one when they are done",
                Self::UPLOADS
            ))
        };
        self.uploads.clone().try_acquire_owned().map_err(refused)
    }
}

/// It holds one second's worth.
struct TokenBucket {
    per_second: f64,
    tokens: f64,
    filled_at: Instant,
}

impl TokenBucket {
    fn full(per_second: f64) -> Self {
        Self {
            per_second,
            tokens: per_second,
            filled_at: Instant::now(),
        }
    }

    fn take(&mut self) -> bool {
        let now = Instant::now();
        self.tokens = self
            .per_second
            .min(self.tokens + (now - self.filled_at).as_secs_f64() * self.per_second);
        self.filled_at = now;
        let has_one = self.tokens >= 1.0;
        if has_one {
            self.tokens -= 1.0;
        }
        has_one
    }
}
