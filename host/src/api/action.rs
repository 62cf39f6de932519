//! Acting on a task.

use stateward_rules::{Action, Anchor, Json, Task, TaskType, Time};

use super::task::view;
use crate::{
    Error, Result, TaskView, Tenant,
    address::Address,
    catalog::Config,
    step::{Needs, Turn},
};

/// What a person does to a task.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TaskAction {
    /// Gives it to this subject, who has yet to accept.
    Assign(String),
    /// Takes it on for this time, or for the requested one.
    Accept(Option<Time>),
    /// Hands it back.
    Decline,
    /// Finishes it with this answer.
    Complete(Json),
    /// Approves the effect whose `intent` this is.
    Approve(String),
    /// Refuses the effect.
    Deny,
    /// Says whether an effect in doubt was applied.
    Resolve(bool),
    /// Tries again what is blocked or waiting.
    Retry,
    /// Drops the event that blocks the instance, or the messages of a chain that was stopped.
    Skip,
}

impl Tenant {
    /// Acts on a task as this handle's caller, and returns the task as it then is.
    pub async fn act(&self, id: &str, action: TaskAction) -> Result<TaskView> {
        let (config, (address, task)) = (self.config().await?, self.find_task(id).await?);
        let action = self.checked_action(&config, &address, &task, action).await?;
        if task.anchor == Anchor::Incident {
            return Ok(view(&address, self.act_on_incident(&config, &task, action).await?, self.engine.clock.now()));
        }
        let connector = match task.effect.as_ref().filter(|_| task.task_type == TaskType::Approval) {
            Some(effect) => {
                self.engine.store.effect(&self.name, effect).await?.map(|(_, effect, _)| effect.rules.connector)
            }
            None => None,
        };
        let (actor, missing) = (self.caller.actor(), Error::not_found("task", id));
        let act = move |Turn { mut machine, config, task, .. }: Turn<'_>| {
            let courier = connector.as_ref().and_then(|name| config.connector(name).ok());
            let demand = courier.as_ref().and_then(|courier| courier.profile().approval.as_ref());
            Ok(machine.act(task.ok_or_else(|| missing.clone())?, &actor, action.clone(), demand)?)
        };
        let acted: Result<Task> = self.engine.transition(&address, Needs::Task(task.id), act).await?;
        Ok(view(&address, acted?, self.engine.clock.now()))
    }

    async fn act_on_incident(&self, config: &Config, task: &Task, action: Action) -> Result<Task> {
        let (actor, now) = (self.caller.actor(), self.engine.clock.now());
        let act = |task: &mut Task| task.act_on_incident(&actor, action, now);
        let task = self.engine.store.act_on_incident(&self.name, &task.id, now, act).await?;
        if task.status.is_finished() {
            task.resource.iter().for_each(|path| config.quota.breakers.probe_now(path));
            self.engine.wake_waiting(&self.name).await?;
        }
        Ok(task)
    }

    async fn checked_action(
        &self,
        config: &Config,
        address: &Address,
        task: &Task,
        action: TaskAction,
    ) -> Result<Action> {
        Ok(match action {
            TaskAction::Assign(owner) => Action::Assign { owner },
            TaskAction::Accept(at) => Action::Accept { at },
            TaskAction::Decline => Action::Decline,
            TaskAction::Complete(answer) if answer.as_str().len() as u64 > config.limits.payload_bytes => {
                return Err(Error::too_large("the answer", config.limits.payload_bytes));
            }
            TaskAction::Complete(answer) => Action::Complete {
                answer: Json::parse(answer.as_str(), config.limits.depth()).map_err(Error::invalid)?,
            },
            TaskAction::Approve(intent) => self.approval(config, address, task, intent).await?,
            TaskAction::Deny => Action::Deny,
            TaskAction::Resolve(applied) => Action::Resolve { applied },
            TaskAction::Retry => Action::Retry,
            TaskAction::Skip => Action::Skip,
        })
    }

    /// An approval, with the facts read just now.
    async fn approval(&self, config: &Config, address: &Address, task: &Task, intent: String) -> Result<Action> {
        let evidence = if task.actions().contains(&"approve") { task.evidence.as_slice() } else { &[] };
        let is_approver = task.approvers.as_ref().is_none_or(|approvers| approvers.contains(&self.caller.subject));
        match self.engine.first_changed(config, &address.workflow, evidence).await {
            Ok(changed) => Ok(Action::Approve { intent, changed }),
            Err(unreadable) if is_approver && task.intent.as_ref() == Some(&intent) => Err(unreadable.into()),
            // Coming back later would not help. With no intent the rules are sure to refuse, and will say why.
            Err(_) => Ok(Action::Approve { intent: String::new(), changed: None }),
        }
    }
}
