//! The rules that a proposal can break, by the names that its author sees.

use crate::{Reason, macros::words};

words! {
    Rule {
        After = "after",
        Data = "data",
        DataBytes = "data_bytes",
        DataSchema = "data_schema",
        EffectKind = "effect_kind",
        EffectsPerStep = "effects_per_step",
        Evidence = "evidence",
        Groups = "groups",
        Label = "label",
        MustRead = "must_read",
        NextState = "next_state",
        OpenEffects = "open_effects",
        Options = "options",
        Payload = "payload",
        PayloadBytes = "payload_bytes",
        PayloadSchema = "payload_schema",
        Timer = "timer",
        Timers = "timers",
        ValidIn = "valid_in",
    }
}

/// Why a proposal was rejected.
#[derive(Clone, Debug)]
pub(crate) struct Violation {
    /// `None` if the fault is in the instance's situation, and not in the proposal.
    pub rule: Option<Rule>,
    pub reason: Reason,
}

impl From<Reason> for Violation {
    fn from(reason: Reason) -> Self {
        Self { rule: None, reason }
    }
}
