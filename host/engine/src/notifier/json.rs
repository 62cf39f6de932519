//! A message for a program. A task's members are named as in the API.

use serde::Serialize;
use stateward_rules::{Cause, Json, TaskId, TaskStatus, TaskType, Time};

use super::context::{Context, Item};
use crate::notifications::notice::{Label, Occasion};

/// The others of a digest are given only by their ids.
const MOST_LISTED: usize = 100;

#[derive(Serialize)]
struct Single<'a> {
    tenant: &'a str,
    notification: &'a str,
    #[serde(flatten)]
    entry: Entry<'a>,
}

#[derive(Serialize)]
struct Digest<'a> {
    tenant: &'a str,
    notification: &'a str,
    event: &'a str,
    url: Option<String>,
    count: usize,
    ids: Vec<&'a TaskId>,
    items: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    event: Occasion,
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    escalated_to: Option<&'a [String]>,
    task: Task<'a>,
}

#[derive(Serialize)]
struct Task<'a> {
    id: &'a TaskId,
    #[serde(rename = "type")]
    task_type: TaskType,
    status: TaskStatus,
    overdue: bool,
    owner: Option<&'a str>,
    question: &'a str,
    summary: Option<&'a str>,
    workflow: &'a str,
    key: &'a str,
    resource: Option<&'a str>,
    kind: Option<&'a str>,
    connector: Option<&'a str>,
    reason: Option<Cause>,
    intent: Option<&'a str>,
    approvers: Option<&'a [String]>,
    needs: Option<u32>,
    approvals: Vec<Approval<'a>>,
    requested_at: Option<Time>,
    accept_by: Option<Time>,
    at: Option<Time>,
    created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<&'a Json>,
}

#[derive(Serialize)]
struct Approval<'a> {
    by: &'a str,
    at: Time,
    expires_at: Time,
}

pub fn write(context: &Context<'_>, items: &[Item<'_>]) -> Json {
    let tenant = &*context.config.tenant;
    let notification = context.name;
    if let [only] = items {
        return Json::of(&Single {
            tenant,
            notification,
            entry: entry(context, only),
        });
    }
    let listed = items.iter().take(MOST_LISTED);
    Json::of(&Digest {
        tenant,
        notification,
        event: Label::DIGEST,
        url: items.first().and_then(|it| context.list_url(&it.open.task)),
        count: items.len(),
        ids: items.iter().map(|item| &item.open.task.id).collect(),
        items: listed.map(|item| entry(context, item)).collect(),
    })
}

fn entry<'a>(context: &'a Context<'_>, item: &'a Item<'_>) -> Entry<'a> {
    let open = item.open;
    let task = &open.task;
    let request = task.request.as_deref();
    let given = request.iter().flat_map(|request| &request.given);
    let approvals = given.map(|approval| Approval {
        by: &approval.by,
        at: approval.at,
        expires_at: approval.expires_at,
    });
    Entry {
        event: item.occasion,
        url: context.console_url(task),
        escalated_to: context.escalated_to(item),
        task: Task {
            id: &task.id,
            task_type: task.task_type,
            status: task.status,
            overdue: task.overdue_at().is_some_and(|at| at <= context.now),
            owner: task.owner.as_deref(),
            question: &task.question,
            summary: request.and_then(|request| request.summary.as_deref()),
            workflow: &open.address.workflow,
            key: &open.address.key,
            resource: task.resource.as_deref(),
            kind: open.kind.as_deref(),
            connector: open.connector.as_deref(),
            reason: task.cause,
            intent: task.intent.as_deref(),
            approvers: task.approvers.as_deref(),
            needs: context.needs(task),
            approvals: approvals.collect(),
            requested_at: task.requested_at,
            accept_by: task.accept_by,
            at: task.at,
            created_at: task.created_at,
            payload: item.payload.as_ref(),
        },
    }
}
