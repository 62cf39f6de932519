//! What a person's action on a task does.

use super::{
    Machine,
    assignment::{done_by, not_allowed, owned_by},
    gate::evidence_changed,
    outcome::check_output,
    tasks::unapprovable,
};
use crate::{
    Action, Actor, Anchor, Approval, ApprovalRule, Cause, Effect, EventOutcome, Evidence,
    JournalRecord, Json, Origin, Reason, Status, Step, Task, TaskEvent, TaskStatus, TaskType, Time,
    TimelineKind,
    name::{list, quote},
};

impl Machine<'_> {
    /// Acts on the task `stored`. `demand` is the approval that its effect's connector demands.
    ///
    /// A refused approval may have made the effect stale, so the changes commit even after an
    /// error.
    pub fn act(
        &mut self,
        stored: Task,
        actor: &Actor,
        action: Action,
        demand: Option<&ApprovalRule>,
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
    fn current_task(&self, stored: Task) -> Option<Task> {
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
        demand: Option<&ApprovalRule>,
    ) -> Result<(), Reason> {
        // People act on what is true now, which the scheduler may not have caught up with.
        if let Some(reason) = self
            .expiry_reason(effect)
            .filter(|_| task.task_type != TaskType::Exception)
        {
            self.abandon(effect, Status::Stale, reason.clone());
            return Err(reason);
        }
        let rule = ApprovalRule::strictest(effect.rules.approval.as_ref(), demand);
        if let Some(reason) = rule
            .as_ref()
            .and_then(unapprovable)
            .filter(|_| task.task_type == TaskType::Approval)
        {
            self.abandon(effect, Status::Failed, reason.clone());
            return Err(Cause::TaskConflict.because(reason.detail));
        }
        match action {
            Action::Approve { intent, changed } => {
                self.approve(effect, actor, &intent, changed.as_ref(), rule)
            }
            Action::Deny => {
                admitted(rule.as_ref(), actor)?;
                self.finish_task(
                    effect.task.take(),
                    TaskStatus::Completed,
                    &done_by("denied", actor),
                );
                self.abandon(
                    effect,
                    Status::Failed,
                    Cause::ApprovalDenied.because(done_by("denied", actor)),
                );
                Ok(())
            }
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
                owned_by(&task, actor)?;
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
                let owner = task.owner.clone();
                let task_event = self.change_assignment(&mut task, actor, action)?;
                effect.task = Some(task.clone());
                if task.task_type == TaskType::Handoff {
                    // A guest that hears of a refusal needs to know whose it was.
                    task.owner = task.owner.or(owner);
                    self.enqueue_task_event(effect, &task, task_event, 0);
                    self.watch_handoff(effect);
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
        let task_event = task.change_assignment(actor, action, self.context.now)?;
        self.save_task(task);
        Ok(task_event)
    }

    fn approve(
        &mut self,
        effect: &mut Effect,
        actor: &Actor,
        intent: &str,
        changed: Option<&Evidence>,
        rule: Option<ApprovalRule>,
    ) -> Result<(), Reason> {
        admitted(rule.as_ref(), actor)?;
        if intent != effect.intent {
            return Err(Cause::IntentMismatch.because(
                "that is not this task's `intent`; read the task again, and approve what it shows",
            ));
        }
        if let Some(evidence) = changed {
            let reason = evidence_changed(effect, evidence);
            self.abandon(effect, Status::Stale, reason.clone());
            return Err(reason);
        }
        let now = self.context.now;
        let excess = effect.excess_asked();
        let expires_at = rule.map_or(Time::MAX, |rule| now + rule.valid_for);
        self.finish_task(
            effect.task.take(),
            TaskStatus::Completed,
            &done_by("approved", actor),
        );
        effect.add_to_timeline(
            now,
            TimelineKind::Approved,
            format!("{}, until {expires_at}", done_by("approved", actor)),
        );
        effect.approve(Approval {
            by: actor.subject.clone(),
            token: actor.token.clone(),
            at: now,
            expires_at,
            excess,
        });
        self.make_due(effect);
        Ok(())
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

fn admitted(rule: Option<&ApprovalRule>, actor: &Actor) -> Result<(), Reason> {
    match rule.filter(|rule| !rule.admits(&actor.subject)) {
        Some(rule) => {
            let approvers = list(rule.approvers.iter().flatten());
            Err(Cause::NotYours.because(format!(
                "its approvers are {approvers}, and you are {}",
                quote(&actor.subject)
            )))
        }
        None => Ok(()),
    }
}
