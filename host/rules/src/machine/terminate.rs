//! A person ends a run that its workflow would not. Effects in doubt stay open until the truth is
//! known.

use super::Machine;
use crate::{
    Cause, EventOutcome, Intervention, JournalRecord, LinkMessageKind, LinkStage, Origin, Reason,
    Step, TERMINATED, Unfit, name::quote,
};

impl Machine<'_> {
    pub fn terminate(&mut self, who: &Intervention) -> Result<(), Unfit> {
        if self.snapshot.instance.finished_at.is_some() {
            return Err(Unfit::Conflict("the instance is final already".into()));
        }
        let by = quote(&who.by);
        let reason = Cause::Terminated.because(format!("{by} terminated the instance"));
        self.skip_waiting(&reason);
        let step = self.step_by(who, TERMINATED, "terminated the instance");
        self.journal(JournalRecord::Step(step));
        let instance = &mut self.snapshot.instance;
        instance.finished_at = Some(self.context.now);
        instance.terminated = Some(who.clone().into());
        instance.timers.clear();
        self.fail_parents(&Cause::Terminated.because(format!(
            "{by} terminated its child, which may have done its work in part"
        )));
        for id in self.effects_where(|effect| effect.unwanted.is_none()) {
            self.update(&id, |machine, effect| {
                machine.cancel(effect, reason.clone())
            });
        }
        Ok(())
    }

    /// Drops the events that wait. Senders can learn of it, and so can a person of a failure that
    /// the workflow has not heard of.
    fn skip_waiting(&mut self, reason: &Reason) {
        let waiting = self.snapshot.inbox.iter().chain(&self.snapshot.held);
        let waiting = Vec::from_iter(waiting.cloned());
        self.end_stall(&reason.detail);
        self.purge(|_| true);
        for event in &waiting {
            if !matches!(event.origin, Origin::Sender { .. }) {
                self.discard(event);
                continue;
            }
            self.journal(JournalRecord::Step(Step {
                reason: Some(reason.clone()),
                ..self.step_record(event, EventOutcome::Skipped)
            }));
            self.answer(event, EventOutcome::Skipped, Some(reason.clone()));
        }
    }

    /// No parent may take the state that it was stopped in for a result.
    fn fail_parents(&mut self, reason: &Reason) {
        let mut failed = Vec::new();
        for link in &mut self.snapshot.instance.parents.links {
            if link.stage == LinkStage::Running {
                link.stage = LinkStage::Refused(reason.clone());
                failed.push(link.effect.clone());
            }
        }
        for effect in failed {
            self.post_link_message(LinkMessageKind::Report, &effect);
        }
    }
}
