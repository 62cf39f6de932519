//! A selection, checked against one configuration. The same filter picks a job's items and, at the
//! moment of acting, decides whether each still matches.

use std::sync::Arc;

use stateward_base::{Error, Result};
use stateward_rules::{
    ActionKind, Active, Cause, Condition, Effect, Indexes, Instance, InstanceStatus, Task,
    TaskType,
    name::{self, quote},
    state_since,
};

use super::{
    action::Action,
    request::{JobRequest, JobSelection},
};
use crate::{catalog::Config, operations::tasks::TaskAction};

pub struct Filter {
    pub targets: Targets,
    pub workflow: Option<(String, Arc<Active>)>,
    pub state: Option<String>,
    pub status: Option<InstanceStatus>,
    pub conditions: Vec<Condition>,
    pub task_type: Option<TaskType>,
    pub reason: Option<Cause>,
    pub connector: Option<String>,
    pub kind: Option<String>,
}

/// What an action is for.
#[derive(PartialEq)]
pub enum Targets {
    Instances,
    /// Those that are not final.
    LiveInstances,
    /// Those that this action fits, and that `owner` does not have already.
    Tasks {
        action: ActionKind,
        owner: Option<String>,
    },
    FailedEffects,
}

impl Targets {
    fn of(action: &Action) -> Self {
        match action {
            Action::Settle(kind, action) => Self::Tasks {
                action: *kind,
                owner: match action {
                    TaskAction::Assign(owner) => Some(owner.clone()),
                    _ => None,
                },
            },
            Action::Resend => Self::FailedEffects,
            Action::Terminate { .. } => Self::LiveInstances,
            _ => Self::Instances,
        }
    }

    pub fn are_instances(&self) -> bool {
        matches!(self, Self::Instances | Self::LiveInstances)
    }
}

impl Filter {
    /// The request names its state as the activation `generation` did, or else as the active one does.
    pub fn new(
        config: &Config,
        request: &JobRequest,
        action: &Action,
        generation: Option<u32>,
    ) -> Result<Self> {
        let missing = || Error::internal("a job on a selection has none");
        let select = request.select.as_ref().ok_or_else(missing)?;
        let targets = Targets::of(action);
        check_members(select, &targets)?;
        let mut filter = Self {
            targets,
            workflow: None,
            state: None,
            status: word("status", &select.status, InstanceStatus::ALL)?,
            conditions: Vec::new(),
            task_type: word("type", &select.task_type, TaskType::ALL)?,
            reason: word("reason", &select.reason, Cause::ALL)?,
            connector: select.connector.clone(),
            kind: select.kind.clone(),
        };
        if let Some(workflow) = &select.workflow {
            let active = config.workflow(workflow)?.active.clone();
            let definition = &active.definition;
            let generation = generation.unwrap_or(active.generation);
            let renamed = |state: &String| state_since(&active.renames, generation, state).into();
            let states = Vec::from_iter(definition.states.keys());
            filter.state = word("state", &select.state.as_ref().map(renamed), &states)?.cloned();
            let conditions = select.conditions.iter();
            filter.conditions = definition
                .conditions(conditions.map(|(name, value)| (name.as_str(), value.clone())))
                .map_err(Error::invalid)?;
            filter.workflow = Some((workflow.clone(), active));
        }
        action.check(config, filter.workflow_name())?;
        Ok(filter)
    }

    pub fn workflow_name(&self) -> Option<&str> {
        self.workflow.as_ref().map(|(name, _)| name.as_str())
    }

    pub fn admits_status(&self, status: InstanceStatus) -> bool {
        self.status.is_none_or(|wanted| wanted == status)
            && (self.targets != Targets::LiveInstances || status != InstanceStatus::Final)
    }

    pub fn admits_instance(&self, instance: &Instance) -> bool {
        let has_values = |(_, active): &(String, Arc<Active>)| {
            let state = self.state.as_ref();
            state.is_none_or(|state| state == active.state_of(instance))
                && Indexes::of(active).satisfies(instance, &self.conditions)
        };
        self.admits_status(instance.status()) && self.workflow.as_ref().is_none_or(has_values)
    }

    pub fn admits_task(&self, task: &Task) -> bool {
        let Targets::Tasks { action, owner } = &self.targets else {
            return false;
        };
        task.allows(*action)
            && (owner.is_none() || *owner != task.owner)
            && self.task_type.is_none_or(|wanted| wanted == task.task_type)
            && (self.reason.is_none() || self.reason == task.cause)
    }

    /// Whether a task's effect has to be read.
    pub fn asks_about_effects(&self) -> bool {
        self.connector.is_some() || self.kind.is_some()
    }

    pub fn admits_effect_of_task(&self, effect: &Effect) -> bool {
        let is = |wanted: &Option<String>, actual: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted == actual)
        };
        is(&self.connector, &effect.rules.connector) && is(&self.kind, &effect.identity.kind)
    }
}

/// A member that did nothing would make a job act on more than was meant.
fn check_members(select: &JobSelection, targets: &Targets) -> Result<()> {
    let is_on_tasks = matches!(targets, Targets::Tasks { .. });
    let is_on_parts = !targets.are_instances();
    let members = [
        ("type", &select.task_type, is_on_tasks),
        ("reason", &select.reason, is_on_parts),
        ("connector", &select.connector, is_on_parts),
        ("kind", &select.kind, is_on_parts),
    ];
    for (member, value, applies) in members {
        let Some(value) = value else { continue };
        if !applies {
            return Err(Error::invalid(format!(
                "this action does not select by `{member}`; leave that out of `select`"
            )));
        }
        name::check_key(member, value).map_err(Error::invalid)?;
    }
    let needs_workflow = !is_on_parts || select.state.is_some() || !select.conditions.is_empty();
    if needs_workflow && select.workflow.is_none() {
        return Err(Error::invalid("`select` needs a `workflow`"));
    }
    Ok(())
}

/// The one of `known` that a member names, if it is given.
fn word<T: Copy + ToString>(
    member: &str,
    given: &Option<String>,
    known: &[T],
) -> Result<Option<T>> {
    let Some(given) = given else { return Ok(None) };
    let found = known.iter().find(|it| it.to_string() == *given);
    let unknown = || {
        let hint = name::suggest(given, known.iter().map(T::to_string));
        Error::invalid(format!("there is no {member} {}; {hint}", quote(given)))
    };
    found.copied().map(Some).ok_or_else(unknown)
}
