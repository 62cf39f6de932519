//! Acting on one item. Each action looks at the instance as its commit will find it, and does
//! nothing a second time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use stateward_base::{Address, Error, ErrorKind, Result};
use stateward_rules::{
    Cause, EffectId, Event, Provenance, Snapshot, Task, TaskId, TaskStatus, name::quote,
};
use stateward_store::{
    Head,
    bulk::{Item, PendingItem},
};

use super::{action::Action, filter::Filter};
use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    instances::{Conditions, Guard},
    operations::{
        erasure, events,
        repair::Repairing,
        tasks::{self, TaskAction},
    },
};

/// The waits between the tries at an item for which the host is unavailable.
const BACKOFF: [Duration; 5] = [
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_secs(2),
    Duration::from_secs(5),
    Duration::from_secs(10),
];
/// How often an erasure reads again an instance that has changed under it.
const ERASURE_TRIES: usize = 20;

pub enum Outcome {
    Done,
    /// It no longer matches.
    Skipped,
    Failed(Error),
    /// It is left to a later turn.
    Pending,
}

/// One turn's action, under one configuration.
pub struct Acting<'a> {
    pub engine: &'a Engine,
    pub config: &'a Config,
    pub caller: &'a Caller,
    pub job: &'a str,
    pub action: &'a Action<'a>,
    pub filter: Arc<Filter>,
    /// A turn that stored nothing may have acted on these items.
    pub may_repeat: bool,
    /// Once it is set, nothing more is begun.
    pub halt: &'a AtomicBool,
}

