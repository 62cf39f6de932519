//! What a connector may need of an effect besides its payload, and what it has to tell besides the outcome.

use std::sync::OnceLock;

use stateward_rules::{Effect, Evidence, Json, Provenance, Read, Reason, Time};

/// For one attempt or lookup.
#[derive(Default)]
pub struct Brief {
    pub evidence: Vec<Evidence>,
    pub attach: Vec<Read>,
    pub trace: Option<String>,
    /// What a message that it delivers inherits.
    pub provenance: Provenance,
    /// Why it last waited.
    pub waited: Option<Reason>,
    /// The schema of the answer.
    pub output: Option<Json>,
    /// An earlier attempt had no answer, so the provider may have it, whatever a lookup has said since.
    pub was_in_doubt: bool,
    /// Set before the send, and the same for each retry.
    pub first_due_at: OnceLock<Time>,
    /// Set by the send, if the provider charges by tokens.
    pub tokens: OnceLock<Tokens>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl From<&Effect> for Brief {
    fn from(effect: &Effect) -> Self {
        Self {
            evidence: effect.evidence.clone(),
            attach: effect.options.attach.clone().unwrap_or_default(),
            trace: effect.trace.clone(),
            provenance: effect.passed_on("message"),
            waited: effect.reason.clone(),
            output: effect.rules.output.clone(),
            was_in_doubt: effect.was_in_doubt || effect.doubt.as_ref().is_some_and(|doubt| doubt.sticky),
            first_due_at: effect.first_due_at.map(OnceLock::from).unwrap_or_default(),
            tokens: OnceLock::new(),
        }
    }
}
