//! Takes one due effect through the gate, makes its attempt or its lookup, and records what came of
//! it.
//!
//! All that it learns goes back to the rules. No transaction is open while a request is in flight.

mod admitted;
mod limits;

use std::{pin::pin, sync::Arc, time::Duration};

use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_base::{Address, Error, Result};
use stateward_connect::connector::{
    AttemptContext, AttemptResult, ConnectorDriver, EffectDetails, Prepared, SendOptions,
};
use stateward_rules::{
    Cause, CheckResult, Effect, EffectId, Evidence, EvidenceCheck, GateAction, Grant, GrantUse,
    Json, LedgerId, Lookup, Outcome, Reason, Time, name::quote,
};
use stateward_store::{AuditEntry, Kind};

use self::{admitted::Admitted, limits::EffectLimits};
use crate::{
    breaker::{Blame, Breaker},
    catalog::{Catalog, Config},
    instances::{Instances, Needs, TransitionContext},
    lane_permits::LanePermit,
    limiter::Ticket,
    notifier::Message,
    restore::RestoreGuard,
    secrets::AccessTokens,
    services::Services,
    sources::{Sources, WorkflowSources},
};

/// How often the evidence may go out of date before the effect goes back to its lane.
const MOST_CHECKS: u32 = 5;
/// How often it may do so behind the instance's events, before the gate goes ahead of them.
const CHECKS_BEFORE_URGENT: u32 = 2;
/// The wait before an effect that got a 403 is tried again. Meanwhile the other effects show
/// whether the credentials are at fault, or only this effect.
const RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(3);

pub struct Dispatcher {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub instances: Arc<Instances>,
    pub sources: Arc<Sources>,
    pub tokens: Arc<AccessTokens>,
    pub restores: Arc<RestoreGuard>,
}

/// One effect that has come due.
pub struct Dispatch<'a> {
    pub dispatcher: &'a Dispatcher,
    pub address: &'a Address,
    pub id: EffectId,
    pub connector: &'a Arc<str>,
    pub payload: Json,
    pub permit: &'a LanePermit,
}

/// The effect's connector under one configuration.
#[derive(Clone, Copy)]
struct Target<'a> {
    config: &'a Config,
    driver: &'a dyn ConnectorDriver,
    context: AttemptContext<'a>,
    /// A notification's. Its tasks are to it what evidence is to another effect.
    message: Option<&'a Message>,
    /// What the breaker counts its failures under.
    subject: &'a str,
}

/// A check of the evidence, with the epoch and the secrets that the request was prepared under.
struct Checked {
    check: EvidenceCheck,
    epoch: i64,
    secrets: Vec<String>,
    /// What the connector's limits have granted.
    grant: Option<(LedgerId, Grant)>,
}

/// The result of one pass of the gate, and the effect after it.
struct Pass {
    action: GateAction,
    details: EffectDetails,
    first_due_at: Time,
    /// Its attempts so far, but for those whose credentials were refused.
    failures: u32,
}

