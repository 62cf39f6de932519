//! Once the faults have stopped, everything comes to an end or waits for a person who has been
//! asked.

use stateward_base::Hash;
use stateward_rules::{Anchor, Status, Task};

use super::model::{Declared, Judge};
use crate::workflow::Phase;

impl Judge<'_> {
    /// Nothing is on the agenda, so whatever is still open must be waiting for a person.
    pub fn idle(&self) {
        self.check_all_told();
        let model = &*self.model;
        let is_blocked = |hash: Hash| {
            model
                .unfinished_tasks()
                .any(|(instance, task)| *instance == hash && task.anchor == Anchor::Inbox)
        };
        for (id, effect) in model.effects.iter().filter(|(_, effect)| effect.is_open()) {
            let stored = effect.stored.as_ref().unwrap();
            let has_task = model
                .unfinished_tasks()
                .any(|(_, task)| task.anchor == Anchor::Effect && task.effect.as_ref() == Some(id));
            let is_ahead = |other: &Declared| {
                // After a restore, a later twin may have been the one that was sent.
                let is_in_doubt = other.stored.as_ref().unwrap().status() == Status::NeedsHuman;
                other.is_predecessor_of(effect)
                    || (other.is_twin_of(effect)
                        && (other.revision < effect.revision || is_in_doubt))
            };
            let is_in_line = model
                .effects
                .values()
                .any(|other| other.is_open() && is_ahead(other));
            let is_held_up = is_blocked(effect.instance)
                && self.has_live_run(effect)
                && stored.status() != Status::NeedsHuman;
            assert!(
                has_task || is_in_line || is_held_up,
                "stuck: {id} is {}",
                stored.explanation()
            );
        }
        for (_, instance) in model
            .instances
            .iter()
            .filter(|(hash, _)| !is_blocked(**hash))
        {
            for (id, event) in &instance.queued {
                let is_held = event.may_be_held
                    && match instance.phase {
                        Phase::New | Phase::Open => true,
                        Phase::Paused => false,
                        Phase::Done => self.chaos.parameters.has_runs,
                    };
                assert!(is_held, "event lost: {id} was queued and never decided");
            }
        }
    }

    /// People have also finished every task that something waits on.
    pub fn end(&self) {
        let model = &*self.model;
        for (id, effect) in &model.effects {
            let stored = effect.stored.as_ref().unwrap();
            assert!(
                !stored.status().is_open(),
                "stuck: {id} is {}",
                stored.explanation()
            );
            let is_notice =
                |task: &Task| task.anchor == Anchor::Notice && task.effect.as_ref() == Some(id);
            let is_reported =
                effect.is_reported || model.tasks.values().any(|(_, task)| is_notice(task));
            assert!(
                is_reported || !matches!(stored.status(), Status::Failed | Status::Stale),
                "silent ending: {id}"
            );
        }
        for instance in model.instances.values() {
            let have_fired =
                instance.poke.is_none() && (instance.is_nudged || instance.phase != Phase::Open);
            assert!(have_fired, "wrong timer: one never fired");
        }
        self.check_all_joined();
        for id in &model.acknowledged {
            assert!(model.has_accepted(id), "event lost: {id} was acknowledged");
        }
    }
}
