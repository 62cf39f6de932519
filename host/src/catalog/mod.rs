//! Each tenant's configuration, parsed once and kept until its epoch changes.
//!
//! A stale copy can cost a retry but never a wrong commit, since the store compares epochs.

mod common;
mod config;
mod definitions;
mod permits;
mod quota;
mod storage;

use std::sync::Arc;

pub use common::Registered;
pub use config::{Config, Deployed, WorkflowRecord, known_limits};
use definitions::Definitions;
use futures_util::future::BoxFuture;
pub use permits::Permit;
pub use quota::Quota;

use crate::{
    Error, Result,
    engine::Engine,
    error::joined,
    store::{COMMON, Edit, Store},
};

const MOST_TENANTS: u64 = 10_000;

/// One tenant's place in the cache. The lock lets one caller load while the others wait.
#[derive(Default)]
struct Slot {
    config: parking_lot::RwLock<Option<Arc<Config>>>,
    loading: tokio::sync::Mutex<()>,
    /// Set while this host is changing the tenant, and left set if it could not learn the result.
    suspect: std::sync::atomic::AtomicU32,
}

pub struct Catalog {
    slots: moka::sync::Cache<String, Arc<Slot>>,
    pub definitions: Definitions,
    registered: Arc<Registered>,
}

impl Catalog {
    pub fn new(registered: Registered) -> Self {
        let slots = moka::sync::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self {
            slots: slots.max_capacity(MOST_TENANTS).build(),
            definitions: Definitions::default(),
            registered: Arc::new(registered),
        }
    }

    /// The configuration as this host last saw it, for callers that check its epoch themselves.
    pub async fn recent(&self, store: &Store, tenant: &str) -> Result<Arc<Config>> {
        match self.slots.get(tenant).and_then(|slot| slot.config.read().clone()) {
            Some(config) => Ok(config),
            None => self.current(store, tenant).await,
        }
    }

    /// The configuration with every change that was acknowledged before this call, on any host.
    pub async fn current(&self, store: &Store, tenant: &str) -> Result<Arc<Config>> {
        if !store.is_shared()
            && let Some(config) = self.undisturbed(tenant)
        {
            return Ok(config);
        }
        let may_exist = tenant == COMMON || stateward_rules::name::check("tenant", tenant).is_ok();
        let epoch = if may_exist { store.epoch(tenant).await? } else { None };
        self.at(store, tenant, epoch).await
    }

    /// The cached configuration, if this host has changed neither it nor the operator's since.
    fn undisturbed(&self, tenant: &str) -> Option<Arc<Config>> {
        let slot = self.slots.get(tenant).filter(|slot| slot.suspect.load(std::sync::atomic::Ordering::SeqCst) == 0)?;
        let config = slot.config.read().clone()?;
        let is_current = |seen: &Arc<Config>| self.undisturbed(COMMON).is_some_and(|now| now.epoch == seen.epoch);
        config.common.as_ref().is_none_or(is_current).then_some(config)
    }

    /// The operator's configuration. Boxed, since loading a tenant's comes back here.
    fn common<'a>(&'a self, store: &'a Store) -> BoxFuture<'a, Result<Arc<Config>>> {
        Box::pin(self.current(store, COMMON))
    }

    /// The configuration at `epoch`, which was just read, or a later one.
    pub async fn at(&self, store: &Store, tenant: &str, epoch: Option<i64>) -> Result<Arc<Config>> {
        let Some(epoch) = epoch else {
            self.slots.invalidate(tenant);
            return Err(Error::not_found("tenant", tenant));
        };
        let slot = self.slots.get_with_by_ref(tenant, Arc::default);
        let cached = || slot.config.read().clone().filter(|config| config.epoch == epoch);
        if let Some(config) = cached() {
            return Ok(config);
        }
        let _loading = slot.loading.lock().await;
        if let Some(config) = cached() {
            return Ok(config);
        }
        let previous = slot.config.read().clone();
        let config = Box::pin(Config::load(self, store, tenant, previous.as_deref())).await?.map(Arc::new);
        slot.config.write().clone_from(&config);
        config.ok_or_else(|| Error::not_found("tenant", tenant))
    }
}

impl Engine {
    pub async fn config(&self, tenant: &str) -> Result<Arc<Config>> {
        self.catalog.current(&self.store, tenant).await
    }

    /// Changes a tenant's configuration by the edits that `plan` makes of the current one.
    pub async fn configure<T>(
        self: &Arc<Self>,
        tenant: &str,
        plan: impl Fn(&Config) -> Result<(Vec<Edit>, T)>,
    ) -> Result<T> {
        loop {
            let config = self.config(tenant).await?;
            let (edits, planned) = plan(&config)?;
            let (engine, name) = (self.clone(), config.tenant.clone());
            if edits.is_empty()
                || self
                    .changing(tenant, async move { engine.store.configure(&name, config.epoch, edits).await })
                    .await?
            {
                return Ok(planned);
            }
        }
    }

    /// Runs a write to a tenant's configuration to its end, even if the caller goes away, and then brings
    /// the cache and the scheduler up to date.
    pub async fn changing<T: Send + 'static>(
        self: &Arc<Self>,
        tenant: &str,
        write: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        use std::sync::atomic::Ordering::SeqCst;
        let (engine, tenant) = (self.clone(), tenant.to_owned());
        let change = self.tasks.spawn(async move {
            let slot = engine.catalog.slots.get_with_by_ref(&tenant, Arc::default);
            slot.suspect.fetch_add(1, SeqCst);
            let written = write.await;
            // Not through the cache: if this slot was evicted meanwhile, another may hold the old epoch unsuspected.
            let reload = async { engine.catalog.at(&engine.store, &tenant, engine.store.epoch(&tenant).await?).await };
            match reload.await {
                Err(error) if error.code() != "not_found" => {
                    tracing::warn!(tenant, "its configuration could not be loaded: {error}")
                }
                _ => drop(slot.suspect.fetch_sub(1, SeqCst)),
            }
            engine.sweep(Some(&*tenant).filter(|tenant| *tenant != COMMON)).await;
            written
        });
        joined(change).await?
    }
}
