//! `GET I/stream`: an instance's changes as server-sent events.

use std::{convert::Infallible, time::Duration};

use axum::{
    http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS},
    response::{
        IntoResponse, Response,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};
use stateward_engine::operations::following::Follower;
use stateward_store::encode;

use super::{
    call::Call, connections::Waiting, query::Parameter, reply::Reply, waiting::hold_connection,
};
use crate::{Change, Result, Role, StreamEvent};

pub const LAST_EVENT_ID: Parameter = Parameter::text(
    "Last-Event-ID",
    "The id of the last event that you got, or `0` for the whole history.",
);
/// Well within the minute after which proxies commonly close a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub struct EventStream {
    call: Call,
    follower: Follower,
    _connection: Option<Waiting>,
}

/// Why the host has ended a stream.
#[derive(Serialize, JsonSchema)]
struct StreamEnd {
    /// That of the error that a request would now get.
    code: &'static str,
    /// The cause and, where there is one, the fix.
    detail: String,
}

pub async fn open(call: Call) -> Result<EventStream> {
    let after = call.parts.headers.get(LAST_EVENT_ID.name);
    let after = after.map(|id| String::from_utf8_lossy(id.as_bytes()));
    let after = after.as_deref().filter(|id| !id.is_empty());
    Ok(EventStream {
        _connection: hold_connection(&call)?.map(Waiting::for_stream),
        follower: call.instance().follow(after).await?,
        call,
    })
}

impl EventStream {
    /// The next events, and the stream unless they are its last.
    async fn advance(mut self) -> (Vec<Event>, Option<Self>) {
        match self.next().await {
            Ok(events) => (events, Some(self)),
            Err(error) => {
                let end = StreamEnd {
                    code: error.code(),
                    detail: error.detail().to_owned(),
                };
                (vec![event("end", None, &end)], None)
            }
        }
    }

    async fn next(&mut self) -> Result<Vec<Event>> {
        let updates = tokio::select! {
            biased;
            error = self.call.interruption(&[Role::Read]) => return Err(error),
            updates = self.follower.next() => updates?,
        };
        self.call.authenticate_again(&[Role::Read]).await?;
        let events = updates.into_iter().map(StreamEvent::of);
        Ok(events.map(|it| event(name(&it), it.id(), &it)).collect())
    }
}

fn name(event: &StreamEvent) -> &'static str {
    match event {
        StreamEvent::Change { change, .. } => match change {
            Change::Step { .. } => "step",
            Change::Ending { .. } => "ending",
            Change::Task { .. } => "task",
            Change::Erasure { .. } => "erasure",
        },
        StreamEvent::Instance { .. } => "instance",
        StreamEvent::Reset { .. } => "reset",
    }
}

fn event(name: &str, id: Option<&str>, data: &impl Serialize) -> Event {
    // An instance's data keeps its spelling. In JSON, a line break can only be white space.
    let line = encode(data).replace(['\r', '\n'], " ");
    let event = id.into_iter().fold(Event::default(), Event::id);
    event.event(name).data(line)
}

impl Reply for EventStream {
    fn respond(self) -> Response {
        let interval = KEEP_ALIVE.min(self.call.service.client_timeout / 2);
        let advance = async |stream: Option<Self>| Some(stream?.advance().await);
        let events = stream::unfold(Some(self), advance).flat_map(stream::iter);
        // Some proxies hold the head back until the body begins.
        let opening = stream::iter([Event::default().retry(RECONNECT_AFTER)]);
        let events = Sse::new(opening.chain(events).map(Ok::<_, Infallible>));
        let headers = [
            (CACHE_CONTROL.as_str(), "no-store, no-transform"),
            (X_CONTENT_TYPE_OPTIONS.as_str(), "nosniff"),
            ("x-accel-buffering", "no"),
        ];
        let events = events.keep_alive(KeepAlive::new().interval(interval));
        (headers, events).into_response()
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let data = [
            schemas.subschema_for::<StreamEvent>(),
            schemas.subschema_for::<StreamEnd>(),
        ];
        let names = ["step", "ending", "task", "instance", "reset", "end"];
        let event = json!({
            "type": "object",
            "properties": {
                "id": {"type": "string"},
                "event": {"type": "string", "examples": names},
                "data": {
                    "type": "string",
                    "contentMediaType": "application/json",
                    "contentSchema": {"anyOf": data},
                },
            },
        });
        json!({
            "200": {
                "description": "Server-sent events, until the client or an `end` event ends them.",
                "content": {"text/event-stream": {"schema": {"type": "array", "items": event}}},
            },
        })
    }
}
