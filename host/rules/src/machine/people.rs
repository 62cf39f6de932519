//! What a person's action on a task does.

use super::{
    Machine,
    approvals::unapprovable,
    assignment::{done_by, not_allowed},
    outcome::check_output,
};
use crate::{
    Action, Actor, Anchor, ApprovalRules, Cause, Effect, EventOutcome, JournalRecord, Json, Origin,
    Reason, Status, Step, Task, TaskEvent, TaskStatus, TaskType, TimelineKind,
};

impl Machine<'_> {
    /// Acts on the task `stored`. `demand` is what its effect's connector demands for that payload.
    ///
    /// A refused approval may have made the effect stale, so the changes commit even after an
    /// error.
    pub fn act(
        &mut self,
        stored: Task,
        actor: &Actor,
        action: Action,
        demand: &ApprovalRules,
    ) -> Result<Task, Reason> {
        let gone = || Cause::TaskConflict.because("what the task was about has gone");
        let task = self.current_task(stored).ok_or_else(gone)?;
        let id = task.id.clone();
        if !task.allows(action.kind()) {
            return Err(not_allowed(&task, &action));
        }
        let action = self.well_formed_action(action)?;
        self.fire_timers();
        match (task.anchor, task.effect.clone()) {
            (Anchor::Effect, Some(effect)) => {
                self.update(&effect, |machine, effect| {
                    machine.act_on_effect(effect, task, actor, action, demand)
                })
                .ok_or_else(gone)??;
            }
            (Anchor::Inbox, _) => self.act_on_inbox(task, actor, action)?,
            _ => self.act_on_notice(task, actor, action)?,
        }
        self.changes.tasks.get(&id).cloned().ok_or_else(gone)
    }

    /// The task as it is now. `stored` may be older than the snapshot, and must not reach what has
    /// taken its place.
    pub(super) fn current_task(&self, stored: Task) -> Option<Task> {
        let task = self
            .changes
            .tasks
            .get(&stored.id)
            .cloned()
            .unwrap_or(stored);
        let live = match task.anchor {
            _ if task.status.is_finished() => return Some(task),
            Anchor::Notice | Anchor::Incident => return Some(task),
            Anchor::Inbox => &self.snapshot.instance.stall.as_ref()?.task,
            Anchor::Effect => &self.snapshot.effects.get(task.effect.as_ref()?)?.task,
        };
        live.clone().filter(|live| live.id == task.id)
    }

    /// An answer reaches the guest in an event, so it is held to the same limits.
    fn well_formed_action(&self, action: Action) -> Result<Action, Reason> {
        let Action::Complete { answer } = action else {
            return Ok(action);
        };
        let limits = self.context.limits;
        let bytes = answer.as_str().len() as u64;
        if bytes > limits.event_bytes {
            return Err(Cause::TooLarge.because(format!(
                "the answer has {bytes} bytes; the limit is {}",
                limits.event_bytes
            )));
        }
        match Json::parse(answer.as_str(), limits.depth()) {
            Ok(answer) => Ok(Action::Complete { answer }),
            Err(error) => Err(Cause::InvalidRequest.because(format!("in the answer, {error}"))),
        }
    }

    fn act_on_notice(
        &mut self,
        mut task: Task,
        actor: &Actor,
        action: Action,
    ) -> Result<(), Reason> {
        if let Action::Complete { answer } = action {
            task.answer = Some(answer);
            self.finish_task(
                Some(task),
                TaskStatus::Completed,
                &done_by("completed", actor),
            );
            return Ok(());
        }
        self.change_assignment(&mut task, actor, action).map(drop)
    }

    fn act_on_inbox(
        &mut self,
        mut task: Task,
        actor: &Actor,
        action: Action,
    ) -> Result<(), Reason> {
        let finishes = matches!(action, Action::Retry | Action::Skip);
        let skips = matches!(action, Action::Skip);
        if !finishes {
            self.change_assignment(&mut task, actor, action)?;
        }
        if let Some(stall) = &mut self.snapshot.instance.stall {
            stall.task = (!finishes).then(|| task.clone());
        }
        if !finishes {
            return Ok(());
        }
        let resolution = done_by(if skips { "skipped" } else { "retried" }, actor);
        let log = task.log.clone();
        let evidence = task.evidence.clone();
        self.finish_task(Some(task), TaskStatus::Completed, &resolution);
        match self.snapshot.inbox.front().cloned().filter(|_| skips) {
            Some(event) => {
                self.pop_inbox(&resolution);
                if let Origin::Timer { name } = &event.origin {
                    self.finish_firing(name);
                }
                let consequence = self.pass_over_group_event(&event);
                let reason = Some(Cause::Blocked.because(resolution + &consequence));
                self.journal(JournalRecord::Step(Step {
                    reason: reason.clone(),
                    log,
                    evidence,
                    ..self.step_record(&event, EventOutcome::Skipped)
                }));
                self.answer(&event, EventOutcome::Skipped, reason);
            }
            None => self.retry_first(&resolution),
        }
        Ok(())
    }

    fn act_on_effect(
        &mut self,
        effect: &mut Effect,
        mut task: Task,
        actor: &Actor,
        action: Action,
        demand: &ApprovalRules,
    ) -> Result<(), Reason> {
        // People act on what is true now, which the scheduler may not have caught up with.
        if let Some(reason) = self
            .expiry_reason(effect)
            .filter(|_| task.task_type != TaskType::Exception)
        {
            self.abandon(effect, Status::Stale, reason.clone());
            return Err(reason);
        }
        if task.task_type == TaskType::Approval {
            let demand = effect.demand(demand);
            if let Some(reason) = unapprovable(&demand) {
                self.abandon(effect, Status::Failed, reason.clone());
                return Err(Cause::TaskConflict.because(reason.detail));
            }
            self.update_request(effect, demand);
            task = effect.task.clone().unwrap_or(task);
        }
        match action {
            Action::Approve { intent, changed } => {
                self.approve(effect, task, actor, &intent, changed.as_ref())
            }
            Action::Recheck { changed } => self.recheck(effect, changed.as_ref()),
            Action::Deny { reason } => self.deny(effect, task, actor, reason),
            Action::Resolve { applied } => self.resolve(effect, actor, applied),
            Action::Retry => {
                self.finish_task(
                    effect.task.take(),
                    TaskStatus::Completed,
                    &done_by("retried", actor),
                );
                self.make_due(effect);
                Ok(())
            }
            Action::Complete { answer } => {
                task.check_owner(actor, self.context.directory)?;
                check_output(effect, Some(&answer))
                    .map_err(|error| Cause::InvalidRequest.because(error))?;
                task.answer = Some(answer.clone());
                self.enqueue_task_event(effect, &task, TaskEvent::Completed, 0);
                effect.task = None;
                effect.reset_loop_depth();
                self.finish_task(
                    Some(task),
                    TaskStatus::Completed,
                    &done_by("completed", actor),
                );
                self.succeed(
                    effect,
                    &done_by("completed", actor),
                    Some(answer),
                    Vec::new(),
                );
                Ok(())
            }
            action => {
                let before = task.clone();
                // It was accepted in time, so the next owner has as long as the first had.
                if task.status == TaskStatus::Accepted && matches!(action, Action::Assign { .. }) {
                    let within = effect.handoff.as_ref().and_then(|it| it.accept_within);
                    task.accept_by = within.map(|within| self.context.now + within);
                    task.told_overdue = false;
                }
                let task_event = self.change_assignment(&mut task, actor, action)?;
                effect.task = Some(task.clone());
                if task.task_type == TaskType::Handoff {
                    self.tell_of_assignment(effect, before, &task, task_event);
                }
                Ok(())
            }
        }
    }

    fn change_assignment(
        &mut self,
        task: &mut Task,
        actor: &Actor,
        action: Action,
    ) -> Result<TaskEvent, Reason> {
        let task_event =
            task.change_assignment(actor, action, self.context.directory, self.context.now)?;
        self.save_task(task);
        Ok(task_event)
    }

    /// A promise that was made on an acceptance is void when the task goes to someone else, so the
    /// guest then hears that it was declined first.
    fn tell_of_assignment(
        &mut self,
        effect: &mut Effect,
        before: Task,
        task: &Task,
        what: TaskEvent,
    ) {
        if what == TaskEvent::Declined || before.status == TaskStatus::Accepted {
            let declined = Task { at: None, ..before };
            self.enqueue_task_event(effect, &declined, TaskEvent::Declined, 0);
        }
        if what != TaskEvent::Declined {
            self.enqueue_task_event(effect, task, what, 0);
        }
        self.watch_handoff(effect);
    }

    fn resolve(&mut self, effect: &mut Effect, actor: &Actor, applied: bool) -> Result<(), Reason> {
        if effect.doubt.is_none() {
            return Err(Cause::TaskConflict.because(
                "the effect is known not to have been applied, so there is nothing to resolve",
            ));
        }
        let resolution = done_by(
            if applied {
                "resolved as applied"
            } else {
                "resolved as not applied"
            },
            actor,
        );
        self.finish_task(effect.task.take(), TaskStatus::Completed, &resolution);
        effect.reset_loop_depth();
        if applied && effect.child.is_some() {
            self.child_started(effect, &resolution);
        } else if applied {
            self.succeed(effect, &resolution, None, Vec::new());
        } else {
            effect.add_to_timeline(self.context.now, TimelineKind::Resolved, resolution);
            self.mark_not_applied(effect);
        }
        Ok(())
    }
}
