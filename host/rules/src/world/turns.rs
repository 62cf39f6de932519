//! Takes the turns that are due, one after the other, and holds attempts in flight.

use std::collections::BTreeSet;

use super::{Guest, Race, World};
use crate::{EffectId, Span, name::quote};

/// The next thing that the host does.
enum Turn {
    Wake,
    Dispatch(EffectId),
    Answer(EffectId),
}

impl<G> World<G> {
    /// The moments so far at which [`World::order`] chose what came next.
    pub fn races(&self) -> &[Race] {
        &self.races
    }

    /// The kind of each attempt that is held in flight, and its request's place in the timeline.
    pub fn held(&self) -> impl Iterator<Item = (&str, usize)> {
        let held = self.in_flight.values().filter(|attempt| attempt.is_held);
        held.map(|attempt| (attempt.kind.as_str(), attempt.line))
    }

    /// Whether the next request of this kind is held, which uses up one of the holds.
    pub(super) fn take_hold(&mut self, kind: &str) -> bool {
        let left = self.holds.get_mut(kind).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }

    /// A waiting event goes first, since it holds up every effect of its instance.
    fn next_turn(&mut self) -> Turn {
        let wake_at = self.snapshot.wake_at();
        if self.snapshot.exists && wake_at.is_some_and(|at| at <= self.now) {
            return Turn::Wake;
        }
        let mut options = self.answers_and_dispatches();
        let mut winner = 0;
        if options.len() > 1 {
            winner = self.order.winner(self.races.len(), options.len());
            self.races.push(Race {
                at: self.now,
                options: options.len(),
            });
        }
        options.drain(..).nth(winner).unwrap_or(Turn::Wake)
    }

    /// Answers come in any order. A connector starts its own effects in order, and no connector
    /// waits for another.
    fn answers_and_dispatches(&self) -> Vec<Turn> {
        let answered = self.in_flight.iter().filter(|(_, it)| !it.is_held);
        let answers = answered.map(|(id, _)| Turn::Answer(id.clone()));
        let mut due = Vec::from_iter(self.due_effects().filter(|(at, _)| *at <= self.now));
        due.sort_by_key(|(at, effect)| (*at, &effect.id));
        let mut connectors = BTreeSet::new();
        let first = due
            .into_iter()
            .filter(|(_, effect)| connectors.insert(&effect.rules.connector))
            .map(|(_, effect)| Turn::Dispatch(effect.id.clone()));
        answers.chain(first).collect()
    }
}

impl<G: Guest> World<G> {
    /// Lets time pass, stopping at each moment when something is due. Real time passes with it.
    pub fn advance(&mut self, span: Span) {
        let end = self.now + span;
        let mut turns = 0..self.most_turns;
        self.hit_turn_limit = false;
        while let Some(due) = self.next_due().filter(|due| *due <= end) {
            self.now = self.now.max(due);
            match self.next_turn() {
                // It belongs to its attempt's turn.
                Turn::Answer(effect) => self.take_answer(&effect),
                _ if turns.next().is_none() => {
                    self.hit_turn_limit = true;
                    break;
                }
                Turn::Dispatch(effect) => self.dispatch(&effect),
                Turn::Wake => self.wake(),
            }
        }
        self.now = end;
    }

    /// Keeps the next `requests` attempts of this kind in flight, however much time passes. Their
    /// provider acts on them at once.
    pub fn hold(&mut self, kind: &str, requests: u32) {
        let left = self.holds.entry(kind.to_owned()).or_default();
        *left = left.saturating_add(requests);
    }

    /// Lets the held answers of this kind arrive, and holds no more.
    pub fn release(&mut self, kind: &str) {
        self.holds.remove(kind);
        for attempt in self.in_flight.values_mut() {
            attempt.is_held &= attempt.kind != kind;
        }
        self.remark(format!("the answers to {} are released", quote(kind)));
        self.run_until_idle();
    }

    fn take_answer(&mut self, id: &EffectId) {
        let Some(attempt) = self.in_flight.remove(id) else {
            return;
        };
        let stored = self.effect(id).filter(|it| !it.status().is_open()).cloned();
        self.commit(|machine| {
            machine.answered(id, attempt.number, &attempt.terms, attempt.outcome, stored)
        });
    }
}
