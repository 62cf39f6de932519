//! One schedule's turn: it queues what has come due, and sends a batch of runs one after another.

use stateward_base::{Address, Error, ErrorClass, ErrorKind, Result};
use stateward_rules::{
    Cause, EventOutcome, Span,
    schedule::{Run, Schedule},
};
use stateward_store::{ScheduleKey, StoredSchedule};

use crate::{
    catalog::Config,
    instances::{Conditions, Instances},
    sent::Sent,
    services::Services,
};

/// After this many, other schedules go first.
const RUNS: usize = 50;
/// How long other hosts leave a schedule alone. A lease only saves work: what keeps out a late
/// holder is the compare-and-set, and that an instance takes an id once.
const LEASE: Span = Span::seconds(4);

pub async fn take(instances: &Instances, ScheduleKey { tenant, name }: &ScheduleKey) -> Result<()> {
    let services = &*instances.environment.services;
    let Some(stored) = services.store.schedule(tenant, name).await? else {
        return Ok(());
    };
    let turn = Turn {
        instances,
        services,
        tenant,
        stored,
    };
    turn.run().await
}

struct Turn<'a> {
    instances: &'a Instances,
    services: &'a Services,
    tenant: &'a str,
    stored: StoredSchedule,
}

impl Turn<'_> {
    async fn run(mut self) -> Result<()> {
        let mut pause = None;
        for _ in 0..RUNS {
            // Read before the write below, which so proves that these are its settings at that
            // epoch.
            let config = self
                .instances
                .environment
                .catalog
                .current(self.tenant)
                .await?;
            let Some(run) = self.next_run().await? else {
                break;
            };
            if !self
                .save(Some(LEASE).filter(|_| self.services.store.is_shared()))
                .await?
            {
                return Ok(());
            }
            let sent = self.send(&config, &run).await;
            pause = self.note(sent);
            if pause.is_some() || self.services.spawner.is_stopping() {
                break;
            }
        }
        self.save(pause).await.map(drop)
    }

    fn schedule(&mut self) -> &mut Schedule {
        &mut self.stored.schedule
    }

    async fn next_run(&mut self) -> Result<Option<Run>> {
        let moment = self.services.clock.moment();
        let restore = self.instances.environment.restores.last_restore();
        let schedule = &mut self.stored.schedule;
        schedule.catch_up_with_restore(restore, moment.now);
        schedule.catch_up(moment);
        if let Some((workflow, key)) = schedule.must_be_final() {
            let last = Address::new(self.tenant, workflow.as_str(), key.as_str());
            if self.services.store.is_live(&last).await? {
                schedule.overlapped(moment.now);
            }
        }
        schedule.begin_sending();
        Ok(schedule.sending().cloned())
    }

    /// False if another host or a person has changed the schedule. It is then read afresh.
    async fn save(&mut self, leave_for: Option<Span>) -> Result<bool> {
        let Services { store, clock, .. } = self.services;
        let leased_until = leave_for.map(|span| clock.real_now() + span);
        store
            .save_schedule(self.tenant, &mut self.stored, clock.now(), leased_until)
            .await
    }

    async fn send(&self, config: &Config, run: &Run) -> Result<Sent> {
        let schedule = &self.stored.schedule;
        let workflow = schedule.settings().workflow.as_str();
        let address = Address::new(self.tenant, workflow, schedule.key(run));
        let permit = config.quota.admit_event()?;
        let most = config.limits.storage_bytes;
        let storage = &config.quota.storage;
        let services = &self.instances.environment.services;
        storage.check(services, &config.tenant, most, 0).await?;
        let restore = self.instances.environment.restores.last_restore();
        let provenance = schedule.provenance(run, restore);
        let event = schedule.event(run);
        let conditions = Conditions {
            epoch: Some(config.epoch),
            ..Conditions::default()
        };
        self.instances
            .deliver_with(conditions, &address, event, provenance, Some(permit))
            .await
    }

    /// Returns how long to wait before the same run is tried again, if it must be.
    fn note(&mut self, sent: Result<Sent>) -> Option<Span> {
        let now = self.services.clock.now();
        let error = match sent {
            Ok(sent) => {
                let waits = [EventOutcome::Queued, EventOutcome::Skipped].map(EventOutcome::as_str);
                self.schedule().taken(!waits.contains(&sent.outcome), now);
                return None;
            }
            Err(error) => error,
        };
        match error.kind() {
            // The epoch has risen. The next write shows whether that was for this schedule.
            ErrorKind::Conflict => {}
            kind if kind.class() == ErrorClass::Rejected => {
                let reason = cause_of(&error).because(error.detail());
                self.schedule().refused(reason, now);
            }
            _ => return Some(self.schedule().hindered(error.detail())),
        }
        None
    }
}

fn cause_of(refusal: &Error) -> Cause {
    match refusal.kind() {
        ErrorKind::Refused(cause) => cause,
        ErrorKind::NotFound => Cause::NotConfigured,
        _ => Cause::InvalidEvent,
    }
}
