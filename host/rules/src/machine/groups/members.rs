//! Counting a group's members as they end, and seeing that their failures reach someone.

use crate::{
    Cause, Effect, GroupStatus, JOINED, Reason, Status, group::Failures, machine::Machine,
    name::quote,
};

impl Machine<'_> {
    /// Counts `effect`, which is about to end as `status`, if it is a member.
    pub(in crate::machine) fn count_member(&mut self, effect: &Effect, status: Status) {
        let Some(group) = effect.group.and_then(|number| self.group_mut(number)) else {
            return;
        };
        group.ended.count(effect.status(), status);
        if status == Status::Succeeded {
            group.paging.fruitless = 0;
        }
        // It has waited for a person or for real time, and so has the join.
        if effect.depth == 0 {
            group.depth = 0;
        }
        if effect.provenance.chain.is_none() {
            group.provenance.chain = None;
        }
    }

    /// Leaves it to a group to report an ending that no edge takes. False if it is gone.
    pub(in crate::machine) fn leave_to_group(&mut self, number: u64, reason: &Reason) -> bool {
        let Some(group) = self.group_mut(number) else {
            return false;
        };
        group.failures = group.failures.max(match reason.code {
            Cause::Duplicate => Failures::Duplicates,
            _ => Failures::Unhandled,
        });
        if group.status == GroupStatus::Joined {
            self.join_without_edge(number);
        }
        true
    }

    /// Ends a group whose join no edge takes, with one task for all its unhandled endings.
    pub(super) fn join_without_edge(&mut self, number: u64) {
        self.touch();
        let Some(group) = self.group_mut(number) else {
            return;
        };
        group.status = GroupStatus::Joined;
        let failures = group.failures;
        let needs_task =
            failures == Failures::Unhandled || (failures == Failures::Duplicates && self.is_idle());
        let Some(group) = self.group_mut(number).filter(|_| needs_task) else {
            return;
        };
        group.failures = Failures::Reported;
        let question = format!(
            "The members of the group {} ended with {}, and no edge took `{JOINED}`",
            quote(&group.name),
            group.summary()
        );
        self.open_notice(Cause::UnhandledEnding.because(question), None, None);
    }
}
