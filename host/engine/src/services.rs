//! What every part of the engine may use. Nothing here knows a tenant's configuration or an
//! instance.

use std::sync::Arc;

use reqwest::Url;
use stateward_base::{Address, Result, System, guest::GuestRunner, trace::Tracer};
use stateward_connect::egress::Egress;
use stateward_rules::json;
use stateward_store::{COMMON, Store};

use crate::{clock::Clock, observe::Metrics, spawner::Spawner, vault::Vault, wakeups::Wakeups};

pub struct Services {
    pub store: Store,
    pub clock: Arc<Clock>,
    pub system: System,
    pub spawner: Spawner,
    pub vault: Vault,
    pub egress: Egress,
    pub guests: Arc<dyn GuestRunner>,
    pub wakeups: Wakeups,
    pub metrics: Metrics,
    pub tracer: Tracer,
    /// Goes into each step's seed, so that nobody outside can work out a guest's random numbers.
    pub salt: String,
    /// Where people reach the HTTP API. It ends in a slash.
    pub public_url: Option<Url>,
}

impl Services {
    /// The seed of a guest's random numbers, for one event.
    pub fn seed(&self, address: &Address, event_id: &str) -> [u8; 32] {
        let Address {
            tenant,
            workflow,
            key,
            ..
        } = address;
        json::hash(&[&self.salt, tenant, workflow, key, event_id])
    }

    /// Tells the scheduler what the agenda holds, for one tenant or for all.
    pub async fn scan_agenda(&self, tenant: Option<&str>) -> Result<()> {
        if self.wakeups.has_scheduler() {
            for (lane, due) in self.store.lanes(tenant).await? {
                self.wakeups.wake_at(lane, due);
            }
        }
        Ok(())
    }

    /// Looks for the work that a change to this tenant has made due. The next regular scan makes up
    /// for a failure.
    pub async fn rescan(&self, tenant: &str) {
        self.scan_agenda(Some(tenant).filter(|tenant| *tenant != COMMON))
            .await
            .ok();
    }

    /// Makes due all of a tenant's work that waits for a breaker, an operator or some
    /// configuration.
    pub async fn wake_waiting(&self, tenant: &str) -> Result<()> {
        self.store.wake_waiting(tenant).await?;
        self.rescan(tenant).await;
        Ok(())
    }
}
