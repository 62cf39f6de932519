//! Arming, disarming and firing timers.

use super::Machine;
use crate::{Json, Origin, Span, Time, Timer};

/// A timer or an effect that waits this long is the passing of time, not a loop.
pub(super) const REAL_WAIT: Span = Span::seconds(1);

impl Machine<'_> {
    /// Arms the state's timers from the moment it was entered, except those that are spent.
    pub(super) fn arm_state_timers(&mut self, depth: u32) {
        let Some(state) = self.definition().states.get(&self.snapshot.instance.state) else { return };
        let instance = &mut self.snapshot.instance;
        for (name, after) in state.timers.iter().filter(|(name, _)| !instance.spent_timers.contains(*name)) {
            let at = instance.entered_at + *after;
            if instance.timers.get(name).is_none_or(|armed| !armed.of_state || armed.at != at) {
                let depth = if *after >= REAL_WAIT { 0 } else { depth };
                instance.timers.insert(name.clone(), Timer { at, of_state: true, firing: None, depth });
            }
        }
    }

    /// Sets or clears a timer for a proposal.
    pub(super) fn set_timer(&mut self, name: String, at: Option<Time>, depth: u32) {
        self.disarm(&name);
        if let Some(at) = at {
            let depth = if at.since(self.context.now) >= REAL_WAIT { 0 } else { depth };
            self.snapshot.instance.timers.insert(name, Timer { at, of_state: false, firing: None, depth });
        }
    }

    pub(super) fn disarm(&mut self, name: &str) {
        self.touch();
        let instance = &mut self.snapshot.instance;
        if instance.timers.remove(name).is_some_and(|timer| timer.of_state) {
            instance.spent_timers.insert(name.to_owned());
        }
    }

    /// Queues a firing for each timer that is due. The timer stays armed until its firing is decided, so
    /// that re-arming or disarming it meanwhile drops the firing.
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
        let mut due: Vec<_> = timers.map(|(name, timer)| (timer.at, name.clone(), timer.depth)).collect();
        due.sort();
        for (_, name, depth) in due {
            let instance = &mut self.snapshot.instance;
            instance.timers.entry(name.clone()).and_modify(|timer| timer.firing = Some(instance.counts.waiting + 1));
            self.tell(format!("timer:{name}"), Origin::Timer { name }, depth, None, Json::null);
        }
    }
}
