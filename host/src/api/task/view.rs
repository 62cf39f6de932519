//! A task, as the API shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    Address,
    word::{self, Word},
};
use stateward_engine::operations::tasks::RetryOutcome;
use stateward_rules::{ApprovalRequest, Directory, Json, Task, TaskStatus, Time};

use crate::api::{
    effect::ApprovalView,
    etags::{Tagged, tag_of},
};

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
    /// Whether `accept_by` has passed with nobody accepting, or `at` with nobody completing it.
    pub overdue: bool,
    /// Who it is assigned to: a subject, or `group:NAME`.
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
    /// When it becomes overdue unless someone accepts it.
    pub accept_by: Option<Time>,
    /// The time that its owner accepted it for.
    pub at: Option<Time>,
    /// What it was completed with.
    pub answer: Option<Json>,
    /// The people and groups who may approve it, if not every operator.
    pub approvers: Option<Vec<String>>,
    /// For an approval whose kind has a `summary`, what that says.
    pub summary: Option<String>,
    /// For an approval, its effect's kind.
    pub kind: Option<String>,
    /// For an approval, the connector that its effect goes to.
    pub connector: Option<String>,
    /// How many more people must approve it, at the least.
    #[serde(default)]
    pub needs: u32,
    /// The approvals that count or, once it has finished, that it had.
    #[serde(default)]
    pub approvals: Vec<ApprovalView>,
    /// The rules that an approval must meet.
    #[serde(default)]
    pub rules: Vec<RuleView>,
    /// Set if it was denied.
    pub denial: Option<DenialView>,
    /// What the host has changed by itself, such as reopening it, as a sentence.
    pub note: Option<String>,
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
    /// The effect's payload while it is kept. Given by [`Tenant::task`](crate::Tenant::task).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Json>,
    /// The JSON Schema that a handoff's answer must meet, if there is one. Given by
    /// [`Tenant::task`](crate::Tenant::task).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_schema: Option<Json>,
    /// Its evidence, read again just now. Given by [`Tenant::task`](crate::Tenant::task).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Vec<FactView>>,
    /// The subjects who may still approve it, if not every operator may. Not given in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eligible: Option<Vec<String>>,
    /// Why the caller cannot approve it. Not given in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cannot_approve: Option<String>,
    /// The status of its effect, which tells whether that was sent. Not given in a list.
    #[serde(
        default,
        deserialize_with = "word::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub effect_status: Option<Word>,
    /// The same as a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect_detail: Option<String>,
    /// The id of the later task that asks the same again. Not given in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    /// Given in the answer to a retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retried: Option<RetryView>,
}

/// It leaves out what changes by itself, and the approvals of others, which undo nobody's.
impl Tagged for TaskView {
    fn etag(&self) -> String {
        let asked = (&self.question, &self.intent);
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

/// One of the rules that an approval must meet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuleView {
    /// How many different people it needs.
    pub needs: u32,
    /// Who counts toward it, if not every operator.
    pub approvers: Option<Vec<String>>,
    /// How many of them have approved.
    pub given: u32,
}

/// Who denied an approval, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DenialView {
    /// Their subject.
    pub by: String,
    /// The reason that they gave.
    pub reason: Option<String>,
}

/// What a retry came to.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RetryView {
    /// `worked`, `failed`, or `pending` if that is not known yet.
    #[serde(deserialize_with = "word::one")]
    pub outcome: Word,
    /// The same as a sentence.
    pub detail: String,
}

impl RetryView {
    pub(super) fn of(outcome: RetryOutcome) -> Self {
        let (outcome, detail) = match outcome {
            RetryOutcome::Worked(detail) => ("worked", detail),
            RetryOutcome::Failed(detail) => ("failed", detail),
            RetryOutcome::Pending(detail) => ("pending", detail),
        };
        Self { outcome, detail }
    }
}

fn rules(request: &ApprovalRequest, is_approved: bool, directory: &Directory) -> Vec<RuleView> {
    let ApprovalRequest { demand, given, .. } = request;
    let views = demand.rules().map(|rule| RuleView {
        needs: rule.needs,
        approvers: rule.approvers.clone(),
        // People may have left since.
        given: match is_approved {
            true => rule.needs,
            false => demand.count(rule, given, directory),
        },
    });
    let mut distinct = Vec::new();
    for view in views {
        if !distinct.contains(&view) {
            distinct.push(view);
        }
    }
    distinct
}

pub(super) fn view(address: &Address, task: Task, directory: &Directory, now: Time) -> TaskView {
    let request = task.request.as_deref();
    let denial = request.and_then(|request| request.denial.clone());
    let is_approved = task.status == TaskStatus::Completed && denial.is_none();
    let awaited = request.filter(|_| !task.status.is_finished());
    let given = request.iter().flat_map(|request| &request.given);
    TaskView {
        summary: request.and_then(|request| request.summary.clone()),
        kind: request.map(|request| request.identity.kind.clone()),
        connector: request.map(|request| request.connector.clone()),
        needs: awaited.map_or(0, |it| it.demand.missing(&it.given, directory).max(1)),
        approvals: given.map(ApprovalView::of).collect(),
        rules: request.map_or_else(Vec::new, |it| rules(it, is_approved, directory)),
        denial: denial.map(|denial| DenialView {
            by: denial.by,
            reason: denial.reason,
        }),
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
        note: task.note,
        eligible: None,
        cannot_approve: None,
        effect_status: None,
        effect_detail: None,
        replaced_by: None,
        retried: None,
        payload: None,
        answer_schema: None,
        facts: None,
    }
}
