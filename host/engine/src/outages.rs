//! The monitor of a circuit breaker: it opens and withdraws the outage's task, sends probes, and
//! wakes what waited.
//!
//! A breaker has at most one monitor, which keeps these writes in order.

use std::{sync::Arc, time::Duration};

use stateward_base::{ErrorKind, Result};
use stateward_rules::{Cause, Due, Reason, Time, name::quote};
use stateward_store::{Incident, Kind, LaneKey};

use crate::{
    breaker::{Breaker, BreakersToMonitor},
    catalog::{Catalog, Config},
    services::Services,
    sources::Sources,
};

const TICK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Outages {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub sources: Arc<Sources>,
}

impl Outages {
    /// Gives each breaker that asks for one a monitor, until the host stops.
    pub fn start(self, mut breakers: BreakersToMonitor) {
        self.services
            .clone()
            .spawner
            .spawn_until_stopped(async move {
                while let Some(breaker) = breakers.recv().await {
                    self.services
                        .spawner
                        .spawn_until_stopped(self.clone().monitor(breaker));
                }
            });
    }

    async fn monitor(self, breaker: Arc<Breaker>) {
        let clock = &self.services.clock;
        loop {
            let manual_time = clock.manual_time();
            match self.do_work(&breaker).await {
                Err(error) if error.kind() == ErrorKind::NotFound => return breaker.reset(),
                Err(error) => tracing::debug!(
                    "a circuit breaker's work failed, and will be tried again: {error}"
                ),
                Ok(()) => {}
            }
            if breaker.release_monitor_if_idle() {
                return;
            }
            tokio::select! {
                biased;
                () = breaker.new_work() => {}
                () = tokio::time::sleep(TICK) => {}
                () = clock.moved_from(manual_time) => {}
            }
        }
    }

    async fn do_work(&self, breaker: &Breaker) -> Result<()> {
        let config = self.catalog.recent(&breaker.tenant).await?;
        let exists = match breaker.kind {
            Kind::Source => config.source(&breaker.name).is_ok(),
            _ => config.connector(&breaker.name).is_ok(),
        };
        if !exists {
            breaker.close();
        }
        if breaker.work(|work| std::mem::take(&mut work.must_withdraw_task)) {
            let withdrawn = self.withdraw_task(breaker, exists).await;
            withdrawn.inspect_err(|_| breaker.work(|work| work.must_withdraw_task = true))?;
        }
        if breaker.work(|work| work.wakings > 0) {
            self.services.wake_waiting(&breaker.tenant).await?;
            breaker.work(|work| work.wakings -= 1);
        }
        let Some((reason, wants_probe)) = breaker.open_state(config.epoch) else {
            return Ok(());
        };
        if breaker.work(|work| std::mem::take(&mut work.must_open_task)) {
            let opened = self.open_task(breaker, reason).await;
            opened.inspect_err(|_| breaker.work(|work| work.must_open_task = true))?;
        }
        if wants_probe {
            self.probe(breaker, &config).await?;
        }
        Ok(())
    }

    async fn probe(&self, breaker: &Breaker, config: &Config) -> Result<()> {
        if let Some((workflow, key)) = breaker.work(|work| work.last_read.clone()) {
            Box::pin(self.sources.fetch(config, &workflow, &breaker.name, &key))
                .await
                .ok();
        } else if breaker.kind == Kind::Connector {
            // A connector has no harmless request, so its probe is the effect that would be next
            // anyway.
            let lane = LaneKey {
                tenant: breaker.tenant.clone(),
                lane: breaker.name.as_str().into(),
            };
            if self.services.store.wake_first_waiting(&lane).await? {
                self.services
                    .wakeups
                    .wake_at(lane, Due::At(Time::default()));
            }
        }
        Ok(())
    }

    async fn open_task(&self, breaker: &Breaker, reason: Reason) -> Result<()> {
        let Services { store, clock, .. } = &*self.services;
        let advice = match reason.code {
            Cause::NotConfigured => {
                "Set its secret, or fix the account. Until then its effects wait, and do not fail"
            }
            _ => "The host probes it, and the work that waits continues as soon as it answers",
        };
        let mut question = format!("{}. {advice}", reason.detail);
        question[..1].make_ascii_uppercase();
        let question = reason.code.because(question);
        if store
            .open_incident(&incident(breaker), question, clock.now())
            .await?
        {
            let kind = breaker.kind.as_str();
            let name = quote(&breaker.name);
            tracing::warn!(
                tenant = &*breaker.tenant,
                "the {kind} {name} is failing; see the tenant's tasks"
            );
        }
        Ok(())
    }

    async fn withdraw_task(&self, breaker: &Breaker, exists: bool) -> Result<()> {
        let Services { store, clock, .. } = &*self.services;
        let resolution = if exists {
            "it answers again"
        } else {
            "it is no longer configured"
        };
        if store
            .withdraw_incident(&incident(breaker), resolution, clock.now())
            .await?
        {
            breaker.work(|work| work.wakings = work.wakings.max(1));
        }
        Ok(())
    }
}

fn incident(breaker: &Breaker) -> Incident<'_> {
    Incident::of_resource(&breaker.tenant, breaker.kind.path(&breaker.name))
}
