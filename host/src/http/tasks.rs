//! Routes for tasks.

use serde::Deserialize;
use stateward_rules::name::{quote, suggest};

use super::{
    body::parse,
    call::Call,
    operator::SMALL_BODY,
    reply::{Reply, ok},
};
use crate::{Error, Json, Result, Role, TaskAction, TaskQuery, Time};

const ACTIONS: [&str; 9] = ["assign", "accept", "decline", "complete", "approve", "deny", "resolve", "retry", "skip"];

pub async fn list(call: Call) -> Reply {
    let tenant = call.tenant(&[Role::Read])?;
    let (page, query) = call.paged(&["status", "type", "overdue", "owner", "workflow", "key", "order"])?;
    let query = TaskQuery {
        status: query.text("status"),
        task_type: query.text("type"),
        overdue: query.boolean("overdue")?,
        owner: query.text("owner"),
        workflow: query.text("workflow"),
        key: query.text("key"),
    };
    ok(tenant.tasks(&query, &page).await?)
}

pub async fn get(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.task(call.path("id")).await?)
}

pub async fn act(mut call: Call) -> Reply {
    let tenant = call.tenant(&[Role::Operate])?;
    call.query(&[])?;
    let body = call.body.bytes("the request's body", tenant.config().await?.limits.payload_bytes).await?;
    ok(tenant.act(call.path("id"), action(call.path("action"), &body)?).await?)
}

pub async fn retry(mut call: Call) -> Reply {
    let tenant = call.tenant(&[Role::Operate])?;
    call.query(&[])?;
    ok(tenant.retry_tasks(&call.body.json(SMALL_BODY).await?).await?)
}

fn action(name: &str, body: &[u8]) -> Result<TaskAction> {
    /// The members of a body that has these and no others.
    macro_rules! members {
        ($($member:ident: $type:ty)?) => {{
            #[derive(Deserialize)]
            #[serde(deny_unknown_fields, expecting = "an object")]
            struct Body { $($member: $type)? }
            parse::<Body>(body).map(|Body { $($member)? }| { $($member)? })
        }};
    }
    match name {
        "assign" => members!(owner: String).map(TaskAction::Assign),
        "accept" => members!(at: Option<Time>).map(TaskAction::Accept),
        "decline" => members!().map(|()| TaskAction::Decline),
        "complete" => members!(answer: Option<Json>).map(|answer| TaskAction::Complete(answer.unwrap_or_default())),
        "approve" => members!(intent: String).map(TaskAction::Approve),
        "deny" => members!().map(|()| TaskAction::Deny),
        "resolve" => members!(applied: bool).map(TaskAction::Resolve),
        "retry" => members!().map(|()| TaskAction::Retry),
        "skip" => members!().map(|()| TaskAction::Skip),
        _ => {
            Err(Error::new(404, "not_found", format!("there is no action {}; {}", quote(name), suggest(name, ACTIONS))))
        }
    }
}
