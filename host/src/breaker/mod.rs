//! A circuit breaker for each source and connector of a tenant, on each host.
//!
//! While one is open, a single call at a time goes through as a probe, and the rest wait without using an attempt.
//! This file decides; `watch` opens and withdraws the task, sends the probes and wakes what waited.

mod admitted;
mod watch;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

pub use admitted::Admitted;
use parking_lot::Mutex;
use stateward_rules::{Cause, Reason, Span, Time, name::quote};
use tokio::sync::Notify;

use crate::{
    address::{Hash, short_hash},
    catalog::Config,
    engine::Engine,
    store::Kind,
};

/// How many different effects or keys must fail in a row. One that fails again and again is its own trouble.
const FAILURES_TO_OPEN: usize = 10;
const FIRST_PROBE: Span = Span::seconds(1);
const RAREST_PROBE: Span = Span::seconds(30);
/// An effect or key that has not failed yet may probe this soon, since those that have may be the whole trouble.
const FRESH_PROBE: Span = Span::seconds(5);
/// A shorter outage opens no task.
const BLIP: Span = Span::seconds(10);
/// A request that began this soon after one that has succeeded was sent while the credentials worked.
const SAME_MOMENT: Span = Span::seconds(1);
const MOST_SUBJECTS_KEPT: usize = 4096;
/// How often a breaker that is closed looks for a task that another host, or an earlier run, has left open.
const TASK_CHECK: Span = Span::minutes(1);

/// A tenant's breakers.
#[derive(Default)]
pub struct Breakers(Mutex<HashMap<String, Arc<Breaker>>>);

pub struct Breaker {
    tenant: Arc<str>,
    kind: Kind,
    name: String,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    open: Option<Open>,
    /// The effects or keys that have failed since the last success.
    failing: HashSet<Hash>,
    /// Those that have failed, and not been answered since, and whether that was in a lookup. Failing again in the
    /// same way, they tell nothing of the others.
    failed_before: HashMap<Hash, bool>,
    /// After a recovery, how many calls may be in flight. Each success allows one more.
    window: Option<usize>,
    /// When the latest call that has succeeded began. This is real time, as are the others outside [`Open`].
    success_began: Option<Time>,
    succeeded_at: Option<Time>,
    /// When each effect's credentials were first refused.
    refused_at: HashMap<Hash, Time>,
    /// Whether an effect that was first sent after the last success has been refused.
    is_refusing_newcomers: bool,
    task_checked_at: Option<Time>,
    duties: watch::Duties,
}

/// Its times are those of [`crate::clock::Clock::elapsed`].
struct Open {
    reason: Reason,
    since: Time,
    probed_at: Time,
    probe_at: Time,
    interval: Span,
    is_probing: bool,
    /// The configuration of the last probe. Another may have mended the cause, so it is probed at once.
    epoch: i64,
}

/// A call that the breaker has let through. Dropping it reports nothing.
pub struct Call<'a> {
    engine: &'a Engine,
    breaker: &'a Arc<Breaker>,
    /// The effect's id, or the record's key.
    subject: Hash,
    started: Time,
    epoch: i64,
    is_probe: bool,
    is_lookup: bool,
}

/// Whose fault a refusal of credentials is.
#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// Others get through.
    Effect,
    Connector,
    /// Another attempt, a little later, will tell.
    Undecided,
}

impl Breakers {
    /// `None` for what is built in, which has no provider to spare.
    pub fn of(&self, tenant: &Arc<str>, kind: Kind, name: &str) -> Option<Arc<Breaker>> {
        let new = || {
            let (state, changed) = Default::default();
            Arc::new(Breaker { tenant: tenant.clone(), kind, name: name.to_owned(), state, changed })
        };
        (!stateward_rules::is_built_in(name)).then(|| self.0.lock().entry(kind.path(name)).or_insert_with(new).clone())
    }

    /// Lets the next call to the source or connector at `path` be a probe.
    pub fn probe_now(&self, path: &str) {
        if let Some(breaker) = self.0.lock().get(path)
            && let Some(open) = &mut breaker.state.lock().open
        {
            open.probe_at = Time::default();
        }
    }
}

impl Open {
    fn wants_probe(&self, engine: &Engine, epoch: i64) -> bool {
        !self.is_probing && (self.epoch != epoch || self.probe_at <= engine.clock.elapsed())
    }
}

impl Breaker {
    /// How many calls may be in flight, as far as the breaker cares.
    pub fn window(&self) -> usize {
        self.state.lock().window.unwrap_or(usize::MAX)
    }

    /// Why a call for `subject`, an effect's id or a record's key, would not be let through now.
    pub fn check(self: &Arc<Self>, engine: &Engine, config: &Config, subject: &str) -> Result<(), Reason> {
        self.check_within(&mut self.state.lock(), engine, config, subject)
    }

    fn check_within(
        self: &Arc<Self>,
        state: &mut State,
        engine: &Engine,
        config: &Config,
        subject: &str,
    ) -> Result<(), Reason> {
        let Some(open) = state.open.as_ref().filter(|open| !open.wants_probe(engine, config.epoch)) else {
            return Ok(());
        };
        let is_fresh = !state.failed_before.contains_key(&short_hash(&[subject]));
        if is_fresh && !open.is_probing && open.probed_at + FRESH_PROBE <= engine.clock.elapsed() {
            return Ok(());
        }
        let reason = open.reason.clone();
        state.duties.waited_at = engine.clock.real_now();
        self.watch(state, engine);
        Err(reason)
    }

