//! What follows from running the guest on an event: a step, a refusal, a wait or a block.

use super::{Machine, Undecided, stall::describe, timers::REAL_WAIT};
use crate::{
    Answer, Cause, Chain, EventOutcome, Evidence, JournalRecord, Json, Origin, Plan, PriorOutcomes,
    Proposal, Provenance, Reason, Span, Step, Time, Waiting, derived_seed,
    json::Tree,
    proposal::{Checker, Violation},
    sends_a_message,
};

const READ_BACKOFF: (Span, Span) = (Span::seconds(1), Span::minutes(5));

/// The result of running the guest on one event.
#[derive(Clone, Debug)]
pub struct Decision {
    pub conclusion: Conclusion,
    pub evidence: Vec<Evidence>,
    pub log: String,
}

#[derive(Clone, Debug)]
pub enum Conclusion {
    /// A proposal that passed [`Machine::check`].
    Apply(Plan, PriorOutcomes),
    Refuse(Reason),
    Fault(Reason),
    /// A source could not be read. The step runs again later.
    Postpone(Reason),
}

impl Machine<'_> {
    /// Checks a proposal for `event`, made after the reads in `read`. Changes nothing.
    pub fn check(
        &self,
        event: &Waiting,
        proposal: Proposal,
        read: &[Evidence],
    ) -> Result<Plan, Reason> {
        self.check_rules(event, proposal, read)
            .map_err(|violation| violation.reason)
    }

    /// Like [`Self::check`], and also says which rule was broken.
    pub(crate) fn check_rules(
        &self,
        event: &Waiting,
        proposal: Proposal,
        read: &[Evidence],
    ) -> Result<Plan, Violation> {
        let definition = self.definition();
        let limits = self.context.limits;
        let snapshot = self
            .snapshot
            .for_step(self.context.workflow, self.context.now);
        let edge = definition
            .edge(&snapshot.instance.state, &event.event_type)
            .ok_or_else(|| self.no_edge(&event.event_type))?;
        // Each effect ends in an event, so a guest that answers endings with effects could fill the
        // inbox without bound.
        if !proposal.effects.is_empty()
            && self.snapshot.inbox.len() as u64 > limits.queued_events + limits.open_effects
        {
            let reason = Cause::Loop.because("the instance's own effects have filled its inbox");
            return Err(reason.into());
        }
        let carried = if let Origin::Ending { evidence, .. } = &event.origin {
            evidence.as_slice()
        } else {
            &[]
        };
        Checker {
            definition,
            limits,
            snapshot: &snapshot,
            event,
            edge,
            read,
            carried,
            now: self.context.now,
        }
        .check(proposal)
    }

    /// Concludes an event. `data` is the event's data. The result is what its sender is told.
    pub fn decide(
        &mut self,
        undecided: Undecided,
        data: Json,
        decision: Decision,
    ) -> Result<Answer, Reason> {
        let Undecided { event, queued, .. } = undecided;
        let Decision {
            mut conclusion,
            evidence,
            log,
        } = decision;
        self.begin_with(&event);
        // The schema may have changed with the version while the event waited.
        if queued && matches!(event.origin, Origin::Sender { .. }) {
            conclusion = self
                .check_schema(&event.event_type, &data)
                .map_or_else(Conclusion::Refuse, |()| conclusion);
        }
        match conclusion {
            Conclusion::Apply(plan, prior_outcomes) => {
                if queued {
                    self.pop_inbox("its event was applied");
                }
                if !self.snapshot.instance.is_running() {
                    self.begin_run(&event);
                }
                let retained = self
                    .definition()
                    .events
                    .get(&event.event_type)
                    .is_some_and(|kind| kind.retain);
                let step = Step {
                    evidence,
                    log,
                    data: retained.then_some(data),
                    ..self.step_record(&event, EventOutcome::Applied)
                };
                self.apply(&event, plan, prior_outcomes, step);
                Ok(self.answer(&event, EventOutcome::Applied, None))
            }
            Conclusion::Refuse(reason) => {
                if queued {
                    self.pop_inbox("its event was refused");
                    self.refuse_late(&event, reason.clone(), log);
                }
                Err(reason)
            }
            Conclusion::Fault(reason) => {
                if !queued {
                    self.add_waiting(event.clone(), data, false);
                }
                Ok(self.block(&event, reason, log, evidence))
            }
            Conclusion::Postpone(reason) => {
                if !queued {
                    self.add_waiting(event.clone(), data, false);
                }
                let failures = self
                    .snapshot
                    .instance
                    .stall
                    .as_ref()
                    .map_or(0, |stall| stall.failures);
                Ok(self.postpone(
                    &event,
                    reason,
                    self.jittered(READ_BACKOFF.0.doubled(failures, READ_BACKOFF.1)),
                ))
            }
        }
    }

    fn apply(&mut self, event: &Waiting, plan: Plan, prior_outcomes: PriorOutcomes, step: Step) {
        if let Origin::Timer { name } = &event.origin {
            self.finish_firing(name);
        }
        self.provenance = self.inherited_from(event);
        self.provenance.chain = self.chain_after(&plan);
        let instance = &self.snapshot.instance;
        let moved = plan.state != instance.state;
        let progressed = matches!(
            event.origin,
            Origin::Ending {
                succeeded: true,
                ..
            } | Origin::Group {
                succeeded: true,
                ..
            }
        ) && (moved
            || plan
                .data
                .as_ref()
                .is_some_and(|data| *data != instance.data));
        let depth = if progressed { 1 } else { event.depth + 1 };
        let group_seed = self.change_groups(event, &plan, depth);

        if let Some(data) = plan.data {
            self.write_data(data);
        }
        if moved {
            self.enter(plan.state, depth);
        }
        for timer in plan.timers {
            self.set_timer(timer, depth);
        }
        self.finish_if_final();

        let effects = self.new_effects(plan.effects, depth, group_seed, &prior_outcomes);
        let declared = effects
            .iter()
            .map(|(effect, _)| (effect.id.clone(), effect.identity.clone()))
            .collect();
        let instance = &self.snapshot.instance;
        self.journal(JournalRecord::Step(Step {
            to: instance.state.clone(),
            revision: instance.revision,
            effects: declared,
            ..step
        }));
        self.refuse_leftovers();
        self.release_held();
        self.cancel_unwanted(&plan.withdraw);
        self.declare(effects, prior_outcomes);
    }

    pub(super) fn write_data(&mut self, data: Json) {
        let definition = self.definition();
        let instance = &mut self.snapshot.instance;
        instance.revision += u64::from(revises(&definition.revised_by, &instance.data, &data));
        instance.data = data;
        instance.data_version = definition.data_version;
    }

    pub(super) fn enter(&mut self, state: String, depth: u32) {
        let instance = &mut self.snapshot.instance;
        instance.state = state;
        instance.entered_at = self.context.now;
        instance.spent_timers.clear();
        instance.timers.retain(|_, timer| !timer.of_state);
        self.arm_state_timers(depth);
    }

    /// What the timers and effects of the step on `event` inherit.
    pub(super) fn inherited_from(&self, event: &Waiting) -> Provenance {
        let seed = event.provenance.seed;
        let seed = if seed == 0 && self.hosting.is_some() {
            derived_seed(0, &[&event.id])
        } else {
            seed
        };
        Provenance {
            seed,
            replayed: self.replayed(event),
            ..event.provenance
        }
    }

    /// The chain of messages that `plan` carries on, or begins.
    fn chain_after(&self, plan: &Plan) -> Option<Chain> {
        let sends = plan
            .effects
            .iter()
            .any(|effect| sends_a_message(&effect.rules.connector));
        let chain = self
            .provenance
            .chain
            .or_else(|| sends.then(|| Chain::new(self.context.entropy)))?;
        let is_soon = |at: &Time| at.since(self.context.now) < REAL_WAIT;
        let timers = plan
            .timers
            .iter()
            .filter(|timer| timer.recurrence.is_none() && timer.at.as_ref().is_some_and(is_soon));
        Some(if plan.effects.len() + timers.count() > 1 {
            chain.forked()
        } else {
            chain
        })
    }

    pub(super) fn finish_if_final(&mut self) {
        if self.definition().is_final(&self.snapshot.instance.state) {
            self.snapshot
                .instance
                .finished_at
                .get_or_insert(self.context.now);
            self.snapshot.instance.timers.clear();
            self.report_if_final();
        }
    }

    /// The record of a step that leaves the instance where it is.
    pub(super) fn step_record(&self, event: &Waiting, outcome: EventOutcome) -> Step {
        self.bare_step(event.id.clone(), &event.event_type, outcome)
    }

    pub(super) fn bare_step(&self, id: String, event_type: &str, outcome: EventOutcome) -> Step {
        let instance = &self.snapshot.instance;
        Step {
            event_id: id,
            event_type: event_type.to_owned(),
            outcome,
            from: instance.state.clone(),
            to: instance.state.clone(),
            revision: instance.revision,
            run: instance.run,
            version: self.context.workflow.version,
            reason: None,
            evidence: Vec::new(),
            effects: Vec::new(),
            data: None,
            log: String::new(),
            by: None,
        }
    }

    /// Refuses an event whose sender is no longer listening, so history and a person hear of it
    /// instead.
    pub(super) fn refuse_late(&mut self, event: &Waiting, reason: Reason, log: String) {
        if let Origin::Timer { name } = &event.origin {
            self.finish_firing(name);
        }
        self.journal(JournalRecord::Step(Step {
            reason: Some(reason.clone()),
            log,
            ..self.step_record(event, EventOutcome::Refused)
        }));
        self.answer(event, EventOutcome::Refused, Some(reason.clone()));
        let question = format!(
            "{} was queued, and then refused: {}{}",
            describe(event),
            reason.detail,
            self.pass_over_group_event(event)
        );
        self.open_notice(reason.code.because(question), None, Some(&event.id));
    }
}

fn revises(pointers: &[String], old: &Json, new: &Json) -> bool {
    if pointers.is_empty() {
        return false;
    }
    let old = old.tree();
    let new = new.tree();
    // A member that is absent and one that is null hold the same value: none.
    let value = |tree: &Tree, pointer: &str| {
        tree.at(pointer)
            .map_or_else(|| "null".to_owned(), |value| value.canonical())
    };
    pointers
        .iter()
        .any(|pointer| value(&old, pointer) != value(&new, pointer))
}
