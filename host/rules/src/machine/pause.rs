//! What a pause holds back. A resume is a change of configuration, which wakes all that waits here.

use super::Machine;
use crate::{Cause, Due, Effect, Reason, Stall, Time};

impl Machine<'_> {
    /// Why no step runs, if the workflow is paused.
    pub(super) fn workflow_pause(&self) -> Option<Reason> {
        let hosting = self.hosting?;
        hosting.pauses.of_workflow(hosting.workflow)
    }

    /// Why no request is made for `effect`, if its workflow or its connector is paused.
    pub(super) fn effect_pause(&self, effect: &Effect) -> Option<Reason> {
        let of_connector = || self.hosting?.pauses.of_connector(&effect.rules.connector);
        self.workflow_pause().or_else(of_connector)
    }

    /// A resume makes an effect due only on the agenda, where a commit of that effect would undo it.
    pub(super) fn follow_resume(&mut self) {
        let now = self.context.now;
        let changed = self.changes.effects.values();
        let resumed = changed.filter(|effect| {
            (effect.reason.as_ref()).is_some_and(|it| it.code == Cause::Paused)
                && matches!(effect.due, Some(Due::At(at)) if at > now)
                && self.effect_pause(effect).is_none()
        });
        for id in Vec::from_iter(resumed.map(|effect| effect.id.clone())) {
            self.update(&id, |_, effect| effect.due = Some(Due::At(now)));
        }
    }

    /// Stalls the inbox while the workflow is paused, and ends that stall once it is not. True if
    /// it is paused.
    pub(super) fn follow_pause(&mut self) -> bool {
        let stall = self.snapshot.instance.stall.as_ref();
        let waits_for_resume = stall.is_some_and(|stall| stall.reason.code == Cause::Paused);
        let Some(reason) = self.workflow_pause() else {
            if waits_for_resume {
                self.end_stall("");
            }
            return false;
        };
        if waits_for_resume || self.snapshot.instance.is_blocked() || self.snapshot.inbox.is_empty()
        {
            return true;
        }
        self.end_stall("the workflow is paused");
        self.touch();
        let stall = Stall::new(reason, self.context.now, Some(Time::MAX));
        self.snapshot.instance.stall = Some(stall.into());
        true
    }
}
