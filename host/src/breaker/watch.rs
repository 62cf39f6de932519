//! The one background task of a breaker that has something to do. Being one, it keeps its writes in order.

use std::{sync::Arc, time::Duration};

use stateward_rules::{Cause, Reason, Span, Time, name::quote};

use super::{Breaker, State};
use crate::{
    Result,
    address::short_hash,
    engine::Engine,
    store::{Incident, Kind, LaneKey},
};

const TICK: Duration = Duration::from_secs(1);
/// With nothing seen to wait for this long, it sends no more probes. The next call will be one.
const WAITERS_LAST: Span = Span::hours(2);

#[derive(Default)]
pub(super) struct Duties {
    is_watched: bool,
    pub must_report: bool,
    pub must_withdraw: bool,
    /// How many more times to wake what waits. A wait that was still being stored is missed by the first.
    wakings: u8,
    pub waited_at: Time,
    /// The workflow and key of the last read, which a source is probed with.
    last_read: Option<(String, String)>,
}

impl Duties {
    pub fn recovered(&mut self) {
        self.must_report = false;
        self.must_withdraw = true;
        self.wakings = 2;
        self.last_read = None;
    }
}

impl Breaker {
    /// Notes a read that has to wait, to probe with. A key that has not failed yet is the better one.
    pub fn probe_with(&self, workflow: &str, key: &str) {
        let State { failed_before, duties, .. } = &mut *self.state.lock();
        let has_failed = |key: &str| failed_before.contains_key(&short_hash(&[key]));
        if !has_failed(key) || duties.last_read.as_ref().is_none_or(|(_, last)| has_failed(last)) {
            duties.last_read = Some((workflow.to_owned(), key.to_owned()));
        }
    }

    pub(super) fn watch(self: &Arc<Self>, state: &mut State, engine: &Engine) {
        if state.duties.must_report || state.duties.must_withdraw {
            self.changed.notify_one();
        }
        if !std::mem::replace(&mut state.duties.is_watched, true)
            && let Ok(engine) = engine.shared()
        {
            let watch = self.clone().keep_watch(engine.clone());
            engine.tasks.spawn(engine.stopping.clone().run_until_cancelled_owned(watch));
        }
    }

    async fn keep_watch(self: Arc<Self>, engine: Arc<Engine>) {
        let mut clock_moves = engine.clock.moves();
        loop {
            match self.do_duties(&engine).await {
                Err(error) if error.code() == "not_found" => return *self.state.lock() = State::default(),
                Err(error) => tracing::debug!("a circuit breaker's work failed, and will be tried again: {error}"),
                Ok(()) => {}
            }
            if self.stand_down(engine.clock.real_now()) {
                return;
            }
            tokio::select! {
                () = tokio::time::sleep(TICK) => {}
                () = self.changed.notified() => {}
                _ = clock_moves.changed() => {}
            }
        }
    }

    /// Ends the watch if nothing is left to do.
    fn stand_down(&self, now: Time) -> bool {
        let State { open, duties, .. } = &mut *self.state.lock();
        let must_probe = open.is_some() && now.since(duties.waited_at) < WAITERS_LAST;
        duties.is_watched = must_probe || duties.must_report || duties.must_withdraw || duties.wakings > 0;
        !duties.is_watched
    }

    fn duty<T>(&self, change: impl FnOnce(&mut Duties) -> T) -> T {
        change(&mut self.state.lock().duties)
    }

    async fn do_duties(&self, engine: &Arc<Engine>) -> Result<()> {
        let config = engine.catalog.recent(&engine.store, &self.tenant).await?;
        let exists = match self.kind {
            Kind::Source => config.source(&self.name).is_ok(),
            _ => config.connector(&self.name).is_ok(),
        };
        if !exists && self.state.lock().open.take().is_some() {
            self.duty(Duties::recovered);
        }
        if self.duty(|duties| std::mem::take(&mut duties.must_withdraw)) {
            let withdrawn = self.withdraw(engine, exists).await;
            withdrawn.inspect_err(|_| self.duty(|duties| duties.must_withdraw = true))?;
        }
        if self.duty(|duties| duties.wakings > 0) {
            engine.wake_waiting(&self.tenant).await?;
            self.duty(|duties| duties.wakings -= 1);
        }
        let open =
            self.state.lock().open.as_ref().map(|open| (open.reason.clone(), open.wants_probe(engine, config.epoch)));
        let Some((reason, wants_probe)) = open else { return Ok(()) };
        if self.duty(|duties| std::mem::take(&mut duties.must_report)) {
            let reported = self.report(engine, reason).await;
            reported.inspect_err(|_| self.duty(|duties| duties.must_report = true))?;
        }
        match self.duty(|duties| duties.last_read.clone()) {
            _ if !wants_probe => {}
            Some((workflow, key)) => drop(Box::pin(engine.fetch(&config, &workflow, &self.name, &key)).await),
            None if self.kind == Kind::Source => {}
            // A connector has no harmless request, so its probe is the effect that would be next anyway.
            None => {
                let lane = LaneKey { tenant: self.tenant.clone(), lane: self.name.as_str().into() };
                if engine.store.wake_first_waiting(&lane).await? {
                    engine.lanes.expect(lane, stateward_rules::Due::At(Time::default()));
                }
            }
        }
        Ok(())
    }

    fn incident(&self) -> Incident<'_> {
        Incident::of_resource(&self.tenant, self.kind.path(&self.name))
    }

    async fn report(&self, engine: &Engine, reason: Reason) -> Result<()> {
        let advice = match reason.code {
            Cause::NotConfigured => "Set its secret, or mend the account. Its effects wait meanwhile, and none fails",
            _ => "It is probed, and what waits for it goes on as soon as it answers",
        };
        let question = reason.code.because(format!("T{}. {advice}", &reason.detail[1..]));
        if engine.store.open_incident(&self.incident(), question, engine.clock.now()).await? {
            let (kind, name) = (self.kind.as_str(), quote(&self.name));
            tracing::warn!(tenant = &*self.tenant, "the {kind} {name} is paused; see the tenant's tasks");
        }
        Ok(())
    }

    async fn withdraw(&self, engine: &Engine, exists: bool) -> Result<()> {
        let resolution = if exists { "it answers again" } else { "it is no longer configured" };
        if engine.store.withdraw_incident(&self.incident(), resolution, engine.clock.now()).await? {
            self.duty(|duties| duties.wakings = duties.wakings.max(1));
        }
        Ok(())
    }
}

impl Engine {
    /// Makes due all of a tenant's work that waits for a breaker, an operator or some configuration.
    pub async fn wake_waiting(&self, tenant: &str) -> Result<()> {
        self.store.wake_waiting(tenant).await?;
        self.sweep(Some(tenant)).await;
        Ok(())
    }
}
