//! What follows from running the guest on an event: a step, a refusal, a wait or a block.

use super::{Machine, Undecided, retry::capped_retry_after, timers::REAL_WAIT};
use crate::{
    Anchor, Answer, Cause, Chain, EventOutcome, Evidence, JournalRecord, Json, Origin, Plan,
    PriorOutcomes, Proposal, Provenance, Reason, Span, Stall, Step, TaskStatus, Time, Waiting,
    derived_seed,
    json::Tree,
    name::quote,
    proposal::{Checker, Violation},
    sends_a_message,
};

const READ_BACKOFF: (Span, Span) = (Span::seconds(1), Span::minutes(5));
/// How long an event waits on a failing source before a person is told.
const READ_ESCALATES_AFTER: Span = Span::hours(1);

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
        let definition = self.definition();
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

        let instance = &mut self.snapshot.instance;
        if let Some(data) = plan.data {
            instance.revision += u64::from(revises(&definition.revised_by, &instance.data, &data));
            instance.data = data;
            instance.data_version = definition.data_version;
        }
        if moved {
            instance.state = plan.state;
            instance.entered_at = self.context.now;
            instance.spent_timers.clear();
            instance.timers.retain(|_, timer| !timer.of_state);
            self.arm_state_timers(depth);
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

    /// What the timers and effects of the step on `event` inherit.
    pub(super) fn inherited_from(&self, event: &Waiting) -> Provenance {
        let Provenance { seed, chain, .. } = event.provenance;
        let seed = if seed == 0 && self.hosting.is_some() {
            derived_seed(0, &[&event.id])
        } else {
            seed
        };
        Provenance {
            seed,
            chain,
            replayed: self.replayed(event),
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
        let instance = &self.snapshot.instance;
        Step {
            event_id: event.id.clone(),
            event_type: event.event_type.clone(),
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

    /// Stops the instance at `event`, the first of its inbox.
    pub(super) fn block(
        &mut self,
        event: &Waiting,
        reason: Reason,
        log: String,
        evidence: Vec<Evidence>,
    ) -> Answer {
        self.end_stall("the instance is now blocked");
        let question = format!("{} blocks the instance: {}", describe(event), reason.detail);
        let mut task = self.new_exception(Anchor::Inbox, reason.code.because(question));
        task.event = Some(event.id.clone());
        task.log = log;
        task.evidence = evidence;
        self.save_task(&task);
        let blocked = Cause::Blocked.because(&reason.detail);
        self.snapshot.instance.stall = Some(
            Stall {
                reason,
                since: self.context.now,
                failures: 0,
                retry_at: None,
                task: Some(task),
                limit_wait: None,
            }
            .into(),
        );
        self.answer(event, EventOutcome::Queued, Some(blocked))
    }

    /// Leaves `event`, the first of the inbox, for later.
    pub(super) fn postpone(&mut self, event: &Waiting, mut reason: Reason, wait: Span) -> Answer {
        self.touch();
        let wait = wait.max(capped_retry_after(reason.retry_after.take()));
        let now = self.context.now;
        let mut earlier = self.snapshot.instance.stall.take();
        let waited = earlier.as_mut().and_then(|stall| stall.limit_wait.take());
        let (mut since, failures, mut task) =
            earlier.map_or((now, 0, None), |s| (s.since, s.failures, s.task));
        // Waiting for a turn is no failure, and brings no escalation nearer.
        if let Some(turn) = reason.turn.take() {
            let stall = Stall {
                reason: reason.clone(),
                since,
                failures,
                retry_at: Some(Time::MAX),
                task,
                limit_wait: Some(self.join_queue(None, *turn, waited)),
            };
            self.snapshot.instance.stall = Some(stall.into());
            return self.answer(event, EventOutcome::Queued, Some(reason));
        }
        if waited.is_some() {
            self.leave_queues(None, waited.as_ref());
            since = now;
        }
        // A breaker has one task for all that wait on it.
        if task.is_none() && now.since(since) >= READ_ESCALATES_AFTER && !reason.paused {
            let question = format!(
                "{} has waited since {since}: {}",
                describe(event),
                reason.detail
            );
            let opened =
                task.insert(self.new_exception(Anchor::Inbox, reason.code.because(question)));
            opened.event = Some(event.id.clone());
            self.save_task(opened);
        }
        let stall = Stall {
            reason: reason.clone(),
            since,
            failures: failures + 1,
            retry_at: Some(now + wait),
            task,
            limit_wait: None,
        };
        self.snapshot.instance.stall = Some(stall.into());
        self.answer(event, EventOutcome::Queued, Some(reason))
    }

    pub(super) fn end_stall(&mut self, resolution: &str) {
        if let Some(stall) = self.snapshot.instance.stall.take() {
            self.touch();
            self.leave_queues(None, stall.limit_wait.as_ref());
            self.finish_task(stall.task, TaskStatus::Withdrawn, resolution);
        }
    }

    /// Lets the first event of the inbox run again, with a clean slate if it was caught in a loop.
    pub(super) fn retry_first(&mut self, resolution: &str) {
        self.end_stall(resolution);
        if let Some(first) = self
            .snapshot
            .inbox
            .front_mut()
            .filter(|first| first.depth > 0)
        {
            first.depth = 0;
            self.changes.waiting.insert(first.number, first.clone());
        }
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

fn describe(event: &Waiting) -> String {
    format!(
        "The event {} of type {}",
        quote(&event.id),
        quote(&event.event_type)
    )
}
