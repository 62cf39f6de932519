//! The actions that change nothing but a task: who has it, and how an incident's ends.

use crate::{
    Action, Actor, Cause, Directory, Reason, Task, TaskEvent, TaskStatus, Time,
    name::{self, list, quote},
};

impl Task {
    /// Acts on an incident's task, which no instance holds.
    pub fn act_on_incident(
        &mut self,
        actor: &Actor,
        action: Action,
        directory: &Directory,
        now: Time,
    ) -> Result<(), Reason> {
        match action {
            _ if !self.allows(action.kind()) => return Err(not_allowed(self, &action)),
            Action::Retry => self.finish(TaskStatus::Completed, &done_by("retried", actor), now),
            Action::Skip => self.finish(TaskStatus::Withdrawn, &done_by("skipped", actor), now),
            action => {
                return self
                    .change_assignment(actor, action, directory, now)
                    .map(drop);
            }
        }
        Ok(())
    }

    /// Assigning, accepting and declining, which are alike for every type of task.
    pub(super) fn change_assignment(
        &mut self,
        actor: &Actor,
        action: Action,
        directory: &Directory,
        now: Time,
    ) -> Result<TaskEvent, Reason> {
        let task_event = match action {
            Action::Assign { owner } => {
                // Whoever may act can take a task, also without being one of the people.
                let known = match owner == actor.subject {
                    true => name::check_key("owner", &owner),
                    false => directory.check_owner(&owner),
                };
                known.map_err(|error| Cause::InvalidRequest.because(error))?;
                if self.status == TaskStatus::Accepted && self.owner.as_ref() == Some(&owner) {
                    let owner = quote(&owner);
                    return Err(
                        Cause::TaskConflict.because(format!("{owner} has accepted it already"))
                    );
                }
                self.assign(owner, directory);
                TaskEvent::Assigned
            }
            Action::Accept { at } => {
                self.check_owner(actor, directory)?;
                let at = at.or(self.requested_at);
                if let Some(past) = at.filter(|at| *at < now) {
                    return Err(Cause::TaskConflict
                        .because(format!("{past} is already past; accept with a later `at`")));
                }
                let owner = self
                    .owner
                    .replace(actor.subject.clone())
                    .unwrap_or_default();
                self.owner_membership = directory.membership(&actor.subject, &[&owner]);
                self.status = TaskStatus::Accepted;
                self.at = at;
                TaskEvent::Accepted
            }
            Action::Decline => {
                self.check_owner(actor, directory)?;
                self.reopen();
                TaskEvent::Declined
            }
            other => return Err(not_allowed(self, &other)),
        };
        Ok(task_event)
    }

    pub(super) fn assign(&mut self, owner: String, directory: &Directory) {
        self.reopen();
        self.status = TaskStatus::Assigned;
        self.owner_membership = directory.membership(&owner, &[]);
        self.owner = Some(owner);
    }

    fn reopen(&mut self) {
        self.status = TaskStatus::Open;
        self.owner = None;
        self.owner_membership = None;
        self.at = None;
        self.told_missed = false;
        self.note = None;
    }

    /// Reopens it if its owner has gone, and returns who that was.
    pub fn release_if_ownerless(
        &mut self,
        directory: &Directory,
        removed: &[String],
    ) -> Option<String> {
        let owner = self.owner.clone();
        let owner = owner.filter(|_| self.is_ownerless(directory, removed))?;
        self.reopen();
        self.note = Some(format!(
            "It was reopened, because {} can no longer do it.",
            quote(&owner)
        ));
        Some(owner)
    }

    pub(super) fn check_owner(&self, actor: &Actor, directory: &Directory) -> Result<(), Reason> {
        let owner = self.owner.as_deref();
        if owner.is_some_and(|owner| directory.includes(owner, &actor.subject)) {
            return Ok(());
        }
        Err(Cause::NotYours.because(format!(
            "only its assignee, {}, can do that, and you are {}",
            list(owner),
            quote(&actor.subject)
        )))
    }
}

pub(super) fn done_by(what: &str, actor: &Actor) -> String {
    format!("{what} by {}", quote(&actor.subject))
}

pub(super) fn not_allowed(task: &Task, action: &Action) -> Reason {
    let action = action.kind();
    let status = task.status;
    Cause::TaskConflict.because(match &task.resolution {
        Some(resolution) => {
            format!("the task is {status} ({resolution}), so `{action}` no longer fits")
        }
        None => format!(
            "`{action}` does not fit this {}, which is {status}; these do: {}",
            task.task_type,
            list(task.actions())
        ),
    })
}