impl Dispatch<'_> {
    pub async fn run(self) -> Result<()> {
        let Pass {
            action,
            details,
            failures,
            ..
        } = self
            .permit
            .release_if_slow(self.gate(Needs::StaleReadOk, None))
            .await?;
        if action == GateAction::Idle {
            return Ok(());
        }
        let span = self
            .services()
            .tracer
            .resume(details.trace.as_deref(), "gate");
        span.about(self.address)
            .note("stateward.effect", &self.id)
            .note("stateward.connector", self.connector);
        self.follow_gate(action, details, failures)
            .with_context(span.0.clone())
            .await
    }

    fn services(&self) -> &Services {
        &self.dispatcher.services
    }

    fn real_now(&self) -> Time {
        self.services().clock.real_now()
    }

    /// Does what the gate asks until it has no more to ask.
    async fn follow_gate(
        &self,
        mut action: GateAction,
        details: EffectDetails,
        failures: u32,
    ) -> Result<()> {
        let Dispatcher {
            services,
            catalog,
            sources,
            tokens,
            ..
        } = self.dispatcher;
        let workflow = &*self.address.workflow;
        for checks in 0..MOST_CHECKS {
            if action == GateAction::Idle {
                return Ok(());
            }
            // The gate has just loaded the current configuration, and will refuse a check made
            // under any other.
            let config = &*catalog.recent(&self.address.tenant).await?;
            let driver = &*config.connector(self.connector)?;
            let message = Message::of(
                services,
                config,
                self.address,
                self.connector,
                &self.payload,
            );
            let message = message.await?;
            let written = message.as_ref().and_then(|it| it.payload.as_ref().ok());
            let context = AttemptContext {
                address: self.address,
                id: &self.id,
                payload: written.unwrap_or(&self.payload),
                details: &details,
                limits: &config.limits,
                real_now: self.real_now(),
                egress: &services.egress,
                secrets: &tokens.secrets_of(config, Kind::Connector, self.connector, workflow),
                facts: &WorkflowSources {
                    sources,
                    config,
                    workflow,
                    reader: limits::reader(sources, config, self.address, &self.id, &details),
                },
            };
            // Digests keep messages too few to open a breaker, unless each of their attempts counts.
            let subject = match message {
                Some(_) => format!("{} {failures}", self.id),
                None => self.id.0.clone(),
            };
            let target = Target {
                config,
                driver,
                context,
                message: message.as_ref(),
                subject: &subject,
            };
            action = match action {
                GateAction::CheckEvidence(evidence) => {
                    self.attempt(target, &evidence, checks).await?
                }
                GateAction::LookUp { attempt } => self.look_up(target, attempt).await?,
                GateAction::Idle | GateAction::Send { .. } => GateAction::Idle,
            };
        }
        match action {
            GateAction::Idle => Ok(()),
            _ => Err(Error::unavailable(
                "its evidence keeps going out of date before the attempt can be recorded",
            )),
        }
    }

    async fn gate(&self, needs: Needs, checked: Option<Checked>) -> Result<Pass> {
        let id = self.id.clone();
        let connector = self.connector.clone();
        let workflow = self.address.workflow.clone();
        let payload = self.payload.clone();
        let at = self.real_now();
        let pass = move |TransitionContext {
                             mut machine,
                             config,
                             extras,
                             ..
                         }: TransitionContext<'_>| {
            let driver = config.connector(&connector);
            // A secret withdrawn or a connector repointed since the request was prepared must
            // count.
            let checked = checked
                .as_ref()
                .filter(|checked| checked.epoch == config.epoch);
            let terms = driver.as_ref().map(|it| it.terms().for_payload(&payload));
            let terms = terms.as_deref().map_err(|reason| *reason);
            let action = machine.gate(&id, terms, checked.map(|checked| &checked.check));
            if let (GateAction::Send { attempt, .. }, Some(checked)) = (&action, checked) {
                for secret in &checked.secrets {
                    let detail = format!(
                        "attempt {attempt} of the workflow {} on {}",
                        quote(&workflow),
                        quote(&connector)
                    );
                    extras.audit.push(AuditEntry::new(
                        at,
                        &id.0,
                        "use",
                        Kind::Secret.path(secret),
                        detail,
                    ));
                }
                extras.usage.attempts += 1;
                if let Some((ledger, grant)) = &checked.grant {
                    machine.granted(&id, ledger, grant);
                }
            }
            let effect = machine.open_effect(&id);
            let details = |effect: &Effect| EffectDetails {
                claim: effect.claim(at),
                ..effect.into()
            };
            Pass {
                action,
                details: effect.map(details).unwrap_or_default(),
                first_due_at: effect
                    .and_then(|effect| effect.first_due_at)
                    .unwrap_or_default(),
                failures: effect.map_or(0, |it| it.attempts.saturating_sub(it.unauthorized)),
            }
        };
        self.dispatcher
            .instances
            .transition(self.address, needs, pass)
            .await
    }

    async fn ask_gate_again(&self) -> Result<GateAction> {
        Ok(self.gate(Needs::StaleReadOk, None).await?.action)
    }

    /// Checks the evidence and, if the gate passes, sends the effect. `checks` have gone out of
    /// date before this one.
    async fn attempt(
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

    fn limits<'a>(&'a self, target: Target<'a>) -> EffectLimits<'a> {
        EffectLimits {
            sources: &self.dispatcher.sources,
            config: target.config,
            connector: self.connector,
            driver: target.driver,
            context: target.context,
        }
    }

    fn settle(&self, ticket: Option<Ticket>, used: GrantUse) {
        self.dispatcher.sources.limiter.settle(ticket, used);
    }

    fn breaker(&self, config: &Config) -> Option<Arc<Breaker>> {
        config
            .quota
            .breakers
            .of(&config.tenant, Kind::Connector, self.connector)
    }

    /// Waits for room at the provider, and then asks the breaker. `None` if the host is stopping.
    async fn admit<'a>(
        &self,
        Target {
            config,
            driver,
            subject,
            ..
        }: Target<'a>,
        breaker: Option<&'a Arc<Breaker>>,
    ) -> Option<Result<Admitted<'a>, Reason>> {
        let most = || {
            breaker
                .map_or(usize::MAX, |breaker| breaker.window())
                .min(driver.max_concurrent())
        };
        let permit = config.quota.attempts.acquire(self.connector, most);
        let permit = self.services().spawner.unless_stopping(permit).await?;
        let call = breaker
            .map(|breaker| breaker.admit(config.epoch, subject))
            .transpose();
        Some(call.map(|call| Admitted::new(permit, call)))
    }

    /// The request, if the evidence holds. Preparing may be slow, so the evidence is read after it.
    async fn prepare_and_check<'a>(
        &self,
        target: Target<'a>,
        evidence: &[Evidence],
    ) -> Result<Prepared<'a>, CheckResult> {
        if self.permit.is_crowded()
            && let Some(slow) = evidence
                .iter()
                .find(|piece| target.config.quota.reads.has_queue(&piece.source))
        {
            let detail = format!(
                "the source {} is slow, and many effects wait for it",
                quote(&slow.source)
            );
            return Err(CheckResult::Unavailable(
                Cause::SourceUnavailable
                    .because(detail)
                    .about(&Kind::Source.path(&slow.source)),
            ));
        }
        self.limits(target).check_room().await?;
        let prepared = self.prepare(target).await;
        let records = evidence.iter().map(|piece| (&*piece.source, &*piece.key));
        let facts = target.context.facts.fetch_all(records.collect()).await;
        match Evidence::first_changed(evidence, facts) {
            Ok(Some(changed)) => Err(CheckResult::Changed(changed)),
            Ok(None) => prepared,
            Err(unreadable) => prepared.and(Err(CheckResult::Unavailable(unreadable))),
        }
    }

    async fn prepare<'a>(
        &self,
        Target {
            config,
            driver,
            context,
            message,
            ..
        }: Target<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        if context.details.attach.is_empty() || driver.takes_attachments() {
            let prepared = driver.prepare(context).await;
            let prepared = prepared.map_err(|result| self.count_outage(config, result))?;
            return Ok(match message {
                Some(message) => message.hiding_links(prepared),
                None => prepared,
            });
        }
        Err(CheckResult::Unsendable(format!(
            "it has `attach`, which only a `model` connector can use, and {} is not one; read the \
             facts in the step, and put what is to be sent in the payload",
            quote(self.connector)
        )))
    }

    /// A token endpoint that is down stops the connector as its provider would, though no attempt
    /// is made.
    fn count_outage(&self, config: &Config, result: CheckResult) -> CheckResult {
        match (result, self.breaker(config)) {
            (CheckResult::Unavailable(reason), Some(breaker))
                if reason.code == Cause::ConnectorUnavailable =>
            {
                let call = breaker.admit(config.epoch, &self.id.0);
                let paused = call.map_or(true, |call| call.failed(&reason.detail));
                CheckResult::Unavailable(Reason {
                    code: Cause::NotConfigured,
                    paused,
                    ..reason
                })
            }
            (result, _) => result,
        }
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

    async fn look_up(&self, target: Target<'_>, attempt: u32) -> Result<GateAction> {
        // The gate compared fingerprints under a configuration that may have been replaced since.
        if self.gate(Needs::Nothing, None).await?.action != (GateAction::LookUp { attempt }) {
            return Ok(GateAction::Idle);
        }
        let breaker = self.breaker(target.config);
        let lookup = match self.admit(target, breaker.as_ref()).await {
            Some(Ok(admitted)) => match self.limits(target).claim_lookup().await? {
                Ok(ticket) => {
                    let lookup = target.driver.look_up(target.context).await;
                    self.settle(ticket, GrantUse::Sent);
                    admitted.report_lookup(lookup)
                }
                Err(wait) => wait,
            },
            Some(Err(paused)) => Lookup::Unavailable(paused),
            None => return Ok(GateAction::Idle),
        };
        let id = self.id.clone();
        let connector = self.connector.clone();
        let fingerprint = target.driver.terms().fingerprint.clone();
        self.record(move |mut context| {
            if context
                .config
                .connector(&connector)
                .is_ok_and(|now| now.terms().fingerprint == fingerprint)
            {
                context
                    .machine
                    .looked_up(&id, attempt, lookup.clone(), context.ended);
            }
        })
        .await?;
        Ok(GateAction::Idle)
    }

    /// What a provider said cannot be had again, so it is held until the database takes it.
    async fn record(
        &self,
        change: impl FnMut(TransitionContext<'_>) + Clone + Send + Sync + 'static,
    ) -> Result<()> {
        let mut pause = Duration::from_millis(50);
        loop {
            let needs = Needs::Effect(self.id.clone());
            match self
                .dispatcher
                .instances
                .transition(self.address, needs, change.clone())
                .await
            {
                Err(error) if error.is_retryable() && !self.services().spawner.is_stopping() => {
                    tokio::time::sleep(pause).await;
                }
                recorded => return recorded,
            }
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }
}
