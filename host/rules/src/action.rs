//! What a person can do to a task.

use crate::{Evidence, Json, Time, macros::words};

/// Who acts on a task.
#[derive(Clone, Debug)]
pub struct Actor {
    pub subject: String,
    /// The id of the token, where there is one that can be revoked.
    pub token: Option<String>,
}

/// What a person does to a task.
#[derive(Clone, Debug)]
pub enum Action {
    Assign {
        owner: String,
    },
    Accept {
        at: Option<Time>,
    },
    Decline,
    Complete {
        answer: Json,
    },
    /// `changed` is the first piece of evidence that no longer holds, read just now.
    Approve {
        intent: String,
        changed: Option<Evidence>,
    },
    /// Ends an approval whose evidence has `changed`, and can never approve it.
    Recheck {
        changed: Option<Evidence>,
    },
    Deny {
        reason: Option<String>,
    },
    Resolve {
        applied: bool,
    },
    Retry,
    Skip,
}

impl Action {
    pub fn kind(&self) -> ActionKind {
        match self {
            Self::Assign { .. } => ActionKind::Assign,
            Self::Accept { .. } => ActionKind::Accept,
            Self::Decline => ActionKind::Decline,
            Self::Complete { .. } => ActionKind::Complete,
            Self::Approve { .. } | Self::Recheck { .. } => ActionKind::Approve,
            Self::Deny { .. } => ActionKind::Deny,
            Self::Resolve { .. } => ActionKind::Resolve,
            Self::Retry => ActionKind::Retry,
            Self::Skip => ActionKind::Skip,
        }
    }
}

words! {
    /// An [`Action`] without its arguments.
    ActionKind {
        Assign = "assign",
        Accept = "accept",
        Decline = "decline",
        Complete = "complete",
        Approve = "approve",
        Deny = "deny",
        Resolve = "resolve",
        Retry = "retry",
        Skip = "skip",
    }
}
