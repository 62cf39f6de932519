//! What a limit's answer does to an effect or a step, and what the limit must hear in return.

use std::sync::Arc;

use super::Machine;
use crate::{
    ApprovalRule, Cause, ConnectorTerms, Effect, EffectId, Excess, Grant, LedgerId, LimitNotice,
    LimitWait, Outcome, Reason, Span, Spend, Status, Time, Turn, name::quote,
};

impl Machine<'_> {
    /// Ties the sums of `grant` to the attempt that [`Self::gate`] has just recorded.
    pub fn granted(&mut self, id: &EffectId, ledger: &LedgerId, grant: &Grant) {
        if grant.sums.is_empty() {
            return;
        }
        self.update(id, |machine, effect| {
            let record = effect.limits.get_or_insert_default();
            let earlier = record.spend.take();
            let is_final = earlier.as_ref().is_some_and(|spend| spend.is_final);
            // After an edit of the limits, the earlier ticket may have sums that this one lacks.
            let is_carried = |spend: &Spend| spend.sums.iter().all(|it| grant.sums.contains(it));
            if let Some(spend) = earlier.filter(|spend| !spend.is_returned && is_carried(spend)) {
                machine.notify(&spend.ledger, LimitNotice::Returned(spend.ticket));
            }
            machine.notify(ledger, LimitNotice::Recorded(grant.ticket));
            record.spend = Some(Spend {
                ledger: ledger.clone(),
                ticket: grant.ticket,
                sums: grant.sums.clone(),
                is_returned: false,
                is_final,
            });
        });
    }

    /// Rests `effect` until the ledger wakes it, or until it expires.
    pub(super) fn wait_for_turn(&mut self, effect: &mut Effect, reason: Reason, turn: Turn) {
        let record = effect.limits.get_or_insert_default();
        record.place.get_or_insert(turn.place);
        record.wait = Some(self.join_queue(Some(&effect.id), turn, record.wait.take()));
        self.wait(effect, reason, Some(Time::MAX));
    }

    /// Without an `effect`, it is the instance's next step that waits.
    pub(super) fn join_queue(
        &mut self,
        effect: Option<&EffectId>,
        turn: Turn,
        earlier: Option<LimitWait>,
    ) -> LimitWait {
        self.leave_queues(effect, earlier.as_ref());
        let wait = LimitWait::new(turn, earlier, self.context.now);
        self.notify_queues(&wait);
        let waits = &mut self.changes.limit_waits;
        waits.insert(effect.cloned(), Some(wait.clone()));
        wait
    }

    pub(super) fn leave_queues(&mut self, effect: Option<&EffectId>, wait: Option<&LimitWait>) {
        if let Some(wait) = wait {
            self.notify_queues(wait);
            self.changes.limit_waits.insert(effect.cloned(), None);
        }
    }

    /// Gives back to the retry budget the time that `effect` has waited for its turn.
    pub(super) fn excuse_limit_wait(&self, effect: &mut Effect) {
        let began = effect.resumed_at.or(effect.first_due_at);
        let wait = effect.limits.as_mut().and_then(|it| it.wait.as_mut());
        if let Some((began, wait)) = began.zip(wait) {
            effect.resumed_at = Some(began + self.context.now.since(wait.since));
            wait.since = self.context.now;
        }
    }

    pub(super) fn ask_to_exceed(
        &mut self,
        effect: &mut Effect,
        terms: &ConnectorTerms,
        excess: &Excess,
    ) {
        if effect.doubt.is_some() {
            return self.ask_human(effect, Cause::OverLimit.because(&excess.detail));
        }
        let mut demand = effect.demand(&terms.approval);
        if demand.is_empty() {
            let anyone = ApprovalRule {
                valid_for: Span::MAX,
                ..ApprovalRule::default()
            };
            demand.connector = anyone.into();
        }
        // Those who have approved it did not know of this excess.
        effect.approvals.clear();
        self.ask_approval(effect, demand);
        let Some(task) = &mut effect.task else {
            return;
        };
        task.cause = Some(Cause::OverLimit);
        task.question = match &effect.summary {
            Some(summary) => format!("{summary}, although {}", excess.detail),
            None => format!(
                "Approve the effect {} on {}, although {}?",
                effect.identity,
                quote(&effect.rules.connector),
                excess.detail
            ),
        };
        self.changes.tasks.insert(task.id.clone(), task.clone());
        effect.limits.get_or_insert_default().asked =
            Some((task.id.0.clone(), excess.limits.clone()));
        if let Some(reason) = &mut effect.reason {
            reason.detail += &format!(", since {}", excess.detail);
        }
    }

    /// Tells the ledgers what this commit's changes to effects mean for them.
    pub(super) fn report_to_limits(&mut self) {
        // A commit may write the instance's place on the agenda anew, which undoes a waking.
        if let Some(wait) = self.snapshot.limit_wait().cloned() {
            self.notify_queues(&wait);
        }
        let changed = self.changes.effects.values();
        let limited = Vec::from_iter(changed.filter(|it| it.limits.is_some()).cloned());
        for mut effect in limited {
            self.report_effect(Arc::make_mut(&mut effect));
            if let Some(open) = self.snapshot.effects.get_mut(&effect.id) {
                open.clone_from(&effect);
            }
            self.changes.effects.insert(effect.id.clone(), effect);
        }
    }

    fn report_effect(&mut self, effect: &mut Effect) {
        let reason = effect.reason.as_ref();
        let is_waiting = reason.is_some_and(|reason| reason.code == Cause::Limited);
        let may_be_applied = effect.doubt.is_some() || effect.status() == Status::Succeeded;
        let has_succeeded = effect.status() == Status::Succeeded;
        let Some(record) = &mut effect.limits else {
            return;
        };
        let ended = record.wait.take_if(|_| !is_waiting);
        self.leave_queues(Some(&effect.id), ended.as_ref());
        // Its place on the agenda is written anew, which undoes a waking.
        if let Some(wait) = &record.wait {
            self.notify_queues(wait);
        }
        let Some(spend) = &mut record.spend else {
            return;
        };
        if !spend.is_returned && !spend.is_final && !may_be_applied {
            spend.is_returned = true;
            self.notify(&spend.ledger, LimitNotice::Returned(spend.ticket));
        } else if spend.is_returned && has_succeeded {
            spend.is_returned = false;
            self.notify(
                &spend.ledger,
                LimitNotice::Applied(spend.ticket, spend.sums.clone()),
            );
        }
    }

    fn notify_queues(&mut self, wait: &LimitWait) {
        for turn in wait.turns() {
            self.notify(&turn.ledger, LimitNotice::Queue(turn.account.clone()));
        }
    }

    fn notify(&mut self, ledger: &LedgerId, notice: LimitNotice) {
        self.changes.limit_notices.insert((ledger.clone(), notice));
    }
}

/// A repeatable connector's attempt that may have been applied leaves no doubt on record, and its
/// sums must stay spent all the same.
pub(super) fn keep_sums_unless_refused(effect: &mut Effect, outcome: &Outcome) {
    let is_refused = matches!(
        outcome,
        Outcome::Retry { .. }
            | Outcome::Failed { .. }
            | Outcome::Unauthorized { .. }
            | Outcome::Forbidden { .. }
    );
    if let Some(spend) = effect.limits.as_mut().and_then(|it| it.spend.as_mut()) {
        spend.is_final |= !is_refused;
    }
}
