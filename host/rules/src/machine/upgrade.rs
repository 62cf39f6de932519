//! Bringing an instance up to the active version, the first time it is touched after an activation.

use std::collections::BTreeMap;

use super::Machine;
use crate::{States, TaskStatus};

impl Machine<'_> {
    pub(super) fn upgrade(&mut self) {
        let (workflow, behind) = (self.context.workflow, self.snapshot.instance.generation);
        if behind >= workflow.generation {
            return;
        }
        self.touch();
        for renamed in workflow.renames.range(behind + 1..).map(|(_, renamed)| renamed) {
            self.rename(renamed);
        }
        self.snapshot.instance.generation = workflow.generation;
        if self.snapshot.instance.finished_at.is_some() {
            return;
        }
        self.snapshot.instance.version = workflow.version;

        let task = self.snapshot.instance.stall.as_mut().and_then(|stall| stall.task.take());
        self.finish_task(task, TaskStatus::Completed, &format!("version {} runs the event again", workflow.version));
        self.retry_first("");
        self.rearm();
        self.finish_if_final();
        self.release_held();
        // Two states may have been renamed into one, or one out of an effect's `valid_in`.
        self.cancel_unwanted(&[]);
    }

    fn rename(&mut self, renamed: &BTreeMap<String, String>) {
        let rename = |state: &mut String| {
            if let Some(new) = renamed.get(state) {
                state.clone_from(new);
            }
        };
        rename(&mut self.snapshot.instance.state);
        for id in
            self.effects_where(|effect| effect.rules.valid_in.listed().iter().any(|state| renamed.contains_key(state)))
        {
            self.update(&id, |_, effect| {
                if let States::Listed(states) = &mut effect.rules.valid_in {
                    states.iter_mut().for_each(rename);
                }
            });
        }
    }

    fn rearm(&mut self) {
        let state = self.definition().states.get(&self.snapshot.instance.state);
        let timers = &mut self.snapshot.instance.timers;
        timers.retain(|name, timer| !timer.of_state || state.is_some_and(|state| state.timers.contains_key(name)));
        // What a proposal set outranks what the state would arm.
        let proposed: Vec<_> = timers.extract_if(.., |_, timer| !timer.of_state).collect();
        self.arm_state_timers(0);
        self.snapshot.instance.timers.extend(proposed);
    }
}
