//! The checks before every attempt. An attempt is recorded here and nowhere else.

use std::sync::Arc;

use super::{Machine, timers::REAL_WAIT};
use crate::{
    ApprovalRule, Cause, ConnectorTerms, Due, Effect, EffectId, Evidence, Excess, MORE, Outcome,
    Reason, Refusal, Span, Status, TaskStatus, TaskType, Time, TimelineKind,
    name::{list, quote},
};

/// How old the re-read evidence may be when the attempt is recorded.
const FRESH_FOR: Span = Span::seconds(1);
/// Added to an attempt's timeout, for the commit that records it.
const COMMIT_ALLOWANCE: Span = Span::from_millis(500);
/// How long past its deadline an attempt's answer may take to be recorded before it counts as lost.
const ANSWER_ALLOWANCE: Span = Span::seconds(2);

/// What the driver found when it was asked to check an effect's evidence.
#[derive(Clone, Debug)]
pub struct EvidenceCheck {
    /// When the reads finished, in real time.
    pub at: Time,
    pub result: CheckResult,
}

impl EvidenceCheck {
    /// How long after the reads the attempt that it lets through may still be sent.
    pub const LASTS: Span = Span::from_millis(1500);
}

#[derive(Clone, Debug)]
pub enum CheckResult {
    /// All evidence was read again, unchanged, and the request is ready.
    Holds,
    Changed(Evidence),
    /// A source, a secret or a token could not be had. That may pass.
    Unavailable(Reason),
    /// No request can be made of this payload.
    Unsendable(String),
    /// A person has said that it is not to be sent.
    CalledOff(String),
    /// A limit has no room for it, and does not let it wait.
    OverLimit(String),
    /// A limit has no room for it, unless a person approves.
    Excess(Excess),
}

impl From<Refusal> for CheckResult {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Wait(turn, detail) => Self::Unavailable(Reason {
                turn: Some(turn),
                ..Cause::Limited.because(detail)
            }),
            Refusal::Approval(excess) => Self::Excess(excess),
            Refusal::Fail(detail) => Self::OverLimit(detail),
        }
    }
}

/// What the driver does next.
#[derive(Clone, Debug, PartialEq)]
pub enum GateAction {
    /// Nothing, until the effect is due again.
    Idle,
    /// Read the evidence again, prepare the request, and come back with an [`EvidenceCheck`].
    CheckEvidence(Vec<Evidence>),
    /// Ask the provider, and report to [`Machine::looked_up`].
    LookUp { attempt: u32 },
    /// Once this has committed, send before `deadline` (real time), and report to
    /// [`Machine::answered`].
    Send { attempt: u32, deadline: Time },
}

