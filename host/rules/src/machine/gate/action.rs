//! What the gate and its driver tell each other.

use crate::{Cause, Evidence, Excess, Reason, Refusal, Span, Time};

/// What the driver found when it was asked to check an effect's evidence.
#[derive(Clone, Debug)]
pub struct EvidenceCheck {
    /// When the reads finished, in real time.
    pub at: Time,
    pub result: CheckResult,
}

impl EvidenceCheck {
    /// How long after the reads the attempt that it lets through may still be sent.
    pub const LASTS: Span = Span::from_millis(1500);
}

#[derive(Clone, Debug)]
pub enum CheckResult {
    /// All evidence was read again, unchanged, and the request is ready.
    Holds,
    Changed(Evidence),
    /// A source, a secret or a token could not be had. That may pass.
    Unavailable(Reason),
    /// No request can be made of this payload.
    Unsendable(String),
    /// A person has said that it is not to be sent.
    CalledOff(String),
    /// A limit has no room for it, and does not let it wait.
    OverLimit(String),
    /// A limit has no room for it, unless a person approves.
    Excess(Excess),
}

impl From<Refusal> for CheckResult {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Wait(turn, detail) => Self::Unavailable(Reason {
                turn: Some(turn),
                ..Cause::Limited.because(detail)
            }),
            Refusal::Approval(excess) => Self::Excess(excess),
            Refusal::Fail(detail) => Self::OverLimit(detail),
        }
    }
}

/// What the driver does next.
#[derive(Clone, Debug, PartialEq)]
pub enum GateAction {
    /// Nothing, until the effect is due again.
    Idle,
    /// Read the evidence again, prepare the request, and come back with an [`EvidenceCheck`].
    CheckEvidence(Vec<Evidence>),
    /// Ask the provider, and report to [`crate::Machine::looked_up`].
    LookUp { attempt: u32 },
    /// Once this has committed, send before `deadline` (real time), and report to
    /// [`crate::Machine::answered`].
    Send { attempt: u32, deadline: Time },
}
