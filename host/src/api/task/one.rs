//! Showing one task, and acting on it.

use std::collections::BTreeSet;

use stateward_base::{Address, ErrorKind};
use stateward_engine::{
    catalog::Config,
    operations::tasks::{self, TaskAction},
};
use stateward_rules::{Cause, Directory, Effect, Evidence, Task, TaskType};

use super::view::{FactView, RetryView, TaskView, view};
use crate::{Result, Tenant, api::etags::Tagged};

impl Tenant {
    /// One task, with its effect's payload and the facts as they are now.
    pub async fn task(&self, id: &str) -> Result<TaskView> {
        let config = self.config().await?;
        let (address, task) = tasks::find(&self.engine, &self.name, id).await?;
        let facts = Some(self.facts(&config, &address, &task.evidence).await);
        let view = self.full_view(&config, &address, task).await?;
        Ok(TaskView { facts, ..view })
    }

    /// Like [`Self::task`], but it reads no source.
    #[cfg(feature = "http")]
    pub(crate) async fn task_without_facts(&self, id: &str) -> Result<TaskView> {
        let config = self.config().await?;
        let (address, task) = tasks::find(&self.engine, &self.name, id).await?;
        self.full_view(&config, &address, task).await
    }

    /// Acts on a task as this handle's caller, and returns the task as it then is. A retry waits up
    /// to three seconds for its outcome.
    pub async fn act(&self, id: &str, action: TaskAction) -> Result<TaskView> {
        self.act_under(&*self.config().await?, id, action).await
    }

    /// `config` is the one under which the caller's right to act was checked.
    pub(crate) async fn act_under(
        &self,
        config: &Config,
        id: &str,
        action: TaskAction,
    ) -> Result<TaskView> {
        let is_retry = matches!(action, TaskAction::Retry);
        let precondition = self.precondition.clone();
        let check = move |address: &Address, task: &Task| {
            let tag = view(
                address,
                task.clone(),
                &Directory::default(),
                task.created_at,
            )
            .etag();
            precondition.check("task", &task.id.0, Some(tag))
        };
        let is_as_seen = {
            let check = check.clone();
            move |address: &Address, task: &Task| check(address, task).is_ok()
        };
        let acted = tasks::act_if(&self.engine, config, &self.caller, id, action, is_as_seen).await;
        // The rules have one word for any change of the task.
        let conflict = ErrorKind::Refused(Cause::TaskConflict);
        if !self.precondition.is_none()
            && acted.as_ref().is_err_and(|error| error.kind() == conflict)
        {
            let (address, task) = tasks::find(&self.engine, &self.name, id).await?;
            check(&address, &task)?;
        }
        let (address, task) = acted?;
        // The action has been committed, so a failure to read what followed must not hide that.
        let plain = view(
            &address,
            task.clone(),
            &config.directory,
            self.engine.clock().now(),
        );
        let retried = match is_retry {
            true => tasks::retry_outcome(&self.engine, &address, &task)
                .await
                .ok(),
            false => None,
        };
        Ok(TaskView {
            retried: retried.map(RetryView::of),
            ..self
                .full_view(config, &address, task)
                .await
                .unwrap_or(plain)
        })
    }

    async fn full_view(&self, config: &Config, address: &Address, task: Task) -> Result<TaskView> {
        let task = tasks::current(&self.engine, config, task).await?;
        let stored = match &task.effect {
            Some(effect) => self.engine.store().effect(&self.name, effect).await?,
            None => None,
        };
        let (effect, payload) = stored.map(|(_, effect, payload)| (effect, payload)).unzip();
        let effect = effect.as_ref();
        let successor = tasks::successor(&self.engine, address, &task, effect).await?;
        let directory = &config.directory;
        let awaited = task.request.as_ref().filter(|_| !task.status.is_finished());
        let refusal = |subject: &str| awaited?.check_approver(subject, directory).err();
        let eligible = task
            .approvers
            .as_ref()
            .filter(|_| awaited.is_some())
            .map(|names| {
                let subjects =
                    BTreeSet::from_iter(names.iter().flat_map(|it| directory.members(it)));
                let is_known = |it: &&str| *it == "root" || directory.check_owner(it).is_ok();
                let subjects = subjects
                    .into_iter()
                    .filter(is_known)
                    .filter(|it| refusal(it).is_none());
                subjects.map(str::to_owned).collect()
            });
        // The effect's own words may be older than its connector's rules.
        let waiting = awaited.filter(|it| !it.demand.is_empty()).map(|it| {
            let who = it.demand.describe(&it.given, directory);
            format!("waiting: {who} must approve it")
        });
        let answered = effect.filter(|_| task.task_type == TaskType::Handoff);
        Ok(TaskView {
            payload: payload.flatten(),
            answer_schema: answered.and_then(|effect| effect.rules.output.clone()),
            eligible,
            cannot_approve: refusal(self.caller.subject()).map(|reason| reason.detail),
            effect_status: effect.map(|effect| effect.status().as_str()),
            effect_detail: waiting.or(effect.map(Effect::explanation)),
            replaced_by: successor.map(|task| task.id.0),
            ..view(address, task, directory, self.engine.clock().now())
        })
    }

    async fn facts(
        &self,
        config: &Config,
        address: &Address,
        evidence: &[Evidence],
    ) -> Vec<FactView> {
        let facts = self
            .engine
            .sources
            .reread(config, &address.workflow, evidence)
            .await;
        let views = evidence.iter().zip(facts).map(|(then, fact)| {
            let (value, now) = fact
                .as_ref()
                .ok()
                .map(|fact| then.read().answer(fact))
                .unzip();
            let Evidence {
                source,
                key,
                fields,
                ..
            } = then.clone();
            FactView {
                source,
                key,
                fields,
                value: value.flatten(),
                changed: now.map(|now| now != *then),
                error: fact.err().map(|reason| reason.detail),
            }
        });
        views.collect()
    }
}
