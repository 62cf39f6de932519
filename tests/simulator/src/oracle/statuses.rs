//! What the host stores about an effect is true.

use stateward_rules::{Cause, EVENTS, Effect, EffectId, HUMAN, Span, Status, Task};

use super::model::{Declared, Judge};

impl Judge<'_> {
    pub(super) fn effects(&mut self, machine: u64, effects: Vec<Effect>) {
        let mut attempted = Vec::new();
        for effect in effects {
            let declared = &self.model.effects[&effect.id];
            let attempts_before = declared.stored.as_ref().map_or(0, |before| before.attempts);
            if effect.attempts > attempts_before {
                attempted.push(effect.id.clone());
            } else if effect.attempts < attempts_before {
                self.chaos.count("unsent");
                assert!(
                    declared.unsent_attempt.is_some(),
                    "false status: {} was sent, and is taken back",
                    effect.id
                );
            }
            if declared.is_open() {
                self.reason(declared, &effect);
                self.run_of(declared, &effect);
            }
            let id = effect.id.clone();
            self.model.effects.get_mut(&id).unwrap().stored = Some(effect);
            self.status(&id);
        }
        for (id, declared) in &self.model.effects {
            let status = declared
                .stored
                .as_ref()
                .expect("effect lost: it was declared and not stored")
                .status();
            let is_waiting = status.is_open() && !status.is_in_doubt();
            assert!(
                !(is_waiting && declared.is_called_off),
                "not cancelled with its step: {id}"
            );
        }
        for id in attempted {
            self.attempt(machine, &id);
        }
    }

    pub(super) fn status(&self, id: &EffectId) {
        let declared = &self.model.effects[id];
        let stored = declared.stored.as_ref().unwrap();
        let applied = self.was_applied(id);
        let is_duplicate = stored
            .reason
            .as_ref()
            .is_some_and(|reason| reason.code == Cause::Duplicate);
        let mut effects = self.model.effects.iter();
        let has_succeeded = is_duplicate
            && effects.any(|(twin, other)| other.is_twin_of(declared) && self.was_applied(twin));
        let is_true = match (stored.status(), declared.intent.kind.connector) {
            (Status::Succeeded, _) => applied,
            (Status::Attempting | Status::Unknown | Status::NeedsHuman, _) => true,
            // A person's request to complete a task may have been lost, and a repeatable effect
            // promises nothing.
            (_, HUMAN | "repeatable") => true,
            // A message that was queued may be refused later.
            (_, EVENTS) => !self.model.has_applied(&id.0),
            // It is put in doubt when the gate first looks at it.
            (Status::Pending | Status::AwaitingApproval, _) if self.model.is_restored => true,
            // Its action has succeeded, whichever of the twins was applied in the lost history.
            (Status::Cancelled, _) if self.model.is_restored && has_succeeded => true,
            _ => !applied,
        };
        assert!(
            is_true,
            "false status: {id} is {}, and applied is {applied}",
            stored.status()
        );
    }

    fn reason(&self, declared: &Declared, stored: &Effect) {
        /// A step may have taken this long from its read to its commit.
        const STEP_LASTS: Span = Span::seconds(30);
        let Some(reason) = &stored.reason else { return };
        if reason.code == Cause::Limited {
            self.chaos.count("limited");
        }
        let intent = &declared.intent;
        let is_true = match reason.code {
            Cause::StateLeft | Cause::Revised | Cause::Withdrawn => declared.is_called_off,
            Cause::Expired => intent
                .expires_at
                .is_some_and(|expiry| expiry <= stored.timeline.last().unwrap().at),
            Cause::EvidenceChanged => self
                .ledgers
                .shop
                .has_differed(&intent.seen, declared.committed_at.before(STEP_LASTS)),
            Cause::Duplicate => self
                .model
                .effects
                .values()
                .any(|other| other.is_twin_of(declared)),
            Cause::ApprovalRevoked => self.has_revoked_approval(stored),
            _ => true,
        };
        assert!(
            is_true,
            "false reason: {} is {}",
            stored.id,
            stored.explanation()
        );
    }

    /// Call it before the commit's steps are followed, since those come after the answers in it.
    pub(super) fn late_successes(&self, effects: &[Effect], tasks: &[Task]) {
        for Effect { id, .. } in effects
            .iter()
            .filter(|effect| effect.status() == Status::Succeeded)
        {
            let is_unwanted = self
                .model
                .effects
                .get(id)
                .is_some_and(|effect| effect.is_called_off && effect.is_open());
            let tells = |task: &Task| {
                task.cause == Some(Cause::LateSuccess) && task.effect.as_ref() == Some(id)
            };
            assert!(
                !is_unwanted || tasks.iter().any(tells),
                "silent ending: {id} succeeded unwanted"
            );
        }
    }
}
