//! Why a handler has no proposal: the event is refused, or the workflow cannot decide.

use std::{any::Any, fmt};

use crate::wire::Rejection;

/// What a handler returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why there is no proposal. Either way, nothing that the handler did takes effect.
///
/// `?` turns any other error into a [`fault`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// See [`refuse`].
    Refused(String),
    /// See [`fault`].
    Fault(String),
    /// JSON did not fit its type: a refusal if it was a sender's event, and otherwise a fault.
    Decode(DecodeError),
}

/// The event is not acceptable, and its sender is told why. Refusing a host event opens an
/// exception task.
pub fn refuse(reason: impl fmt::Display) -> Error {
    Error::Refused(reason.to_string())
}

/// The workflow cannot decide. The host keeps the event, blocks the instance and opens an exception
/// task.
///
/// ```
/// # use stateward_sdk::prelude::*;
/// fn quantity(text: &str) -> Result<u32> {
///     // The same as `text.parse().map_err(fault)`.
///     Ok(text.parse()?)
/// }
/// # assert!(matches!(quantity("many"), Err(stateward_sdk::Error::Fault(_))));
/// ```
pub fn fault(cause: impl fmt::Display) -> Error {
    Error::Fault(cause.to_string())
}

/// JSON that did not fit the Rust type asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecodeError {
    /// What was being decoded.
    pub subject: Subject,
    /// Where in it, such as `lines[0].amount`; `.` is the whole value.
    pub path: String,
    /// What was wrong there.
    pub problem: String,
}

/// What a [`DecodeError`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// The data of a sender's event.
    Event,
    /// The data of an effect's ending or a task's event.
    HostEvent,
    /// The instance's stored data.
    Data,
    /// A record from the named source.
    Record(&'static str),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject {
            Subject::Event | Subject::HostEvent => f.write_str("cannot decode the event's data")?,
            Subject::Data => f.write_str("cannot decode the instance's data")?,
            Subject::Record(source) => write!(f, "cannot decode the record from `{source}`")?,
        }
        if self.path != "." {
            write!(f, " at `{}`", self.path)?;
        }
        write!(f, ": {}", self.problem)?;
        if self.subject == Subject::Data {
            f.write_str("; if its type changed, raise `data_version` and add a migration")?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(message) | Self::Fault(message) => f.write_str(message),
            Self::Decode(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for DecodeError {}
impl std::error::Error for Error {}

/// It takes `Display`, since `Box<dyn std::error::Error>` and `anyhow::Error` are not errors to the
/// compiler.
impl<E: fmt::Display + Unpin + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        own_error(&error).unwrap_or_else(|| fault(error))
    }
}

/// That impl must leave out `Error`, or it would overlap with the standard `From<T> for T`. Nearly
/// every other type is `Unpin`, so `Error` opts out of that, by a bound that never holds.
#[doc(hidden)]
impl Unpin for Error where for<'a> &'a Self: sealed::Never {}

mod sealed {
    pub trait Never {}
}

/// One of the SDK's own errors keeps its meaning, also after a helper has boxed it.
fn own_error(error: &dyn Any) -> Option<Error> {
    let error: &(dyn std::error::Error + 'static) =
        if let Some(error) = error.downcast_ref::<DecodeError>() {
            error
        } else if let Some(boxed) = error.downcast_ref::<Box<dyn std::error::Error>>() {
            &**boxed
        } else {
            &**error.downcast_ref::<Box<dyn std::error::Error + Send + Sync>>()?
        };
    let decoding = error.downcast_ref().cloned().map(Error::Decode);
    decoding.or_else(|| error.downcast_ref().cloned())
}

#[doc(hidden)]
impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(reason) => Self::Refused(reason),
            Error::Fault(cause) => Self::Fault(cause),
            Error::Decode(error) if error.subject == Subject::Event => {
                Self::Refused(error.to_string())
            }
            Error::Decode(error) => Self::Fault(error.to_string()),
        }
    }
}
