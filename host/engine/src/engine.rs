//! Wires the parts together, and starts and stops them.

use std::{path::PathBuf, sync::Arc, time::Duration};

use reqwest::Url;
use stateward_base::{Error, Result, guest::GuestRunner};
use stateward_connect::egress::Egress;
use stateward_rules::TaskId;
use stateward_store::{AuditEntry, Store};

use crate::{
    access::Caller,
    breaker::Monitor,
    built_in,
    catalog::{Catalog, Config, Registered},
    clock::Clock,
    deliveries::{self, Backlog},
    dispatch::Dispatcher,
    instances::{Environment, Instances},
    limiter::Limiter,
    maintenance::Maintenance,
    observe::Metrics,
    outages::Outages,
    restore::RestoreGuard,
    scheduler,
    schedules::Schedules,
    secrets::{AccessTokens, rotate_vault},
    services::Services,
    shadows::Shadows,
    sources::Sources,
    spawner::Spawner,
    task_links,
    vault::Vault,
    wakeups::{Alarm, Wakeups},
    watches::{self, Watches},
};

/// How long a shutdown waits for attempts in flight. What is cut off is settled like any lost
/// answer.
const GRACE: Duration = Duration::from_secs(15);

/// All that the engine can reach. The machine's clock and randomness come with the store.
pub struct EngineSettings {
    pub store: Store,
    pub vault: Vault,
    pub guests: Arc<dyn GuestRunner>,
    pub egress: Egress,
    pub registered: Registered,
    /// Where it notes how far the database has come, to notice a restore.
    pub data_dir: PathBuf,
    pub manual_clock: bool,
    /// Without workers, timers and effects are left to other hosts.
    pub workers: bool,
    /// Where people reach the HTTP API. It ends in a slash.
    pub public_url: Option<Url>,
}

/// A running engine. What can be asked of it is in [`crate::operations`].
pub struct Engine {
    pub catalog: Arc<Catalog>,
    pub sources: Arc<Sources>,
    pub restores: Arc<RestoreGuard>,
    pub(crate) services: Arc<Services>,
    pub(crate) instances: Arc<Instances>,
    pub(crate) delivery_workers: Arc<deliveries::Workers>,
    pub(crate) delivery_counts: Arc<deliveries::Counts>,
    pub(crate) schedule_alarm: Arc<Alarm>,
    pub(crate) bulk_alarm: tokio::sync::Notify,
}

impl Engine {
    pub async fn start(settings: EngineSettings) -> Result<Arc<Self>> {
        let EngineSettings {
            store,
            mut registered,
            ..
        } = settings;
        let system = store.system().clone();
        store.create_common().await?;
        let (wakeups, new_lanes) = Wakeups::new(settings.workers);
        let services = Arc::new(Services {
            clock: Arc::new(Clock::start(&store, settings.manual_clock).await?),
            salt: store.salt().await?,
            store,
            spawner: Spawner::new(system.clone()),
            system,
            vault: settings.vault,
            egress: settings.egress,
            guests: settings.guests,
            wakeups,
            metrics: Metrics::default(),
            tracer: Default::default(),
            public_url: settings.public_url,
        });

        let (monitor, breakers) = Monitor::new();
        let restores = Arc::new(RestoreGuard::new(services.clone(), settings.data_dir));
        let instances = Arc::new_cyclic(|instances| {
            built_in::register(&mut registered, &services, instances.clone());
            let catalog = Arc::new(Catalog::new(services.clone(), monitor, registered));
            let tokens = Arc::new(AccessTokens::new(services.clone(), catalog.clone()));
            let limiter = Limiter::new(services.clone(), catalog.clone(), restores.clone());
            let sources = Arc::new(Sources::new(services.clone(), tokens, limiter.into()));
            Instances::new(Environment {
                watches: Arc::new(Watches::new(services.clone(), catalog.clone())),
                shadows: Arc::new(Shadows::new(catalog.clone(), sources.clone())),
                services: services.clone(),
                catalog,
                sources,
                restores: restores.clone(),
                kept_facts: Default::default(),
            })
        });
        let Environment {
            catalog, sources, ..
        } = &*instances.environment;
        let delivery_counts = Arc::new(deliveries::Counts::new(services.clone()));
        let delivery_workers = deliveries::Workers::new(instances.clone(), delivery_counts.clone());
        let engine = Self {
            delivery_workers: Arc::new(delivery_workers),
            delivery_counts,
            schedule_alarm: Arc::default(),
            bulk_alarm: Default::default(),
            catalog: catalog.clone(),
            sources: sources.clone(),
            restores,
            services,
            instances,
        };

        rotate_vault(&engine.services, &engine.catalog).await?;
        engine.restores.check_lineage(true).await?;
        engine.store().review_ledgers().await?;
        engine.outages().start(breakers);
        scheduler::start(Arc::new(engine.dispatcher()), new_lanes);
        Schedules::start(engine.instances.clone(), engine.schedule_alarm.clone());
        Arc::new(engine.maintenance()).start();
        crate::health::start(engine.instances.clone());
        crate::notifier::start(engine.instances.clone());
        let poll = watches::poll(engine.instances.environment.watches.clone());
        engine.services.spawner.spawn_until_stopped(poll);
        Ok(Arc::new(engine))
    }

