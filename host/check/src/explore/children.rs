//! Makes up what an instance's children and its parent do.

use rand::{RngExt, seq::IndexedRandom};
use stateward_rules::{CANCELLED, Effect, json::Tree};

use super::Explorer;
use crate::{
    moves::{Basis, CHILD_FAILURES, ChildEnding, Move},
    play::Play,
};

impl Explorer<'_> {
    /// Any ending for one of the running children. Most finish.
    pub(super) fn any_child_ending(&mut self, play: &Play) -> Option<Move> {
        let running = Vec::from_iter(play.world.running_children());
        let effect = *running.choose(&mut self.random)?;
        let ends = if self.random.random_ratio(1, 4) {
            ChildEnding::Fails(CHILD_FAILURES.choose(&mut self.random)?.1)
        } else {
            self.child_result(play, &effect.identity.kind)
        };
        Some(play.end_child(effect, ends))
    }

    /// From a sample or the kind's `output`. Without those, the child's states are not known, and
    /// the parent's own are the likeliest names.
    pub fn child_result(&mut self, play: &Play, kind: &str) -> ChildEnding {
        let known = self.output(play, kind);
        let member = |name| known.as_ref()?.at(name).cloned();
        if let Some(Tree::String(state)) = member("/state") {
            return ChildEnding::Final {
                state,
                data: member("/data").unwrap_or(Tree::Null),
                basis: Basis::Author,
            };
        }
        let names = play.definition().states.keys().map(String::as_str);
        let names = Vec::from_iter(names.chain(["done"]));
        let state = names.choose(&mut self.random).copied();
        ChildEnding::Final {
            state: state.unwrap_or_default().to_owned(),
            data: Tree::Null,
            basis: Basis::Nothing,
        }
    }
}

impl Play {
    pub fn end_child(&self, effect: &Effect, ends: ChildEnding) -> Move {
        // A label may hold an event's id, which changes when a sequence is shortened.
        let kind = &effect.identity.kind;
        let mut running = self.world.running_children();
        let oldest = running.find(|other| other.identity.kind == *kind);
        let is_oldest = oldest.is_some_and(|oldest| oldest.id == effect.id);
        Move::Child {
            kind: kind.clone(),
            label: (!is_oldest).then(|| effect.identity.label.clone()),
            ends,
        }
    }

    /// The parent's cancellation, if it could make a difference.
    pub fn cancellation(&self) -> Option<Move> {
        let definition = self.definition();
        let state = &self.world.instance().state;
        let is_taken =
            definition.edge(state, CANCELLED).is_some() || definition.holds_early(CANCELLED);
        (is_taken && self.world.snapshot().exists)
            .then(|| Move::Cancel("the workflow withdrew it".into()))
    }
}
