//! A restored database knows nothing of what was sent since its backup. Whatever could have been is
//! put in doubt.

use super::{Machine, Restore, timers::REAL_WAIT};
use crate::{
    Cause, ConnectorTerms, Doubt, Effect, EffectId, Provenance, Reason, Recheck, Span, Status,
    TaskStatus, TimelineKind, Waiting, is_built_in,
};

/// How long after a release a sender may still repeat an event of the lost history. Webhooks are
/// resent for days.
const REPEATS_LAST: Span = Span::days(3);

impl Machine<'_> {
    pub(super) fn restore(&self) -> Option<Restore> {
        self.hosting?.restore
    }

    pub(super) fn is_held(&self) -> bool {
        self.restore()
            .is_some_and(|restore| restore.released_at.is_none())
    }

    /// Marks all that is open, the first time that the instance is touched after a restore.
    pub(super) fn catch_up_with_restore(&mut self) {
        let Some(restore) = self
            .restore()
            .filter(|restore| restore.number > self.snapshot.instance.restore)
        else {
            return;
        };
        self.touch();
        self.snapshot.instance.restore = restore.number;
        for timer in self.snapshot.instance.timers.values_mut() {
            timer.provenance.replayed = Some(restore.delay_of(timer.at));
        }
        for group in &mut self.snapshot.instance.groups {
            group.provenance.replayed = Some(Span::ZERO);
        }
        for event in self
            .snapshot
            .inbox
            .iter_mut()
            .chain(&mut self.snapshot.held)
        {
            event.provenance.replayed = Some(Span::ZERO);
            self.changes.waiting.insert(event.number, event.clone());
        }
        for id in self.effects_where(|_| true) {
            self.update(&id, |_, effect| {
                effect.provenance.replayed = Some(Span::ZERO);
                mark_for_recheck(effect);
            });
        }
    }

    /// Whether `event` may have been decided in the lost history, and how long after the backup at
    /// the earliest.
    pub(super) fn replayed(&self, event: &Waiting) -> Option<Span> {
        let restore = self.restore()?;
        match restore.released_at {
            None => event.provenance.replayed.or(Some(Span::ZERO)),
            Some(released_at) => event
                .provenance
                .replayed
                .filter(|after| *after <= released_at.since(restore.since)),
        }
    }

    /// What something inherits that happens `delay` after the step.
    pub(super) fn after_delay(&self, delay: Span) -> Provenance {
        let Provenance {
            chain, replayed, ..
        } = self.provenance;
        Provenance {
            chain: chain.filter(|_| delay < REAL_WAIT),
            replayed: replayed.map(|after| {
                Span::from_millis(after.millis().saturating_add(delay.millis())).min(Span::MAX)
            }),
            ..self.provenance
        }
    }

    /// Puts an effect that is marked for it in doubt. Call it before the effect is sent, or is said
    /// not to have been.
    pub(super) fn doubt_if_restored(&mut self, effect: &mut Effect) {
        let is_marked = effect.recheck == Recheck::Due && effect.status().is_open();
        let Some(restore) = self.restore().filter(|_| is_marked) else {
            return;
        };
        // The database that it was copied from may have been sending until the release.
        let deadline = restore.released_at.unwrap_or(self.context.real_now);
        if let Some(doubt) = &mut effect.doubt {
            doubt.sticky = true;
            doubt.deadline = doubt.deadline.max(deadline);
            return;
        }
        let detail = "the database was restored or copied, and does not know what was sent since";
        self.finish_task(
            effect.task.take(),
            TaskStatus::Withdrawn,
            "it may have been applied already",
        );
        effect.add_to_timeline(self.context.now, TimelineKind::Waited, detail);
        effect.doubt_after_restore(Doubt {
            since: restore.since,
            deadline,
            fingerprint: String::new(),
            sticky: true,
            repeatable: false,
            unsettled: false,
            detail: detail.into(),
        });
    }

    /// The open effects with the kind and label of `effect` that were declared after it and may
    /// have been sent in the lost history, where they could have taken its place.
    fn newer_twins(&self, effect: &Effect) -> Vec<EffectId> {
        if self.restore().is_none() {
            return Vec::new();
        }
        self.effects_where(|twin| {
            twin.recheck == Recheck::Due && twin.number > effect.number && twin.is_twin_of(effect)
        })
    }

    /// They wait behind `effect`, so nothing else would bring them to the gate.
    pub(super) fn doubt_newer_twins(&mut self, effect: &Effect) {
        for id in self.newer_twins(effect) {
            if self.snapshot.effects[&id].doubt.is_none() {
                self.update(&id, |machine, twin| {
                    machine.doubt_if_restored(twin);
                    machine.make_due(twin);
                });
            }
        }
    }

    /// Why `effect` must wait for a newer twin.
    pub(super) fn twin_wait(&self, effect: &Effect) -> Option<Reason> {
        let mut twins = self.newer_twins(effect).into_iter();
        let twin = twins.find(|id| self.snapshot.effects[id].doubt.is_some())?;
        Some(Cause::EarlierEffect.because(format!(
            "{twin} has the same kind and label, and may have been applied before the restore"
        )))
    }

    /// Why `effect` cannot go to its connector.
    pub(super) fn restore_hold(&self, effect: &Effect) -> Option<Reason> {
        let detail = "sending is held, since the database was restored or copied; an operator \
                      must release it";
        (self.is_held() && !is_built_in(&effect.rules.connector))
            .then(|| Cause::Restored.because(detail).paused())
    }

    /// An event that comes after the release may be a repeat too. Where no key covers that, asking
    /// costs only a lookup.
    fn may_repeat_lost_event(&self, effect: &Effect, terms: &ConnectorTerms) -> bool {
        let Some(Restore {
            since,
            released_at: Some(released_at),
            ..
        }) = self.restore()
        else {
            return false;
        };
        let real_now = self.context.real_now;
        let is_untried = effect.status() == Status::Pending
            && effect.attempts == 0
            && effect.recheck == Recheck::Needless;
        is_untried
            && real_now < released_at + REPEATS_LAST
            && terms.settle.is_some()
            && !terms.repeatable
            && terms
                .honoured_for
                .is_none_or(|lifetime| since + lifetime < real_now + terms.timeout)
    }

    /// An attempt in the lost history is taken to have gone through the connector as it is now.
    pub(super) fn assume_connector(&mut self, effect: &mut Effect, terms: &ConnectorTerms) {
        if self.may_repeat_lost_event(effect, terms) {
            effect.recheck = Recheck::Due;
            self.doubt_if_restored(effect);
        }
        if effect.recheck != Recheck::Due {
            return;
        }
        if terms.repeatable {
            effect.waive_recheck();
        } else if let Some(doubt) = effect
            .doubt
            .as_mut()
            .filter(|doubt| doubt.fingerprint.is_empty())
        {
            doubt.fingerprint.clone_from(&terms.fingerprint);
        }
    }
}

/// What a built-in connector did is in the database, and was lost with the rest.
pub(super) fn mark_for_recheck(effect: &mut Effect) {
    if effect.provenance.replayed.is_some() && !is_built_in(&effect.rules.connector) {
        effect.recheck = Recheck::Due;
    }
}