/// The effect goes no further for now. The check that stopped it has recorded why.
struct Stopped;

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
                effect.approval.as_ref().map(|given| given.expires_at),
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
            CheckResult::Changed(evidence) => Err(self.stop_and_abandon(
                effect,
                Status::Stale,
                evidence_changed(effect, evidence),
            )),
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

    fn stop_and_abandon(&mut self, effect: &mut Effect, status: Status, reason: Reason) -> Stopped {
        self.abandon(effect, status, reason);
        Stopped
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

    /// For an effect in doubt: the lookup to make, or else whether a resend under the same key is
    /// safe.
    fn check_doubt(
        &mut self,
        effect: &mut Effect,
        terms: &ConnectorTerms,
    ) -> Result<Option<GateAction>, Stopped> {
        let Some(doubt) = &effect.doubt else {
            return Ok(None);
        };
        let real_now = self.context.real_now;
        let unsafe_because = match (terms.settle, terms.honoured_for) {
            _ if doubt.fingerprint != terms.fingerprint => {
                "the connector has been changed since the attempt"
            }
            (Some(settle), _) if real_now < doubt.deadline + settle => {
                effect.due = Some(Due::Real(doubt.deadline + settle));
                effect.parked = false;
                effect.reason = Some(
                    Cause::NoAnswer.because(format!("{}; a lookup will settle it", doubt.detail)),
                );
                return Err(Stopped);
            }
            (Some(_), _) => {
                return Ok(Some(GateAction::LookUp {
                    attempt: effect.attempts,
                }));
            }
            (None, None) => "the connector has neither a lookup nor an idempotency key",
            (None, Some(lifetime))
                if real_now + terms.timeout + COMMIT_ALLOWANCE > doubt.since + lifetime =>
            {
                "the provider no longer honours its idempotency key"
            }
            // A resend would have to wait for the older effect, which waits for this doubt to end.
            (None, Some(_)) if effect.behind.is_some() => {
                "the same effect of an older revision is open, and only one of them may be resent"
            }
            (None, Some(_)) => {
                self.check_wanted(effect)?;
                return self.check_expiry(effect).map(|()| None);
            }
        };
        self.ask_human(effect, Cause::CannotResend.because(unsafe_because));
        Err(Stopped)
    }

    fn check_wanted(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        match effect
            .unwanted
            .clone()
            .or_else(|| self.invalid_reason(effect))
        {
            Some(reason) => Err(self.stop_and_abandon(effect, Status::Cancelled, reason)),
            None => Ok(()),
        }
    }

    fn check_expiry(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        match self.expiry_reason(effect) {
            Some(reason) => Err(self.stop_and_abandon(effect, Status::Stale, reason)),
            None => Ok(()),
        }
    }

    /// Why the effect, or its approval, has run out.
    pub(super) fn expiry_reason(&self, effect: &Effect) -> Option<Reason> {
        let now = self.context.now;
        if Self::is_accepted(effect) {
            return None;
        }
        if let Some(at) = effect.options.expires_at.filter(|at| *at <= now) {
            return Some(Cause::Expired.because(format!("it expired at {at}")));
        }
        let approval = effect.approval.as_ref()?;
        let by = quote(&approval.by);
        if approval.expires_at <= now {
            Some(Cause::ApprovalExpired.because(format!(
                "the approval by {by} expired at {}",
                approval.expires_at
            )))
        } else if approval
            .token
            .as_deref()
            .is_some_and(self.context.is_revoked)
        {
            Some(Cause::ApprovalRevoked.because(format!(
                "the token with which {by} approved it has been revoked"
            )))
        } else {
            None
        }
    }

    /// The connector's demand counts as it is now, so tightening it reaches effects that are
    /// already queued.
    fn check_approval(
        &mut self,
        effect: &mut Effect,
        terms: &ConnectorTerms,
    ) -> Result<(), Stopped> {
        let Some(rule) =
            ApprovalRule::strictest(effect.rules.approval.as_ref(), terms.approval.as_ref())
        else {
            if effect.status() == Status::AwaitingApproval {
                self.finish_task(
                    effect.task.take(),
                    TaskStatus::Withdrawn,
                    "the connector no longer demands approval",
                );
                effect.waive_approval();
            }
            return Ok(());
        };
        match &mut effect.approval {
            Some(approval) if rule.admits(&approval.by) => {
                approval.expires_at = approval.expires_at.min(approval.at + rule.valid_for);
                return self.check_expiry(effect);
            }
            _ if effect.doubt.is_some() => self.ask_human(
                effect,
                Cause::CannotResend.because("the connector now demands an approval that it lacks"),
            ),
            _ => self.ask_approval(effect, rule),
        }
        Err(Stopped)
    }

    fn check_waits(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        let Some(reason) = self.wait_reason(effect) else {
            return Ok(());
        };
        self.wait(effect, reason, None);
        effect.parked = true;
        Err(Stopped)
    }

    /// What within the instance holds `effect` back.
    pub(super) fn wait_reason(&self, effect: &Effect) -> Option<Reason> {
        // The host chooses when to ask for more, so that event has no claim to come first.
        let mut inbox = self.snapshot.inbox.iter();
        let may_be_called_off = self.has_live_run(effect);
        if may_be_called_off && self.snapshot.instance.is_blocked() {
            Some(
                Cause::Blocked.because(
                    "the instance is blocked, and the event that blocks it may call this off",
                ),
            )
        } else if may_be_called_off && inbox.any(|event| event.event_type != MORE) {
            Some(Cause::Inbox.because("the instance has undecided events, which may call this off"))
        } else if let Some(after) = effect.follows.as_ref().and(effect.options.after.as_ref()) {
            Some(
                Cause::Predecessor
                    .because(format!("it follows {after}, which has not succeeded yet")),
            )
        } else if let Some(earlier) = &effect.behind {
            Some(Cause::EarlierEffect.because(format!(
                "{earlier}, the same effect of an older revision, has not ended"
            )))
        } else {
            self.twin_wait(effect)
        }
    }

    fn check_timing(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        let now = self.context.now;
        let (reason, until) = match (effect.options.not_before, &effect.options.window) {
            (Some(at), _) if at > now => (
                Cause::NotBefore.because(format!("it is not to be sent before {at}")),
                at,
            ),
            (_, None) => return Ok(()),
            (_, Some(window)) => match window.next_open(now) {
                Some(at) if at == now => return Ok(()),
                Some(at) => (
                    Cause::Window.because(format!(
                        "its window, {} to {} in {}, opens at {at}",
                        window.from, window.to, window.zone
                    )),
                    at,
                ),
                None => {
                    return Err(self.stop_and_abandon(
                        effect,
                        Status::Failed,
                        Cause::InvalidRequest.because("its window never opens"),
                    ));
                }
            },
        };
        self.wait(effect, reason, Some(until));
        Err(Stopped)
    }

    /// A first attempt is always allowed: time spent waiting on a source is no failure of the
    /// effect's.
    fn check_budget(&mut self, effect: &mut Effect) -> Result<(), Stopped> {
        if effect.attempts == 0 {
            return Ok(());
        }
        let last = effect.reason.as_ref().map_or("", |reason| &reason.detail);
        match Self::retries_exhausted(effect, self.context.now, last) {
            Some(reason) => Err(self.stop_and_abandon(effect, Status::Failed, reason)),
            None => Ok(()),
        }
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
        if let Some(approval) = &effect.approval {
            passed += &format!(", approved by {}", quote(&approval.by));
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

pub(super) fn evidence_changed(effect: &Effect, evidence: &Evidence) -> Reason {
    match &effect.approval {
        Some(approval) => evidence.changed(format_args!("approval at {}", approval.at)),
        None => evidence.changed(format_args!("it was read at {}", effect.declared_at)),
    }
}
