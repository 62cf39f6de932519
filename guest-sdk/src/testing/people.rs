//! Playing the people who approve, take handoffs and clear exceptions.

use serde::Serialize;
use stateward_rules as rules;
use stateward_rules::{Action, ActionKind, TaskId, TaskType, Time, world::World};

use super::{Simulation, convert::to_json, native::Native};
use crate::{Data, Effect, State, Task, Timestamp};

/// The task that a person acts on.
#[derive(Clone)]
struct Chosen {
    task_type: TaskType,
    /// The kind and label of its effect. Its id depends on the order of endings, and these do not.
    about: Option<rules::Identity>,
    /// What holds it open.
    anchor: rules::Anchor,
}

impl Chosen {
    fn of(task: &rules::Task, world: &World<Native>) -> Self {
        let effect = task.effect.as_ref().and_then(|id| world.effect(id));
        Self {
            task_type: task.task_type,
            about: effect.map(|effect| effect.identity.clone()),
            anchor: task.anchor,
        }
    }

    fn id_in(&self, world: &World<Native>) -> Result<TaskId, String> {
        let is_same = |task: &&rules::Task| {
            let other = Self::of(task, world);
            other.task_type == self.task_type
                && other.about == self.about
                && other.anchor == self.anchor
        };
        let task = world.open_tasks().find(is_same);
        task.map(|task| task.id.clone())
            .ok_or_else(|| format!("the {} task is finished", self.task_type))
    }

    fn is_owned_by(&self, subject: &str, world: &World<Native>) -> bool {
        (self.id_in(world)).is_ok_and(|id| world.is_owner(&id, subject))
    }
}

/// Who the tenant's people are.
impl<S: State, D: Data> Simulation<S, D> {
    /// Adds a person, or replaces their groups. Once there are people, a task cannot be assigned to
    /// an unknown name.
    #[track_caller]
    pub fn set_person<'a>(&mut self, subject: &str, groups: impl IntoIterator<Item = &'a str>) {
        let subject = subject.to_owned();
        let groups = Vec::from_iter(groups.into_iter().map(str::to_owned));
        self.harness
            .must(move |world| world.set_person(&subject, &groups));
    }

    /// Removes a person, which revokes their unused approvals and reopens their tasks.
    #[track_caller]
    pub fn remove_person(&mut self, subject: &str) {
        let subject = subject.to_owned();
        self.harness
            .must(move |world| world.remove_person(&subject));
    }
}

/// What people do. Each acts on the oldest unfinished task that fits, and panics if there is none
/// or the host refuses.
impl<S: State, D: Data> Simulation<S, D> {
    /// Has one person approve an effect of the kind `E`. Its rules may need more.
    #[track_caller]
    pub fn approve<E: Effect>(&mut self, approver: &str) {
        if let Err(reason) = self.try_approve::<E>(approver) {
            panic!("the approval was refused: {reason}");
        }
    }

    /// Like [`approve`](Self::approve), but returns a refusal, as when the evidence has changed.
    #[track_caller]
    pub fn try_approve<E: Effect>(&mut self, approver: &str) -> Result<(), String> {
        let task = self.task(TaskType::Approval, Some(E::KIND), ActionKind::Approve);
        let approver = approver.to_owned();
        self.harness.attempt(move |world| {
            let approved = world.approve(&task.id_in(world)?, &approver);
            approved.map(drop).map_err(|reason| reason.detail)
        })
    }

    /// Has as many people approve an effect of the kind `E` as its rules need. Where a group has too
    /// few members, they are made up.
    #[track_caller]
    pub fn approve_fully<E: Effect>(&mut self) {
        let task = self.task(TaskType::Approval, Some(E::KIND), ActionKind::Approve);
        self.harness.must(move |world| {
            let approved = world.approve_fully(&task.id_in(world)?).map(drop);
            approved.map_err(|reason| format!("the approval was refused: {}", reason.detail))
        });
    }

    /// Denies an effect of the kind `E`, which then fails.
    #[track_caller]
    pub fn deny<E: Effect>(&mut self, approver: &str) {
        let task = self.task(TaskType::Approval, Some(E::KIND), ActionKind::Deny);
        self.act(&task, Some(approver), Action::Deny { reason: None });
    }

