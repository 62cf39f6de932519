//! What handlers return, and how each is written and described.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};
use stateward_base::problem::respond;
use stateward_store::encode;

use crate::{DryRun, Sent};

/// What a handler returns.
pub trait Reply: 'static {
    /// Whether a write that answers with it takes `If-Match`.
    const IS_CONDITIONAL: bool = false;

    fn respond(self) -> Response;

    /// Its OpenAPI responses, by status.
    fn describe(schemas: &mut SchemaGenerator) -> Value;
}

impl<View: Serialize + JsonSchema + 'static> Reply for View {
    fn respond(self) -> Response {
        respond(StatusCode::OK, "application/json", encode(&self))
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        json!({"200": described("Done.", schemas.subschema_for::<View>())})
    }
}

pub struct Done;

impl Reply for Done {
    fn respond(self) -> Response {
        StatusCode::NO_CONTENT.into_response()
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({"204": {"description": "Done."}})
    }
}

/// What became of an event, or what would.
pub enum EventReply {
    Sent(Sent),
    DryRun(DryRun),
}

impl Reply for EventReply {
    fn respond(self) -> Response {
        match self {
            Self::Sent(sent) if sent.outcome == "queued" => {
                respond(StatusCode::ACCEPTED, "application/json", encode(&sent))
            }
            Self::Sent(sent) => sent.respond(),
            Self::DryRun(dry_run) => dry_run.respond(),
        }
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let sent = schemas.subschema_for::<Sent>();
        let dry_run = schemas.subschema_for::<DryRun>();
        json!({
            "200": described("Decided.", json!({"anyOf": [sent, dry_run]})),
            "202": described("Durable, and not yet decided.", sent),
        })
    }
}

pub struct OpenMetrics(pub String);

impl Reply for OpenMetrics {
    fn respond(self) -> Response {
        respond(
            StatusCode::OK,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
            self.0,
        )
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({
            "200": {
                "description": "For Prometheus.",
                "content": {"application/openmetrics-text": {}},
            },
        })
    }
}

pub fn described(description: &str, schema: impl Serialize) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}
