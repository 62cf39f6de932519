//! Each tenant's configuration, parsed once and cached until its epoch changes.
//!
//! A stale copy can cost a retry but never a wrong commit, since the store compares epochs.

mod config;
mod definitions;
mod loader;
mod registered;

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

pub use config::{Config, Deployed, Shadow, ShadowRecord, WorkflowRecord};
use futures_util::future::BoxFuture;
pub use loader::known_limits;
pub use registered::Registered;
use stateward_base::{Error, ErrorKind, Result, joined};
use stateward_rules::Definition;
use stateward_store::{COMMON, Edit};

use self::{definitions::Definitions, loader::Loader};
use crate::{breaker::Monitor, services::Services};

const MOST_TENANTS: u64 = 10_000;

/// One tenant's place in the cache. The lock lets one caller load while the others wait.
#[derive(Default)]
struct Slot {
    config: parking_lot::RwLock<Option<Arc<Config>>>,
    loading: tokio::sync::Mutex<()>,
    /// This host's changes to the tenant that are under way, or whose result it could not learn.
    unconfirmed_changes: AtomicU32,
}

pub struct Catalog {
    services: Arc<Services>,
    slots: moka::sync::Cache<String, Arc<Slot>>,
    loader: Loader,
}

impl Catalog {
    pub(crate) fn new(services: Arc<Services>, monitor: Monitor, registered: Registered) -> Self {
        let slots = moka::sync::Cache::builder()
            .eviction_policy(moka::policy::EvictionPolicy::lru())
            .max_capacity(MOST_TENANTS)
            .build();
        let loader = Loader {
            services: services.clone(),
            monitor,
            definitions: Definitions::new(services.system.clone()),
            registered: Arc::new(registered),
        };
        Self {
            services,
            slots,
            loader,
        }
    }

    pub(crate) async fn definition(&self, text: &str) -> Result<Arc<Definition>> {
        self.loader.definitions.parse(text).await
    }

    /// The configuration as this host last saw it, for callers that check its epoch themselves.
    pub async fn recent(&self, tenant: &str) -> Result<Arc<Config>> {
        match self
            .slots
            .get(tenant)
            .and_then(|slot| slot.config.read().clone())
        {
            Some(config) => Ok(config),
            None => self.current(tenant).await,
        }
    }

    /// The configuration with every change that was acknowledged before this call, on any host.
    pub async fn current(&self, tenant: &str) -> Result<Arc<Config>> {
        let store = &self.services.store;
        if !store.is_shared()
            && let Some(config) = self.unchanged(tenant)
        {
            return Ok(config);
        }
        let may_exist = tenant == COMMON || stateward_rules::name::check("tenant", tenant).is_ok();
        let epoch = if may_exist {
            store.epoch(tenant).await?
        } else {
            None
        };
        self.at(tenant, epoch).await
    }

    /// The cached configuration, if this host has changed neither it nor the operator's since.
    fn unchanged(&self, tenant: &str) -> Option<Arc<Config>> {
        let slot = self
            .slots
            .get(tenant)
            .filter(|slot| slot.unconfirmed_changes.load(SeqCst) == 0)?;
        let config = slot.config.read().clone()?;
        let is_current = |seen: &Arc<Config>| {
            self.unchanged(COMMON)
                .is_some_and(|now| now.epoch == seen.epoch)
        };
        config
            .common
            .as_ref()
            .is_none_or(is_current)
            .then_some(config)
    }

    /// The configuration at `epoch`, which was just read, or a later one.
    pub(crate) async fn at(&self, tenant: &str, epoch: Option<i64>) -> Result<Arc<Config>> {
        let Some(epoch) = epoch else {
            self.slots.invalidate(tenant);
            return Err(Error::not_found("tenant", tenant));
        };
        let slot = self.slots.get_with_by_ref(tenant, Arc::default);
        let cached = || {
            slot.config
                .read()
                .clone()
                .filter(|config| config.epoch == epoch)
        };
        if let Some(config) = cached() {
            return Ok(config);
        }
        let _loading = slot.loading.lock().await;
        if let Some(config) = cached() {
            return Ok(config);
        }
        let previous = slot.config.read().clone();
        let config = self.load(tenant, previous.as_deref()).await?.map(Arc::new);
        slot.config.write().clone_from(&config);
        config.ok_or_else(|| Error::not_found("tenant", tenant))
    }

    /// Boxed, since loading the operator's configuration comes back here.
    fn load<'a>(
        &'a self,
        tenant: &'a str,
        previous: Option<&'a Config>,
    ) -> BoxFuture<'a, Result<Option<Config>>> {
        Box::pin(async move {
            let Some(stored) = self.services.store.tenant(tenant).await? else {
                return Ok(None);
            };
            // Read second, so that it is no older than the tenant's epoch says.
            let common = if tenant == COMMON {
                None
            } else {
                Some(self.current(COMMON).await?)
            };
            self.loader
                .config(tenant, stored, common, previous)
                .await
                .map(Some)
        })
    }

    /// Changes a tenant's configuration by the edits that `plan` makes of the current one.
    pub async fn configure<T>(
        self: &Arc<Self>,
        tenant: &str,
        plan: impl Fn(&Config) -> Result<(Vec<Edit>, T)>,
    ) -> Result<T> {
        loop {
            let config = self.current(tenant).await?;
            let (edits, planned) = plan(&config)?;
            if edits.is_empty() {
                return Ok(planned);
            }
            let services = self.services.clone();
            let write = async move {
                services
                    .store
                    .configure(&config.tenant, config.epoch, edits)
                    .await
            };
            if self.change(tenant, write).await? {
                return Ok(planned);
            }
        }
    }

    /// Runs a write to a tenant's configuration to its end, even if the caller goes away, and then
    /// brings the cache and the scheduler up to date.
    pub(crate) async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        tenant: &str,
        write: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let catalog = self.clone();
        let tenant = tenant.to_owned();
        let change = self.services.spawner.spawn(async move {
            let slot = catalog.slots.get_with_by_ref(&tenant, Arc::default);
            slot.unconfirmed_changes.fetch_add(1, SeqCst);
            let written = write.await;
            // Not through the cache: if this slot was evicted meanwhile, another may hold the old
            // epoch as confirmed.
            let reload = async {
                catalog
                    .at(&tenant, catalog.services.store.epoch(&tenant).await?)
                    .await
            };
            match reload.await {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    tracing::warn!(tenant, "its configuration could not be loaded: {error}");
                }
                _ => drop(slot.unconfirmed_changes.fetch_sub(1, SeqCst)),
            }
            catalog.services.rescan(&tenant).await;
            written
        });
        joined(change).await?
    }
}
