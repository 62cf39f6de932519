//! Looking at a world without changing it.

use std::sync::Arc;

use super::{Line, Occurrence, Request, Run, SourceRecords, World};
use crate::{Definition, Due, Effect, EffectId, Instance, Json, Snapshot, Task, Time};

impl<G> World<G> {
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn definition(&self) -> &Arc<Definition> {
        &self.workflow.definition
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn instance(&self) -> &Instance {
        &self.snapshot.instance
    }

    pub fn facts(&self) -> &SourceRecords {
        &self.facts
    }

    /// Every effect that was declared, oldest first.
    pub fn effects(&self) -> impl DoubleEndedIterator<Item = &Effect> {
        self.store.effects.values().map(Arc::as_ref)
    }

    pub fn effect(&self, id: &EffectId) -> Option<&Effect> {
        self.store.effects.get(id).map(Arc::as_ref)
    }

    pub fn payload(&self, id: &EffectId) -> Option<&Json> {
        self.store.payloads.get(id)
    }

    /// Every task, finished or not, oldest first.
    pub fn tasks(&self) -> impl DoubleEndedIterator<Item = &Task> {
        self.store.tasks.values().map(Arc::as_ref)
    }

    pub fn open_tasks(&self) -> impl DoubleEndedIterator<Item = &Task> {
        self.tasks().filter(|task| !task.status.is_finished())
    }

    /// The kind of the effect that a task is about.
    pub fn kind_of(&self, task: &Task) -> Option<&str> {
        Some(&self.effect(task.effect.as_ref()?)?.identity.kind)
    }

    /// All that has happened, in order.
    pub fn timeline(&self) -> &[Arc<Line>] {
        &self.timeline
    }

    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.timeline.iter().filter_map(|line| line.what.run())
    }

    /// Every attempt on every connector but `host:human`, whose effects are tasks.
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.timeline.iter().filter_map(|line| {
            if let Occurrence::Request(made) = &line.what {
                Some(made)
            } else {
                None
            }
        })
    }

    /// Whether the last input used up [`World::most_turns`] while more was due.
    pub fn hit_turn_limit(&self) -> bool {
        self.hit_turn_limit
    }

    /// When something next happens although nobody does anything.
    pub fn next_due(&self) -> Option<Time> {
        let wake_at = self.snapshot.wake_at().filter(|_| self.snapshot.exists);
        let has_answer = self.in_flight.values().any(|attempt| !attempt.is_held);
        let effects = self.due_effects().map(|(at, _)| at);
        let answer = has_answer.then_some(self.now);
        effects.chain(wake_at).chain(answer).min()
    }

    /// The effects that go to the gate by themselves, and when.
    pub(super) fn due_effects(&self) -> impl Iterator<Item = (Time, &Effect)> {
        let is_paused = |effect: &Effect| {
            self.providers
                .get(&effect.rules.connector)
                .is_some_and(|to| to.paused)
        };
        let open = self.snapshot.effects.values().map(Arc::as_ref);
        open.filter(move |effect| !is_paused(effect) && !self.in_flight.contains_key(&effect.id))
            .filter_map(|effect| {
                let (Due::At(at) | Due::Real(at)) = effect.due?;
                let turn = self.ledgers.turns.get(&effect.id);
                let at = turn.map_or(at, |turn| at.min(*turn));
                (at < Time::MAX).then_some((at, effect))
            })
    }
}