impl Acting<'_> {
    pub async fn on(&self, PendingItem { item, address }: &PendingItem) -> Outcome {
        let Some(address) = address else {
            return Outcome::Skipped;
        };
        let spawner = &self.engine.services.spawner;
        let mut may_repeat = self.may_repeat;
        let mut waits = BACKOFF.into_iter();
        while !self.halt.load(SeqCst) && !spawner.is_stopping() {
            let error = match self.try_on(address, item, may_repeat).await {
                Ok(outcome) => return outcome,
                Err(error) => error,
            };
            let Some(wait) = waits
                .next()
                .filter(|_| error.kind() == ErrorKind::Unavailable)
            else {
                return Outcome::Failed(error);
            };
            may_repeat = true;
            spawner.pause(wait).await;
        }
        Outcome::Pending
    }

    async fn try_on(&self, address: &Address, item: &Item, may_repeat: bool) -> Result<Outcome> {
        let error = match self.act(address, item).await {
            Ok(()) => return Ok(Outcome::Done),
            Err(error) => error,
        };
        // The tenant or its configuration is at fault, and not this item.
        if error.kind() == ErrorKind::Overloaded {
            self.halt.store(true, SeqCst);
            return Ok(Outcome::Pending);
        }
        if may_repeat && self.is_in_effect(address, item).await? {
            return Ok(Outcome::Done);
        }
        match error.kind() {
            ErrorKind::PreconditionFailed
            | ErrorKind::NotFound
            | ErrorKind::Refused(Cause::TaskConflict) => Ok(Outcome::Skipped),
            _ => Err(error),
        }
    }

    async fn act(&self, address: &Address, item: &Item) -> Result<()> {
        let Self {
            engine,
            config,
            caller,
            ..
        } = *self;
        let guard = self.guard(item);
        let repairing = |guard| Repairing {
            engine,
            caller,
            address,
            guard: Some(guard),
        };
        match self.action {
            Action::Send(event) => self.send(address, event.of_job(self.job), guard).await,
            Action::Erase { force } => self.erase(address, *force, guard).await,
            Action::Terminate { reason } => repairing(guard).terminate(reason.cloned()).await,
            Action::Resend => {
                let id = EffectId(item.target.clone());
                repairing(guard).resend(&id).await.map(drop)
            }
            Action::Settle(_, action) => {
                let filter = self.filter.clone();
                let fits = move |_: &Address, task: &Task| filter.admits_task(task);
                let id = &item.target;
                let action = action.clone();
                let task =
                    tasks::act_guarded(engine, config, caller, id, action, fits, Some(guard));
                task.await.map(drop)
            }
            Action::EraseSubject(_) => Err(Error::internal("an erasure of a person has no items")),
        }
    }

    fn guard(&self, item: &Item) -> Guard {
        let epoch = self.config.epoch;
        let created_at = item.created_at;
        let filter = self.filter.clone();
        Arc::new(move |config: &Config, snapshot: &Snapshot, effect| {
            // The next turn checks the job's token and its selection against the new one.
            if config.epoch != epoch {
                return Err(Error::overloaded("the tenant's configuration has changed"));
            }
            let still_matches = snapshot.exists
                && snapshot.instance.created_at == created_at
                && filter.admits_instance(&snapshot.instance)
                && effect.is_none_or(|effect| effect.can_resend());
            still_matches.then_some(()).ok_or_else(no_match)
        })
    }

    /// It takes none of the permits that the tenant's senders need.
    async fn send(&self, address: &Address, event: Event, guard: Guard) -> Result<()> {
        let conditions = Conditions {
            guard: Some(guard),
            ..Conditions::default()
        };
        let instances = &self.engine.instances;
        let provenance = Provenance::sent_by(self.caller.subject());
        let sent = instances.deliver_with(conditions, address, event, provenance, None);
        match sent.await?.duplicate {
            true => Err(no_match()),
            false => Ok(()),
        }
    }

    async fn erase(&self, address: &Address, force: bool, guard: Guard) -> Result<()> {
        let engine = self.engine;
        for _ in 0..ERASURE_TRIES {
            let (epoch, head) = engine.store().head(address).await?;
            let config = engine.catalog.at(&address.tenant, epoch).await?;
            let Head {
                stamp, instance, ..
            } = head.ok_or_else(no_match)?;
            guard(&config, &Snapshot::stored(instance, vec![], vec![]), None)?;
            if erasure::erase_one(engine, self.caller, address, force, Some(stamp)).await? {
                return Ok(());
            }
        }
        Err(Error::conflict(
            "the instance keeps changing; pause its workflow, and erase it again",
        ))
    }

    /// Whether the item is as this job's action would have left it.
    async fn is_in_effect(&self, address: &Address, item: &Item) -> Result<bool> {
        let store = self.engine.store();
        let subject = self.caller.subject();
        Ok(match self.action {
            Action::Send(event) => {
                let id = event.of_job(self.job).id;
                match events::outcome(self.engine, address, &id).await {
                    Err(error) if error.kind() == ErrorKind::NotFound => false,
                    sent => sent?.outcome != "refused",
                }
            }
            Action::Erase { .. } => store.load(address, &[], None).await?.index.is_none(),
            Action::Terminate { .. } => {
                let instance = store.load(address, &[], None).await?.snapshot.instance;
                instance.terminated.is_some_and(|it| it.by == subject)
            }
            Action::Resend => {
                let id = EffectId(item.target.clone());
                let found = store.effect(&address.tenant, &id).await?;
                found.is_some_and(|(_, effect, _)| effect.resent_as.is_some())
            }
            Action::Settle(_, action) => {
                let id = TaskId(item.target.clone());
                let found = store.task(&address.tenant, &id).await?;
                found.is_some_and(|(_, task)| is_settled(&task, action, subject))
            }
            Action::EraseSubject(_) => false,
        })
    }
}

fn is_settled(task: &Task, action: &TaskAction, subject: &str) -> bool {
    if let TaskAction::Assign(owner) = action {
        return task.owner.as_ref() == Some(owner);
    }
    let resolution = task.resolution.as_deref().unwrap_or_default();
    task.status == TaskStatus::Completed && resolution.ends_with(&quote(subject))
}

fn no_match() -> Error {
    Error::new(ErrorKind::PreconditionFailed, "it no longer matches")
}
