//! Takes one queued delivery: settles the effect that it proves, sends its event, and notes what
//! came of that.

use std::{sync::Arc, time::Duration};

use stateward_base::{Address, Error, ErrorKind, Result};
use stateward_connect::hook::{Reading, Request};
use stateward_rules::{Cause, EffectId, Event, Provenance, Reason, Span, name::quote};
use stateward_store::{
    AuditEntry, DeliveryStatus, Kind, KnownDelivery, Routed, StoredDelivery, decode,
};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    counts::{Counts, Outcome},
    questions::question,
    route::{Route, item_digest, repeat_without_run},
    waiters::Waiters,
};
use crate::{
    instances::{Instances, Needs, TransitionContext},
    sent::Sent,
    services::Services,
};

const PAUSE_AT_LIMIT: Duration = Duration::from_millis(50);

/// What a worker does when the tenant is at its limit of events.
#[derive(Clone, Copy, PartialEq)]
pub enum AtLimit {
    /// It leaves its deliveries to the backlog, which has few workers.
    Stop,
    Wait,
}

pub struct Taker {
    pub instances: Arc<Instances>,
    pub counts: Arc<Counts>,
    pub waiters: Waiters,
}

impl Taker {
    pub fn services(&self) -> &Services {
        &self.instances.environment.services
    }

    /// False if the instance has none queued. After an error the delivery is still queued, and so
    /// are those behind it.
    pub async fn take_next(&self, address: &Address, at_limit: AtLimit) -> Result<bool> {
        let store = &self.services().store;
        let Some((delivery, known)) = store.next_delivery(address).await? else {
            return Ok(false);
        };
        let catalog = &self.instances.environment.catalog;
        let config = catalog.current(&address.tenant).await?;
        let name = &delivery.hook;
        let hook = config.hooks.get(name);
        let hook = hook.ok_or_else(|| Error::not_found("hook", name))?;
        let route = Route {
            config: &config,
            name,
            hook,
        };
        let request: Request = decode(known.request.as_deref().unwrap_or_default())?;
        let reading = route.read(&request);
        let before = &delivery.record;
        let mut routed = route.routed(&reading, before.received_at, before.restore);
        // It stays where an erasure of its instance finds it.
        if reading.key.is_err() && before.workflow == hook.workflow {
            routed.record.key.clone_from(&before.key);
        }
        let taking = Taking {
            taker: self,
            route,
            address,
            delivery: &delivery,
            routed,
        };
        match request.items(hook, config.limits.depth()) {
            Ok(Some(items)) => taking.split(&known, &items).await?,
            Ok(None) => taking.take(reading, at_limit).await?,
            Err(problem) => {
                let data = Err(problem);
                taking.take(Reading { data, ..reading }, at_limit).await?;
            }
        }
        Ok(true)
    }
}

struct Taking<'a> {
    taker: &'a Taker,
    route: Route<'a>,
    /// Whose queue it is in.
    address: &'a Address,
    delivery: &'a StoredDelivery,
    routed: Routed,
}

