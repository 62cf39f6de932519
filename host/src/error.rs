//! The one error type. Its code and status are those of the HTTP API.

use std::fmt::{self, Display};

use stateward_rules::{Cause, Reason, name::quote};

/// A result whose error is Stateward's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request was not carried out.
#[derive(Clone, Debug)]
pub struct Error {
    status: u16,
    code: &'static str,
    detail: String,
    problems: Vec<String>,
    stranded: Option<u64>,
    removed: Option<u64>,
}

impl Error {
    /// A stable word to branch on, such as `no_edge` or `not_found`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// The HTTP status that goes with the code.
    pub fn status(&self) -> u16 {
        self.status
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

    /// For `would_remove` or `would_strand`, how many final instances the version would have removed sooner.
    pub fn removed(&self) -> Option<u64> {
        self.removed
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(&self) -> bool {
        matches!(self.status, 429 | 503)
    }

    /// For an embedder's authentication: the caller is not known.
    pub fn unauthenticated(detail: impl Display) -> Self {
        Self::new(401, "unauthenticated", detail)
    }

    /// For an embedder's authentication: there is no telling now, and the same request may succeed later.
    pub fn unavailable(detail: impl Display) -> Self {
        Self::new(503, "unavailable", detail)
    }

    pub(crate) fn new(status: u16, code: &'static str, detail: impl Display) -> Self {
        Self { status, code, detail: detail.to_string(), problems: Vec::new(), stranded: None, removed: None }
    }

    pub(crate) fn not_found(what: &str, name: &str) -> Self {
        Self::new(404, "not_found", format!("there is no {what} {}", quote(name)))
    }

    pub(crate) fn conflict(detail: impl Display) -> Self {
        Self::new(409, "conflict", detail)
    }

    pub(crate) fn too_large(what: &str, limit: u64) -> Self {
        Self::new(413, "too_large", format!("{what} is larger than the limit of {limit} bytes; nothing was stored"))
    }

    pub(crate) fn invalid(detail: impl Display) -> Self {
        Self::new(422, "invalid", detail)
    }

    pub(crate) fn invalid_component(problems: Vec<String>) -> Self {
        let detail = match problems.as_slice() {
            [only] => format!("the component was refused: {only}"),
            _ => format!("the component was refused, with {} problems", problems.len()),
        };
        Self { problems, ..Self::new(422, "invalid_component", detail) }
    }

    pub(crate) fn would_strand(stranded: u64, removed: Option<u64>, problems: Vec<String>) -> Self {
        let detail = format!("this version would strand {stranded} of the live instances, so it was not activated");
        Self { problems, stranded: Some(stranded), removed, ..Self::new(422, "would_strand", detail) }
    }

    pub(crate) fn would_remove(removed: u64, problems: Vec<String>) -> Self {
        let detail = format!("this version would remove {removed} final instances sooner, so it was not activated");
        Self { problems, removed: Some(removed), ..Self::new(422, "would_remove", detail) }
    }

    pub(crate) fn overloaded(detail: impl Display) -> Self {
        Self::new(429, "overloaded", detail)
    }

    pub(crate) fn internal(detail: impl Display) -> Self {
        Self::new(500, "internal", detail)
    }

    pub(crate) fn stopping() -> Self {
        Self::unavailable("the host is shutting down; send the request again")
    }
}

#[doc(hidden)]
impl From<Reason> for Error {
    fn from(Reason { code, detail, .. }: Reason) -> Self {
        match code {
            Cause::NotYours => Self::new(403, code.as_str(), detail),
            Cause::TooLarge => Self::new(413, code.as_str(), detail),
            Cause::InvalidRequest => Self::invalid(detail),
            Cause::InvalidEvent | Cause::HostEventType | Cause::IdReused | Cause::Refused => {
                Self::new(422, code.as_str(), detail)
            }
            Cause::InboxFull => Self::new(429, code.as_str(), detail),
            Cause::SourceUnavailable | Cause::NotConfigured => Self::unavailable(detail),
            _ => Self::new(409, code.as_str(), detail),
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
pub(crate) async fn joined<T>(task: tokio::task::JoinHandle<T>) -> Result<T> {
    task.await.map_err(|error| if error.is_cancelled() { Error::stopping() } else { Error::internal(error) })
}
