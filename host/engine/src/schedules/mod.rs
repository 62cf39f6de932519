//! Sends the events of schedules. One task sleeps until the first is due, and gives each that is
//! due a turn.

mod turn;

use std::{collections::HashMap, sync::Arc, time::Duration};

use stateward_base::{ErrorKind, Result};
use stateward_store::ScheduleKey;
use tokio::task::{self, JoinError, JoinSet};

use crate::{instances::Instances, services::Services, wakeups::Alarm};

/// How many schedules have their turn at once, in all and of one tenant.
const AT_ONCE: usize = 256;
const OF_ONE_TENANT: usize = 16;
/// How many more than are running one look finds.
const READ_AHEAD: usize = 64;
/// How often it looks for what another host has changed.
const SHARED_SCAN: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub struct Schedules {
    instances: Arc<Instances>,
    services: Arc<Services>,
    /// Whoever changes a schedule on this host rings it.
    alarm: Arc<Alarm>,
    turns: JoinSet<()>,
    running: HashMap<task::Id, ScheduleKey>,
}

impl Schedules {
    /// On a host without workers, schedules are left to other hosts.
    pub fn start(instances: Arc<Instances>, alarm: Arc<Alarm>) {
        let services = instances.environment.services.clone();
        if services.wakeups.has_scheduler() {
            let schedules = Self {
                instances,
                services: services.clone(),
                alarm,
                turns: JoinSet::new(),
                running: HashMap::new(),
            };
            services.spawner.spawn(schedules.run());
        }
    }

    async fn run(mut self) {
        let services = self.services.clone();
        let Services {
            clock,
            spawner,
            store,
            ..
        } = &*services;
        while !spawner.is_stopping() {
            while let Some(ended) = self.turns.try_join_next_with_id() {
                self.ended(ended);
            }
            let manual_time = clock.manual_time();
            let longest = match spawner.unless_stopping(self.start_due()).await {
                Some(Err(_)) => PAUSE_AFTER_FAILURE,
                _ if store.is_shared() => SHARED_SCAN,
                _ => Duration::MAX,
            };
            tokio::select! {
                biased;
                () = spawner.stopping() => {}
                Some(ended) = self.turns.join_next_with_id() => self.ended(ended),
                () = sleep_until_rung(&self.alarm, &services, longest) => {}
                () = clock.moved_from(manual_time) => {}
            }
        }
        // An event in flight gets its outcome recorded.
        while self.turns.join_next().await.is_some() {}
    }

    async fn start_due(&mut self) -> Result<()> {
        let Services {
            store,
            clock,
            system,
            ..
        } = &*self.services;
        // Cleared before the read, so that whatever changes after it rings again.
        self.alarm.clear();
        let limit = self.running.len() + READ_AHEAD;
        let tenants = self.running.values().map(|key| key.tenant.as_str());
        let mut busy = Vec::from_iter(tenants.filter(|tenant| self.is_busy(tenant)));
        busy.sort_unstable();
        busy.dedup();
        let found = store
            .due_schedules(clock.now(), clock.real_now(), &busy, limit as u64)
            .await?;
        found
            .upcoming
            .into_iter()
            .for_each(|due| self.alarm.set(due));
        let has_more = found.due.len() >= limit;
        for key in found.due {
            if self.running.len() >= AT_ONCE {
                return Ok(());
            }
            if !self.is_busy(&key.tenant) && self.running.values().all(|other| *other != key) {
                let turn = system.task(take_turn(self.instances.clone(), key.clone()));
                self.running.insert(self.turns.spawn(turn).id(), key);
            }
        }
        if has_more {
            self.alarm.ring();
        }
        Ok(())
    }

    fn is_busy(&self, tenant: &str) -> bool {
        let running = self.running.values().filter(|key| key.tenant == tenant);
        running.count() >= OF_ONE_TENANT
    }

    fn ended(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        let id = ended.map_or_else(|panicked| panicked.id(), |(id, ())| id);
        self.running.remove(&id);
    }
}

async fn sleep_until_rung(alarm: &Alarm, services: &Services, longest: Duration) {
    loop {
        let remaining = alarm.remaining(&services.clock).min(longest);
        if remaining.is_zero() {
            return;
        }
        let brought_forward = tokio::time::timeout(remaining, alarm.brought_forward());
        if brought_forward.await.is_err() {
            return;
        }
    }
}

async fn take_turn(instances: Arc<Instances>, key: ScheduleKey) {
    let Err(error) = Box::pin(turn::take(&instances, &key)).await else {
        return;
    };
    if error.kind() != ErrorKind::NotFound {
        tracing::warn!(
            tenant = key.tenant,
            schedule = key.name,
            "a due schedule failed, and will be tried again: {error}"
        );
    }
    let spawner = &instances.environment.services.spawner;
    spawner.pause(PAUSE_AFTER_FAILURE).await;
}
