//! Brings a task into line with the directory, after a person was removed or has left a group.

use super::Machine;
use crate::{Anchor, Effect, Task, TaskEvent, TaskType};

impl Machine<'_> {
    /// `removed` are the subjects of people who are gone.
    pub fn review(&mut self, stored: Task, removed: &[String]) {
        let directory = self.context.directory;
        let task = self.current_task(stored);
        let Some(mut task) = task.filter(|task| task.is_outdated(directory, removed)) else {
            return;
        };
        let former_owner = task.release_if_ownerless(directory, removed);
        if let Some(request) = &mut task.request {
            let is_unrecorded = |by: &String| removed.contains(by);
            (request.given).retain(|it| it.membership.is_some() || !is_unrecorded(&it.by));
        }
        self.save_task(&task);
        match (task.anchor, task.effect.clone()) {
            (Anchor::Effect, Some(id)) => {
                self.update(&id, |machine, effect| {
                    machine.review_effect(effect, task, former_owner);
                });
            }
            (Anchor::Inbox, _) => {
                if let Some(stall) = &mut self.snapshot.instance.stall {
                    stall.task = Some(task);
                }
            }
            _ => {}
        }
    }

    fn review_effect(&mut self, effect: &mut Effect, task: Task, former_owner: Option<String>) {
        effect.task = Some(task.clone());
        if let Some(request) = task.request {
            self.update_request(effect, request.demand);
            self.wait_for_approvers(effect);
        } else if task.task_type == TaskType::Handoff {
            let declined = Task {
                owner: former_owner,
                ..task
            };
            self.enqueue_task_event(effect, &declined, TaskEvent::Declined, 0);
            self.watch_handoff(effect);
        }
    }
}