    /// Like [`deny`](Self::deny), with a reason that the workflow gets.
    #[track_caller]
    pub fn deny_because<E: Effect>(&mut self, approver: &str, reason: &str) {
        let task = self.task(TaskType::Approval, Some(E::KIND), ActionKind::Deny);
        let reason = Some(reason.to_owned());
        self.act(&task, Some(approver), Action::Deny { reason });
    }

    /// Gives a handoff an owner, who has not agreed to anything yet. If every handoff of the kind
    /// is accepted, it takes the oldest from its owner.
    #[track_caller]
    pub fn assign<T: Task>(&mut self, owner: &str) {
        let task = self.task(TaskType::Handoff, Some(T::KIND), ActionKind::Assign);
        self.act(
            &task,
            None,
            Action::Assign {
                owner: owner.to_owned(),
            },
        );
    }

    /// Has `owner` agree to a handoff for the time `at`, or with `None` for the time that was
    /// requested. It is assigned to them first if it is neither theirs nor their group's.
    #[track_caller]
    pub fn accept<T: Task>(&mut self, owner: &str, at: impl Into<Option<Timestamp>>) {
        let task = self.task(TaskType::Handoff, Some(T::KIND), ActionKind::Assign);
        if !task.is_owned_by(owner, &self.harness.world) {
            self.assign::<T>(owner);
        }
        self.act(
            &task,
            Some(owner),
            Action::Accept {
                at: at.into().map(|at| Time::from_millis(at.to_wire())),
            },
        );
    }

    /// Has a handoff's owner give it back.
    #[track_caller]
    pub fn decline<T: Task>(&mut self) {
        let task = self.task(TaskType::Handoff, Some(T::KIND), ActionKind::Decline);
        self.act(&task, None, Action::Decline);
    }

    /// Has the owner of an accepted handoff finish it, with an answer or `()`.
    #[track_caller]
    pub fn complete<T: Task>(&mut self, answer: impl Serialize) {
        let task = self.task(TaskType::Handoff, Some(T::KIND), ActionKind::Complete);
        self.act(
            &task,
            None,
            Action::Complete {
                answer: to_json(answer),
            },
        );
    }

    /// Says whether an effect of the kind `E`, whose outcome the host could not find out, was
    /// applied.
    #[track_caller]
    pub fn resolve<E: Effect>(&mut self, applied: bool) {
        let task = self.task(TaskType::Exception, Some(E::KIND), ActionKind::Resolve);
        self.act(&task, None, Action::Resolve { applied });
    }

    /// Runs again the event that blocks the instance, or the effect that has waited too long.
    #[track_caller]
    pub fn retry(&mut self) {
        let task = self.task(TaskType::Exception, None, ActionKind::Retry);
        self.act(&task, None, Action::Retry);
    }

    /// Drops the event that blocks the instance.
    #[track_caller]
    pub fn skip(&mut self) {
        let task = self.task(TaskType::Exception, None, ActionKind::Skip);
        self.act(&task, None, Action::Skip);
    }

    #[track_caller]
    fn task(&self, task_type: TaskType, kind: Option<&str>, action: ActionKind) -> Chosen {
        let world = &self.harness.world;
        let is_meant = |task: &rules::Task| {
            task.task_type == task_type && (kind.is_none() || world.kind_of(task) == kind)
        };
        match world.tasks_ready_for(action, is_meant).first() {
            Some(task) => Chosen::of(task, world),
            None => {
                let about = kind
                    .map(|kind| format!(" about `{kind}`"))
                    .unwrap_or_default();
                panic!("there is no {task_type} task{about} that is ready for `{action}`")
            }
        }
    }

    #[track_caller]
    fn act(&mut self, task: &Chosen, person: Option<&str>, action: Action) {
        let name = action.kind();
        let refused =
            move |reason: rules::Reason| format!("`{name}` was refused: {}", reason.detail);
        let task = task.clone();
        let person = person.map(str::to_owned);
        self.harness.must(move |world| {
            let id = task.id_in(world)?;
            let person = (person.clone()).unwrap_or_else(|| world.somebody_for(&id, name));
            let acted = world.act(&id, &person, action.clone());
            acted.map(drop).map_err(refused)
        });
    }
}
