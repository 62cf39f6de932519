//! A proposal that has passed its checks, ready to be applied.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    EffectId, EffectKind, Evidence, Handoff, Identity, Json, Options, Recurrence, Summary, Time,
    summary::Facts,
};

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
    /// Renders its effects' summaries, while the records that the step read are at hand.
    pub fn summarize(&mut self, key: &str, facts: Facts<'_>) {
        for effect in &mut self.effects {
            let template = effect.rules.summary.take();
            let summary = template.and_then(|it| Summary::parse(&it).ok());
            let label = &effect.identity.label;
            effect.summary = summary
                .map(|it| it.render(key, label, &effect.payload.tree(), &effect.evidence, facts));
        }
    }

    /// The identities whose prior outcomes must be loaded before this is applied.
    pub fn identities(&self) -> BTreeSet<&Identity> {
        self.effects
            .iter()
            .flat_map(|effect| effect.options.after.iter().chain([&effect.identity]))
            .collect()
    }
}
