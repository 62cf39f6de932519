//! An instance as a parent. Once its child is started, an effect on `host:child` stays `pending`,
//! and is on the agenda only for its `expires_at`. The child's word ends it.

use super::{Machine, timers::REAL_WAIT};
use crate::{
    Cancellation, Cause, Chain, Due, Effect, EffectId, LinkMessageKind, Reason, Report, Status,
    TaskStatus, TimelineKind,
};

impl Effect {
    pub fn has_started_child(&self) -> bool {
        self.child.as_ref().is_some_and(|child| child.is_started)
    }

    /// What its child is told when the instance `key` of `workflow` no longer wants it.
    pub fn cancellation(&self, workflow: &str, key: &str) -> Option<Cancellation> {
        let reason = self.unwanted.as_ref().or(self.reason.as_ref())?;
        let mut provenance = self.passed_on("cancellation");
        provenance.chain = provenance.chain.map(Chain::delivered);
        Some(Cancellation {
            workflow: workflow.to_owned(),
            key: key.to_owned(),
            effect: self.id.clone(),
            reason: reason.detail.clone(),
            provenance,
            trace: self.trace.clone(),
        })
    }
}

impl Machine<'_> {
    /// The child has accepted the effect's event.
    pub(super) fn child_started(&mut self, effect: &mut Effect, how: &str) {
        if effect.child.is_none() || effect.has_started_child() {
            return;
        }
        self.mark_started(effect);
        effect.add_to_timeline(self.context.now, TimelineKind::Answered, how);
        if effect.status().is_open() {
            self.watch_child(effect);
        } else {
            // The event arrived so late that the effect had ended without it.
            self.post_link_message(LinkMessageKind::Cancel, &effect.id);
        }
    }

    fn mark_started(&mut self, effect: &mut Effect) {
        self.finish_task(
            effect.task.take(),
            TaskStatus::Withdrawn,
            "the child has accepted its event",
        );
        effect.start_child();
    }

    /// Cancels the child if it is no longer wanted, and otherwise waits for it. The approval and
    /// the retry budget were for the start alone.
    pub(super) fn watch_child(&mut self, effect: &mut Effect) {
        let now = self.context.now;
        let expired = effect.options.expires_at.filter(|at| *at <= now);
        let unwanted = effect
            .unwanted
            .clone()
            .or_else(|| self.invalid_reason(effect))
            .or_else(|| expired.map(|at| Cause::Expired.because(format!("it expired at {at}"))));
        if let Some(reason) = unwanted {
            return self.cancel_child(effect, reason);
        }
        let reason = Cause::Child.because("its child is not final yet");
        self.wait(effect, reason, None);
        effect.due = effect.options.expires_at.map(Due::At);
    }

    /// The effect stays open until the child has been told, since it may have finished meanwhile.
    pub(super) fn cancel_child(&mut self, effect: &mut Effect, reason: Reason) {
        let unwanted = &effect.unwanted.get_or_insert(reason).detail;
        let reason = Cause::Child.because(format!("its child is being cancelled: {unwanted}"));
        self.wait(effect, reason, None);
        effect.due = None;
        self.post_link_message(LinkMessageKind::Cancel, &effect.id);
    }

    /// Cancels a child that has taken its event, and turns out to wait for this instance.
    pub fn break_cycle(&mut self, id: &EffectId) {
        let reason = Cause::Cycle.because(
            "its child took the event, and was cancelled because it waits for this instance, so \
             neither could finish first",
        );
        self.update(id, |machine, effect| {
            machine.mark_started(effect);
            machine.cancel_child(effect, reason);
        });
    }

    /// The child has taken the cancellation, or has no link for it. `ended` is the stored effect,
    /// if it is no longer open.
    pub fn child_cancelled(&mut self, id: &EffectId, ended: Option<Effect>) {
        let Some(mut effect) = self.remove_or_load(id, ended) else {
            return;
        };
        if let Some(reason) = effect.unwanted.clone() {
            self.end_without_result(&mut effect, reason);
        }
        self.save(effect);
    }

    /// Ends an effect as its child reports. That may overtake the answer to the start.
    pub fn take_report(&mut self, id: &EffectId, report: Report, ended: Option<Effect>) {
        let Some(mut effect) = self.remove_or_load(id, ended) else {
            return;
        };
        self.mark_started(&mut effect);
        match report {
            Report::Finished(result) => {
                self.leave_loop_if_slow(&mut effect);
                self.take_result(&mut effect, "its child is final", Some(result), Vec::new());
            }
            Report::Refused(reason) => self.end_without_result(&mut effect, reason),
            Report::Erased => {
                effect.child = None;
                let reason = "its child was erased before it reported, and may have done its work \
                              in part or in full";
                self.end_without_result(&mut effect, Cause::Erased.because(reason));
            }
        }
        self.save(effect);
    }

    /// Fails an open effect with `failure`, unless it was on its way to another ending.
    fn end_without_result(&mut self, effect: &mut Effect, failure: Reason) {
        if !effect.status().is_open() {
            return;
        }
        self.leave_loop_if_slow(effect);
        let (status, reason) = match effect.unwanted.clone() {
            Some(reason) if reason.code == Cause::Expired => (Status::Stale, reason),
            Some(reason) if reason.code == Cause::Cycle => (Status::Failed, reason),
            Some(reason) => (Status::Cancelled, reason),
            None => (Status::Failed, failure),
        };
        self.abandon(effect, status, reason);
    }

    fn leave_loop_if_slow(&self, effect: &mut Effect) {
        let now = self.context.now;
        if effect
            .first_due_at
            .is_some_and(|at| now.since(at) >= REAL_WAIT)
        {
            effect.reset_loop_depth();
        }
    }
}
