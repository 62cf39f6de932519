//! What a test can see: the instance, its effects and tasks, and what providers were sent.

use serde_json::Value;
use stateward_rules as rules;
use stateward_rules::TaskType;

use super::{Simulation, convert::value};
use crate::{Data, Effect, State, Timestamp, effect::Reason, json, state::name_of};

/// An effect that was declared, open or ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EffectView {
    /// Its id, which is also the provider's idempotency key.
    pub id: String,
    /// Its label.
    pub label: String,
    /// The run that declared it.
    pub run: u64,
    /// The revision that it belongs to.
    pub revision: u64,
    /// As the host's API writes it: `awaiting_approval`, `pending`, `attempting`, `unknown` or
    /// `needs_human` while it is open, and then `succeeded`, `failed`, `stale` or `cancelled`.
    pub status: &'static str,
    /// Why it ended without being applied.
    pub reason: Option<Reason>,
    /// How often it has been sent.
    pub attempts: u32,
    /// What it was declared with.
    pub payload: Value,
    /// What was [attached](crate::effect::Declared::attach) to its last attempt, in order; `null`
    /// for a missing record.
    pub attached: Vec<Value>,
}

/// A task that is not finished.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskView {
    /// The kind of the effect that it is about.
    pub kind: Option<String>,
    /// `open`, `assigned` or `accepted`.
    pub status: &'static str,
    /// What the person reads.
    pub question: String,
    /// Who has it.
    pub owner: Option<String>,
    /// Whether it should have been accepted by now or, once accepted, completed.
    pub overdue: bool,
    /// An approval's [summary](crate::Rules::summary), as the host has filled it in.
    pub summary: Option<String>,
    /// How many more people must approve, at the least.
    pub needs: u32,
    /// Those whose approvals count so far.
    pub approved_by: Vec<String>,
}

/// What a test can see.
impl<S: State, D: Data> Simulation<S, D> {
    /// The simulation's time.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_wire(self.harness.world.now().millis())
    }

    /// The instance's state.
    #[track_caller]
    pub fn state(&self) -> S {
        let name = self.state_name();
        let Some(state) = json::variant(name) else {
            panic!("this version has no state `{name}`")
        };
        state
    }

    /// Panics unless the instance is in this state.
    #[track_caller]
    pub fn assert_state(&self, expected: S) {
        let expected = name_of(expected).unwrap_or_default();
        let actual = self.state_name();
        assert!(
            expected == actual,
            "expected the state `{expected}`, but the instance is in `{actual}`"
        );
    }

    /// The instance's data as its next step will find it, migrated if it is of an earlier version.
    #[track_caller]
    pub fn data(&self) -> D {
        let instance = self.harness.world.instance();
        match self
            .workflow
            .load(instance.data_version, instance.data.as_str())
        {
            Ok(data) => data,
            Err(error) => panic!("{error}"),
        }
    }

    /// The number of the instance's run, from 1.
    pub fn run(&self) -> u64 {
        self.harness.world.instance().run.0
    }

    /// The instance's revision.
    pub fn revision(&self) -> u64 {
        self.harness.world.instance().revision
    }

    /// Why the instance is blocked, if it is. See [`allow_blocking`](Self::allow_blocking).
    pub fn blocked(&self) -> Option<&str> {
        self.harness.blocked()
    }

    /// Every effect of the kind `E`, oldest first.
    pub fn effects<E: Effect>(&self) -> Vec<EffectView> {
        let effects = self
            .harness
            .world
            .effects()
            .filter(|effect| effect.identity.kind == E::KIND);
        effects.map(|effect| self.effect_view(effect)).collect()
    }

    /// The [`status`](EffectView::status) of each of [`effects`](Self::effects).
    pub fn statuses<E: Effect>(&self) -> Vec<&'static str> {
        self.effects::<E>()
            .iter()
            .map(|effect| effect.status)
            .collect()
    }

    /// The approvals that are neither complete nor denied, oldest first.
    pub fn approvals(&self) -> Vec<TaskView> {
        self.tasks(TaskType::Approval)
    }

    /// The handoffs that are not finished, oldest first.
    pub fn handoffs(&self) -> Vec<TaskView> {
        self.tasks(TaskType::Handoff)
    }

    /// What the host has asked a person to look into, such as an ending that no edge takes.
    pub fn exceptions(&self) -> Vec<TaskView> {
        self.tasks(TaskType::Exception)
    }

    /// What has happened and where the instance stands, for a person to read. Its wording may
    /// change.
    pub fn timeline(&self) -> String {
        self.harness.world.timeline_text()
    }

    #[track_caller]
    fn state_name(&self) -> &str {
        self.harness
            .see(|world| format!("the state is `{}`", world.instance().state));
        &self.harness.world.instance().state
    }

    fn effect_view(&self, effect: &rules::Effect) -> EffectView {
        let world = &self.harness.world;
        let last_request = world
            .requests()
            .rfind(|request| request.effect == effect.id);
        let attached = last_request.iter().flat_map(|request| &request.attached);
        let reason = effect
            .reason
            .as_ref()
            .filter(|_| !effect.status().is_open());
        EffectView {
            id: effect.id.to_string(),
            label: effect.identity.label.clone(),
            run: effect.run.0,
            revision: effect.revision,
            status: effect.status().as_str(),
            reason: reason.and_then(|reason| json::variant(reason.code.as_str())),
            attempts: effect.attempts,
            payload: world.payload(&effect.id).map(value).unwrap_or_default(),
            attached: attached
                .map(|(_, record)| record.as_ref().map(value).unwrap_or_default())
                .collect(),
        }
    }

    fn tasks(&self, task_type: TaskType) -> Vec<TaskView> {
        let world = &self.harness.world;
        let tasks = world
            .open_tasks()
            .filter(|task| task.task_type == task_type)
            .map(|task| TaskView {
                kind: world.kind_of(task).map(str::to_owned),
                status: task.status.as_str(),
                question: task.question.clone(),
                owner: task.owner.clone(),
                overdue: task.overdue_at().is_some_and(|at| at <= world.now()),
                summary: task.request.as_ref().and_then(|it| it.summary.clone()),
                needs: world.approvals_needed(task),
                approved_by: world.approved_by(task),
            });
        tasks.collect()
    }
}
