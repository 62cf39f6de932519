//! Takes events in and has the guest decide them.

use super::{Call, Guest, GuestOutcome, Occurrence, Run, World};
use crate::{
    Answer, Conclusion, Decision, Event, Evidence, Proposal, Provenance, Reason, Reception,
    Undecided, Waiting, proposal::Violation,
};

impl<G: Guest> World<G> {
    pub(super) fn receive(
        &mut self,
        event: Event,
        provenance: Provenance,
    ) -> Result<Answer, Reason> {
        let dedup_record = self.store.dedup_records.get(&event.id).cloned();
        let (reception, changes) = self.run_machine_for(provenance, |machine| {
            machine.receive(event.clone(), dedup_record.as_deref())
        });
        self.persist(changes);
        let answer = match reception {
            Ok(Reception::Ready(undecided)) => return self.decide(undecided),
            Ok(Reception::Answered(answer)) => Ok(answer),
            Err(refusal) => Err(refusal),
        };
        self.record(Occurrence::Answered {
            event,
            answer: answer.clone(),
        });
        answer
    }

    /// Decides the first waiting event. Its answer is in the timeline, since nobody waits for it.
    pub(super) fn wake(&mut self) {
        if let Some(undecided) = self.commit(|machine| machine.next_event()) {
            self.decide(undecided).ok();
        }
    }

    fn decide(&mut self, undecided: Undecided) -> Result<Answer, Reason> {
        let event = undecided.event.clone();
        let snapshot = self.snapshot.for_step(&self.workflow, self.now);
        let before = snapshot.instance.clone();
        let data = undecided
            .data
            .clone()
            .unwrap_or_else(|| self.store.event_data[&event.number].clone());
        let definition = &self.workflow.definition;
        let edge = definition
            .edge(&before.state, &event.event_type)
            .and_then(|edge| definition.edges.element_offset(edge));
        let edge = edge.expect("the rules offer only an event that has an edge");
        let reply = self.guest.decide(Call {
            workflow: &self.workflow,
            limits: &self.limits,
            now: self.now,
            key: &self.key,
            snapshot: &snapshot,
            event: &event,
            data: &data,
            facts: &self.facts,
        });
        let mut broken_rule = None;
        let conclusion = match reply.outcome.clone() {
            GuestOutcome::Proposed(proposal) => self
                .check(&event, proposal, &reply.evidence)
                .unwrap_or_else(|violation| {
                    broken_rule = violation.rule;
                    Conclusion::Fault(violation.reason)
                }),
            GuestOutcome::Refused(reason) => Conclusion::Refuse(reason),
            GuestOutcome::Fault(reason) => Conclusion::Fault(reason),
            GuestOutcome::Unreadable(reason) => Conclusion::Postpone(reason),
        };
        let fault = if let Conclusion::Fault(reason) = &conclusion {
            Some(reason.clone())
        } else {
            None
        };
        let decision = Decision {
            conclusion,
            evidence: reply.evidence.clone(),
            log: reply.log.clone(),
        };
        let (answer, changes) =
            self.run_machine(|machine| machine.decide(undecided, data.clone(), decision));
        let fault = fault.filter(|_| answer.is_ok());
        self.record(Occurrence::Ran(Box::new(Run {
            event,
            data,
            edge,
            before,
            reply,
            fault,
            broken_rule,
            answer: answer.clone(),
        })));
        self.persist(changes);
        answer
    }

    fn check(
        &mut self,
        event: &Waiting,
        proposal: Proposal,
        read: &[Evidence],
    ) -> Result<Conclusion, Violation> {
        let mut plan = self.commit(|machine| machine.check_rules(event, proposal, read))?;
        plan.summarize(&self.key, &|source, key| self.facts.fetch(source, key).ok());
        let keys = self.workflow.prior_outcome_keys(&plan, self.instance());
        Ok(Conclusion::Apply(
            plan,
            keys.join(&self.store.prior_outcomes),
        ))
    }
}
