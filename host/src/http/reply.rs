//! Answers: JSON for a view, and an RFC 9457 problem document for an error.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{DryRun, Error, Sent, store::encode};

/// What a handler returns.
pub trait Reply: 'static {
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
pub enum Taken {
    Sent(Sent),
    Rehearsed(DryRun),
}

impl Reply for Taken {
    fn respond(self) -> Response {
        match self {
            Self::Sent(sent) if sent.outcome == "queued" => {
                respond(StatusCode::ACCEPTED, "application/json", encode(&sent))
            }
            Self::Sent(sent) => sent.respond(),
            Self::Rehearsed(dry_run) => dry_run.respond(),
        }
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let (sent, dry_run) = (schemas.subschema_for::<Sent>(), schemas.subschema_for::<DryRun>());
        json!({
            "200": described("Decided.", json!({"anyOf": [sent, dry_run]})),
            "202": described("Durable, and not yet decided.", sent),
        })
    }
}

pub struct OpenMetrics(pub String);

impl Reply for OpenMetrics {
    fn respond(self) -> Response {
        respond(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", self.0)
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({"200": {"description": "For Prometheus.", "content": {"application/openmetrics-text": {}}}})
    }
}

fn described(description: &str, schema: impl Serialize) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

fn respond(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers.map(|(name, value)| (name, HeaderValue::from_static(value))), body).into_response()
}

/// An RFC 9457 problem document.
#[derive(Serialize, JsonSchema)]
pub struct Problem<'a> {
    title: &'a str,
    status: u16,
    /// A stable word to branch on.
    code: &'a str,
    /// The cause and, where there is one, the fix.
    detail: &'a str,
    /// Each problem, where there are several.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    problems: &'a [String],
    /// How many instances a version would strand.
    #[serde(skip_serializing_if = "Option::is_none")]
    stranded: Option<u64>,
    /// How many final instances a version would remove sooner.
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<u64>,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::error!(code = self.code(), "{self}");
        }
        let title = status.canonical_reason().unwrap_or_default();
        let problem = Problem {
            title,
            status: self.status(),
            code: self.code(),
            detail: self.detail(),
            problems: self.problems(),
            stranded: self.stranded(),
            removed: self.removed(),
        };
        let mut response = respond(status, "application/problem+json", encode(&problem));
        if self.is_retryable() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        } else if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
