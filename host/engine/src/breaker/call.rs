//! One call that a breaker has let through, and what its result does to the breaker.

use std::sync::Arc;

use stateward_base::{Hash, short_hash};
use stateward_rules::{Cause, Reason, Span, Time};
use stateward_store::overview::Tally;

use super::{
    circuit::Breaker,
    state::{Open, State},
};

/// How many different effects or keys must fail in a row. One that keeps failing counts once,
/// since the cause may be in its own request.
const FAILURES_TO_OPEN: usize = 10;
const FIRST_PROBE: Span = Span::seconds(1);
const RAREST_PROBE: Span = Span::seconds(30);
/// A shorter outage opens no task.
const REPORT_AFTER: Span = Span::seconds(10);
/// A request that began this soon after one that has succeeded was sent while the credentials
/// worked.
const SUCCESS_MARGIN: Span = Span::seconds(1);
const MOST_SUBJECTS_KEPT: usize = 4096;
/// How often a breaker that is closed looks for a task that another host, or an earlier run, has
/// left open.
const TASK_CHECK: Span = Span::minutes(1);

/// A call that the breaker has let through. Dropping it reports nothing.
pub struct Call<'a> {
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

impl Breaker {
    /// Like [`Self::check`], for a call that is made now.
    pub fn admit(self: &Arc<Self>, epoch: i64, subject: &str) -> Result<Call<'_>, Reason> {
        let state = &mut *self.state.lock();
        self.check_locked(state, epoch, subject)?;
        if let Some(open) = &mut state.open {
            open.is_probing = true;
        }
        Ok(Call {
            breaker: self,
            subject: short_hash(&[subject]),
            started: self.clock.real_now(),
            epoch,
            is_probe: state.open.is_some(),
            is_lookup: false,
        })
    }
}

impl Call<'_> {
    pub fn succeeded(self) {
        let mut state = self.breaker.state.lock();
        state.succeeded_at = Some(self.breaker.clock.real_now());
        state.success_began = state.success_began.max(Some(self.started));
        state.is_refusing_newcomers = false;
        drop(state);
        self.answered();
    }

    /// The other side is there, and took the credentials, whatever it said of the request.
    pub fn answered(self) {
        let now = self.breaker.clock.real_now();
        self.tally(|tally| {
            tally.sample.done += 1;
            tally.calls.answered_at = now;
        });
        let state = &mut *self.breaker.state.lock();
        state.refused_at.remove(&self.subject);
        state.failed_before.remove(&self.subject);
        match &state.open {
            // It set out before the trouble began.
            Some(_) if !self.is_probe => return,
            Some(_) => {
                state.open = None;
                state.window = Some(2);
                state.work.recovered();
            }
            None => state.window = state.window.map(|window| window.saturating_add(1)),
        }
        state.failing.clear();
        if state
            .task_checked_at
            .is_none_or(|at| now.since(at) >= TASK_CHECK)
        {
            state.task_checked_at = Some(now);
            state.work.must_withdraw_task = true;
        }
        if state.work.must_withdraw_task {
            self.breaker.alert_monitor(state);
        }
    }

    /// There was no answer, or one that says to come back. True if the breaker is now open.
    pub fn failed(self, detail: &str) -> bool {
        self.tally_failure();
        let state = &mut *self.breaker.state.lock();
        if self.count_failure(state) || self.is_probe {
            self.open(state, self.breaker.outage(detail));
        }
        state.open.is_some()
    }

    /// The source has asked not to be read for `wait`. That opens the breaker, and holds back its
    /// probes.
    pub fn was_told_to_wait(self, detail: &str, wait: Span) {
        self.tally_failure();
        let state = &mut *self.breaker.state.lock();
        self.open(state, self.breaker.asked_to_wait(detail));
        if let Some(open) = &mut state.open {
            open.quiet_until = open.quiet_until.max(self.breaker.clock.elapsed() + wait);
        }
    }

    /// A lookup got no answer, and `is_down` if that was the provider's failure. True if the
    /// breaker is now open.
    pub fn lookup_failed(mut self, is_down: bool, detail: &str) -> bool {
        self.is_lookup = true;
        if is_down && !self.is_probe {
            return self.failed(detail);
        }
        if is_down {
            self.tally_failure();
        }
        // It proved nothing, so a breaker that is open stays so, for the reason that it has.
        let state = &mut *self.breaker.state.lock();
        if let Some(reason) = state.open.as_ref().map(|open| open.reason.clone()) {
            self.open(state, reason);
        }
        state.open.is_some()
    }

    /// The provider has refused the credentials. With `may_be_own`, perhaps only for this effect.
    pub fn refused(self, detail: &str, may_be_own: bool) -> Blame {
        self.tally_failure();
        let state = &mut *self.breaker.state.lock();
        if state.refused_at.len() >= MOST_SUBJECTS_KEPT {
            state.refused_at.clear();
        }
        let is_repeat = state.refused_at.contains_key(&self.subject);
        let first = *state.refused_at.entry(self.subject).or_insert(self.started);
        let others_got_through = state
            .success_began
            .is_some_and(|at| first <= at + SUCCESS_MARGIN);
        state.is_refusing_newcomers |= !others_got_through;
        // Several that are refused right after the last success look like a key that was revoked
        // just then.
        let stands_out =
            state.succeeded_at.is_some_and(|at| first < at) || state.failing.len() <= 1;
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

    fn tally(&self, change: impl FnOnce(&mut Tally)) {
        let breaker = self.breaker;
        let path = breaker.kind.path(&breaker.name);
        breaker.activity.note(&breaker.tenant, path, change);
    }

    fn tally_failure(&self) {
        let now = self.breaker.clock.real_now();
        self.tally(|tally| {
            tally.sample.failed += 1;
            tally.calls.failed_at = now;
        });
    }

    /// True once too many have failed in a row.
    fn count_failure(&self, state: &mut State) -> bool {
        if state.failed_before.len() >= MOST_SUBJECTS_KEPT {
            state.failed_before.clear();
        }
        let is_news =
            state.failed_before.insert(self.subject, self.is_lookup) != Some(self.is_lookup);
        if is_news && state.failing.len() < FAILURES_TO_OPEN {
            state.failing.insert(self.subject);
        }
        state.failing.len() >= FAILURES_TO_OPEN
    }

    /// Opens the breaker or, after a probe, keeps it open for longer.
    fn open(&self, state: &mut State, reason: Reason) {
        let now = self.breaker.clock.elapsed();
        let (since, interval) = match &state.open {
            None => (now, FIRST_PROBE),
            Some(open) if self.is_probe => (open.since, open.interval.doubled(1, RAREST_PROBE)),
            Some(_) => return,
        };
        // Credentials do not mend themselves, so somebody is told at once.
        state.work.must_open_task |=
            reason.code == Cause::NotConfigured || now.since(since) >= REPORT_AFTER;
        state.work.waited_at = self.breaker.clock.real_now();
        state.open = Some(Open {
            reason,
            since,
            probed_at: now,
            probe_at: now + interval,
            quiet_until: Time::default(),
            interval,
            is_probing: false,
            epoch: self.epoch,
        });
        self.breaker.alert_monitor(state);
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.is_probe {
            self.breaker
                .state
                .lock()
                .open
                .iter_mut()
                .for_each(|open| open.is_probing = false);
        }
    }
}