    pub fn admit<'a>(
        self: &'a Arc<Self>,
        engine: &'a Engine,
        config: &Config,
        subject: &str,
    ) -> Result<Call<'a>, Reason> {
        let state = &mut *self.state.lock();
        self.check_within(state, engine, config, subject)?;
        state.open.iter_mut().for_each(|open| open.is_probing = true);
        Ok(Call {
            engine,
            breaker: self,
            subject: short_hash(&[subject]),
            started: engine.clock.real_now(),
            epoch: config.epoch,
            is_probe: state.open.is_some(),
            is_lookup: false,
        })
    }

    fn outage(&self, detail: &str) -> Reason {
        let cause = if self.kind == Kind::Source { Cause::SourceUnavailable } else { Cause::ConnectorUnavailable };
        let (kind, name) = (self.kind.as_str(), quote(&self.name));
        cause.because(format!("the {kind} {name} is paused, since call after call has failed: {detail}")).paused()
    }

    fn lockout(&self, detail: &str) -> Reason {
        let name = quote(&self.name);
        let detail = format!("the connector {name} is paused, since its credentials are refused: {detail}");
        Cause::NotConfigured.because(detail).paused()
    }
}

impl Call<'_> {
    pub fn succeeded(self) {
        let mut state = self.breaker.state.lock();
        state.succeeded_at = Some(self.engine.clock.real_now());
        state.success_began = state.success_began.max(Some(self.started));
        state.is_refusing_newcomers = false;
        drop(state);
        self.answered();
    }

    /// The other side is there, and took the credentials, whatever it said of the request.
    pub fn answered(self) {
        let (state, now) = (&mut *self.breaker.state.lock(), self.engine.clock.real_now());
        state.refused_at.remove(&self.subject);
        state.failed_before.remove(&self.subject);
        match &state.open {
            // It set out before the trouble began.
            Some(_) if !self.is_probe => return,
            Some(_) => {
                state.open = None;
                state.window = Some(2);
                state.duties.recovered();
            }
            None => state.window = state.window.map(|window| window.saturating_add(1)),
        }
        state.failing.clear();
        if state.task_checked_at.is_none_or(|at| now.since(at) >= TASK_CHECK) {
            state.task_checked_at = Some(now);
            state.duties.must_withdraw = true;
        }
        if state.duties.must_withdraw {
            self.breaker.watch(state, self.engine);
        }
    }

    /// There was no answer, or one that says to come back. True if the breaker is now open.
    pub fn failed(self, detail: &str) -> bool {
        let state = &mut *self.breaker.state.lock();
        if self.count_failure(state) || self.is_probe {
            self.open(state, self.breaker.outage(detail));
        }
        state.open.is_some()
    }

    /// A breaker that is open stays so, for the reason that it has. True if it is.
    fn proved_nothing(self) -> bool {
        let state = &mut *self.breaker.state.lock();
        if let Some(reason) = state.open.as_ref().map(|open| open.reason.clone()) {
            self.open(state, reason);
        }
        state.open.is_some()
    }

    /// The provider has refused the credentials. With `may_be_own`, perhaps only for this effect.
    pub fn refused(self, detail: &str, may_be_own: bool) -> Blame {
        let state = &mut *self.breaker.state.lock();
        if state.refused_at.len() >= MOST_SUBJECTS_KEPT {
            state.refused_at.clear();
        }
        let is_repeat = state.refused_at.contains_key(&self.subject);
        let first = *state.refused_at.entry(self.subject).or_insert(self.started);
        let others_got_through = state.success_began.is_some_and(|at| first <= at + SAME_MOMENT);
        state.is_refusing_newcomers |= !others_got_through;
        // Several that are refused right after the last success look like a key that was revoked just then.
        let stands_out = state.succeeded_at.is_some_and(|at| first < at) || state.failing.len() <= 1;
        if is_repeat && stands_out && state.open.is_none() && !state.is_refusing_newcomers {
            return Blame::Effect;
        }
        let is_widespread = self.count_failure(state);
        if may_be_own && !is_repeat && !is_widespread && state.open.is_none() {
            return Blame::Undecided;
        }
        self.open(state, self.breaker.lockout(detail));
        Blame::Connector
    }

    /// True once too many have failed in a row.
    fn count_failure(&self, state: &mut State) -> bool {
        if state.failed_before.len() >= MOST_SUBJECTS_KEPT {
            state.failed_before.clear();
        }
        let is_news = state.failed_before.insert(self.subject, self.is_lookup) != Some(self.is_lookup);
        if is_news && state.failing.len() < FAILURES_TO_OPEN {
            state.failing.insert(self.subject);
        }
        state.failing.len() >= FAILURES_TO_OPEN
    }

    /// Opens the breaker or, after a probe, keeps it open for longer.
    fn open(&self, state: &mut State, reason: Reason) {
        let now = self.engine.clock.elapsed();
        let (since, interval) = match &state.open {
            None => (now, FIRST_PROBE),
            Some(open) if self.is_probe => (open.since, open.interval.doubled(1, RAREST_PROBE)),
            Some(_) => return,
        };
        // Credentials do not mend themselves, so somebody is told at once.
        state.duties.must_report |= reason.code == Cause::NotConfigured || now.since(since) >= BLIP;
        state.duties.waited_at = self.engine.clock.real_now();
        state.open = Some(Open {
            reason,
            since,
            probed_at: now,
            probe_at: now + interval,
            interval,
            is_probing: false,
            epoch: self.epoch,
        });
        self.breaker.watch(state, self.engine);
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.is_probe {
            self.breaker.state.lock().open.iter_mut().for_each(|open| open.is_probing = false);
        }
    }
}
