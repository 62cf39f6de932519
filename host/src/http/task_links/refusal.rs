//! Why a link shows no task.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::html;
use stateward_base::ErrorKind;

use super::{
    page::page,
    parts::{Tone, message},
};
use crate::Error;

pub enum Refusal {
    NotSigned,
    Expired,
    PersonGone,
    /// Its tenant or its instance has been erased or removed.
    TaskGone,
    /// With the address to sign in at, if the host has one.
    NotSignedIn(Option<String>),
    SomebodyElse(Option<String>),
    AnotherSite,
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::TaskGone,
            _ => Self::Failed(error),
        }
    }
}

impl Refusal {
    fn wording(&self) -> (StatusCode, &'static str, &'static str) {
        match self {
            Self::NotSigned => (
                StatusCode::NOT_FOUND,
                "This link is not valid",
                "Your mail program may have cut it off. Copy the whole link from the message, or \
                 find the task in the console.",
            ),
            Self::Expired => (
                StatusCode::GONE,
                "This link has expired",
                "If the task still waits, use the link in a later message, or find the task in \
                 the console.",
            ),
            Self::PersonGone => (
                StatusCode::FORBIDDEN,
                "This link has been revoked",
                "The person whom it was sent to has been removed, may no longer act on tasks, or \
                 has another address now. Ask your admin.",
            ),
            Self::TaskGone => (
                StatusCode::GONE,
                "This task no longer exists",
                "There is nothing left for you to do.",
            ),
            Self::NotSignedIn(Some(_)) => (
                StatusCode::UNAUTHORIZED,
                "Sign in to see this task",
                "This link works only while you are signed in. You will come back here.",
            ),
            Self::NotSignedIn(None) => (
                StatusCode::UNAUTHORIZED,
                "Sign in to see this task",
                "This link works only while you are signed in. Sign in as you usually do, and \
                 open it again. If you cannot, ask your admin to set up single sign-on.",
            ),
            Self::SomebodyElse(_) => (
                StatusCode::FORBIDDEN,
                "This link is for somebody else",
                "You are not signed in as the person whom it was sent to.",
            ),
            Self::AnotherSite => (
                StatusCode::FORBIDDEN,
                "Nothing was done",
                "The request did not come from the task's page as it is now. Open the link again.",
            ),
            Self::Failed(error) => (
                status_of(error),
                "The task cannot be shown just now",
                "Open the link again in a moment, to see how the task stands.",
            ),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, title, advice) = self.wording();
        let sign_in = match self {
            Self::NotSignedIn(address) | Self::SomebodyElse(address) => address,
            Self::Failed(error) => {
                tracing::error!(code = error.code(), "a link cannot be served: {error}");
                None
            }
            _ => None,
        };
        let content = html! {
            p { (advice) }
            @if let Some(address) = sign_in { a.button.primary href=(address) { "Sign in" } }
        };
        page(status, message(Tone::Warn, title, content))
    }
}

pub fn status_of(error: &Error) -> StatusCode {
    match error.kind() {
        // The tag came in the form, and not in `If-Match`.
        ErrorKind::PreconditionFailed => StatusCode::CONFLICT,
        _ => StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
    }
}
