//! Answers: JSON for a view, and an RFC 9457 problem document for an error.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{Error, Result, Sent, store::encode};

pub type Reply = Result<Response>;

pub fn ok(view: impl Serialize) -> Reply {
    Ok(respond(StatusCode::OK, "application/json", &view))
}

pub fn sent(sent: Sent) -> Reply {
    let status = if sent.outcome == "queued" { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok(respond(status, "application/json", &sent))
}

pub fn done((): ()) -> Reply {
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn respond(status: StatusCode, content_type: &'static str, body: &impl Serialize) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers.map(|(name, value)| (name, HeaderValue::from_static(value))), encode(body)).into_response()
}

#[derive(Serialize)]
struct Problem<'a> {
    title: &'a str,
    status: u16,
    code: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    problems: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    stranded: Option<u64>,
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
        };
        let mut response = respond(status, "application/problem+json", &problem);
        if self.is_retryable() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        } else if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
