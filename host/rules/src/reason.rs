//! Why something waits, ended or was refused: a stable code for programs, and a sentence for
//! people.

use serde::{Deserialize, Serialize};

use crate::{Span, Turn, macros::words, name::clip};

/// A code and its sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub code: Cause,
    pub detail: String,
    /// Everything that needs the source or connector waits alike, as behind a circuit breaker. One
    /// task speaks for them all, and a recovery ends the wait early.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub paused: bool,
    /// The path of what it waits for, such as `sources/orders`, unless that is an effect's own
    /// connector.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub resource: Option<Box<str>>,
    /// The wait that a source or a lookup asked for. The rules turn it into a due time, and store
    /// only that.
    #[serde(skip)]
    pub retry_after: Option<Span>,
    /// The turn that a limit says to wait for. The rules store it apart.
    #[serde(skip)]
    pub turn: Option<Box<Turn>>,
}

impl Reason {
    /// The longest that a provider's `Retry-After` is obeyed for.
    pub const LONGEST_WAIT: Span = Span::hours(1);

    /// The same reason, with the wait that the other side asked for, if it did.
    #[must_use]
    pub fn after(self, wait: Option<Span>) -> Self {
        Self {
            retry_after: wait.map(|wait| wait.min(Self::LONGEST_WAIT)),
            ..self
        }
    }

    #[must_use]
    pub fn paused(self) -> Self {
        Self {
            paused: true,
            ..self
        }
    }

    #[must_use]
    pub fn about(self, resource: &str) -> Self {
        Self {
            resource: Some(resource.into()),
            ..self
        }
    }

    /// Whether a change of configuration, or a recovery, may end this wait before its time.
    pub fn may_end_early(&self) -> bool {
        self.paused || self.code == Cause::NotConfigured
    }
}

impl Cause {
    /// This cause with a sentence, which is cut if a guest or a provider made it long.
    pub fn because(self, detail: impl AsRef<str>) -> Reason {
        Reason {
            code: self,
            detail: clip(detail.as_ref(), 2048),
            paused: false,
            resource: None,
            retry_after: None,
            turn: None,
        }
    }
}

words! {
    /// The code of a [`Reason`].
    Cause {
        // An event is refused.
        NoEdge = "no_edge",
        NotStarted = "not_started",
        InvalidEvent = "invalid_event",
        HostEventType = "host_event_type",
        IdReused = "id_reused",
        Refused = "refused",
        TooLarge = "too_large",
        InboxFull = "inbox_full",

        // An event or an effect waits.
        Held = "held",
        Inbox = "inbox",
        Blocked = "blocked",
        SourceUnavailable = "source_unavailable",
        ConnectorUnavailable = "connector_unavailable",
        NotConfigured = "not_configured",
        Paused = "paused",
        Restored = "restored",
        Approval = "approval",
        Predecessor = "predecessor",
        EarlierEffect = "earlier_effect",
        NotBefore = "not_before",
        Window = "window",
        Limited = "limited",
        Retrying = "retrying",
        Person = "person",
        Child = "child",
        NoAnswer = "no_answer",
        LookupUnavailable = "lookup_unavailable",

        // An instance blocks.
        GuestFault = "guest_fault",
        Trap = "trap",
        LimitExceeded = "limit_exceeded",
        ProposalRejected = "proposal_rejected",
        Loop = "loop",

        // An effect ends, or needs a person.
        Rejected = "rejected",
        OutOfBudget = "out_of_budget",
        OverLimit = "over_limit",
        InvalidRequest = "invalid_request",
        InvalidOutput = "invalid_output",
        ApprovalDenied = "approval_denied",
        EvidenceChanged = "evidence_changed",
        Expired = "expired",
        ApprovalExpired = "approval_expired",
        ApprovalRevoked = "approval_revoked",
        StateLeft = "state_left",
        Revised = "revised",
        Withdrawn = "withdrawn",
        Duplicate = "duplicate",
        PredecessorEnded = "predecessor_ended",
        CannotResend = "cannot_resend",
        Erased = "erased",
        Cycle = "cycle",
        Terminated = "terminated",

        // An exception opens.
        NeedsHuman = "needs_human",
        UnhandledEnding = "unhandled_ending",
        LateSuccess = "late_success",
        Contradiction = "contradiction",

        // An action on a task is refused.
        TaskConflict = "task_conflict",
        IntentMismatch = "intent_mismatch",
        NotYours = "not_yours",
        AlreadyApproved = "already_approved",
    }
}
