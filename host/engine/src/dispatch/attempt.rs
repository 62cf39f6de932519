//! One attempt: the last pass of the gate, the request, and its answer.

use std::{pin::pin, time::Duration};

use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_base::Result;
use stateward_connect::connector::{AttemptResult, ConnectorDriver, Prepared, SendOptions};
use stateward_rules::{CheckResult, Evidence, EvidenceCheck, GateAction, GrantUse, Outcome};
use stateward_store::Kind;

use super::{
    admitted::Admitted,
    context::{Dispatch, Target},
    gate::{Checked, Pass},
};
use crate::{breaker::Blame, instances::Needs, limiter::Ticket};

/// How often the evidence may go out of date behind the instance's events, before the gate goes ahead
/// of them.
const CHECKS_BEFORE_URGENT: u32 = 2;
/// The wait before an effect that got a 403 is tried again. Meanwhile the other effects show
/// whether the credentials are at fault, or only this effect.
const RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(3);

impl Dispatch<'_> {
    /// Checks the evidence and, if the gate passes, sends the effect. `checks` have gone out of
    /// date before this one.
    pub(super) async fn attempt(
        &self,
        target: Target<'_>,
        evidence: &[Evidence],
        checks: u32,
    ) -> Result<GateAction> {
        let Target { config, driver, .. } = target;
        let breaker = self.breaker(config);
        let unwritten = target.message.and_then(|it| it.payload.clone().err());
        let obstacle = unwritten.or_else(|| {
            let paused = breaker.as_ref()?.check(config.epoch, target.subject).err();
            paused.map(CheckResult::Unavailable)
        });
        let prepared = match obstacle {
            Some(obstacle) => Err(obstacle),
            None => {
                self.permit
                    .release_if_slow(self.prepare_and_check(target, evidence))
                    .await
            }
        };
        let read_at = self.real_now();
        let ready = match prepared {
            Ok(prepared) => match self.admit(target, breaker.as_ref()).await {
                Some(admitted) => admitted
                    .map(|admitted| (prepared, admitted))
                    .map_err(CheckResult::Unavailable),
                None => return Ok(GateAction::Idle),
            },
            Err(result) => Err(result),
        };
        self.dispatcher.restores.before_attempt().await?;
        let (ready, mut ticket) = match ready {
            Ok(ready) => match self.limits(target).claim_attempt().await? {
                Ok(ticket) => (Ok(ready), ticket),
                Err(refusal) => (Err(refusal), None),
            },
            Err(result) => (Err(result), None),
        };

        let checked_at = match target.message {
            Some(message) => message.read_at,
            // With nothing to read, waiting for a permit has aged nothing.
            None if evidence.is_empty() => self.real_now(),
            None => read_at,
        };
        let result = ready.as_ref().err().cloned().unwrap_or(CheckResult::Holds);
        let mut ready = ready.ok();
        // The audit trail is the tenant's, so it does not name the operator's secrets.
        let audited = ready
            .iter()
            .filter(|_| !config.owner(Kind::Connector, self.connector).is_common());
        let checked = Checked {
            check: EvidenceCheck {
                at: checked_at,
                result,
            },
            epoch: config.epoch,
            secrets: audited
                .flat_map(|(prepared, _)| prepared.secrets.iter().cloned())
                .collect(),
            grant: (ticket.as_ref()).map(|ticket| (ticket.ledger.clone(), ticket.grant.clone())),
        };
        let mut pass = pin!(self.gate(
            Needs::Attempt {
                urgent: checks >= CHECKS_BEFORE_URGENT
            },
            Some(checked)
        ));
        let Pass {
            action,
            first_due_at,
            ..
        } = match tokio::time::timeout(EvidenceCheck::LASTS.into(), &mut pass).await {
            Ok(passed) => passed?,
            // The instance or the commit is slow. Nothing can be sent on this check, so others may
            // have its permits.
            Err(_) => {
                ready = None;
                self.permit.release_if_slow(pass).await?
            }
        };
        let GateAction::Send { attempt, deadline } = action else {
            self.settle(ticket, GrantUse::Unused);
            return Ok(action);
        };
        self.dispatcher.restores.after_attempt();
        let ready = ready.filter(|_| ticket.as_ref().is_none_or(Ticket::is_valid));

        // The commit may have been slow, or the host paused. What others may count as lost must not
        // be sent either.
        let now = self.real_now();
        let is_fresh = now <= checked_at + EvidenceCheck::LASTS;
        let has_time = deadline.since(now).millis() >= driver.terms().timeout.millis() / 4;
        let Some((prepared, admitted)) = ready.filter(|_| is_fresh && has_time) else {
            self.settle(ticket.take(), GrantUse::Unsent);
            let id = self.id.clone();
            self.record(move |mut context| context.machine.unsent(&id, deadline))
                .await?;
            return self.ask_gate_again().await;
        };
        let options = SendOptions {
            timeout: deadline.since(now).min(driver.terms().timeout).into(),
            first_due_at,
        };
        let result = self.send(prepared, options).await;
        self.settle(ticket, GrantUse::Sent);
        self.record_answer(driver, attempt, admitted, result).await
    }

    async fn send(&self, prepared: Prepared<'_>, options: SendOptions) -> AttemptResult {
        let span = self.services().tracer.span("attempt", SpanKind::Client);
        let result = (prepared.send)(options).with_context(span.0.clone()).await;
        match result.outcome {
            Outcome::Applied { .. } => span.outcome("applied", false),
            Outcome::Retry { .. } => span.outcome("retry", true),
            Outcome::Unknown { .. } | Outcome::Unsettled { .. } => span.outcome("unknown", true),
            _ => span.outcome("failed", true),
        }
        result
    }

    async fn record_answer(
        &self,
        driver: &dyn ConnectorDriver,
        attempt: u32,
        admitted: Admitted<'_>,
        AttemptResult { outcome, tokens }: AttemptResult,
    ) -> Result<GateAction> {
        let (outcome, blame) = admitted.report(outcome);
        self.permit.release();
        let id = self.id.clone();
        let terms = driver.terms().clone();
        self.record(move |mut context| {
            context.extras.usage.input_tokens += tokens.input;
            context.extras.usage.output_tokens += tokens.output;
            context
                .machine
                .answered(&id, attempt, &terms, outcome.clone(), context.ended);
        })
        .await?;
        if blame != Some(Blame::Undecided) {
            return Ok(GateAction::Idle);
        }
        self.services().spawner.pause(RETRY_AFTER_REFUSAL).await;
        self.ask_gate_again().await
    }
}
