//! The standard hazards, brought about on purpose wherever exploration saw an effect
//! declared.
//!
//! The host's rules already keep each from doing its worst. What is left is what a guest can still
//! get wrong, which [`crate::watch`] looks for.

mod inject;
mod order;

use std::collections::BTreeMap;

use stateward_rules::{Definition, Edge, HUMAN, is_host_event};

use self::inject::Injector;
use crate::{
    explore::{
        Explorer,
        site::{Declaration, Site},
    },
    report::{Code, HazardResult},
};

/// Says why a hazard cannot befall a workflow.
type Exemption = fn(&Definition) -> Option<&'static str>;

const HAZARDS: [(Code, Exemption); 8] = [
    (Code::Duplicate, |it| {
        let is_harmless = |edge: &Edge| is_host_event(&edge.on) || edge.effects.is_empty();
        it.edges
            .iter()
            .all(is_harmless)
            .then_some("no sender's event declares an effect")
    }),
    (Code::Cancellation, lacks_effects),
    (Code::LostAnswer, lacks_effects),
    (Code::ChangedEvidence, |it| {
        lacks_effects(it).or(it.sources.is_empty().then_some("it reads no source"))
    }),
    (Code::ExpiredApproval, |it| {
        it.effects
            .values()
            .all(|kind| kind.approval.is_empty())
            .then_some("nothing needs approval")
    }),
    (Code::AbsentOwner, |it| {
        it.effects
            .values()
            .all(|kind| kind.connector != HUMAN)
            .then_some("it has no handoff")
    }),
    (Code::NewRevision, |it| {
        lacks_effects(it).or(it.revised_by.is_empty().then_some("it has no `revised_by`"))
    }),
    (Code::EndingOrder, lacks_effects),
];

fn lacks_effects(definition: &Definition) -> Option<&'static str> {
    definition.effects.is_empty().then_some("it has no effects")
}

/// Adds to `counts` how often it brings about each.
pub fn replay(explorer: &mut Explorer<'_>, counts: &mut BTreeMap<&'static str, u32>, effort: u64) {
    let harness = explorer.version.harness.clone();
    let definition = explorer.version.definition.clone();
    let end = harness.after(effort);
    // Every kind has a turn before any has a second.
    let mut turns = BTreeMap::<_, usize>::new();
    let mut declarations = Vec::from_iter(explorer.declarations.clone());
    declarations.sort_by_cached_key(|(Declaration { kind, .. }, _)| {
        *turns
            .entry(kind.clone())
            .and_modify(|turn| *turn += 1)
            .or_default()
    });

    for (position, (Declaration { kind, .. }, Site { before, input })) in
        declarations.into_iter().enumerate()
    {
        if position >= turns.len() && harness.has_reached(end) {
            break;
        }
        let connector = definition.effects[&kind].connector.clone();
        let end = harness.after(effort);
        Injector {
            explorer,
            counts,
            before,
            input,
            kind,
            connector,
            end,
        }
        .run();
    }
    let overtaken = order::replay(explorer, effort);
    if overtaken > 0 {
        *counts.entry(Code::EndingOrder.as_str()).or_default() += overtaken;
    }
}

pub fn results(definition: &Definition, counts: &BTreeMap<&'static str, u32>) -> Vec<HazardResult> {
    let result = |(code, exemption): (Code, Exemption)| HazardResult {
        name: code.as_str(),
        replayed: counts.get(code.as_str()).copied().unwrap_or(0),
        not_applicable: exemption(definition)
            .or((code == Code::EndingOrder).then_some("no two effects were due together"))
            .filter(|_| !counts.contains_key(code.as_str())),
    };
    HAZARDS.map(result).into()
}
