//! The gate's single checks. Each lets an effect go on, or records why it does not.

use super::action::GateAction;
use crate::{
    Cause, ConnectorTerms, Due, Effect, MORE, Reason, Span, Status, TaskStatus, machine::Machine,
};

/// Added to an attempt's timeout, for the commit that records it.
pub(super) const COMMIT_ALLOWANCE: Span = Span::from_millis(500);

/// The effect goes no further for now. The check that stopped it has recorded why.
pub(super) struct Stopped;

impl Machine<'_> {
    pub(super) fn stop_and_abandon(
        &mut self,
        effect: &mut Effect,
        status: Status,
        reason: Reason,
    ) -> Stopped {
        self.abandon(effect, status, reason);
        Stopped
    }

    /// For an effect in doubt: the lookup to make, or else whether a resend under the same key is
    /// safe.
    pub(super) fn check_doubt(
        &mut self,
        effect: &mut Effect,
        terms: &ConnectorTerms,
    ) -> Result<Option<GateAction>, Stopped> {
        let Some(doubt) = &effect.doubt else {
            return Ok(None);
        };
        let real_now = self.context.real_now;
        let unsafe_because = match (terms.settle, terms.honoured_for) {
            _ if doubt.fingerprint != terms.fingerprint => {
                "the connector has been changed since the attempt"
            }
            (Some(settle), _) if real_now < doubt.deadline + settle => {
                effect.due = Some(Due::Real(doubt.deadline + settle));
                effect.parked = false;
                effect.reason = Some(
                    Cause::NoAnswer.because(format!("{}; a lookup will settle it", doubt.detail)),
                );
                return Err(Stopped);
            }
            (Some(_), _) => {
                return Ok(Some(GateAction::LookUp {
                    attempt: effect.attempts,
                }));
            }
            (None, None) => "the connector has neither a lookup nor an idempotency key",
            (None, Some(lifetime))
                if real_now + terms.timeout + COMMIT_ALLOWANCE > doubt.since + lifetime =>
            {
                "the provider no longer honours its idempotency key"
            }
            // A resend would have to wait for the older effect, which waits for this doubt to end.
            (None, Some(_)) if effect.behind.is_some() => {
                "the same effect of an older revision is open, and only one of them may be resent"
            }
            (None, Some(_)) => {
                self.check_wanted(effect)?;
                return self.check_expiry(effect).map(|()| None);
            }
        };
        self.ask_human(effect, Cause::CannotResend.because(unsafe_because));
        Err(Stopped)
    }

    pub(super) fn check_wanted(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        match effect
            .unwanted
            .clone()
            .or_else(|| self.invalid_reason(effect))
        {
            Some(reason) => Err(self.stop_and_abandon(effect, Status::Cancelled, reason)),
            None => Ok(()),
        }
    }

    pub(super) fn check_expiry(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        match self.expiry_reason(effect) {
            Some(reason) => Err(self.stop_and_abandon(effect, Status::Stale, reason)),
            None => Ok(()),
        }
    }

    /// The connector's demand counts as it is now, so tightening it reaches effects that are
    /// already queued.
    pub(super) fn check_approval(
        &mut self,
        effect: &mut Effect,
        terms: &ConnectorTerms,
    ) -> Result<(), Stopped> {
        let demand = effect.demand(&terms.approval);
        // Someone has promised to do it, on the strength of the approvals that it had then.
        if Self::is_accepted(effect) {
            return Ok(());
        }
        if demand.is_empty() {
            if effect.status() == Status::AwaitingApproval {
                self.finish_task(
                    effect.task.take(),
                    TaskStatus::Withdrawn,
                    "the connector no longer demands approval",
                );
                effect.waive_approval();
            }
            return Ok(());
        }
        let directory = self.context.directory;
        for approval in &mut effect.approvals {
            approval.shorten(demand.valid_for(approval, directory));
        }
        if demand.missing(&effect.approvals, directory) == 0 {
            return self.check_expiry(effect);
        }
        if let Some(reason) = demand.revocation(&effect.approvals, directory) {
            self.abandon(effect, Status::Stale, reason);
        } else if effect.doubt.is_some() {
            let lacking = "the connector now demands an approval that it lacks";
            self.ask_human(effect, Cause::CannotResend.because(lacking));
        } else {
            self.ask_approval(effect, demand);
        }
        Err(Stopped)
    }

    pub(super) fn check_waits(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        let Some(reason) = self.wait_reason(effect) else {
            return Ok(());
        };
        self.wait(effect, reason, None);
        effect.parked = true;
        Err(Stopped)
    }

    /// What within the instance holds `effect` back.
    pub(in crate::machine) fn wait_reason(&self, effect: &Effect) -> Option<Reason> {
        // The host chooses when to ask for more, so that event has no claim to come first.
        let mut inbox = self.snapshot.inbox.iter();
        let may_be_called_off = self.has_live_run(effect);
        if may_be_called_off && self.snapshot.instance.is_blocked() {
            Some(
                Cause::Blocked.because(
                    "the instance is blocked, and the event that blocks it may call this off",
                ),
            )
        } else if may_be_called_off && inbox.any(|event| event.event_type != MORE) {
            Some(Cause::Inbox.because("the instance has undecided events, which may call this off"))
        } else if let Some(after) = effect.follows.as_ref().and(effect.options.after.as_ref()) {
            Some(
                Cause::Predecessor
                    .because(format!("it follows {after}, which has not succeeded yet")),
            )
        } else if let Some(earlier) = &effect.behind {
            Some(Cause::EarlierEffect.because(format!(
                "{earlier}, the same effect of an older revision, has not ended"
            )))
        } else {
            self.twin_wait(effect)
        }
    }

    pub(super) fn check_timing(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        let now = self.context.now;
        let (reason, until) = match (effect.options.not_before, &effect.options.window) {
            (Some(at), _) if at > now => (
                Cause::NotBefore.because(format!("it is not to be sent before {at}")),
                at,
            ),
            (_, None) => return Ok(()),
            (_, Some(window)) => match window.next_open(now) {
                Some(at) if at == now => return Ok(()),
                Some(at) => (
                    Cause::Window.because(format!(
                        "its window, {} to {} in {}, opens at {at}",
                        window.from, window.to, window.zone
                    )),
                    at,
                ),
                None => {
                    return Err(self.stop_and_abandon(
                        effect,
                        Status::Failed,
                        Cause::InvalidRequest.because("its window never opens"),
                    ));
                }
            },
        };
        self.wait(effect, reason, Some(until));
        Err(Stopped)
    }

    /// A first attempt is always allowed: time spent waiting on a source is no failure of the
    /// effect's.
    pub(super) fn check_budget(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        if effect.attempts == 0 {
            return Ok(());
        }
        let last = effect.reason.as_ref().map_or("", |reason| &reason.detail);
        match Self::retries_exhausted(effect, self.context.now, last) {
            Some(reason) => Err(self.stop_and_abandon(effect, Status::Failed, reason)),
            None => Ok(()),
        }
    }
}
