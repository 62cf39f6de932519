//! Events are applied once and in order, timers fire once and when due, and a step does what the
//! guest meant.

use stateward_base::Hash;
use stateward_rules::{EventOutcome, Json, Origin, Step, Task, Time};

use super::model::{Declared, Judge, Poke, Visit};
use crate::{
    ledgers::Meaning,
    workflow::{APPROVERS, HELD, Phase, nudge_after},
};

impl Judge<'_> {
    /// `tasks` are those of the same commit.
    pub(super) fn step(&mut self, hash: Hash, at: Time, step: &Step, tasks: &[Task]) {
        let instance = self.model.instances.entry(hash).or_default();
        let id = &step.event_id;
        if step.outcome != EventOutcome::Applied {
            let has_task = tasks.iter().any(|task| task.event.as_ref() == Some(id));
            assert!(
                has_task,
                "event lost: {id} was {} with no task",
                step.outcome
            );
            instance.queued.remove(id);
            instance.dropped.insert(id.clone());
            match step.event_type.as_str() {
                "timer:poke" => instance.poke = None,
                "timer:nudge" => instance.is_nudged = true,
                _ => self.skipped_group_event(hash, step),
            }
            return;
        }
        self.check_unpaused(id, None);
        let meaning = &self.ledgers.guest.proposals[step.log.parse::<usize>().unwrap()];
        assert_eq!(
            meaning.event.id, *id,
            "wrong step: it is the guest's answer to another event"
        );
        self.follow_run(hash, step, meaning);
        let instance = self.model.instances.get_mut(&hash).unwrap();
        // One host may fire a timer, and another whose clock is behind decide it.
        let fired_at = at.max(meaning.event.received_at);
        match &meaning.event.origin {
            Origin::Sender { .. } => self.senders_event(hash, meaning),
            Origin::Timer { name } if name == "poke" => {
                assert!(
                    instance
                        .poke
                        .take()
                        .is_some_and(|poke| poke.due <= fired_at),
                    "wrong timer: {id}"
                );
            }
            Origin::Timer { .. } => {
                let is_due = instance.entered_at + nudge_after(step.version) <= fired_at;
                assert!(
                    is_due && !std::mem::replace(&mut instance.is_nudged, true),
                    "wrong timer: {id}"
                );
            }
            Origin::Ending { effect, .. } => {
                self.model.effects.get_mut(effect).unwrap().is_reported = true
            }
            Origin::Task { effect, .. } if step.event_type.ends_with(":accepted") => {
                let revision = instance.revision;
                let handoff = &self.model.effects[effect];
                let is_accepted = APPROVERS
                    .iter()
                    .any(|by| self.ledgers.people.has_done(effect, "accept", by));
                let stands = handoff.revision == revision
                    && (self.was_applied(effect) || !handoff.is_called_off);
                assert!(is_accepted && stands, "false acceptance: {effect}");
            }
            Origin::Task { .. } | Origin::Parent { .. } => {}
            Origin::Group { .. } => self.group_event(hash, meaning),
        }
        self.apply(hash, at, step, meaning);
        self.change_groups(hash, step, meaning);
    }

    fn senders_event(&mut self, hash: Hash, Meaning { event, data, .. }: &Meaning) {
        let instance = self.model.instances.get_mut(&hash).unwrap();
        let id = &event.id;
        assert!(
            instance.applied.insert(id.clone()),
            "event applied twice: {id}"
        );
        assert!(
            event.event_type == "note" || *data == Json::of(id),
            "event lost: {id} came with other data"
        );
        let accepted_in = instance
            .queued
            .remove(id)
            .map_or(self.model.commits, |queued| queued.commit);
        if event.event_type == HELD {
            return;
        }
        let earlier = instance
            .queued
            .iter()
            .find(|(_, other)| !other.may_be_held && other.number < event.number);
        assert!(earlier.is_none(), "out of order: {id} overtook {earlier:?}");
        let was_due = |poke: Poke| poke.commit < accepted_in && poke.due <= event.received_at;
        assert!(
            !instance.poke.is_some_and(was_due),
            "event overtook a due timer: {id}"
        );
    }

    fn apply(&mut self, hash: Hash, at: Time, step: &Step, meaning: &Meaning) {
        let sender = self.sender_of(&meaning.event);
        let instance = self.model.instances.get_mut(&hash).unwrap();
        instance.visits.push(Visit {
            event: step.event_id.clone(),
            phase: meaning.phase,
            at: self.chaos.now(),
        });
        if meaning.phase != instance.phase {
            instance.phase = meaning.phase;
            instance.entered_at = at;
            instance.is_nudged = false;
        }
        instance.revision += u64::from(instance.slot.replace(meaning.slot) != Some(meaning.slot));
        if let Some(due) = meaning.poke {
            instance.poke = due.map(|due| Poke {
                due,
                commit: self.model.commits,
            });
        }
        if instance.phase == Phase::Done {
            instance.poke = None;
        }
        let expected = (instance.phase.name(step.version), instance.revision);
        assert_eq!(
            (step.to.as_str(), step.revision),
            expected,
            "wrong position"
        );

        for (id, effect) in self
            .model
            .effects
            .iter_mut()
            .filter(|(_, effect)| effect.instance == hash && effect.run == instance.run)
        {
            effect.is_called_off |= !effect.valid_in.contains(&instance.phase)
                || (effect.revision != instance.revision && !effect.intent.kind.survives)
                || meaning.withdrawn.contains(id);
        }
        assert_eq!(
            step.effects.len(),
            meaning.intents.len(),
            "effect lost: it was declared and not stored"
        );
        for ((id, _), intent) in step.effects.iter().zip(&meaning.intents) {
            self.chaos.count("declared");
            let declared = Declared {
                instance: hash,
                run: instance.run,
                intent: intent.clone(),
                sender,
                copy: 0,
                valid_in: intent.kind.valid_in(step.version),
                revision: instance.revision,
                committed_at: self.chaos.now(),
                is_called_off: false,
                stored: None,
                unsent_attempt: None,
                is_reported: false,
                ending: None,
            };
            assert!(
                self.model.effects.insert(id.clone(), declared).is_none(),
                "id used twice: {id}"
            );
        }
    }
}
