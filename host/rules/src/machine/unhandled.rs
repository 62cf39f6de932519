//! The endings that a person must hear of if no edge takes them.

use super::Machine;
use crate::{Cause, Effect, EffectId, GroupStatus, Reason, Status, is_host_event};

/// What to tell a person if no edge takes the ending of `effect`.
pub(super) fn unhandled_reason(effect: &Effect) -> Option<Reason> {
    let status = effect.status();
    let identity = &effect.identity;
    let Reason { code, detail, .. } = effect.reason.as_ref()?;
    match (status, code) {
        (Status::Failed | Status::Stale, _) => Some(Cause::UnhandledEnding.because(format!(
            "The effect {identity} is {status}, and no edge takes that: {detail}"
        ))),
        (Status::Cancelled, Cause::Duplicate) => Some(Cause::Duplicate.because(format!(
            "The effect {identity} was cancelled as a duplicate, no edge takes that, and the \
             instance has nothing else to wait for: {detail}. If it is another action, give it \
             another label, or declare it in a new run"
        ))),
        _ => None,
    }
}

impl Machine<'_> {
    /// Opens the exception for an ending that no edge takes. Dropping a duplicate is mostly what
    /// the workflow wants, so that opens one only if the instance is left with nothing to wait for.
    pub(super) fn report_unhandled(
        &mut self,
        effect: &EffectId,
        group: Option<u64>,
        reason: &Reason,
    ) {
        if group.is_some_and(|group| self.leave_to_group(group, reason)) {
            return;
        }
        if reason.code != Cause::Duplicate || self.is_idle() {
            let reason = Cause::UnhandledEnding.because(&reason.detail);
            self.open_notice(reason, Some(effect), None);
        }
    }

    /// The same for an effect whose run is over, and so waits for nothing.
    pub(super) fn report_after_run(&mut self, effect: &Effect) {
        let reason = unhandled_reason(effect).filter(|reason| reason.code != Cause::Duplicate);
        if let Some(reason) = reason {
            self.report_unhandled(&effect.id, effect.group, &reason);
        }
    }

    /// Whether a run is under way that only a sender can move on.
    pub(super) fn is_idle(&self) -> bool {
        let snapshot = &*self.snapshot;
        let instance = &snapshot.instance;
        let mut effects = snapshot.effects.values();
        let mut queued = snapshot.inbox.iter();
        instance.is_running()
            && instance.timers.is_empty()
            && instance
                .current_groups()
                .all(|group| group.status == GroupStatus::Joined)
            && !effects.any(|effect| effect.run == instance.run)
            && !queued.any(|event| is_host_event(&event.event_type))
    }
}
