//! Repeats the sequences that declared an effect, with amounts on both sides of each approval
//! rule's `above`. A random walk seldom gets a large amount past the guest's own limits.

use std::collections::BTreeSet;

use stateward_rules::{Amount, json::Tree};

use super::{Explorer, site::Site};
use crate::{
    moves::{Basis, Move},
    play::Play,
    threshold::Threshold,
};

impl Explorer<'_> {
    pub fn try_thresholds(&mut self, effort: u64) {
        let harness = self.version.harness.clone();
        let end = harness.after(effort);
        for threshold in BTreeSet::from_iter(Threshold::all(&self.version.definition)) {
            let declarations = self.declarations.iter();
            let own = declarations.filter(|(declared, _)| declared.kind == threshold.kind);
            let sites = Vec::from_iter(own.map(|(_, site)| site.clone()));
            for site in sites.iter().take_while(|_| !harness.has_reached(end)) {
                self.straddle(site, &threshold);
            }
        }
    }

    fn straddle(&mut self, site: &Site, threshold: &Threshold) -> Option<()> {
        let declared = self.attempt(&site.before, &site.input)?;
        let amounts = Threshold::of(&declared, declared.latest(&threshold.kind)?);
        let (_, old) = amounts.into_iter().find(|(it, _)| it == threshold)?;
        let old = old.ok()?;
        for new in [threshold.amount, threshold.amount + Amount::ONE] {
            self.repeat(site, Swap { old, new });
        }
        Some(())
    }

    fn repeat(&mut self, site: &Site, swap: Swap) -> Option<Play> {
        let taken = site.before.moves.iter().filter(|(_, refused)| !refused);
        let mut inputs = taken.map(|(input, _)| &**input).chain([&site.input]);
        inputs.try_fold(site.before.restarted(), |play, input| {
            let input = self.swapped(&play, input.clone(), swap);
            self.attempt(&play, &input)
        })
    }

    fn swapped(&mut self, play: &Play, mut input: Move, swap: Swap) -> Move {
        match &mut input {
            Move::Send { data: value, .. } | Move::Answer { answer: value, .. } => {
                swap.apply(value, false);
            }
            Move::Record {
                source,
                record: Some(record),
                basis,
                ..
            } => {
                let mut changed = record.clone();
                swap.apply(&mut changed, true);
                let schema = play.definition().records.get(source);
                let shape = schema.and_then(|it| self.shape(&format!("records.{source}"), it));
                let fits = |it: &Tree| shape.as_ref().is_none_or(|s| s.check(&it.json()).is_ok());
                // A sample may hold only the members that one edge reads, and so not fit either.
                if changed != *record && (fits(&changed) || !fits(record)) {
                    *record = changed;
                    *basis = shape.map_or(Basis::Nothing, |_| Basis::Schema);
                }
            }
            _ => {}
        }
        input
    }
}

/// One amount in place of another.
#[derive(Clone, Copy)]
struct Swap {
    old: Amount,
    new: Amount,
}

impl Swap {
    /// In a record, a number between the two may be a limit that the old amount was within.
    fn apply(self, value: &mut Tree, is_record: bool) {
        let is_swapped = |it| it == self.old || (is_record && (self.old..self.new).contains(&it));
        match value {
            Tree::Object(members) => {
                (members.values_mut()).for_each(|it| self.apply(it, is_record))
            }
            Tree::Array(items) => items.iter_mut().for_each(|it| self.apply(it, is_record)),
            _ if Amount::of(value).is_ok_and(is_swapped) => {
                *value = Tree::Number(self.new.to_string());
            }
            _ => {}
        }
    }
}
