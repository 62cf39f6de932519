//! Arming, disarming and firing timers.

use super::Machine;
use crate::{
    EventType, Json, NameKind, Origin, PlannedTimer, Provenance, Span, Time, Timer, Waiting,
    derived_seed,
};

/// A timer or an effect that waits this long is the passing of time, not a loop.
pub(super) const REAL_WAIT: Span = Span::seconds(1);

impl Machine<'_> {
    /// Arms the state's timers from the moment it was entered, except those that are spent.
    pub(super) fn arm_state_timers(&mut self, depth: u32) {
        let state = self.definition().states.get(&self.snapshot.instance.state);
        let Some(state) = state.filter(|_| !self.snapshot.instance.unstarted) else {
            return;
        };
        for (name, after) in &state.timers {
            let provenance = self.passed_to_timer(name, *after);
            let instance = &mut self.snapshot.instance;
            let at = instance.entered_at + *after;
            let is_armed = instance
                .timers
                .get(name)
                .is_some_and(|armed| armed.of_state && armed.at == at);
            if !is_armed && !instance.spent_timers.contains(name) {
                let depth = if *after >= REAL_WAIT { 0 } else { depth };
                instance.timers.insert(
                    name.clone(),
                    Timer {
                        at,
                        of_state: true,
                        firing: None,
                        depth,
                        provenance,
                        recurrence: None,
                    },
                );
            }
        }
    }

    /// Has the initial state's timers inherit from the event that creates the instance.
    pub(super) fn begin_with(&mut self, event: &Waiting) {
        if !self.snapshot.exists && !self.snapshot.instance.timers.is_empty() {
            self.provenance = self.inherited_from(event);
            self.snapshot.instance.timers.clear();
            self.arm_state_timers(0);
        }
    }

    fn passed_to_timer(&self, name: &str, delay: Span) -> Provenance {
        let provenance = self.after_delay(delay);
        if provenance.seed == 0 {
            return provenance;
        }
        let name = self.context.workflow.first_name(NameKind::Timer, name);
        Provenance {
            seed: derived_seed(provenance.seed, &[name]),
            ..provenance
        }
    }

    /// Sets or clears a timer for a proposal.
    pub(super) fn set_timer(&mut self, planned: PlannedTimer, depth: u32) {
        let PlannedTimer {
            name,
            at,
            recurrence,
        } = planned;
        self.disarm(&name);
        if let Some(at) = at {
            let mut delay = at.since(self.context.now);
            // Its occurrences are a second apart at least, however soon the first comes.
            if recurrence.is_some() {
                delay = delay.max(REAL_WAIT);
            }
            let depth = if delay >= REAL_WAIT { 0 } else { depth };
            let timer = Timer {
                at,
                of_state: false,
                firing: None,
                depth,
                provenance: self.passed_to_timer(&name, delay),
                recurrence: recurrence.map(Box::new),
            };
            self.snapshot.instance.timers.insert(name, timer);
        }
    }

    /// Sets or clears a timer for a person. One that is armed stays what it is: its state's or a
    /// recurring one, and the cause of the same effects.
    pub(super) fn move_timer(&mut self, name: &str, at: Option<Time>) {
        let instance = &self.snapshot.instance;
        let state = self.definition().states.get(&instance.state);
        let timer = instance.timers.get(name).cloned().unwrap_or_else(|| Timer {
            at: Time::MAX,
            of_state: state.is_some_and(|state| state.timers.contains_key(name)),
            firing: None,
            depth: 0,
            provenance: Provenance::default(),
            recurrence: None,
        });
        self.disarm(name);
        let Some(at) = at else {
            return;
        };
        let instance = &mut self.snapshot.instance;
        // Or an upgrade would put it back to its state's time.
        if timer.of_state {
            instance.spent_timers.insert(name.to_owned());
        }
        let moved = Timer {
            at,
            firing: None,
            depth: 0,
            ..timer
        };
        instance.timers.insert(name.to_owned(), moved);
    }

    /// Disarms a timer whose firing has been dealt with. One that recurs moves on to its first
    /// occurrence after now, so those that it has missed give no firings of their own.
    pub(super) fn finish_firing(&mut self, name: &str) {
        let next = self.next_occurrence(name);
        self.disarm(name);
        let timers = &mut self.snapshot.instance.timers;
        timers.extend(next.map(|timer| (name.to_owned(), timer)));
    }

    fn next_occurrence(&self, name: &str) -> Option<Timer> {
        let timer = self.snapshot.instance.timers.get(name)?;
        let cron = timer.recurrence.as_ref()?.parse().ok()?;
        let at = cron.next_after(timer.at.max(self.context.now))?;
        let later = |after: Span| (at + after).since(timer.at).min(Span::MAX);
        let next = Timer {
            at,
            firing: None,
            provenance: Provenance {
                replayed: timer.provenance.replayed.map(later),
                ..timer.provenance
            },
            ..timer.clone()
        };
        // A new version may have dropped it.
        self.definition().has(NameKind::Timer, name).then_some(next)
    }

    fn disarm(&mut self, name: &str) {
        self.touch();
        let instance = &mut self.snapshot.instance;
        if instance
            .timers
            .remove(name)
            .is_some_and(|timer| timer.of_state)
        {
            instance.spent_timers.insert(name.to_owned());
        }
    }

    /// Queues a firing for each timer that is due. The timer stays armed until its firing is
    /// decided, so that re-arming or disarming it meanwhile drops the firing.
    pub(super) fn fire_timers(&mut self) {
        if !self.snapshot.exists {
            return;
        }
        let timers = self
            .snapshot
            .instance
            .timers
            .iter()
            .filter(|(_, timer)| timer.firing.is_none() && timer.at <= self.context.now);
        let mut due: Vec<_> = timers
            .map(|(name, timer)| (name.clone(), timer.clone()))
            .collect();
        due.sort_by_key(|(_, timer)| timer.at);
        for (
            name,
            Timer {
                at,
                depth,
                mut provenance,
                recurrence,
                ..
            },
        ) in due
        {
            // No step has set it, but a new version, which may have been active in lost history
            // too.
            if provenance.seed == 0 && self.hosting.is_some() {
                provenance.seed = derived_seed(
                    at.millis(),
                    &[self.context.workflow.first_name(NameKind::Timer, &name)],
                );
                provenance.replayed = self.restore().map(|restore| restore.delay_of(at));
            }
            // Each occurrence is an event of its own, with effects of its own.
            if recurrence.is_some() && provenance.seed != 0 {
                provenance.seed = derived_seed(provenance.seed, &[&at.to_string()]);
            }
            let instance = &mut self.snapshot.instance;
            instance
                .timers
                .entry(name.clone())
                .and_modify(|timer| timer.firing = Some(instance.counts.waiting + 1));
            self.enqueue_host_event(
                EventType::Timer(&name).to_string(),
                Origin::Timer { name },
                depth,
                provenance,
                None,
                Json::null,
            );
        }
    }
}