    fn outages(&self) -> Outages {
        Outages {
            services: self.services.clone(),
            catalog: self.catalog.clone(),
            sources: self.sources.clone(),
        }
    }

    fn dispatcher(&self) -> Dispatcher {
        Dispatcher {
            services: self.services.clone(),
            catalog: self.catalog.clone(),
            instances: self.instances.clone(),
            sources: self.sources.clone(),
            tokens: self.sources.tokens.clone(),
            restores: self.restores.clone(),
        }
    }

    fn maintenance(&self) -> Maintenance {
        Maintenance {
            backlog: Backlog::new(self.delivery_workers.clone()),
            delivery_counts: self.delivery_counts.clone(),
            limiter: self.sources.limiter.clone(),
            services: self.services.clone(),
            catalog: self.catalog.clone(),
            restores: self.restores.clone(),
        }
    }

    /// Takes no new work, waits for what is in flight, and closes the database.
    pub async fn shutdown(&self) {
        if !self.services.spawner.stop(GRACE).await {
            tracing::warn!(
                "stopping with attempts in flight; they will be settled after the next start"
            );
        }
        tokio::time::timeout(Duration::from_secs(1), self.restores.mark_attempts())
            .await
            .ok();
        tokio::time::timeout(Duration::from_secs(1), self.delivery_counts.write_all())
            .await
            .ok();
        self.store().close().await;
    }

    /// Whether the database answers, the vault key is still its key, and the host is not shutting
    /// down.
    pub async fn ready(&self) -> Result<()> {
        if self.services.spawner.is_stopping() {
            return Err(Error::stopping());
        }
        self.store().check_health().await?;
        self.vault().check_current(self.store()).await
    }

    /// Every metric, in the OpenMetrics text format.
    pub async fn expose_metrics(&self) -> String {
        let is_held = self.restores.loss().is_some_and(|loss| loss.is_held());
        self.metrics()
            .expose(self.store(), self.clock(), is_held)
            .await
    }

    /// Refuses to take in anything new for a tenant that is at its limit of storage. `adding` is
    /// what the request would store, unless a commit will count that.
    pub async fn check_storage(&self, config: &Config, adding: usize) -> Result<()> {
        config
            .quota
            .storage
            .check(
                &self.services,
                &config.tenant,
                config.limits.storage_bytes,
                adding,
            )
            .await
    }

    pub fn audit_entry(
        &self,
        caller: &Caller,
        action: &str,
        resource: String,
        detail: String,
    ) -> AuditEntry {
        AuditEntry::new(
            self.clock().real_now(),
            caller.subject(),
            action,
            resource,
            detail,
        )
    }

    /// Where the console shows a task.
    pub fn console_url(&self, tenant: &str, task: &TaskId) -> Option<String> {
        task_links::console_url(&self.services, tenant, task)
    }

    pub fn store(&self) -> &Store {
        &self.services.store
    }

    pub fn clock(&self) -> &Clock {
        &self.services.clock
    }

    pub fn vault(&self) -> &Vault {
        &self.services.vault
    }

    pub fn egress(&self) -> &Egress {
        &self.services.egress
    }

    pub fn public_url(&self) -> Option<&Url> {
        self.services.public_url.as_ref()
    }

    pub fn metrics(&self) -> &Metrics {
        &self.services.metrics
    }
}
