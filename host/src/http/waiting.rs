//! Handlers for the requests that wait: `?wait=&until=` on an event or an instance.

use std::sync::Arc;

use axum::{http::StatusCode, response::Response};
use futures_util::FutureExt;
use schemars::SchemaGenerator;
use serde_json::{Value, json};
use stateward_engine::operations::waiting::Ended;
use stateward_rules::Event;
use tokio::sync::OwnedSemaphorePermit;

use super::{
    call::Call,
    connections::{Connection, Waiting},
    query::{DRY_RUN, Parameter, Query},
    reply::{EventReply, Reply},
};
use crate::{Error, InstanceView, Result, Role, Wait, WaitedEvent, WaitedInstance};

const WAIT: Parameter = Parameter::text(
    "wait",
    "How long to wait for `until`, such as `30s`, and at most `5m`.",
);
const UNTIL: Parameter = Parameter::text(
    "until",
    "What to wait for, separated by commas: states, `final` or `settled`.",
);
pub const PARAMETERS: [Parameter; 2] = [WAIT, UNTIL];

/// The wait that a query asks for, if any.
pub fn asked(query: &Query) -> Result<Option<Wait>> {
    let (time, until) = match (query.text(WAIT), query.text(UNTIL)) {
        (None, None) => return Ok(None),
        (Some(time), Some(until)) => (time, until),
        (Some(_), None) => {
            return Err(Error::invalid(
                "`wait` needs `until`: a list of states, `final` or `settled`",
            ));
        }
        (None, Some(_)) => return Err(Error::invalid("`until` needs `wait`, such as `wait=30s`")),
    };
    if query.switch(DRY_RUN)? {
        return Err(Error::invalid(
            "a dry run changes nothing to wait for; leave out `wait` and `until`",
        ));
    }
    let time = time.parse();
    let time = time.map_err(|error| Error::invalid(format!("in `wait`, {error}")))?;
    Ok(Some(Wait::new(time, until.split(','))))
}

/// Keeps the request's connection from giving way to others. An embedder's server has no such limit.
pub fn hold_connection<B>(call: &Call<B>) -> Result<Option<Waiting>> {
    let connection = call.parts.extensions.get::<Arc<Connection>>();
    let hold = |connection: &Arc<Connection>| connection.begin_waiting(call.path("tenant"));
    connection.map(hold).transpose()
}

pub async fn get(call: Call, wait: Wait) -> Result<WaitedInstance> {
    let instance = call.instance();
    let _connection = hold_connection(&call)?;
    let waiter = instance.admit(&wait).await?;
    let interruption = call.interruption(&[Role::Read]).map(drop);
    let waited = instance.wait_as(waiter, interruption).await;
    call.authenticate_again(&[Role::Read]).await?;
    waited
}

pub async fn send(
    mut call: Call<Event>,
    wait: Wait,
    event: Event,
    permit: OwnedSemaphorePermit,
) -> Result<WaitedEvent> {
    let instance = call.instance();
    let _connection = hold_connection(&call)?;
    let waiter = instance.admit(&wait).await?;
    let id = event.id.clone();
    let sent = instance.deliver(event, permit).await?;
    drop(std::mem::take(&mut call.body.charge));
    let roles = [Role::Send, Role::Read];
    let interruption = call.interruption(&roles).map(drop);
    let waited = instance.wait_after(waiter, &id, sent.clone(), interruption);
    let waited = waited.await;
    match call.authenticate_again(&roles).await {
        Ok(()) => waited,
        Err(error) => Ok(instance.waited(sent, Ended::by(&error))),
    }
}

/// What a route answers at once, or else after a wait.
pub enum MaybeWaited<T, W> {
    AtOnce(T),
    Waited(Box<W>),
}

impl Reply for MaybeWaited<InstanceView, WaitedInstance> {
    fn respond(self) -> Response {
        match self {
            Self::AtOnce(view) => view.respond(),
            Self::Waited(waited) => waited.respond(),
        }
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let waited = schemas.subschema_for::<WaitedInstance>();
        or_else(InstanceView::describe(schemas), json!(waited))
    }
}

impl Reply for MaybeWaited<EventReply, WaitedEvent> {
    fn respond(self) -> Response {
        let waited = match self {
            Self::AtOnce(reply) => return reply.respond(),
            Self::Waited(waited) => waited,
        };
        let is_queued = waited.sent.outcome == "queued";
        let mut response = waited.respond();
        if is_queued {
            *response.status_mut() = StatusCode::ACCEPTED;
        }
        response
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let waited = schemas.subschema_for::<WaitedEvent>();
        or_else(EventReply::describe(schemas), json!(waited))
    }
}

/// Lets each of these OpenAPI responses have the schema `waited` instead of its own.
fn or_else(mut responses: Value, waited: Value) -> Value {
    for (_, response) in responses.as_object_mut().into_iter().flatten() {
        let schema = &mut response["content"]["application/json"]["schema"];
        *schema = json!({"anyOf": [schema.take(), waited]});
    }
    responses
}
