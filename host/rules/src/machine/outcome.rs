//! What a provider's answer does to an effect. Doubt ends only on proof.

use std::sync::Arc;

use super::{Machine, rate_limits::keep_sums_unless_refused, retry::capped_retry_after};
use crate::{
    CHILD, Cause, ConnectorTerms, Due, Effect, EffectId, Evidence, Json, Outcome, Schema, Span,
    Status, Time, TimelineKind,
};

/// Unless the kind counts its `attempts`. Each such answer is paid for, and the next is likely to
/// be the same.
const MOST_UNUSABLE: u32 = 3;

impl Machine<'_> {
    /// Takes the answer to attempt number `attempt`. `ended` is the stored effect, if it is no
    /// longer open.
    pub fn answered(
        &mut self,
        id: &EffectId,
        attempt: u32,
        terms: &ConnectorTerms,
        outcome: Outcome,
        ended: Option<Effect>,
    ) {
        let Some(mut effect) = self.remove_or_load(id, ended) else {
            return;
        };
        if effect.status() == Status::Attempting && effect.attempts == attempt {
            self.take_answer(&mut effect, Some(terms), outcome);
        } else if let Outcome::Applied {
            detail,
            response,
            evidence,
        } = outcome
        {
            // A lookup or a person has said that it was absent, and it has been sent again since.
            if effect.attempts > attempt && !terms.repeatable && terms.honoured_for.is_none() {
                let question = format!(
                    "The effect {} may have been applied twice: attempt {attempt} succeeded late",
                    effect.identity
                );
                self.open_notice(Cause::LateSuccess.because(question), Some(id), None);
            }
            if !terms.repeatable || check_output(&effect, response.as_ref()).is_ok() {
                self.take_success(
                    &mut effect,
                    &format!("attempt {attempt} was answered late: {detail}"),
                    response,
                    evidence,
                );
            }
        }
        self.save(effect);
    }

    /// Takes back an attempt that was recorded and then not sent, since its check had grown old.
    /// Its number is used again, so it is known by its `deadline`.
    pub fn unsent(&mut self, id: &EffectId, deadline: Time) {
        self.update(id, |machine, effect| {
            if effect.status() != Status::Attempting
                || effect
                    .doubt
                    .as_ref()
                    .is_none_or(|it| it.deadline != deadline)
            {
                return;
            }
            if let Some(how) = effect.receipt.take() {
                return machine.take_overtaken_answer(
                    effect,
                    how,
                    Outcome::Unsettled {
                        detail: String::new(),
                    },
                );
            }
            let detail =
                "it was not sent: recording the attempt took so long that the gate must run again";
            effect.add_to_timeline(machine.context.now, TimelineKind::Waited, detail);
            effect.attempts -= 1;
            effect.attempt_not_applied();
            match effect.unwanted.clone().filter(|_| effect.doubt.is_none()) {
                Some(unwanted) => machine.abandon(effect, Status::Cancelled, unwanted),
                None => machine.make_due(effect),
            }
        });
    }

    /// Takes an effect out of the snapshot, or finds one that has ended. Timers that are due go
    /// ahead of its ending.
    pub(super) fn remove_or_load(
        &mut self,
        id: &EffectId,
        ended: Option<Effect>,
    ) -> Option<Effect> {
        self.fire_timers();
        self.snapshot
            .effects
            .remove(id)
            .or_else(|| self.changes.effects.get(id).cloned())
            .map(Arc::unwrap_or_clone)
            .or(ended.filter(|effect| !effect.status().is_open()))
    }

    /// Ends the doubt about an effect that was not applied. The gate decides what follows.
    pub(super) fn mark_not_applied(&mut self, effect: &mut Effect) {
        effect.confirm_not_applied();
        match effect.unwanted.take() {
            Some(reason) => self.abandon(effect, Status::Cancelled, reason),
            None => self.make_due(effect),
        }
    }

    /// Takes the answer to the attempt in flight.
    pub(super) fn take_answer(
        &mut self,
        effect: &mut Effect,
        terms: Option<&ConnectorTerms>,
        outcome: Outcome,
    ) {
        if let Some(how) = effect.receipt.take() {
            return self.take_overtaken_answer(effect, how, outcome);
        }
        let now = self.context.now;
        let repeatable = effect.doubt.as_ref().is_some_and(|doubt| doubt.repeatable);
        if repeatable {
            keep_sums_unless_refused(effect, &outcome);
        }
        match outcome {
            Outcome::Applied {
                detail,
                response,
                evidence,
            } => match check_output(effect, response.as_ref()) {
                Err(error) if repeatable => self.retry_unusable(effect, error),
                _ => self.take_success(effect, &detail, response, evidence),
            },
            Outcome::Unusable { detail } => self.retry_unusable(effect, detail),
            Outcome::Unknown { detail, after } if !repeatable => {
                effect.add_to_timeline(now, TimelineKind::Answered, format!("unknown: {detail}"));
                self.take_unknown(effect, terms, detail, after);
            }
            Outcome::Unsettled { detail } => {
                effect
                    .doubt
                    .iter_mut()
                    .for_each(|doubt| doubt.unsettled = !repeatable);
                self.take_answer(
                    effect,
                    terms,
                    Outcome::Unknown {
                        detail,
                        after: None,
                    },
                );
            }
            Outcome::Unknown { detail, after } if terms.is_some_and(|terms| terms.metered) => {
                effect.add_to_timeline(
                    now,
                    TimelineKind::Answered,
                    format!("this attempt had no answer, and may be billed: {detail}"),
                );
                effect.attempt_not_applied();
                if !use_up_paid_attempt(effect) {
                    return self.retry(effect, Cause::Retrying.because(detail), after);
                }
                let reason = format!(
                    "{} attempts came to nothing, and each may be billed ({detail}); raise the \
                     connector's `timeout`, or the kind's `retry.attempts`",
                    effect.unusable
                );
                self.abandon(effect, Status::Failed, Cause::OutOfBudget.because(reason));
            }
            Outcome::Unauthorized { detail } => {
                effect.add_to_timeline(
                    now,
                    TimelineKind::Answered,
                    format!("this attempt was not applied: {detail}"),
                );
                effect.unauthorized += 1;
                effect.attempt_not_applied();
                let reason = format!("the provider refuses the connector's credentials: {detail}");
                match effect.unwanted.clone() {
                    Some(unwanted) => self.abandon(effect, Status::Cancelled, unwanted),
                    None => self.back_off(effect, Cause::NotConfigured.because(reason).paused()),
                }
            }
            Outcome::Retry { detail, after } | Outcome::Unknown { detail, after } => {
                effect.add_to_timeline(
                    now,
                    TimelineKind::Answered,
                    format!("this attempt was not applied: {detail}"),
                );
                effect.attempt_not_applied();
                self.retry(effect, Cause::Retrying.because(detail), after);
            }
            Outcome::Failed { detail, response } | Outcome::Forbidden { detail, response } => {
                effect.add_to_timeline(
                    now,
                    TimelineKind::Answered,
                    format!("this attempt was rejected: {detail}"),
                );
                effect.attempt_not_applied();
                self.abandon_with(
                    effect,
                    Status::Failed,
                    Cause::Rejected.because(detail),
                    response,
                );
            }
        }
    }

    fn retry_unusable(&mut self, effect: &mut Effect, unusable_because: String) {
        effect.add_to_timeline(self.context.now, TimelineKind::Answered, &unusable_because);
        effect.attempt_not_applied();
        let reason = Cause::InvalidOutput.because(unusable_because);
        if use_up_paid_attempt(effect) {
            return self.abandon(effect, Status::Failed, reason);
        }
        self.retry(effect, reason, None);
    }

    /// An attempt was applied. For a child, that is only the start.
    pub(super) fn take_success(
        &mut self,
        effect: &mut Effect,
        how: &str,
        response: Option<Json>,
        evidence: Vec<Evidence>,
    ) {
        if effect.rules.connector == CHILD {
            self.child_started(effect, how);
        } else {
            self.take_result(effect, how, response, evidence);
        }
    }

    /// What was applied stays applied, even if its answer is of no use.
    pub(super) fn take_result(
        &mut self,
        effect: &mut Effect,
        how: &str,
        response: Option<Json>,
        evidence: Vec<Evidence>,
    ) {
        let invalid = check_output(effect, response.as_ref())
            .err()
            .filter(|_| effect.status() != Status::Succeeded);
        if let Some(error) = &invalid {
            let question = format!(
                "The effect {} was applied, but the workflow was not given its answer: {error}",
                effect.identity
            );
            self.open_notice(
                Cause::InvalidOutput.because(question),
                Some(&effect.id),
                None,
            );
        }
        self.succeed(
            effect,
            how,
            response.filter(|_| invalid.is_none()),
            evidence,
        );
    }

    fn take_unknown(
        &mut self,
        effect: &mut Effect,
        terms: Option<&ConnectorTerms>,
        detail: String,
        after: Option<Span>,
    ) {
        let Some(deadline) = effect.doubt.as_ref().map(|doubt| doubt.deadline) else {
            return;
        };
        effect.attempt_unknown(&detail);
        match terms {
            Some(ConnectorTerms {
                settle: Some(settle),
                ..
            }) => {
                effect.due = Some(Due::Real(
                    (deadline + *settle).max(self.context.real_now + capped_retry_after(after)),
                ));
                effect.reason =
                    Some(Cause::NoAnswer.because(format!("{detail}; a lookup will settle it")));
            }
            Some(ConnectorTerms {
                honoured_for: Some(_),
                ..
            }) => self.retry(effect, Cause::NoAnswer.because(detail), after),
            // The gate says why it cannot be resent, or waits for the connector.
            _ => {
                effect.reason = Some(Cause::NoAnswer.because(detail));
                self.make_due(effect);
            }
        }
    }
}

pub(super) fn check_output(effect: &Effect, response: Option<&Json>) -> Result<(), String> {
    let Some(schema) = &effect.rules.output else {
        return Ok(());
    };
    let checked = Schema::compile(schema)?.check(&response.cloned().unwrap_or_default());
    checked.map_err(|error| format!("the answer breaks the `output` schema: {error}"))
}

/// Counts an attempt that was of no use. True if it was the last that the effect may pay for.
fn use_up_paid_attempt(effect: &mut Effect) -> bool {
    effect.unusable += 1;
    effect.unusable >= effect.rules.retry.attempts.unwrap_or(MOST_UNUSABLE)
        && effect.unwanted.is_none()
}
