//! The checks before every attempt. An attempt is recorded here and nowhere else.

mod action;
mod checks;

use std::sync::Arc;

pub use self::action::{CheckResult, EvidenceCheck, GateAction};
use self::checks::{COMMIT_ALLOWANCE, Stopped};
use super::{Machine, timers::REAL_WAIT};
use crate::{
    Cause, ConnectorTerms, Due, Effect, EffectId, Outcome, Reason, Span, Status, TaskStatus,
    TaskType, Time, TimelineKind,
    name::{list, quote},
};

/// How old the re-read evidence may be when the attempt is recorded.
const FRESH_FOR: Span = Span::seconds(1);
/// How long past its deadline an attempt's answer may take to be recorded before it counts as lost.
const ANSWER_ALLOWANCE: Span = Span::seconds(2);

impl Machine<'_> {
    /// Moves an effect that has come due as far as it can go. `connector` is its terms, or why
    /// there are none.
    ///
    /// Every check runs again on each call, so the commit that records an attempt has just passed
    /// them all.
    pub fn gate(
        &mut self,
        id: &EffectId,
        connector: Result<&ConnectorTerms, &Reason>,
        check: Option<&EvidenceCheck>,
    ) -> GateAction {
        if !self
            .snapshot
            .effects
            .get(id)
            .is_some_and(|effect| self.is_due(effect))
        {
            return GateAction::Idle;
        }
        // A timer that is due may call the effect off.
        self.fire_timers();
        let Some(mut effect) = self.snapshot.effects.remove(id) else {
            return GateAction::Idle;
        };
        let unchanged = |effect: &Effect| {
            (
                effect.status(),
                effect.resumed_at,
                effect.recheck,
                effect.expiry(),
            )
        };
        let before = unchanged(&effect);
        let action = self
            .advance(Arc::make_mut(&mut effect), connector, check)
            .unwrap_or(GateAction::Idle);
        // Asking for a read changes nothing that has to be durable, so it costs no commit.
        if matches!(
            action,
            GateAction::CheckEvidence(_) | GateAction::LookUp { .. }
        ) && before == unchanged(&effect)
        {
            self.snapshot.effects.insert(id.clone(), effect);
        } else {
            self.save(effect);
        }
        action
    }

    pub fn open_effect(&self, id: &EffectId) -> Option<&Effect> {
        self.snapshot.effects.get(id).map(Arc::as_ref)
    }

    fn is_due(&self, effect: &Effect) -> bool {
        match effect.due {
            Some(Due::At(_)) if effect.limit_wait().is_some() => true,
            Some(Due::At(at)) => at <= self.context.now || effect.awaits_configuration(),
            Some(Due::Real(at)) => at <= self.context.real_now,
            None => false,
        }
    }

    fn advance(
        &mut self,
        effect: &mut Effect,
        connector: Result<&ConnectorTerms, &Reason>,
        check: Option<&EvidenceCheck>,
    ) -> Result<GateAction, Stopped> {
        if effect.has_started_child() {
            self.watch_child(effect);
            return Err(Stopped);
        }
        self.doubt_if_restored(effect);
        if effect.status() == Status::Attempting {
            let lost = Outcome::Unknown {
                detail: "no answer was recorded before the attempt's deadline".into(),
                after: None,
            };
            self.take_answer(effect, connector.ok(), lost);
            return Err(Stopped);
        }
        self.excuse_limit_wait(effect);
        // A wait for credentials or for an operator is no failure of the effect's.
        let is_excused = |reason: &Reason| reason.paused && !is_outage(reason);
        if effect.first_due_at.is_some() && effect.reason.as_ref().is_some_and(is_excused) {
            effect.resumed_at = Some(self.context.now);
        }
        if let Some(held) = self.restore_hold(effect) {
            return Err(self.stop_and_back_off(effect, held));
        }
        if let Ok(terms) = connector {
            self.assume_connector(effect, terms);
        }
        if effect.doubt.is_none() {
            self.check_wanted(effect)?;
            self.check_expiry(effect)?;
        }
        if let Some(paused) = self.effect_pause(effect) {
            self.wait(effect, paused, Some(Time::MAX));
            return Err(Stopped);
        }
        let terms = connector.map_err(|reason| self.await_connector(effect, reason))?;
        if let Some(lookup) = self.check_doubt(effect, terms)? {
            return Ok(lookup);
        }
        self.check_approval(effect, terms)?;
        if effect
            .task
            .as_ref()
            .is_some_and(|task| task.task_type == TaskType::Handoff)
        {
            self.watch_handoff(effect);
            return Err(Stopped);
        }
        self.doubt_newer_twins(effect);
        self.check_waits(effect)?;
        self.check_timing(effect)?;
        self.check_budget(effect)?;

        let Some(check) = check.filter(|check| self.context.real_now.since(check.at) <= FRESH_FOR)
        else {
            return Ok(GateAction::CheckEvidence(effect.evidence.clone()));
        };
        if !matches!(&check.result, CheckResult::Unavailable(reason) if reason.turn.is_some()) {
            effect.first_due_at.get_or_insert(self.context.now);
        }
        match &check.result {
            CheckResult::OverLimit(detail) => {
                Err(self.stop_and_abandon(effect, Status::Failed, Cause::OverLimit.because(detail)))
            }
            CheckResult::Excess(excess) => {
                self.ask_to_exceed(effect, terms, excess);
                Err(Stopped)
            }
            CheckResult::Holds => Ok(self.attempt(effect, terms)),
            CheckResult::Changed(evidence) => {
                Err(self.stop_and_abandon(effect, Status::Stale, effect.evidence_changed(evidence)))
            }
            CheckResult::Unavailable(reason)
                if is_outage(reason) && self.context.now > effect.budget_end() =>
            {
                let spent = format!(
                    "its retry budget of {} is spent ({})",
                    effect.rules.retry.budget, reason.detail
                );
                Err(self.stop_and_abandon(
                    effect,
                    Status::Failed,
                    Cause::OutOfBudget.because(spent),
                ))
            }
            CheckResult::CalledOff(detail) => Err(self.stop_and_abandon(
                effect,
                Status::Cancelled,
                Cause::Withdrawn.because(detail),
            )),
            CheckResult::Unavailable(reason) => Err(self.stop_and_back_off(effect, reason.clone())),
            CheckResult::Unsendable(detail) => Err(self.stop_and_abandon(
                effect,
                Status::Failed,
                Cause::InvalidRequest.because(detail),
            )),
        }
    }

    fn stop_and_back_off(&mut self, effect: &mut Effect, reason: Reason) -> Stopped {
        self.back_off(effect, reason);
        Stopped
    }

    /// A missing connector holds up only an effect whose time has come, so the retry budget does
    /// not start early.
    fn await_connector(&mut self, effect: &mut Effect, reason: &Reason) -> Stopped {
        if effect.doubt.is_none()
            && self
                .check_waits(effect)
                .and_then(|()| self.check_timing(effect))
                .is_err()
        {
            return Stopped;
        }
        self.stop_and_back_off(effect, reason.clone())
    }

    fn attempt(&mut self, effect: &mut Effect, terms: &ConnectorTerms) -> GateAction {
        let instance = &self.snapshot.instance;
        let real_now = self.context.real_now;
        let mut passed = match effect.run == instance.run {
            true => format!(
                "the gate passed: state {}, revision {}",
                quote(&instance.state),
                instance.revision
            ),
            false => format!("the gate passed: valid where run {} ended", effect.run),
        };
        if !effect.approvals.is_empty() {
            let approvers = effect.approvals.iter().map(|approval| &approval.by);
            passed += &format!(", approved by {}", list(approvers));
        }
        if !effect.evidence.is_empty() {
            passed += &format!(", unchanged: {}", list(&effect.evidence));
        }
        self.finish_task(
            effect.task.take(),
            TaskStatus::Withdrawn,
            "what it waited for has come back",
        );
        effect.attempts += 1;
        if effect
            .options
            .not_before
            .is_some_and(|at| at.since(effect.declared_at) >= REAL_WAIT)
        {
            effect.depth = 0;
        }
        effect.add_to_timeline(self.context.now, TimelineKind::Attempted, passed);
        if let Some(handoff) = effect.handoff.clone() {
            self.hand_off(effect, handoff);
            return GateAction::Idle;
        }
        let deadline = real_now + terms.timeout + COMMIT_ALLOWANCE;
        effect.begin_attempt(terms, real_now, deadline, deadline + ANSWER_ALLOWANCE);
        GateAction::Send {
            attempt: effect.attempts,
            deadline,
        }
    }
}

/// The breaker spares the provider the attempts, but the retry budget runs as if they were made.
fn is_outage(reason: &Reason) -> bool {
    reason.code == Cause::ConnectorUnavailable
}
