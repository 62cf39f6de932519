//! A tenant's breakers, and whether one would let a call through.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use stateward_base::short_hash;
use stateward_rules::{Cause, Reason, Span, Time, name::quote};
use stateward_store::Kind;
use tokio::sync::{Notify, mpsc};

use super::{
    state::{MonitorWork, State},
    summary::summary,
};
use crate::{clock::Clock, observe::activity::Activity, services::Services};

/// An effect or key that has not failed yet may probe this soon, since those that have may be the
/// whole trouble.
const FRESH_PROBE: Span = Span::seconds(5);
/// With nothing seen to wait for this long, the monitor sends no more probes. The next call will be
/// one.
const WAITERS_LAST: Span = Span::hours(2);

/// A breaker is in it at most once, which bounds it.
pub type BreakersToMonitor = mpsc::UnboundedReceiver<Arc<Breaker>>;

/// Where a breaker that has work for the background asks for it.
#[derive(Clone)]
pub struct Monitor(mpsc::UnboundedSender<Arc<Breaker>>);

impl Monitor {
    pub fn new() -> (Self, BreakersToMonitor) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }
}

/// A tenant's breakers.
pub struct Breakers {
    clock: Arc<Clock>,
    activity: Arc<Activity>,
    monitor: Monitor,
    by_path: Mutex<HashMap<String, Arc<Breaker>>>,
}

pub struct Breaker {
    pub tenant: Arc<str>,
    pub kind: Kind,
    pub name: String,
    pub(super) clock: Arc<Clock>,
    pub(super) activity: Arc<Activity>,
    pub(super) state: Mutex<State>,
    monitor: Monitor,
    has_new_work: Notify,
}

impl Breakers {
    pub fn for_tenant(services: &Services, monitor: Monitor) -> Self {
        Self {
            clock: services.clock.clone(),
            activity: services.metrics.activity.clone(),
            monitor,
            by_path: Mutex::default(),
        }
    }

    /// `None` for what is built in, which has no provider to spare.
    pub fn of(&self, tenant: &Arc<str>, kind: Kind, name: &str) -> Option<Arc<Breaker>> {
        if stateward_rules::is_built_in(name) {
            return None;
        }
        let new = || {
            Arc::new(Breaker {
                tenant: tenant.clone(),
                kind,
                name: name.to_owned(),
                clock: self.clock.clone(),
                activity: self.activity.clone(),
                state: Mutex::default(),
                monitor: self.monitor.clone(),
                has_new_work: Notify::new(),
            })
        };
        Some(
            self.by_path
                .lock()
                .entry(kind.path(name))
                .or_insert_with(new)
                .clone(),
        )
    }

    /// Lets the next call to the source or connector at `path` be a probe.
    pub fn probe_now(&self, path: &str) {
        if let Some(breaker) = self.by_path.lock().get(path)
            && let Some(open) = &mut breaker.state.lock().open
        {
            open.probe_at = Time::default();
            open.quiet_until = Time::default();
        }
    }
}

impl Breaker {
    /// How many calls may be in flight, as far as the breaker cares.
    pub fn window(&self) -> usize {
        self.state.lock().window.unwrap_or(usize::MAX)
    }

    /// Why a call for `subject`, an effect's id or a record's key, would not be let through now.
    /// `epoch` is that of the caller's configuration.
    pub fn check(self: &Arc<Self>, epoch: i64, subject: &str) -> Result<(), Reason> {
        self.check_locked(&mut self.state.lock(), epoch, subject)
    }

    pub(super) fn check_locked(
        self: &Arc<Self>,
        state: &mut State,
        epoch: i64,
        subject: &str,
    ) -> Result<(), Reason> {
        let Some(open) = state
            .open
            .as_ref()
            .filter(|open| !open.wants_probe(self.clock.elapsed(), epoch))
        else {
            return Ok(());
        };
        let is_fresh = !state.failed_before.contains_key(&short_hash(&[subject]));
        let now = self.clock.elapsed();
        let fresh_probe_at = open.quiet_until.max(open.probed_at + FRESH_PROBE);
        if is_fresh && !open.is_probing && fresh_probe_at <= now {
            return Ok(());
        }
        let wait = (now < open.quiet_until).then(|| open.quiet_until.since(now));
        let reason = open.reason.clone().after(wait);
        state.work.waited_at = self.clock.real_now();
        self.alert_monitor(state);
        Err(reason)
    }

    /// Notes a read that has to wait, to probe with. A key that has not failed yet is the better
    /// one.
    pub fn probe_with(&self, workflow: &str, key: &str) {
        let State {
            failed_before,
            work,
            ..
        } = &mut *self.state.lock();
        let has_failed = |key: &str| failed_before.contains_key(&short_hash(&[key]));
        if !has_failed(key)
            || work
                .last_read
                .as_ref()
                .is_none_or(|(_, last)| has_failed(last))
        {
            work.last_read = Some((workflow.to_owned(), key.to_owned()));
        }
    }

    pub(super) fn outage(&self, error: &str) -> Reason {
        let cause = if self.kind == Kind::Source {
            Cause::SourceUnavailable
        } else {
            Cause::ConnectorUnavailable
        };
        self.why_open(cause, "call after call has failed", error)
    }

    pub(super) fn asked_to_wait(&self, error: &str) -> Reason {
        self.why_open(Cause::SourceUnavailable, "it has asked for a wait", error)
    }

    pub(super) fn lockout(&self, error: &str) -> Reason {
        self.why_open(Cause::NotConfigured, "its credentials are refused", error)
    }

    fn why_open(&self, cause: Cause, why: &str, error: &str) -> Reason {
        let kind = self.kind.as_str();
        let name = quote(&self.name);
        let error = summary(error);
        let detail = format!("calls to the {kind} {name} wait, since {why}: {error}");
        cause.because(detail).paused()
    }

    pub(super) fn alert_monitor(self: &Arc<Self>, state: &mut State) {
        if state.work.must_open_task || state.work.must_withdraw_task {
            self.has_new_work.notify_one();
        }
        if !std::mem::replace(&mut state.work.is_monitored, true) {
            // It fails only during a shutdown.
            self.monitor.0.send(self.clone()).ok();
        }
    }
}

/// For the breaker's monitor.
impl Breaker {
    pub async fn new_work(&self) {
        self.has_new_work.notified().await;
    }

    pub fn work<T>(&self, change: impl FnOnce(&mut MonitorWork) -> T) -> T {
        change(&mut self.state.lock().work)
    }

    /// If it is open: why, and whether a probe is due.
    pub fn open_state(&self, epoch: i64) -> Option<(Reason, bool)> {
        let state = self.state.lock();
        let open = state.open.as_ref()?;
        Some((
            open.reason.clone(),
            open.wants_probe(self.clock.elapsed(), epoch),
        ))
    }

    /// Closes it without a probe, since its source or connector is gone.
    pub fn close(&self) {
        let state = &mut *self.state.lock();
        if state.open.take().is_some() {
            state.work.recovered();
        }
    }

    /// Forgets everything, since its tenant is gone.
    pub fn reset(&self) {
        *self.state.lock() = State::default();
    }

    /// Releases the monitor if nothing is left for it to do. True if it did.
    pub fn release_monitor_if_idle(&self) -> bool {
        let State { open, work, .. } = &mut *self.state.lock();
        let must_probe =
            open.is_some() && self.clock.real_now().since(work.waited_at) < WAITERS_LAST;
        work.is_monitored =
            must_probe || work.must_open_task || work.must_withdraw_task || work.wakings > 0;
        !work.is_monitored
    }
}
