//! A proposal that has passed its checks, ready to be applied.

use std::collections::{BTreeMap, BTreeSet};

use crate::{EffectId, EffectKind, Evidence, Handoff, Identity, Json, Options, Recurrence, Time};

/// A proposal that passed.
#[derive(Clone, Debug)]
pub struct Plan {
    pub state: String,
    pub data: Option<Json>,
    pub effects: Vec<PlannedEffect>,
    pub withdraw: Vec<EffectId>,
    /// Each group that it names or gives a member, and whether that stays open.
    pub groups: BTreeMap<String, bool>,
    pub timers: Vec<PlannedTimer>,
}

#[derive(Clone, Debug)]
pub struct PlannedEffect {
    pub identity: Identity,
    pub rules: EffectKind,
    pub payload: Json,
    pub options: Options,
    pub evidence: Vec<Evidence>,
    pub handoff: Option<Handoff>,
    /// Set by [`Plan::summarize`].
    pub summary: Option<String>,
}

#[derive(Clone, Debug)]
pub struct PlannedTimer {
    pub name: String,
    /// When it first fires. `None` clears it.
    pub at: Option<Time>,
    pub recurrence: Option<Recurrence>,
}

impl Plan {
    /// The identities whose prior outcomes must be loaded before this is applied.
    pub fn identities(&self) -> BTreeSet<&Identity> {
        self.effects
            .iter()
            .flat_map(|effect| effect.options.after.iter().chain([&effect.identity]))
            .collect()
    }
}
