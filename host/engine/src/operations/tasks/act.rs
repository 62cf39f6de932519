//! Acting on a task.

use std::sync::Arc;

use stateward_base::{Address, Error, Result};
use stateward_rules::{
    Action, ActionKind, Anchor, Cause, Evidence, Json, Reason, Task, TaskType, Time,
};
use stateward_store::Disposal;

use super::current::{current, find};
use crate::{
    access::Caller,
    catalog::Config,
    current_task::connector_rules,
    engine::Engine,
    instances::{Guard, Needs, TransitionContext},
    operations::schedules,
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
    /// Makes an approval's effect stale if its facts have changed, so that the workflow can decide
    /// anew. It approves nothing.
    Recheck,
    /// Refuses the effect.
    Deny,
    /// Refuses the effect for this reason, which the workflow is told.
    DenyBecause(String),
    /// Says whether an effect in doubt was applied.
    Resolve(bool),
    /// Tries again what is blocked or waiting.
    Retry,
    /// Drops the event that blocks the instance, or the messages of a chain that was stopped.
    Skip,
}

/// Returns the task as it then is.
pub async fn act(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    id: &str,
    action: TaskAction,
) -> Result<(Address, Task)> {
    act_if(engine, config, caller, id, action, |_, _| true).await
}

/// Like [`act`], but a conflict unless the task `is_as_seen` at the moment that it is changed.
pub async fn act_if(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    id: &str,
    action: TaskAction,
    is_as_seen: impl Fn(&Address, &Task) -> bool + Send + Sync + 'static,
) -> Result<(Address, Task)> {
    act_guarded(engine, config, caller, id, action, is_as_seen, None).await
}

/// Like [`act_if`], and `guard` is asked about the task's instance.
pub(crate) async fn act_guarded(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    id: &str,
    action: TaskAction,
    is_as_seen: impl Fn(&Address, &Task) -> bool + Send + Sync + 'static,
    guard: Option<Guard>,
) -> Result<(Address, Task)> {
    let (address, task) = find(engine, &config.tenant, id).await?;
    let seen_at = address.clone();
    let check = move |task: &Task| match is_as_seen(&seen_at, task) {
        true => Ok(()),
        false => Err(Cause::TaskConflict.because("the task has changed since it was read")),
    };
    let acting = Acting {
        engine,
        config,
        caller,
        address: &address,
        task: &task,
        check: Arc::new(check),
    };
    let action = acting.checked(action).await?;
    let task = match task.anchor {
        Anchor::Incident => acting.on_incident(action).await?,
        _ => acting.on_instance(action, guard).await?,
    };
    Ok((address, task))
}

type Check = Arc<dyn Fn(&Task) -> Result<(), Reason> + Send + Sync>;

struct Acting<'a> {
    engine: &'a Engine,
    config: &'a Config,
    caller: &'a Caller,
    address: &'a Address,
    task: &'a Task,
    check: Check,
}

