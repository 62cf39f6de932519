//! Handlers for tasks.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};
use stateward_base::ErrorKind;
use stateward_rules::name::{quote, suggest};

use super::{
    body::{RequestBody, parse},
    budget::SMALL_BODY,
    call::Call,
    etags::{Listed, WithTag, listed},
    query::{Parameter, Shape},
};
use crate::{
    Error, Json, Page, Result, Retried, RetryQuery, TaskAction, TaskQuery, TaskView, Time,
};

const STATUSES: &[&str] = &[
    "open",
    "assigned",
    "accepted",
    "completed",
    "withdrawn",
    "all",
];
const OVERDUE: Parameter = Parameter::new(
    "overdue",
    Shape::Boolean,
    "Only those that are overdue, or that are not.",
);
pub const FILTERS: [Parameter; 8] = [
    Parameter::new(
        "status",
        Shape::OneOf(STATUSES),
        "By default, those that are unfinished.",
    ),
    Parameter::new(
        "type",
        Shape::OneOf(&["approval", "handoff", "exception"]),
        "Only those of this type.",
    ),
    Parameter::text("owner", "Only those assigned to this subject."),
    Parameter::text("workflow", "Only those of this workflow."),
    Parameter::text("key", "Only those of instances with this key."),
    Parameter::text(
        "q",
        "Only those with each of these words in their key, question, workflow or owner, in any case.",
    ),
    Parameter::text(
        "for",
        "Only those that wait for this subject, or that name nobody.",
    ),
    OVERDUE,
];

pub async fn list(call: Call) -> Result<Page<Listed<TaskView>>> {
    let [status, task_type, owner, workflow, key, text, waits_for, _] =
        FILTERS.map(|filter| call.query.text(filter));
    let query = TaskQuery {
        status,
        task_type,
        overdue: call.query.boolean(OVERDUE)?,
        owner,
        workflow,
        key,
        text,
        waits_for,
    };
    call.tenant().tasks(&query, &call.page()?).await.map(listed)
}

pub async fn get(call: Call) -> Result<WithTag<TaskView>> {
    call.tenant().task(call.path("id")).await.map(WithTag::of)
}

pub async fn act(mut call: Call<ActionBody>) -> Result<WithTag<TaskView>> {
    let tenant = call.tenant();
    let body = call
        .body
        .bytes(
            "the request's body",
            tenant.config().await?.limits.payload_bytes,
        )
        .await?;
    tenant
        .act(call.path("id"), action(call.path("action"), &body)?)
        .await
        .map(WithTag::of)
}

pub async fn retry(mut call: Call<RetryQuery>) -> Result<Retried> {
    call.tenant()
        .retry_tasks(&call.read(SMALL_BODY).await?)
        .await
}

/// Which members it has depends on the action.
pub struct ActionBody;

macro_rules! actions {
    ($($name:literal => $body:ident { $($member:ident: $type:ty)? } => $action:expr;)+) => {
        pub const ACTIONS: &[&str] = &[$($name),+];

        $(#[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        #[schemars(title = $name)]
        struct $body { $($member: $type)? })+

        fn action(name: &str, body: &[u8]) -> Result<TaskAction> {
            match name {
                $($name => parse(body).map(|$body { $($member)? }| $action),)+
                _ => Err(Error::new(
                    ErrorKind::NotFound,
                    format!("there is no action {}; {}", quote(name), suggest(name, ACTIONS)),
                )),
            }
        }

        impl RequestBody for ActionBody {
            fn describe(schemas: &mut SchemaGenerator) -> Option<Value> {
                let bodies = [$(schemas.subschema_for::<$body>()),+];
                Some(json!({"application/json": {"schema": {"anyOf": bodies}}}))
            }
        }
    };
}

actions! {
    "assign" => Assign { owner: String } => TaskAction::Assign(owner);
    "accept" => Accept { at: Option<Time> } => TaskAction::Accept(at);
    "decline" => Decline {} => TaskAction::Decline;
    "complete" => Complete { answer: Option<Json> }
        => TaskAction::Complete(answer.unwrap_or_default());
    "approve" => Approve { intent: String } => TaskAction::Approve(intent);
    "recheck" => Recheck {} => TaskAction::Recheck;
    "deny" => Deny { reason: Option<String> }
        => reason.map_or(TaskAction::Deny, TaskAction::DenyBecause);
    "resolve" => Resolve { applied: bool } => TaskAction::Resolve(applied);
    "retry" => Retry {} => TaskAction::Retry;
    "skip" => Skip {} => TaskAction::Skip;
}
