//! An instance as a child: it links to the parents that start it, reports to them when it is final,
//! and takes their cancellations.

use super::Machine;
use crate::{
    CANCELLED, Cancellation, Cause, DedupRecord, EffectId, Event, EventOutcome, JournalRecord,
    Json, LinkMessage, LinkMessageKind, LinkStage, MOST_PARENTS, Origin, ParentLink, Provenance,
    Reason, Report, Step, Waiting, derived_seed, link,
};

impl Machine<'_> {
    /// Has the event that it receives make it a child of an instance of this workflow.
    pub fn child_of(&mut self, parent: Option<String>) -> &mut Self {
        self.parent = parent;
        self
    }

    /// Refuses a parent's event if no report would follow it.
    pub(super) fn admit_parent(
        &self,
        event: &Event,
        stored: Option<&DedupRecord>,
    ) -> Result<(), Reason> {
        if self.parent.is_none() {
            return Ok(());
        }
        let parents = &self.snapshot.instance.parents;
        let was_taken = stored.is_some_and(|record| record.answer.outcome != EventOutcome::Refused);
        match parents.stage(&EffectId(event.id.clone())) {
            Some(LinkStage::Queued | LinkStage::Running | LinkStage::Finished) => Ok(()),
            Some(LinkStage::Refused(reason)) => Err(reason.clone()),
            stage if stage.is_some() || was_taken => Err(Cause::IdReused.because(
                "the child has taken this effect's event before, and has nothing more to report",
            )),
            _ if parents.unsettled().count() >= MOST_PARENTS => Err(Cause::LimitExceeded.because(
                format!("{MOST_PARENTS} parents wait for the child already, which is the limit"),
            )),
            _ => Ok(()),
        }
    }

    /// Keeps the link in step with what became of a parent's event.
    pub(super) fn link_parent(
        &mut self,
        event: &Waiting,
        outcome: EventOutcome,
        reason: Option<&Reason>,
    ) {
        let Some(workflow) = event.parent.clone() else {
            return;
        };
        let effect = EffectId(event.id.clone());
        let stage = match outcome {
            EventOutcome::Queued => LinkStage::Queued,
            EventOutcome::Applied => LinkStage::Running,
            EventOutcome::Refused | EventOutcome::Skipped => {
                self.post_link_message(LinkMessageKind::Report, &effect);
                let detail = reason.map_or(outcome.as_str(), |reason| &reason.detail);
                LinkStage::Refused(Cause::Rejected.because(format!(
                    "the child queued the event, and then did not apply it: {detail}"
                )))
            }
        };
        let instance = &mut self.snapshot.instance;
        instance.parents.set(ParentLink {
            effect,
            workflow,
            run: instance.run,
            stage,
        });
        self.report_if_final();
    }

    /// Makes a report due for each parent of a run that is final.
    pub(super) fn report_if_final(&mut self) {
        let instance = &mut self.snapshot.instance;
        if instance.finished_at.is_none() {
            return;
        }
        let mut finished = Vec::new();
        for link in &mut instance.parents.links {
            if link.stage == LinkStage::Running {
                link.stage = LinkStage::Finished;
                finished.push(link.effect.clone());
            }
        }
        if !finished.is_empty() {
            let result = link::result(&instance.state, &instance.data);
            instance.parents.results.insert(instance.run, result);
        }
        for effect in finished {
            self.post_link_message(LinkMessageKind::Report, &effect);
        }
    }

    fn report(&self, effect: &EffectId) -> Option<Report> {
        self.snapshot.instance.parents.report(effect)
    }

    /// The parent has its report, or is gone.
    pub fn reported(&mut self, effect: &EffectId) {
        if self.report(effect).is_some() {
            self.touch();
            self.snapshot.instance.parents.settle(effect);
        }
    }

    /// Ends a link for its parent, unless it is too late: then the result is the report.
    pub fn take_cancellation(&mut self, cancellation: &Cancellation) -> Option<Report> {
        let effect = &cancellation.effect;
        match self.snapshot.instance.parents.stage(effect)? {
            LinkStage::Finished | LinkStage::Refused(_) => return self.report(effect),
            LinkStage::Settled => return None,
            LinkStage::Queued => self.withdraw_start(cancellation),
            LinkStage::Running => self.enqueue_cancelled(cancellation),
        }
        self.touch();
        self.snapshot.instance.parents.settle(effect);
        None
    }

    /// An erased parent wants nothing any more, so its child is cancelled.
    pub fn parent_erased(&mut self, effect: &EffectId) {
        let links = self.snapshot.instance.parents.links();
        let Some(link) = links.iter().find(|link| link.effect == *effect) else {
            return;
        };
        let cancellation = Cancellation {
            workflow: link.workflow.clone(),
            key: String::new(),
            effect: effect.clone(),
            reason: "the parent was erased".into(),
            provenance: Provenance::default(),
            trace: None,
        };
        self.take_cancellation(&cancellation);
    }

    pub(crate) fn enqueue_cancelled(&mut self, cancellation: &Cancellation) {
        self.fire_timers();
        let effect = cancellation.effect.clone();
        let provenance = Provenance {
            seed: derived_seed(0, &[&effect.0, CANCELLED]),
            ..cancellation.provenance
        };
        self.enqueue_host_event(
            CANCELLED.to_owned(),
            Origin::Parent { effect },
            0,
            provenance,
            cancellation.trace.clone(),
            || Json::of(cancellation),
        );
    }

    /// The guest has not seen the parent's event, so it need hear of neither.
    fn withdraw_start(&mut self, cancellation: &Cancellation) {
        let is_start =
            |event: &Waiting| event.parent.is_some() && event.id == cancellation.effect.0;
        let mut waiting = self.snapshot.inbox.iter().chain(&self.snapshot.held);
        let Some(mut event) = waiting.find(|event| is_start(event)).cloned() else {
            return;
        };
        self.purge(is_start);
        event.parent = None;
        let reason = Some(
            Cause::Withdrawn.because(format!("its parent cancelled it: {}", cancellation.reason)),
        );
        self.journal(JournalRecord::Step(Step {
            reason: reason.clone(),
            ..self.step_record(&event, EventOutcome::Skipped)
        }));
        self.answer(&event, EventOutcome::Skipped, reason);
    }

    pub(super) fn post_link_message(&mut self, kind: LinkMessageKind, effect: &EffectId) {
        self.touch();
        let effect = effect.clone();
        self.changes
            .link_messages
            .insert(LinkMessage { kind, effect }, true);
    }

    /// Takes `message` off the agenda.
    pub fn link_message_done(&mut self, message: &LinkMessage) {
        self.touch();
        self.changes.link_messages.insert(message.clone(), false);
    }
}
