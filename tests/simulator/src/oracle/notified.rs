//! What the oracle knows of tasks and their messages.

use std::collections::{BTreeMap, BTreeSet};

use stateward_rules::{Effect, EffectId, Status, Task, TaskId, TaskStatus, Time};

use crate::{notified, rows::Written};

#[derive(Clone, Default)]
pub struct NotificationModel {
    pub(super) tasks: BTreeMap<TaskId, Notified>,
    /// The messages that the service has taken.
    pub(super) taken: BTreeSet<String>,
    /// Those that may never have left.
    pub(super) in_doubt: BTreeSet<EffectId>,
}

#[derive(Clone, Default)]
pub(super) struct Notified {
    holder: Option<(TaskStatus, Option<String>)>,
    /// How often its status or its owner has changed.
    pub changes: u32,
    pub messages: u32,
    /// In true time.
    pub ended_at: Option<Time>,
}

impl NotificationModel {
    pub(super) fn commit(&mut self, written: &[Written], now: Time) {
        for row in written {
            match (&*row.table, notified::is_outbox(&row.instance)) {
                ("tasks", false) => self.task(row.read(), now),
                ("effects", true) => {
                    let effect: Effect = row.read();
                    if effect.status() == Status::NeedsHuman {
                        self.in_doubt.insert(effect.id);
                    }
                }
                _ => {}
            }
        }
    }

    fn task(&mut self, task: Task, now: Time) {
        let notified = self.tasks.entry(task.id).or_default();
        let holder = Some((task.status, task.owner));
        notified.changes += u32::from(notified.holder != holder);
        notified.holder = holder;
        if task.status.is_finished() {
            notified.ended_at.get_or_insert(now);
        }
    }
}
