//! What the sender of an event is told.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    Error,
    word::{self, Word},
};
use stateward_rules::{Answer, Step};
use stateward_store::Handled;

/// What became of an event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sent {
    /// `applied` or `queued`; later also `refused`, `skipped` or `erased`.
    #[serde(deserialize_with = "word::one")]
    pub outcome: Word,
    /// Whether the id had been handled before.
    pub duplicate: bool,
    /// The instance's state after the event; `None` once the instance is erased.
    pub state: Option<String>,
    /// Its revision after the event.
    pub revision: Option<u64>,
    /// The code of why it was not applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "word::optional")]
    pub reason: Option<Word>,
    /// The same, as a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Sent {
    pub(crate) fn refused(refusal: &Error) -> Self {
        Self {
            outcome: "refused",
            duplicate: false,
            state: None,
            revision: None,
            reason: Some(refusal.code()),
            detail: Some(refusal.to_string()),
        }
    }

    /// A hook has stored the event, and its instance has not got it yet.
    pub(crate) fn stored(obstacle: Option<&Error>) -> Self {
        let detail = "the delivery is stored, and will be taken as soon as it can be";
        Self {
            outcome: "queued",
            duplicate: false,
            state: None,
            revision: None,
            reason: Some(obstacle.map_or("stored", Error::code)),
            detail: Some(detail.to_owned()),
        }
    }

    /// A hook remembers that it took the event, and no longer where.
    pub(crate) fn taken_before() -> Self {
        Self {
            outcome: "applied",
            ..Self::erased(true)
        }
    }

    pub(crate) fn handled(handled: &Handled) -> Self {
        match handled {
            Handled::Recorded(record) => Self::answered(record.answer.clone()),
            Handled::Erased => Self::erased(false),
        }
    }

    /// An event that was queued has had its step.
    pub(crate) fn decided(step: Step, duplicate: bool) -> Self {
        Self::answered(Answer {
            outcome: step.outcome,
            state: step.to,
            revision: step.revision,
            reason: step.reason,
            duplicate,
        })
    }

    pub(crate) fn erased(duplicate: bool) -> Self {
        Self {
            outcome: "erased",
            duplicate,
            state: None,
            revision: None,
            reason: None,
            detail: None,
        }
    }

    pub(crate) fn answered(answer: Answer) -> Self {
        let (reason, detail) = answer
            .reason
            .map(|reason| (reason.code.as_str(), reason.detail))
            .unzip();
        Self {
            outcome: answer.outcome.as_str(),
            duplicate: answer.duplicate,
            state: Some(answer.state),
            revision: Some(answer.revision),
            reason,
            detail,
        }
    }
}
