//! One tenant's share of this host. Work waits for its own tenant's permits before it takes anything
//! that all tenants share, so a flood queues behind itself.

use std::sync::{Arc, atomic::AtomicU64};

use stateward_rules::Limits;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::{Error, Result, sandbox::Share};

pub struct Quota {
    events: Arc<Semaphore>,
    unverified: Semaphore,
    pub reads: Semaphore,
    pub attempts: Semaphore,
    /// An upload is held in memory until it is compiled.
    pub uploads: Arc<Semaphore>,
    pub sandbox: Share,
    /// Fuel that no commit has carried yet, such as that of a refused event.
    pub unbilled_fuel: Arc<AtomicU64>,
}

impl Quota {
    const UPLOADS: usize = 4;
    const UNVERIFIED: usize = 256;

    /// `previous` is the quota under the limits that these replace.
    pub fn new(limits: &Limits, previous: Option<&Self>) -> Self {
        Self {
            events: Arc::new(Semaphore::new(limits.concurrent_events as usize)),
            unverified: Semaphore::new(Self::UNVERIFIED),
            reads: Semaphore::new(limits.concurrent_reads as usize),
            attempts: Semaphore::new(limits.concurrent_effects as usize),
            uploads: Arc::new(Semaphore::new(Self::UPLOADS)),
            sandbox: Share::default(),
            unbilled_fuel: previous.map(|previous| previous.unbilled_fuel.clone()).unwrap_or_default(),
        }
    }

    pub fn admit_event(&self) -> Result<OwnedSemaphorePermit> {
        let refused = |_| {
            Error::overloaded(
                "the tenant is at its limit of `concurrent_events`; nothing was stored, so send it again shortly",
            )
        };
        self.events.clone().try_acquire_owned().map_err(refused)
    }

    /// For reading a hook's delivery, until its signature is checked.
    pub fn admit_unverified(&self) -> Result<SemaphorePermit<'_>> {
        self.unverified
            .try_acquire()
            .map_err(|_| Error::overloaded("too many deliveries are arriving at once; send this one again shortly"))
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
