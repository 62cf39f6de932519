//! Beginning a run, and what an instance does while it has none: before its first starting event,
//! and once it is final.

use std::borrow::Cow;

use super::Machine;
use crate::{
    Active, Cause, EarlierRun, Effect, Instance, Json, Reason, RunNumber, Snapshot, Time, Waiting,
    is_host_event,
    name::{list, quote},
};

impl Snapshot {
    /// The instance as the guest finds it. Without a run under way, that is the beginning of the
    /// next, which becomes real only if the event is applied.
    pub fn for_step(&self, workflow: &Active, now: Time) -> Cow<'_, Self> {
        if self.instance.is_running() {
            return Cow::Borrowed(self);
        }
        let mut instance = self.instance.clone();
        instance.begin_run(workflow, now);
        Cow::Owned(Self {
            exists: self.exists,
            instance,
            // Those of earlier runs still count against the limit.
            effects: self.effects.clone(),
            ..Self::default()
        })
    }
}

impl Instance {
    fn begin_run(&mut self, workflow: &Active, now: Time) {
        if let Some(finished_at) = self.finished_at.filter(|_| !self.unstarted) {
            if self.earlier_runs.len() >= EarlierRun::MOST_KEPT {
                self.earlier_runs.remove(0);
            }
            self.earlier_runs.push(EarlierRun {
                run: self.run,
                state: self.state.clone(),
                revision: self.revision,
                version: self.version,
                started_at: self.run_started_at(),
                finished_at,
            });
            self.run = RunNumber(self.run.0 + 1);
        }
        self.unstarted = false;
        self.started_at = Some(now).filter(|now| *now != self.created_at);
        self.finished_at = None;
        self.terminated = None;
        self.state.clone_from(&workflow.definition.initial);
        self.entered_at = now;
        self.data = Json::null();
        self.data_version = workflow.definition.data_version;
        self.revision = 0;
        self.version = workflow.version;
        self.spent_timers.clear();
        self.requesters.clear();
        self.counts.endings = 0;
    }
}

impl Machine<'_> {
    /// Begins a run for the starting event that is about to be applied.
    pub(super) fn begin_run(&mut self, event: &Waiting) {
        if self.snapshot.instance.finished_at.is_some() {
            self.discard_host_events();
            self.changes.prior_outcomes.clear();
            self.changes.forgets_prior_outcomes = true;
        }
        self.snapshot
            .instance
            .begin_run(self.context.workflow, self.context.now);
        self.provenance = self.inherited_from(event);
        self.arm_state_timers(0);
    }

    /// Those that wait behind a starting event are about the run before it.
    fn discard_host_events(&mut self) {
        let is_stale = |event: &Waiting| is_host_event(&event.event_type);
        let waiting = self.snapshot.inbox.iter().chain(&self.snapshot.held);
        let stale = Vec::from_iter(waiting.filter(|event| is_stale(event)).cloned());
        if !stale.is_empty() {
            self.purge(is_stale);
        }
        for event in &stale {
            self.discard(event);
        }
    }

    /// Whether the run that declared `effect` can still hear of it, or call it off.
    pub(super) fn has_live_run(&self, effect: &Effect) -> bool {
        let instance = &self.snapshot.instance;
        effect.run == instance.run && instance.is_running()
    }

    /// Whether a run is under way, or one is to come that may take an event of this type.
    pub(super) fn may_meet_a_run(&self, event_type: &str) -> bool {
        let definition = self.definition();
        let starts = |event: &Waiting| definition.starts(&event.event_type);
        self.snapshot.instance.is_running()
            || definition.starts(event_type)
            || self.may_hold(event_type)
            || self.snapshot.inbox.iter().any(starts)
    }

    /// Whether an event of this type that has no edge waits for one. A sender's may wait for a run.
    pub(super) fn may_hold(&self, event_type: &str) -> bool {
        let definition = self.definition();
        definition.holds_early(event_type)
            && (self.snapshot.instance.is_running()
                || (definition.has_starts() && !is_host_event(event_type)))
    }

    /// Once a run is final, refuses what was held for it and never taken. Otherwise a stray event
    /// of one run would decide the next. What came after a starting event belongs to that one's run.
    pub(super) fn refuse_leftovers(&mut self) {
        if self.snapshot.instance.is_running() || self.snapshot.instance.unstarted {
            return;
        }
        let definition = self.definition();
        let waiting = self.snapshot.inbox.iter().chain(&self.snapshot.held);
        let starting = waiting.filter(|event| definition.starts(&event.event_type));
        let next_run = starting.map(|event| event.number).min();
        self.refuse_held(|event| next_run.is_none_or(|start| event.number < start));
    }

    /// A held event would keep a final instance, and its data, for ever. So it waits only for
    /// `keep_for`.
    pub(super) fn expire_held(&mut self) {
        let now = self.context.now;
        if self.held_until().is_some_and(|until| until <= now) {
            let keep_for = self.definition().keep_for;
            self.refuse_held(|event| event.received_at + keep_for <= now);
        }
    }

    pub(super) fn held_until(&self) -> Option<Time> {
        self.snapshot.instance.finished_at?;
        Some(self.snapshot.held.first()?.received_at + self.definition().keep_for)
    }

    /// Refuses those that are `unwanted`, of the events that would be held for the next run.
    fn refuse_held(&mut self, unwanted: impl Fn(&Waiting) -> bool) {
        let mut held = std::mem::take(&mut self.snapshot.held);
        let is_refused = |event: &mut Waiting| self.may_hold(&event.event_type) && unwanted(event);
        let refused = Vec::from_iter(held.extract_if(.., is_refused));
        self.snapshot.held = held;
        for event in &refused {
            self.remove_waiting(event.number);
            self.discard(event);
        }
    }

    /// Starts an instance that waited for a starting event, under a version that has none.
    pub(super) fn start_if_nothing_would(&mut self) {
        if self.snapshot.instance.unstarted && !self.definition().has_starts() {
            self.snapshot
                .instance
                .begin_run(self.context.workflow, self.context.now);
        }
    }

    /// Why an instance with no run under way does not take this type.
    pub(super) fn no_run(&self, event_type: &str) -> Reason {
        let instance = &self.snapshot.instance;
        let definition = self.definition();
        let starting = list(definition.starting_types());
        let quoted = quote(event_type);
        if instance.unstarted && instance.terminated.is_none() {
            let cause = match definition.takes(event_type) {
                true => Cause::NotStarted,
                false => Cause::NoEdge,
            };
            return cause.because(format!(
                "the instance has not started, and {quoted} does not start it; events that do: \
                 {starting}"
            ));
        }
        if instance.terminated.is_some() {
            return Cause::NoEdge.because(format!(
                "no edge takes {quoted}, since the instance has been terminated"
            ));
        }
        let would_start = definition.edge(&definition.initial, event_type).is_some();
        let advice = if definition.has_starts() {
            format!("; events that begin a new run: {starting}")
        } else if would_start && !is_host_event(event_type) {
            "; to have it begin a new run, declare it with `\"starts\": true`".to_owned()
        } else {
            String::new()
        };
        let state = quote(&instance.state);
        Cause::NoEdge.because(format!(
            "no edge takes {quoted} in {state}, which is final{advice}"
        ))
    }
}
