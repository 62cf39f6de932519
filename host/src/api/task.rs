//! Listing tasks, showing one with the facts as they are now, and acting on one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    Address, ErrorKind,
    word::{self, Word},
};
use stateward_engine::{
    catalog::Config,
    operations::tasks::{self, TaskAction},
};
use stateward_rules::{Cause, Evidence, Json, Task, TaskStatus, TaskType, Time};
use stateward_store::{PageCursor, TaskFilter};

use super::etags::{Tagged, tag_of};
use crate::{Page, PageRequest, Result, Tenant};

/// Which tasks to list. The default is all that are unfinished.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TaskQuery {
    /// Only those with this status, or `all` to include the finished ones.
    pub status: Option<String>,
    /// Only `approval`, `handoff` or `exception`.
    pub task_type: Option<String>,
    /// Only those that are overdue, or only those that are not.
    pub overdue: Option<bool>,
    /// Only those assigned to this subject.
    pub owner: Option<String>,
    /// Only those of this workflow.
    pub workflow: Option<String>,
    /// Only those of instances with this key.
    pub key: Option<String>,
}

/// Something that waits, or waited, for a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskView {
    /// Its id.
    pub id: String,
    /// `approval`, `handoff` or `exception`.
    #[serde(rename = "type", deserialize_with = "word::one")]
    pub task_type: Word,
    /// `open`, `assigned`, `accepted`, `completed` or `withdrawn`.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// Whether `accept_by` has passed with nobody accepting.
    pub overdue: bool,
    /// Who it is assigned to.
    pub owner: Option<String>,
    /// What it asks.
    pub question: String,
    /// Its workflow; empty for a task about a source, a connector, a hook, a schedule, a chain of
    /// messages or a restore.
    pub workflow: String,
    /// Its instance's key; empty likewise.
    pub key: String,
    /// The source, connector, hook or schedule that it is about, such as `connectors/pay`.
    pub resource: Option<String>,
    /// For an approval, a digest of the payload and evidence, which approving must quote.
    pub intent: Option<String>,
    /// For an exception, the code of its cause.
    #[serde(deserialize_with = "word::optional")]
    pub reason: Option<Word>,
    /// The id of the effect that it is about.
    pub effect: Option<String>,
    /// The id of the event that it is about.
    pub event: Option<String>,
    /// The time that the workflow asked for.
    pub requested_at: Option<Time>,
    /// When it becomes overdue.
    pub accept_by: Option<Time>,
    /// The time that its owner accepted it for.
    pub at: Option<Time>,
    /// What it was completed with.
    pub answer: Option<Json>,
    /// Who may approve it, if not every operator.
    pub approvers: Option<Vec<String>>,
    /// The actions that fit it now.
    #[serde(deserialize_with = "word::list")]
    pub actions: Vec<Word>,
    /// When it was opened.
    pub created_at: Time,
    /// When it was completed or withdrawn.
    pub finished_at: Option<Time>,
    /// How it finished, as a sentence.
    pub resolution: Option<String>,
    /// What the guest printed before its fault.
    pub log: String,
    /// The effect's payload while it is kept. Given by [`Tenant::task`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Json>,
    /// The JSON Schema that a handoff's answer must meet, if there is one. Given by
    /// [`Tenant::task`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_schema: Option<Json>,
    /// Its evidence, read again just now. Given by [`Tenant::task`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Vec<FactView>>,
}

/// It leaves out what changes by itself, which is `overdue` and the facts.
impl Tagged for TaskView {
    fn etag(&self) -> String {
        let asked = (&self.question, &self.intent, &self.approvers);
        tag_of(&(&self.id, self.status, &self.owner, self.at, asked))
    }
}

/// One read, made again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FactView {
    /// The source's name.
    pub source: String,
    /// The record's key.
    pub key: String,
    /// The JSON pointers that were read; empty for the whole record.
    pub fields: Vec<String>,
    /// What they hold now; `None` if there is no such record, or on an error.
    pub value: Option<Json>,
    /// Whether that differs from what the workflow saw; `None` on an error.
    pub changed: Option<bool>,
    /// Why the source could not be read.
    pub error: Option<String>,
}