impl Taking<'_> {
    async fn take(mut self, reading: Reading, at_limit: AtLimit) -> Result<()> {
        let Route { config, hook, .. } = self.route;
        if self.routed.record.address(&config.tenant) != *self.address {
            return self.update(DeliveryStatus::Queued).await;
        }
        if let Err(missing) = config.workflow(&hook.workflow) {
            return self
                .wait(Cause::NotConfigured.because(missing.detail()))
                .await;
        }
        // The receipt comes first. Otherwise the event could cancel the effect, and its success
        // would then be reported as late.
        if let Some(effect) = &reading.settles {
            self.settle(EffectId(effect.clone())).await?;
        }
        if let Some(reason) = self.route.ignores(&reading) {
            return self.ignore(reason).await;
        }
        let event = match event(reading) {
            Ok(event) => event,
            Err(problem) => return self.keep(Cause::InvalidRequest.because(problem)).await,
        };
        if self.had_no_run(&event).await? {
            return self.ignore_without_run(repeat_without_run()).await;
        }
        let event_type = event.event_type.clone();
        let refusal = match self.send(event, at_limit).await {
            Ok(sent) => {
                let outcome = match sent.duplicate {
                    true => Outcome::Duplicate,
                    false => Outcome::Taken,
                };
                self.count(outcome, "", "");
                self.routed.record.is_duplicate = sent.duplicate;
                self.answer(sent);
                return self.finish(DeliveryStatus::Taken).await;
            }
            Err(error) => error,
        };
        match refusal.kind() {
            ErrorKind::Refused(cause @ Cause::InboxFull) => {
                self.wait(cause.because("the instance's inbox is full"))
                    .await
            }
            // Most of what a provider reports is about keys that have no run, and needs none.
            ErrorKind::Refused(cause @ Cause::NotStarted) => {
                self.ignore_without_run(cause.because(refusal.detail()))
                    .await
            }
            // Another version may have refused it than the one that is asked below, so it is read
            // again.
            ErrorKind::Refused(Cause::NoEdge) if self.is_outdated().await? => Ok(()),
            ErrorKind::Refused(cause @ Cause::NoEdge)
                if self.is_between_runs(&event_type).await? =>
            {
                self.ignore_without_run(cause.because(refusal.detail()))
                    .await
            }
            // The API's advice is for a sender, which a hook's owner is not.
            ErrorKind::Refused(cause @ Cause::IdReused) => {
                let detail = "its id was used for an event with other content; if they are two \
                    events, mend the hook's `id`, and if they are one, list what differs in `volatile`";
                self.keep(cause.because(detail)).await
            }
            ErrorKind::Refused(cause) => self.keep(cause.because(refusal.detail())).await,
            ErrorKind::Invalid => {
                self.keep(Cause::InvalidRequest.because(refusal.detail()))
                    .await
            }
            _ => Err(refusal),
        }
    }

    async fn send(&self, event: Event, at_limit: AtLimit) -> Result<Sent> {
        let instances = &self.taker.instances;
        let permit = self.permit(at_limit).await?;
        let last_restore = instances.environment.restores.last_restore();
        let provenance = Provenance {
            replayed: last_restore
                .filter(|last| last.number > self.routed.record.restore)
                .map(|_| Span::ZERO),
            ..Provenance::default()
        };
        let id = event.id.clone();
        let sent = instances.deliver(self.address, event, provenance, Some(permit));
        let error = match sent.await {
            Err(error) if error.kind() == ErrorKind::Refused(Cause::IdReused) => error,
            sent => return sent,
        };
        // The instance compares all of the data, with the members that are volatile.
        let store = &self.taker.services().store;
        if !store
            .has_delivery(self.address, self.routed.content, DeliveryStatus::Taken)
            .await?
        {
            return Err(error);
        }
        let loaded = store.load(self.address, &[&id], None).await?;
        let sent = Sent::handled(loaded.handled(&id).ok_or(error)?);
        Ok(Sent {
            duplicate: true,
            ..sent
        })
    }

    async fn permit(&self, at_limit: AtLimit) -> Result<OwnedSemaphorePermit> {
        let spawner = &self.taker.services().spawner;
        let catalog = &self.taker.instances.environment.catalog;
        while !spawner.is_stopping() {
            match catalog
                .recent(&self.address.tenant)
                .await?
                .quota
                .admit_event()
            {
                Ok(permit) => return Ok(permit),
                Err(_) if at_limit == AtLimit::Wait => spawner.pause(PAUSE_AT_LIMIT).await,
                Err(_) => {
                    return Err(Error::overloaded(
                        "the tenant is at its limit of `concurrent_events` or `events_per_second`",
                    ));
                }
            }
        }
        Err(Error::stopping())
    }

    async fn settle(&self, id: EffectId) -> Result<()> {
        let Route { config, name, hook } = self.route;
        let store = &self.taker.services().store;
        let found = store.effect(&config.tenant, &id).await?;
        let Some((address, ..)) = found.filter(|(address, ..)| *address.workflow == hook.workflow)
        else {
            return Ok(());
        };
        let needs = Needs::Effect(id.clone());
        let how = format!("a receipt came through the hook {}", quote(name));
        let receipt = move |mut context: TransitionContext<'_>| {
            context.machine.receipted(&id, &how, context.ended)
        };
        let instances = &self.taker.instances;
        instances
            .transition(&address, needs, receipt)
            .await
            .map(drop)
    }

    /// For a list that was stored whole, before the hook had the right `each`.
    async fn split(&self, whole: &KnownDelivery, items: &[Request]) -> Result<()> {
        let Route { config, name, .. } = self.route;
        let environment = &self.taker.instances.environment;
        let row = |(position, item)| {
            let digest = item_digest(whole.digest, position);
            let reading = self.route.read(item);
            let mut row = self
                .route
                .row(environment, digest, &whole.variant, item, &reading);
            row.routed.record.restore = self.routed.record.restore;
            row
        };
        let rows = Vec::from_iter(items.iter().enumerate().map(row));
        let rows = Vec::from_iter(&rows);
        let store = &self.taker.services().store;
        match store
            .insert_deliveries(&config.tenant, config.epoch, name, &rows)
            .await?
        {
            Some(_) => self.finish(DeliveryStatus::Taken).await,
            // It is read again, under the configuration as it now is.
            None => Ok(()),
        }
    }

    /// Whether the tenant's configuration has changed since the delivery was read.
    async fn is_outdated(&self) -> Result<bool> {
        let catalog = &self.taker.instances.environment.catalog;
        let current = catalog.current(&self.address.tenant).await?;
        Ok(current.epoch != self.route.config.epoch)
    }

    /// Whether its instance is final, and waits for a starting event. One such event was refused by
    /// a run that was under way, even if that has ended since.
    async fn is_between_runs(&self, event_type: &str) -> Result<bool> {
        let workflow = self.route.config.workflow(&self.address.workflow)?;
        let definition = &workflow.active.definition;
        if !definition.has_starts() || definition.starts(event_type) {
            return Ok(false);
        }
        let store = &self.taker.services().store;
        let loaded = store.load(self.address, &[], None).await?;
        Ok(loaded.snapshot.instance.finished_at.is_some())
    }

    /// Whether the same event came before, perhaps signed anew, and found no run.
    async fn had_no_run(&self, event: &Event) -> Result<bool> {
        let workflow = self.route.config.workflow(&self.address.workflow)?;
        let definition = &workflow.active.definition;
        if !definition.has_starts() || definition.starts(&event.event_type) {
            return Ok(false);
        }
        let store = &self.taker.services().store;
        store
            .has_delivery(self.address, self.routed.content, DeliveryStatus::Ignored)
            .await
    }

    async fn ignore_without_run(mut self, reason: Reason) -> Result<()> {
        self.routed.had_no_run = true;
        self.ignore(reason).await
    }

    /// Only counts it. `reason` outlives erasures, so it must not quote a key or any data.
    async fn ignore(&self, reason: Reason) -> Result<()> {
        self.count(Outcome::Ignored, reason.code.as_str(), &reason.detail);
        self.answer(Sent::refused(&reason.into()));
        self.finish(DeliveryStatus::Ignored).await
    }

    /// Keeps it for a person, and lets those behind it go on.
    async fn keep(&self, reason: Reason) -> Result<()> {
        let Route { config, name, .. } = self.route;
        let refusal = Error::from(reason.clone());
        let id = self.routed.record.id.as_deref();
        let mut detail = format!(
            "{}: {}",
            id.map_or("a delivery".into(), quote),
            refusal.code()
        );
        // No erasure reaches the audit trail, and the other details may quote the event's data.
        if reason.code == Cause::InvalidRequest {
            detail += &format!(": {refusal}");
        }
        let at = self.taker.services().clock.real_now();
        let audit = AuditEntry::new(at, "hook", "refuse", Kind::Hook.path(name), detail);
        if self
            .hold(DeliveryStatus::Kept, &reason, Some(&audit))
            .await?
        {
            tracing::warn!(
                tenant = &*config.tenant,
                hook = name,
                code = refusal.code(),
                "a verified delivery was refused; see the tenant's tasks"
            );
            self.count(Outcome::Kept, reason.code.as_str(), "");
            self.answer(Sent::refused(&refusal));
        }
        Ok(())
    }

    /// Leaves it first in its queue, and tells a person why.
    async fn wait(&self, reason: Reason) -> Result<()> {
        self.hold(DeliveryStatus::Queued, &reason, None).await?;
        Err(Error::new(ErrorKind::Refused(reason.code), reason.detail))
    }

    async fn hold(
        &self,
        status: DeliveryStatus,
        reason: &Reason,
        audit: Option<&AuditEntry>,
    ) -> Result<bool> {
        let Services { store, clock, .. } = self.taker.services();
        let mut routed = self.routed.clone();
        routed.record.reason = Some(reason.clone());
        let question = question(&self.address.tenant, self.route.name, reason.code);
        let tenant = &self.address.tenant;
        let held = (status, &routed);
        let is_held = store
            .hold_delivery(tenant, self.delivery, held, &question, audit, clock.now())
            .await?;
        self.withdraw_tasks().await.map(|()| is_held)
    }

    async fn finish(&self, status: DeliveryStatus) -> Result<()> {
        self.update(status).await?;
        self.withdraw_tasks().await
    }

    async fn update(&self, status: DeliveryStatus) -> Result<()> {
        let store = &self.taker.services().store;
        store
            .update_delivery(&self.address.tenant, self.delivery, status, &self.routed)
            .await
    }

    /// It may have been the last with the cause that it had.
    async fn withdraw_tasks(&self) -> Result<()> {
        let Services { store, clock, .. } = self.taker.services();
        if !self.delivery.has_cause {
            return Ok(());
        }
        store
            .withdraw_delivery_tasks(&self.address.tenant, self.route.name, clock.now())
            .await
    }

    fn count(&self, outcome: Outcome, reason: &'static str, detail: &str) {
        let counts = &self.taker.counts;
        counts.add(
            &self.address.tenant,
            self.route.name,
            outcome,
            reason,
            detail,
        );
    }

    fn answer(&self, sent: Sent) {
        self.taker.waiters.answer(self.delivery.stamp, sent);
    }
}

fn event(reading: Reading) -> Result<Event, String> {
    let event = Event {
        data: reading.data?,
        id: reading.id?,
        event_type: reading.event_type?,
    };
    reading.key.map(|_| event)
}
