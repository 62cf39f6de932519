//! The work that a host does by the clock, apart from timers and effects.

mod jobs;
mod retention;

use std::{sync::Arc, time::Duration};

pub use retention::collect_garbage;
use stateward_base::Result;

use crate::{
    catalog::Catalog,
    deliveries::{Backlog, Counts},
    limiter::Limiter,
    restore::RestoreGuard,
    services::Services,
};

/// Only a shared database can change without this host's knowing. On its own, a scan is a safety
/// net.
const SHARED_SCAN: Duration = Duration::from_millis(500);
const OWN_SCAN: Duration = Duration::from_secs(30);
const SECOND: Duration = Duration::from_secs(1);
const COUNTING: Duration = Duration::from_secs(5);
const MINUTE: Duration = Duration::from_secs(60);

pub struct Maintenance {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub restores: Arc<RestoreGuard>,
    pub backlog: Backlog,
    pub limiter: Arc<Limiter>,
    pub delivery_counts: Arc<Counts>,
}

impl Maintenance {
    /// A host without workers only keeps its clock, watches for restores and writes its counts.
    pub fn start(self: Arc<Self>) {
        let Services {
            store,
            clock,
            wakeups,
            ..
        } = &*self.services;
        if store.is_shared() {
            let period = if clock.is_manual() {
                Duration::from_millis(100)
            } else {
                Duration::from_secs(10)
            };
            self.every(period, |this| async move {
                this.services.clock.synchronise(&this.services.store).await
            });
        }
        self.every(SECOND, |this| async move { this.restores.poll().await });
        self.every(COUNTING, |this| async move {
            this.delivery_counts.write_all().await
        });
        if wakeups.has_scheduler() {
            self.every(SECOND, |this| async move { this.backlog.scan().await });
            let period = if store.is_shared() {
                SHARED_SCAN
            } else {
                OWN_SCAN
            };
            self.every(period, |this| async move {
                this.services.scan_agenda(None).await
            });
            self.every(period.min(SECOND), |this| async move {
                this.limiter.scan().await
            });
            self.every(SECOND, |this| async move {
                jobs::run_jobs(&this.services).await
            });
            self.every(MINUTE, |this| async move {
                this.services
                    .store
                    .prune_uses(this.services.clock.now())
                    .await
            });
            self.every(MINUTE, |this| async move {
                retention::enforce(&this.services, &this.catalog).await
            });
        }
    }

    /// Runs `work` now and then once a `period`, or sooner if a manual clock moves, until the host
    /// stops.
    fn every<F: Future<Output = Result<()>> + Send>(
        self: &Arc<Self>,
        period: Duration,
        work: impl Fn(Arc<Self>) -> F + Send + Sync + 'static,
    ) {
        let this = self.clone();
        self.services.spawner.spawn_until_stopped(async move {
            let clock = &this.services.clock;
            let mut is_failing = false;
            loop {
                let manual_time = clock.manual_time();
                let failure = work(this.clone()).await.err();
                if let Some(error) = failure.as_ref().filter(|_| !is_failing) {
                    tracing::warn!("background work failed, and will be tried again: {error}");
                }
                is_failing = failure.is_some();
                let pause = if is_failing {
                    period.min(SECOND)
                } else {
                    period
                };
                tokio::time::timeout(pause, clock.moved_from(manual_time))
                    .await
                    .ok();
            }
        });
    }
}
