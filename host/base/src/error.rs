//! The one error type. Its code and status are those of the HTTP API.

use std::fmt::{self, Display};

use stateward_rules::{Cause, Reason, name::quote};

/// A result whose error is Stateward's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request was not carried out.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    detail: String,
    problems: Vec<String>,
    stranded: Option<u64>,
    removed: Option<u64>,
}

/// What the host's own code branches on. Users see it as [`Error::code`] and [`Error::status`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Malformed,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    Conflict,
    InDoubt,
    /// The index that a query needs is still being filled.
    Indexing,
    PreconditionFailed,
    TooLarge,
    Invalid,
    InvalidComponent,
    WouldStrand,
    WouldRemove,
    Overloaded,
    Internal,
    Unavailable,
    /// The rules refused an event, or an action on a task.
    Refused(Cause),
}

/// What the sender of a request that failed should make of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// Nothing was stored, and the same request would fail again.
    Rejected,
    /// Nothing was stored, since a limit was reached. The same request may succeed later.
    Throttled,
    /// The host failed. What the request would have stored may or may not be there.
    HostFailure,
}

impl ErrorKind {
    fn status_and_code(self) -> (u16, &'static str) {
        match self {
            Self::Malformed => (400, "malformed"),
            Self::Unauthenticated => (401, "unauthenticated"),
            Self::Forbidden => (403, "forbidden"),
            Self::NotFound => (404, "not_found"),
            Self::MethodNotAllowed => (405, "method_not_allowed"),
            Self::Timeout => (408, "timeout"),
            Self::Conflict => (409, "conflict"),
            Self::InDoubt => (409, "in_doubt"),
            Self::Indexing => (409, "indexing"),
            Self::PreconditionFailed => (412, "precondition_failed"),
            Self::TooLarge => (413, "too_large"),
            Self::Invalid => (422, "invalid"),
            Self::InvalidComponent => (422, "invalid_component"),
            Self::WouldStrand => (422, "would_strand"),
            Self::WouldRemove => (422, "would_remove"),
            Self::Overloaded => (429, "overloaded"),
            Self::Internal => (500, "internal"),
            Self::Unavailable => (503, "unavailable"),
            Self::Refused(cause) => (refusal_status(cause), cause.as_str()),
        }
    }

    pub fn class(self) -> ErrorClass {
        match self.status_and_code() {
            (429, _) => ErrorClass::Throttled,
            (500.., _) => ErrorClass::HostFailure,
            _ => ErrorClass::Rejected,
        }
    }

    /// Whether the request does not fit the state that it found.
    pub fn is_conflict(self) -> bool {
        self.status_and_code().0 == 409
    }
}

fn refusal_status(cause: Cause) -> u16 {
    match cause {
        Cause::NotYours => 403,
        Cause::TooLarge => 413,
        Cause::InvalidEvent | Cause::HostEventType | Cause::IdReused | Cause::Refused => 422,
        Cause::InboxFull => 429,
        _ => 409,
    }
}

impl Error {
    /// A stable word to branch on, such as `no_edge` or `not_found`.
    pub fn code(&self) -> &'static str {
        self.kind.status_and_code().1
    }

    /// The HTTP status that goes with the code.
    pub fn status(&self) -> u16 {
        self.kind.status_and_code().0
    }

    /// The cause and, where there is one, the fix.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// Each problem, where there are several.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// For `would_strand`, how many live instances the version would strand.
    pub fn stranded(&self) -> Option<u64> {
        self.stranded
    }

    /// For `would_remove` or `would_strand`, how many final instances the version would have
    /// removed sooner.
    pub fn removed(&self) -> Option<u64> {
        self.removed
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::Indexing)
            || self.kind.class() == ErrorClass::Throttled
    }

    /// For an embedder's authentication: the caller is not known.
    pub fn unauthenticated(detail: impl Display) -> Self {
        Self::new(ErrorKind::Unauthenticated, detail)
    }

    /// For an embedder's authentication: there is no telling now, and the same request may succeed
    /// later.
    pub fn unavailable(detail: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, detail)
    }
}

/// For the host's own crates.
#[doc(hidden)]
impl Error {
    pub fn new(kind: ErrorKind, detail: impl Display) -> Self {
        Self {
            kind,
            detail: detail.to_string(),
            problems: Vec::new(),
            stranded: None,
            removed: None,
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub fn not_found(what: &str, name: &str) -> Self {
        Self::new(
            ErrorKind::NotFound,
            format!("there is no {what} {}", quote(name)),
        )
    }

    pub fn conflict(detail: impl Display) -> Self {
        Self::new(ErrorKind::Conflict, detail)
    }

    pub fn too_large(what: &str, limit: u64) -> Self {
        Self::new(
            ErrorKind::TooLarge,
            format!("{what} is larger than the limit of {limit} bytes; nothing was stored"),
        )
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, detail)
    }

    pub fn invalid_component(problems: Vec<String>) -> Self {
        let detail = match problems.as_slice() {
            [only] => format!("the component was refused: {only}"),
            _ => format!(
                "the component was refused, with {} problems",
                problems.len()
            ),
        };
        Self {
            problems,
            ..Self::new(ErrorKind::InvalidComponent, detail)
        }
    }

    pub fn would_strand(stranded: u64, removed: Option<u64>, problems: Vec<String>) -> Self {
        let detail = format!(
            "this version would strand {stranded} of the live instances, so it was not activated"
        );
        Self {
            problems,
            stranded: Some(stranded),
            removed,
            ..Self::new(ErrorKind::WouldStrand, detail)
        }
    }

    pub fn would_remove(removed: u64, problems: Vec<String>) -> Self {
        let detail = format!(
            "this version would remove {removed} final instances sooner, so it was not activated"
        );
        Self {
            problems,
            removed: Some(removed),
            ..Self::new(ErrorKind::WouldRemove, detail)
        }
    }

    pub fn overloaded(detail: impl Display) -> Self {
        Self::new(ErrorKind::Overloaded, detail)
    }

    pub fn internal(detail: impl Display) -> Self {
        Self::new(ErrorKind::Internal, detail)
    }

    pub fn stopping() -> Self {
        Self::unavailable("the host is shutting down; send the request again")
    }
}

#[doc(hidden)]
impl From<Reason> for Error {
    fn from(Reason { code, detail, .. }: Reason) -> Self {
        match code {
            Cause::InvalidRequest => Self::invalid(detail),
            Cause::SourceUnavailable | Cause::NotConfigured | Cause::Limited => {
                Self::unavailable(detail)
            }
            cause => Self::new(ErrorKind::Refused(cause), detail),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)?;
        self.problems
            .iter()
            .filter(|problem| !self.detail.contains(*problem))
            .try_for_each(|problem| write!(f, "\n- {problem}"))
    }
}

impl std::error::Error for Error {}

/// Runs work that must not stop halfway when its caller goes away, or must not hold up the runtime.
pub async fn joined<T>(task: tokio::task::JoinHandle<T>) -> Result<T> {
    task.await.map_err(|error| {
        if error.is_cancelled() {
            Error::stopping()
        } else {
            Error::internal(error)
        }
    })
}