impl Acting<'_> {
    async fn on_instance(&self, action: Action, guard: Option<Guard>) -> Result<Task> {
        let Self { engine, task, .. } = self;
        let effect = match task
            .effect
            .as_ref()
            .filter(|_| task.task_type == TaskType::Approval)
        {
            Some(effect) => engine.store().effect(&self.config.tenant, effect).await?,
            None => None,
        };
        let sending = effect.map(|(_, effect, payload)| (effect.rules.connector, payload));
        let actor = self.caller.actor();
        let person = person_id(self.config, &actor.subject);
        let missing = Error::not_found("task", &task.id.0);
        let check = self.check.clone();
        let act = move |TransitionContext {
                            mut machine,
                            config,
                            task,
                            ..
                        }: TransitionContext<'_>| {
            let task = task.ok_or_else(|| missing.clone())?;
            if let Some(guard) = &guard {
                guard(config, machine.snapshot(), None)?;
            }
            check(&task)?;
            // Their right to act was checked under an earlier configuration.
            if person.is_some() && person != person_id(config, &actor.subject) {
                let gone = "you have just been removed, or have lost the role `operate`";
                return Err(Cause::NotYours.because(gone).into());
            }
            let demand = sending.as_ref();
            let demand =
                demand.map(|(name, payload)| connector_rules(config, name, payload.as_ref()));
            Ok(machine.act(task, &actor, action.clone(), &demand.unwrap_or_default())?)
        };
        engine
            .instances
            .transition(self.address, Needs::Task(task.id.clone()), act)
            .await?
    }

    async fn on_incident(&self, action: Action) -> Result<Task> {
        let Self { engine, config, .. } = self;
        let actor = self.caller.actor();
        let now = engine.clock().now();
        let disposal = match action {
            Action::Retry => Some(Disposal::Replay),
            Action::Skip => Some(Disposal::Discard),
            _ => None,
        };
        let act = |task: &mut Task| {
            (self.check)(task)?;
            task.act_on_incident(&actor, action.clone(), &config.directory, now)
        };
        if let Some(name) = self.task.schedule().filter(|_| disposal.is_some()) {
            let schedule = (&*config.tenant, name);
            return schedules::finish_task(engine, schedule, self.task, &action, act).await;
        }
        if let (Some(subject), Some(disposal)) = (self.task.hook().zip(self.task.cause), disposal) {
            // An action that does not fit must touch no delivery.
            act(&mut self.task.clone())?;
            return engine
                .store()
                .finish_delivery_task(&config.tenant, subject, &self.task.id, disposal, now, act)
                .await;
        }
        let task = engine
            .store()
            .act_on_incident(&config.tenant, &self.task.id, now, act)
            .await?;
        if task.status.is_finished() {
            if let Some(path) = &task.resource {
                config.quota.breakers.probe_now(path);
            }
            engine.services.wake_waiting(&config.tenant).await?;
        }
        Ok(task)
    }

    async fn checked(&self, action: TaskAction) -> Result<Action> {
        let limits = &self.config.limits;
        Ok(match action {
            TaskAction::Assign(owner) => Action::Assign { owner },
            TaskAction::Accept(at) => Action::Accept { at },
            TaskAction::Decline => Action::Decline,
            TaskAction::Complete(answer) if answer.as_str().len() as u64 > limits.payload_bytes => {
                return Err(Error::too_large("the answer", limits.payload_bytes));
            }
            TaskAction::Complete(answer) => Action::Complete {
                answer: Json::parse(answer.as_str(), limits.depth()).map_err(Error::invalid)?,
            },
            TaskAction::Approve(intent) => self.approval(intent).await?,
            TaskAction::Recheck => Action::Recheck {
                changed: self.first_changed().await?,
            },
            TaskAction::Deny => Action::Deny { reason: None },
            TaskAction::DenyBecause(reason) => Action::Deny {
                reason: Some(reason),
            },
            TaskAction::Resolve(applied) => Action::Resolve { applied },
            TaskAction::Retry => Action::Retry,
            TaskAction::Skip => Action::Skip,
        })
    }

    /// Reads the facts of a task that waits for approval.
    async fn first_changed(&self) -> Result<Option<Evidence>, Reason> {
        let evidence = match self.task.allows(ActionKind::Approve) {
            true => self.task.evidence.as_slice(),
            false => &[],
        };
        let sources = &self.engine.sources;
        (sources.first_changed(self.config, &self.address.workflow, evidence)).await
    }

    /// An approval, with the facts read just now.
    async fn approval(&self, intent: String) -> Result<Action> {
        let task = self.task;
        let request = current(self.engine, self.config, task.clone())
            .await?
            .request;
        let directory = &self.config.directory;
        let subject = self.caller.subject();
        let is_approver = request.is_none_or(|it| it.check_approver(subject, directory).is_ok());
        match self.first_changed().await {
            Ok(changed) => Ok(Action::Approve { intent, changed }),
            Err(unreadable) if is_approver && task.intent.as_ref() == Some(&intent) => {
                Err(unreadable.into())
            }
            // The approval would be refused whatever the facts are. An empty intent makes the
            // rules refuse it now, with the right reason.
            Err(_) => Ok(Action::Approve {
                intent: String::new(),
                changed: None,
            }),
        }
    }
}

fn person_id(config: &Config, subject: &str) -> Option<u32> {
    config.directory.people.get(subject).map(|person| person.id)
}