impl Tenant {
    /// Tasks, oldest first.
    pub async fn tasks(&self, query: &TaskQuery, page: &PageRequest) -> Result<Page<TaskView>> {
        self.config().await?;
        let now = self.engine.clock().now();
        let statuses: Vec<_> = TaskStatus::ALL
            .iter()
            .map(|status| status.as_str())
            .chain(["all"])
            .collect();
        let wanted = query
            .status
            .as_deref()
            .map(|word| super::filter_word("status", word, &statuses))
            .transpose()?;
        let status = TaskStatus::ALL
            .iter()
            .copied()
            .find(|status| wanted == Some(status.as_str()));
        let task_type = query
            .task_type
            .as_deref()
            .map(|word| super::filter_word("type", word, TaskType::ALL))
            .transpose()?;
        let filter = TaskFilter {
            unfinished: query.status.is_none()
                || status.is_some_and(|status| !status.is_finished()),
            status: status.map(TaskStatus::as_str),
            task_type: task_type.map(TaskType::as_str),
            owner: super::searchable("owner", &query.owner)?,
            workflow: super::searchable("workflow", &query.workflow)?,
            key: super::searchable("key", &query.key)?,
            overdue: query.overdue.map(|overdue| (overdue, now)),
        };
        let cursor = match (page.newest_first, page.after()?) {
            (false, last) => PageCursor::After(last),
            // Every id sorts before a tilde.
            (true, last) => PageCursor::Before(if last.is_empty() { "~".into() } else { last }),
        };
        let found = self
            .engine
            .store()
            .tasks(&self.name, filter, cursor, page.to_fetch()?)
            .await?;
        Ok(page
            .by_name(found, |(_, task)| &task.id.0)
            .map(|(address, task)| view(&address, task, now)))
    }

    /// One task, with its effect's payload and the facts as they are now.
    pub async fn task(&self, id: &str) -> Result<TaskView> {
        let config = self.config().await?;
        let (address, task) = tasks::find(&self.engine, &self.name, id).await?;
        let effect = match &task.effect {
            Some(effect) => self.engine.store().effect(&self.name, effect).await?,
            None => None,
        };
        let (output, payload) = effect
            .map(|(_, effect, payload)| (effect.rules.output, payload))
            .unwrap_or_default();
        let answer_schema = output.filter(|_| task.task_type == TaskType::Handoff);
        let facts = Some(self.facts(&config, &address, &task.evidence).await);
        Ok(TaskView {
            payload,
            answer_schema,
            facts,
            ..view(&address, task, self.engine.clock().now())
        })
    }

    /// Acts on a task as this handle's caller, and returns the task as it then is.
    pub async fn act(&self, id: &str, action: TaskAction) -> Result<TaskView> {
        let config = self.config().await?;
        let precondition = self.precondition.clone();
        let check = move |address: &Address, task: &Task| {
            let tag = view(address, task.clone(), task.created_at).etag();
            precondition.check("task", &task.id.0, Some(tag))
        };
        let is_as_seen = {
            let check = check.clone();
            move |address: &Address, task: &Task| check(address, task).is_ok()
        };
        let acted =
            tasks::act_if(&self.engine, &config, &self.caller, id, action, is_as_seen).await;
        // The rules have one word for any change of the task.
        let conflict = ErrorKind::Refused(Cause::TaskConflict);
        if !self.precondition.is_none()
            && acted.as_ref().is_err_and(|error| error.kind() == conflict)
        {
            let (address, task) = tasks::find(&self.engine, &self.name, id).await?;
            check(&address, &task)?;
        }
        let (address, task) = acted?;
        Ok(view(&address, task, self.engine.clock().now()))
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

fn view(address: &Address, task: Task, now: Time) -> TaskView {
    TaskView {
        overdue: task.overdue_at().is_some_and(|at| at <= now),
        actions: task.actions(),
        id: task.id.0,
        task_type: task.task_type.as_str(),
        status: task.status.as_str(),
        owner: task.owner,
        question: task.question,
        workflow: address.workflow.to_string(),
        key: address.key.to_string(),
        resource: task.resource,
        intent: task.intent,
        reason: task.cause.map(|cause| cause.as_str()),
        effect: task.effect.map(|id| id.0),
        event: task.event,
        requested_at: task.requested_at,
        accept_by: task.accept_by,
        at: task.at,
        answer: task.answer,
        approvers: task.approvers,
        created_at: task.created_at,
        finished_at: task.finished_at,
        resolution: task.resolution,
        log: task.log,
        payload: None,
        answer_schema: None,
        facts: None,
    }
}
