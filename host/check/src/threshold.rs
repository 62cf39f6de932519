//! The amounts above which a workflow's approval rules apply, and which sides of them were reached.

use std::collections::BTreeSet;

use stateward_rules::{Amount, Definition, Effect, name::quote};

use crate::{Finding, Severity, play::Play, report::Code};

/// One member of a rule's `above`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Threshold {
    pub kind: String,
    pub pointer: String,
    pub amount: Amount,
}

/// Each threshold that a declared amount was compared with, and whether that was above it.
#[derive(Default)]
pub struct Sides(pub BTreeSet<(Threshold, bool)>);

impl Threshold {
    pub fn all(definition: &Definition) -> impl Iterator<Item = Self> {
        definition.effects.iter().flat_map(|(kind, rules)| {
            let amounts = rules.approval.0.iter().flat_map(|rule| &rule.above);
            amounts.filter_map(|(pointer, amount)| {
                Some(Self {
                    kind: kind.clone(),
                    pointer: pointer.clone(),
                    amount: Amount::of(&amount.tree()).ok()?,
                })
            })
        })
    }

    /// Those that `effect` is held to, each with its amount or with what it has instead.
    pub fn of(play: &Play, effect: &Effect) -> Vec<(Self, Result<Amount, &'static str>)> {
        let own = Self::all(play.definition()).filter(|it| it.kind == effect.identity.kind);
        own.filter_map(|threshold| {
            let payload = play.world.payload(&effect.id)?.tree();
            let amount = payload.at(&threshold.pointer).ok_or("missing");
            Some((threshold, amount.and_then(Amount::of)))
        })
        .collect()
    }
}

impl Sides {
    pub fn note(&mut self, play: &Play, effect: &Effect) {
        for (threshold, amount) in Threshold::of(play, effect) {
            let is_above = amount.map(|amount| amount > threshold.amount);
            self.0
                .extend(is_above.map(|is_above| (threshold, is_above)));
        }
    }

    /// A note for each threshold of which only one side was reached.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let is_alone = |(threshold, is_above): &&(Threshold, bool)| {
            !self.0.contains(&(threshold.clone(), !is_above))
        };
        self.0.iter().filter(is_alone).map(|(threshold, is_above)| {
            let detail = format!(
                "no {} was declared with {} {} at {}, so that tier of its approval was not \
                 explored; give a sample or a scenario",
                quote(&threshold.kind),
                if *is_above { "up to" } else { "more than" },
                threshold.amount,
                quote(&threshold.pointer)
            );
            Finding::new(Severity::Note, Code::Unexplored, &threshold.kind, detail)
        })
    }
}
