//! Each tenant's configuration, parsed once and kept until its epoch changes.
//!
//! A stale copy can cost a retry but never a wrong commit, since the store compares epochs.

mod config;
mod quota;

use std::sync::Arc;

pub use config::{Config, Deployed, WorkflowRecord};
pub use quota::Quota;

use crate::{
    Error, Result,
    engine::Engine,
    error::joined,
    store::{Edit, Store},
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

pub struct Catalog(moka::sync::Cache<String, Arc<Slot>>);

impl Default for Catalog {
    fn default() -> Self {
        Self(
            moka::sync::Cache::builder()
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .max_capacity(MOST_TENANTS)
                .build(),
        )
    }
}

impl Catalog {
    /// The configuration as this host last saw it, for callers that check its epoch themselves.
    pub async fn recent(&self, store: &Store, tenant: &str) -> Result<Arc<Config>> {
        match self.0.get(tenant).and_then(|slot| slot.config.read().clone()) {
            Some(config) => Ok(config),
            None => self.current(store, tenant).await,
        }
    }

    /// The configuration with every change that was acknowledged before this call, on any host.
    pub async fn current(&self, store: &Store, tenant: &str) -> Result<Arc<Config>> {
        let trusted =
            |slot: &Arc<Slot>| !store.is_shared() && slot.suspect.load(std::sync::atomic::Ordering::SeqCst) == 0;
        if let Some(config) = self.0.get(tenant).filter(trusted).and_then(|slot| slot.config.read().clone()) {
            return Ok(config);
        }
        let epoch =
            if stateward_rules::name::check("tenant", tenant).is_ok() { store.epoch(tenant).await? } else { None };
        self.at(store, tenant, epoch).await
    }

    /// The configuration at `epoch`, which was just read, or a later one.
    pub async fn at(&self, store: &Store, tenant: &str, epoch: Option<i64>) -> Result<Arc<Config>> {
        let Some(epoch) = epoch else {
            self.0.invalidate(tenant);
            return Err(Error::not_found("tenant", tenant));
        };
        let slot = self.0.get_with_by_ref(tenant, Arc::default);
        let cached = || slot.config.read().clone().filter(|config| config.epoch == epoch);
        if let Some(config) = cached() {
            return Ok(config);
        }
        let _loading = slot.loading.lock().await;
        if let Some(config) = cached() {
            return Ok(config);
        }
        let previous = slot.config.read().clone();
        let config = Box::pin(Config::load(store, tenant, previous.as_deref())).await?.map(Arc::new);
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
            let slot = engine.catalog.0.get_with_by_ref(&tenant, Arc::default);
            slot.suspect.fetch_add(1, SeqCst);
            let written = write.await;
            match engine.config(&tenant).await {
                Err(error) if error.code() != "not_found" => {
                    tracing::warn!(tenant, "its configuration could not be loaded: {error}")
                }
                _ => drop(slot.suspect.fetch_sub(1, SeqCst)),
            }
            engine.sweep(Some(&tenant)).await;
            written
        });
        joined(change).await?
    }
}
