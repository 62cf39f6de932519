//! What an admin does to one instance from outside its workflow. Each is one commit, with its entry
//! in the audit trail.

use stateward_base::{Address, Error, Result};
use stateward_rules::{
    Action, Amendment, Cause, EffectId, EndedEffect, Intervention, Json, Machine, Unfit,
};
use stateward_store::{Kind, PageCursor, TaskFilter};

use super::erasure;
pub use crate::instances::Guard;
use crate::{
    access::Caller,
    engine::Engine,
    instances::{Needs, TransitionContext},
};

const MOST_REASON_BYTES: usize = 1000;
/// How many of an instance's unfinished exceptions are searched for that of a resent effect.
const MOST_TASKS: u64 = 100;

/// One caller's access to one instance.
pub struct Repairing<'a> {
    pub engine: &'a Engine,
    pub caller: &'a Caller,
    pub address: &'a Address,
    pub guard: Option<Guard>,
}

impl Repairing<'_> {
    pub async fn repair(&self, amendment: Amendment, reason: Option<String>) -> Result<()> {
        self.intervene("repair", reason, Needs::Waking, move |machine, who, _| {
            machine.repair(who, amendment.clone())
        })
        .await
    }

    pub async fn fire_timer(&self, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.intervene("fire", None, Needs::Waking, move |machine, who, _| {
            machine.fire_timer(who, &name)
        })
        .await
    }

    pub async fn terminate(&self, reason: Option<String>) -> Result<()> {
        self.intervene("terminate", reason, Needs::Nothing, |machine, who, _| {
            machine.terminate(who)
        })
        .await
    }

    /// Returns the id of the copy that is sent.
    pub async fn resend(&self, id: &EffectId) -> Result<EffectId> {
        let needs = Needs::Resendable(id.clone());
        let resend = |machine: &mut Machine<'_>, who: &Intervention, ended: Option<EndedEffect>| {
            let gone = || Unfit::Conflict("the effect is no longer kept".into());
            machine.resend(who, ended.ok_or_else(gone)?)
        };
        let copy = self.intervene("resend", None, needs, resend).await?;
        // The copy is on its way whatever comes of this, and a person can still finish the task.
        self.complete_exception(id).await.ok();
        Ok(copy)
    }

    async fn complete_exception(&self, effect: &EffectId) -> Result<()> {
        let Self {
            engine, address, ..
        } = self;
        let filter = TaskFilter {
            unfinished: true,
            task_type: Some("exception"),
            workflow: Some(&address.workflow),
            key: Some(&address.key),
            ..TaskFilter::default()
        };
        let first = PageCursor::After(String::new());
        let tasks = (engine.store()).tasks(&address.tenant, filter, first, MOST_TASKS);
        let mut tasks = tasks.await?.items.into_iter().map(|(_, task)| task);
        let Some(task) = tasks.find(|task| {
            task.cause == Some(Cause::UnhandledEnding) && task.effect.as_ref() == Some(effect)
        }) else {
            return Ok(());
        };
        let actor = self.caller.actor();
        let complete = move |mut context: TransitionContext<'_>| {
            let answer = Json::of(&"the effect was sent again");
            let action = Action::Complete { answer };
            context
                .machine
                .act(context.task?, &actor, action, &Default::default())
                .ok()
        };
        let completed = (engine.instances).transition(address, Needs::Task(task.id), complete);
        completed.await.map(drop)
    }

    async fn intervene<T: Send + Sync + 'static>(
        &self,
        action: &str,
        reason: Option<String>,
        needs: Needs,
        change: impl Fn(&mut Machine<'_>, &Intervention, Option<EndedEffect>) -> Result<T, Unfit>
        + Send
        + Sync
        + 'static,
    ) -> Result<T> {
        let Self {
            engine,
            caller,
            address,
            ..
        } = self;
        let who = intervention(engine, caller, reason)?;
        // The trail outlasts an erasure, so the key and the reason are only in the history.
        let resource = format!("{}/instances", Kind::Workflow.path(&address.workflow));
        let detail = erasure::named(engine, address);
        let entry = engine.audit_entry(caller, action, resource, detail);
        let guard = self.guard.clone();
        let intervene = move |mut context: TransitionContext<'_>| {
            let ended = context.resendable.map(|ended| *ended);
            if let Some(guard) = &guard {
                let effect = ended.as_ref().map(|ended| &ended.effect);
                guard(context.config, context.machine.snapshot(), effect)?;
            }
            let done = change(&mut context.machine, &who, ended).map_err(|unfit| match unfit {
                Unfit::Invalid(why) => Error::invalid(why),
                Unfit::Conflict(why) => Error::conflict(why),
            })?;
            context.extras.audit.push(entry.clone());
            Ok(done)
        };
        (engine.instances.transition(address, needs, intervene)).await?
    }
}

pub(super) fn intervention(
    engine: &Engine,
    caller: &Caller,
    reason: Option<String>,
) -> Result<Intervention> {
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    if reason
        .as_ref()
        .is_some_and(|it| it.len() > MOST_REASON_BYTES)
    {
        return Err(Error::too_large("`reason`", MOST_REASON_BYTES as u64));
    }
    Ok(Intervention {
        by: caller.subject().to_owned(),
        at: engine.clock().now(),
        reason,
    })
}
