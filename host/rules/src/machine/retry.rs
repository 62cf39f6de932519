//! When an effect is looked at next: waits, backoff and the retry budget.

use super::Machine;
use crate::{Cause, Due, Effect, EffectId, Reason, Span, Status, Time, TimelineKind};

impl Machine<'_> {
    pub(super) fn make_due(&self, effect: &mut Effect) {
        effect.due = Some(Due::At(self.context.now));
        effect.parked = false;
        if effect.status() == Status::Pending {
            effect.reason = None;
        }
    }

    /// Ends the backoff of an effect, or with `None` that of the inbox. The gate and the step then
    /// run as they would have later. False if it is not backing off.
    pub fn end_backoff(&mut self, effect: Option<&EffectId>) -> bool {
        let now = self.context.now;
        let Some(id) = effect else {
            let stall = self.snapshot.instance.stall.as_mut();
            let stall = stall.filter(|it| it.limit_wait.is_none() && it.retry_at > Some(now));
            let Some(stall) = stall else {
                return false;
            };
            stall.retry_at = Some(now);
            self.touch();
            return true;
        };
        // A wait in real time is for an attempt to settle, which nobody can hurry.
        let is_backing_off = self.open_effect(id).is_some_and(|effect| {
            effect.limit_wait().is_none() && matches!(effect.due, Some(Due::At(at)) if at > now)
        });
        if is_backing_off {
            self.update(id, |_, effect| effect.due = Some(Due::At(now)));
        }
        is_backing_off
    }

    /// Rests `effect` until `until`, or until it expires if that is sooner.
    pub(super) fn wait(&self, effect: &mut Effect, reason: Reason, until: Option<Time>) {
        effect.add_to_timeline(self.context.now, TimelineKind::Waited, &reason.detail);
        // An expiry that is past has been dealt with, or cannot be while the effect is in doubt.
        let expiry = effect.expiry().filter(|at| *at > self.context.now);
        effect.reason = Some(reason);
        effect.due = until.into_iter().chain(expiry).min().map(Due::At);
        effect.parked = false;
    }

    /// Schedules another attempt, if the effect is still wanted and its budget allows one.
    pub(super) fn retry(&mut self, effect: &mut Effect, reason: Reason, after: Option<Span>) {
        if let Some(unwanted) = effect.unwanted.clone() {
            return self.abandon(effect, Status::Cancelled, unwanted);
        }
        let at = self.context.now + self.backoff(effect).max(capped_retry_after(after));
        match Self::retries_exhausted(effect, at, &reason.detail) {
            Some(_) if reason.code == Cause::InvalidOutput => {
                self.abandon(effect, Status::Failed, reason)
            }
            Some(exhausted) => self.abandon(effect, Status::Failed, exhausted),
            None => self.wait(
                effect,
                reason
                    .code
                    .because(format!("{}; the next attempt is at {at}", reason.detail)),
                Some(at),
            ),
        }
    }

    /// Why no attempt may be made at `at`. `last` tells how the last one went.
    pub(super) fn retries_exhausted(effect: &Effect, at: Time, last: &str) -> Option<Reason> {
        let retry = &effect.rules.retry;
        let attempts = effect.attempts - effect.unauthorized;
        let spent = if retry.attempts.is_some_and(|most| attempts >= most) {
            format!("its {attempts} attempts are used up")
        } else if at > effect.budget_end() {
            format!("its retry budget of {} is spent", retry.budget)
        } else {
            return None;
        };
        Some(Cause::OutOfBudget.because(if last.is_empty() {
            spent
        } else {
            format!("{spent} ({last})")
        }))
    }

    /// Waits for a source, a lookup or some configuration to come back. Past the budget a person is
    /// told, and the wait goes on: being unable to check is no reason to send, and none to call it
    /// failed.
    pub(super) fn back_off(&mut self, effect: &mut Effect, mut reason: Reason) {
        if let Some(turn) = reason.turn.take() {
            return self.wait_for_turn(effect, reason, *turn);
        }
        let now = self.context.now;
        let since = *effect.first_due_at.get_or_insert(now);
        // A breaker has one task for all that wait on it.
        if now >= effect.budget_end() && effect.task.is_none() && !reason.paused {
            let question = format!(
                "The effect {} has been due since {since}, and still waits: {}",
                effect.identity, reason.detail
            );
            self.attach_exception(effect, reason.code.because(question));
        }
        // A pause is no failure of the effect's own, so it does not lengthen the waits that follow
        // it.
        let wait = match &effect.rules.retry {
            retry if reason.paused => {
                self.jittered(now.since(since).min(retry.max).max(retry.initial))
            }
            _ => self.backoff(effect),
        };
        let wait = wait.max(capped_retry_after(reason.retry_after.take()));
        self.wait(effect, reason, Some(now + wait));
    }

    fn backoff(&self, effect: &mut Effect) -> Span {
        effect.backoffs += 1;
        self.jittered(
            effect
                .rules
                .retry
                .initial
                .doubled(effect.backoffs - 1, effect.rules.retry.max),
        )
    }
}

pub(super) fn capped_retry_after(retry_after: Option<Span>) -> Span {
    retry_after.unwrap_or_default().min(Reason::LONGEST_WAIT)
}
