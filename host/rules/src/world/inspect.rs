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
        wake_at
            .into_iter()
            .chain(self.first_due_effect().map(|(at, _)| at))
            .min()
    }

    pub(super) fn first_due_effect(&self) -> Option<(Time, EffectId)> {
        let is_paused = |effect: &Effect| {
            self.providers
                .get(&effect.rules.connector)
                .is_some_and(|to| to.paused)
        };
        let due = self
            .snapshot
            .effects
            .values()
            .filter(|effect| !is_paused(effect))
            .filter_map(|effect| {
                let (Due::At(at) | Due::Real(at)) = effect.due?;
                let turn = self.ledgers.turns.get(&effect.id);
                let at = turn.map_or(at, |turn| at.min(*turn));
                (at < Time::MAX).then_some((at, &effect.id))
            });
        due.min().map(|(at, id)| (at, id.clone()))
    }
}
