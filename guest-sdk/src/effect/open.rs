//! The effects of earlier steps, as a handler sees them.

use serde::Deserialize;

use crate::{
    error::Result,
    json,
    wire::{self, Extra},
};

/// An effect from an earlier step that has not ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Open {
    /// The effect's id, which is also the provider's idempotency key.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its label.
    pub label: String,
    /// Where it stands.
    pub status: Status,
    /// The group that it is a member of.
    pub group: Option<String>,
}

impl Open {
    pub(crate) fn from_wire(
        wire::OpenEffect {
            id,
            kind,
            label,
            status,
            extra,
        }: wire::OpenEffect,
    ) -> Result<Self> {
        Ok(Self {
            id,
            kind,
            label,
            status: json::variant(&status).unwrap_or(Status::Other(status)),
            group: Extra::decode(extra.as_deref())?.group,
        })
    }

    /// Whether the provider may have acted on it already, in which case withdrawing it undoes
    /// nothing.
    pub fn may_have_been_applied(&self) -> bool {
        !matches!(self.status, Status::AwaitingApproval | Status::Pending)
    }
}

/// Where an open effect stands.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Not applied; a person has to approve it.
    AwaitingApproval,
    /// Not applied; waiting for its next attempt.
    Pending,
    /// An attempt is under way.
    Attempting,
    /// An attempt's answer was lost.
    Unknown,
    /// Only a person can say whether it was applied.
    NeedsHuman,
    /// A status from a newer host. A newer SDK gives it a variant of its own.
    #[serde(skip)]
    Other(String),
}
