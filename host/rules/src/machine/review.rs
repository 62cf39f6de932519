//! Brings tasks and approved effects into line with the directory, after a person was removed or
//! has left a group.

use super::Machine;
use crate::{Anchor, ApprovalRules, Effect, EffectId, Status, Task, TaskEvent, TaskType};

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
            (request.given)
                .retain(|it| it.membership.is_some() || !it.is_removed(directory, removed));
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

    /// Makes an effect stale now if its approvals are revoked, and not only when it is next due.
    /// `connector` is what its connector demands for its payload.
    pub fn review_approvals(
        &mut self,
        id: &EffectId,
        connector: &ApprovalRules,
        removed: &[String],
    ) {
        let directory = self.context.directory;
        let effect = self.open_effect(id);
        let Some(effect) = effect.filter(|it| it.has_outdated_approval(directory, removed)) else {
            return;
        };
        let mut approvals = effect.approvals.iter();
        let gone = approvals.find(|it| it.is_removed(directory, removed));
        let left_group = || {
            effect
                .demand(connector)
                .revocation(&effect.approvals, directory)
        };
        if let Some(reason) = gone.map(|it| it.removal()).or_else(left_group) {
            self.update(id, |machine, effect| {
                machine.abandon(effect, Status::Stale, reason)
            });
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
