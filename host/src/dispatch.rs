//! Takes one due effect through the gate, makes its attempt or its lookup, and records what came of it.
//!
//! All that it learns goes back to the rules. No transaction is open while a request is in flight.

use std::{pin::pin, sync::Arc, time::Duration};

use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_rules::{Cause, EffectId, Evidence, Finding, Json, Lookup, Outcome, Proof, Reason, Verdict, name::quote};

use crate::{
    Error, Result,
    address::Address,
    breaker::{Admitted, Blame, Breaker},
    catalog::Config,
    connector::{Brief, Courier, Errand, Prepared},
    engine::Engine,
    schedule::Seat,
    step::{Needs, Turn},
    store::{AuditEntry, Kind},
};

/// How often a proof may go out of date before the effect goes back to its lane.
const MOST_PROOFS: u32 = 5;
/// How often it may do so behind the instance's events, before the gate goes ahead of them.
const PATIENT_PROOFS: u32 = 2;
/// How long after a refusal that may be its own an effect is tried again. Other effects show meanwhile whether it is.
const SECOND_OPINION: Duration = Duration::from_secs(3);

pub struct Dispatch<'a> {
    pub engine: &'a Arc<Engine>,
    pub address: &'a Address,
    pub id: EffectId,
    pub connector: &'a Arc<str>,
    pub payload: Json,
    pub seat: &'a Seat,
}

/// A proof, with what it was made under.
struct Offer {
    proof: Proof,
    epoch: i64,
    secrets: Vec<String>,
}

impl Dispatch<'_> {
    pub async fn run(self) -> Result<()> {
        let (verdict, brief) = self.seat.leave_if_slow(self.gate(Needs::Glance, None)).await?;
        if verdict == Verdict::Rest {
            return Ok(());
        }
        let span = self.engine.tracer.resume(brief.trace.as_deref(), "gate");
        span.about(self.address).note("stateward.effect", &self.id).note("stateward.connector", self.connector);
        self.pursue(verdict, brief).with_context(span.0.clone()).await
    }

    /// Does what the gate asks until it has no more to ask.
    async fn pursue(&self, mut verdict: Verdict, brief: Brief) -> Result<()> {
        for proofs in 0..MOST_PROOFS {
            if verdict == Verdict::Rest {
                return Ok(());
            }
            // The gate has just loaded the current configuration, and will refuse a proof made under any other.
            let config = self.engine.catalog.recent(&self.engine.store, &self.address.tenant).await?;
            let courier = config.connector(self.connector)?;
            let errand = Errand {
                engine: self.engine,
                config: &config,
                owner: config.owner(Kind::Connector, self.connector),
                address: self.address,
                id: &self.id,
                payload: &self.payload,
                brief: &brief,
            };
            verdict = match verdict {
                Verdict::Prove(evidence) => self.attempt(&*courier, errand, &evidence, proofs).await?,
                Verdict::LookUp { attempt } => self.look_up(&*courier, errand, attempt).await?,
                Verdict::Rest | Verdict::Send { .. } => Verdict::Rest,
            };
        }
        match verdict {
            Verdict::Rest => Ok(()),
            _ => Err(Error::unavailable("its evidence keeps going out of date before the attempt can be recorded")),
        }
    }

    async fn gate(&self, needs: Needs, offer: Option<Offer>) -> Result<(Verdict, Brief)> {
        let (id, connector, address, at) =
            (self.id.clone(), self.connector.clone(), self.address.clone(), self.engine.clock.real_now());
        let pass = move |Turn { mut machine, config, extras, .. }: Turn<'_>| {
            let courier = config.connector(&connector);
            // A secret withdrawn or a connector repointed since the request was prepared must count.
            let offer = offer.as_ref().filter(|offer| offer.epoch == config.epoch);
            let verdict =
                machine.gate(&id, courier.as_ref().map(|courier| courier.profile()), offer.map(|offer| &offer.proof));
            if let (Verdict::Send { attempt, .. }, Some(offer)) = (&verdict, offer) {
                let detail = || {
                    format!("attempt {attempt} of the workflow {} on {}", quote(&address.workflow), quote(&connector))
                };
                let used = |name: &String| AuditEntry {
                    at,
                    actor: id.to_string(),
                    action: "use".into(),
                    resource: Kind::Secret.path(name),
                    detail: detail(),
                };
                extras.audit.extend(offer.secrets.iter().map(used));
                extras.usage.attempts += 1;
            }
            (verdict, machine.open_effect(&id).map(Brief::from).unwrap_or_default())
        };
        self.engine.transition(self.address, needs, pass).await
    }

    /// Proves the effect and, if the gate passes, sends it. `proofs` have gone out of date before this one.
    async fn attempt(
        &self,
        courier: &dyn Courier,
        errand: Errand<'_>,
        evidence: &[Evidence],
        proofs: u32,
    ) -> Result<Verdict> {
        let breaker = self.breaker(errand.config);
        let ready = async {
            breaker
                .iter()
                .try_for_each(|breaker| breaker.check(self.engine, errand.config, &self.id.0))
                .map_err(Finding::Unavailable)?;
            self.seat.leave_if_slow(self.prove(courier, errand, evidence)).await
        };
        let (ready, read_at) = (ready.await, self.engine.clock.real_now());
        let ready = match ready {
            Ok(prepared) => match self.admit(courier, errand.config, breaker.as_ref()).await {
                Some(admitted) => admitted.map(|admitted| (prepared, admitted)).map_err(Finding::Unavailable),
                None => return Ok(Verdict::Rest),
            },
            Err(finding) => Err(finding),
        };
        self.engine.before_attempt().await?;
        // With nothing to read, waiting for a permit has aged nothing.
        let at = if evidence.is_empty() { self.engine.clock.real_now() } else { read_at };
        let proof = Proof { at, finding: ready.as_ref().err().cloned().unwrap_or(Finding::Holds) };
        // The audit trail is the tenant's, so it does not name the operator's secrets.
        let secrets = ready
            .iter()
            .filter(|_| !errand.owner.is_common())
            .flat_map(|(prepared, _)| prepared.secrets.iter().cloned())
            .collect();
        let offer = Offer { proof, epoch: errand.config.epoch, secrets };
        let mut pass = pin!(self.gate(Needs::Attempt { urgent: proofs >= PATIENT_PROOFS }, Some(offer)));
        let mut ready = ready.ok();
        let (verdict, committed) = match tokio::time::timeout(Proof::LASTS.into(), &mut pass).await {
            Ok(passed) => passed?,
            // The instance or the commit is slow. Nothing can be sent on this proof, so others may have its places.
            Err(_) => {
                ready = None;
                self.seat.leave_if_slow(pass).await?
            }
        };
        let Verdict::Send { attempt, deadline } = verdict else { return Ok(verdict) };
        self.engine.after_attempt();
        let (id, profile, now) = (self.id.clone(), courier.profile().clone(), self.engine.clock.real_now());
        // The commit was slow, or the host was paused. What others may count as lost must not be sent either.
        let is_in_time = now <= at + Proof::LASTS && deadline.since(now).millis() >= profile.timeout.millis() / 4;
        let Some((prepared, admitted)) = ready.filter(|_| is_in_time) else {
            self.record(move |mut turn| turn.machine.unsent(&id, deadline)).await?;
            return Ok(self.gate(Needs::Glance, None).await?.0);
        };
        errand.brief.first_due_at.get_or_init(|| committed.first_due_at.into_inner().unwrap_or_default());
        let outcome = self.send(prepared, deadline.since(now).min(profile.timeout).into()).await;
        let (outcome, blame) = admitted.report(outcome);
        self.seat.leave();
        let tokens = errand.brief.tokens.get().copied().unwrap_or_default();
        self.record(move |mut turn| {
            turn.extras.usage.input_tokens += tokens.input;
            turn.extras.usage.output_tokens += tokens.output;
            turn.machine.answered(&id, attempt, &profile, outcome.clone(), turn.ended)
        })
        .await?;
        if blame == Some(Blame::Undecided) {
            self.engine.stopping.run_until_cancelled(tokio::time::sleep(SECOND_OPINION)).await;
            return Ok(self.gate(Needs::Glance, None).await?.0);
        }
        Ok(Verdict::Rest)
    }

    fn breaker(&self, config: &Config) -> Option<Arc<Breaker>> {
        config.quota.breakers.of(&config.tenant, Kind::Connector, self.connector)
    }

    /// Waits for room at the provider, and then asks the breaker. `None` if the host is stopping.
    async fn admit<'a>(
        &'a self,
        courier: &dyn Courier,
        config: &'a Config,
        breaker: Option<&'a Arc<Breaker>>,
    ) -> Option<Result<Admitted<'a>, Reason>> {
        let most = || breaker.map_or(usize::MAX, |breaker| breaker.window()).min(courier.max_concurrent());
        let permit = config.quota.attempts.acquire(self.connector, most);
        let permit = self.engine.stopping.run_until_cancelled(permit).await?;
        let call = breaker.map(|breaker| breaker.admit(self.engine, config, &self.id.0)).transpose();
        Some(call.map(|call| Admitted::new(permit, call)))
    }

    /// The request, if the evidence holds. Preparing may be slow, so the evidence is read after it.
    async fn prove<'a>(
        &self,
        courier: &'a dyn Courier,
        errand: Errand<'a>,
        evidence: &[Evidence],
    ) -> Result<Prepared<'a>, Finding> {
        if self.seat.is_crowded()
            && let Some(slow) = evidence.iter().find(|piece| errand.config.quota.reads.has_queue(&piece.source))
        {
            let detail = format!("the source {} is slow, and many effects wait for it", quote(&slow.source));
            return Err(Finding::Unavailable(Cause::SourceUnavailable.because(detail)));
        }
        let prepared = self.prepare(courier, errand).await;
        match self.engine.first_changed(errand.config, &self.address.workflow, evidence).await {
            Ok(Some(changed)) => Err(Finding::Changed(changed)),
            Ok(None) => prepared,
            Err(unreadable) => prepared.and(Err(Finding::Unavailable(unreadable))),
        }
    }

    async fn prepare<'a>(&self, courier: &'a dyn Courier, errand: Errand<'a>) -> Result<Prepared<'a>, Finding> {
        if errand.brief.attach.is_empty() || courier.takes_attachments() {
            return courier.prepare(errand).await.map_err(|finding| self.count_outage(errand.config, finding));
        }
        Err(Finding::Unsendable(format!(
            "it has `attach`, which only a `model` connector can use, and {} is not one; read the facts in the step, \
             and put what is to be sent in the payload",
            quote(self.connector)
        )))
    }

    /// A token endpoint that is down stops the connector as its provider would, though no attempt is made.
    fn count_outage(&self, config: &Config, finding: Finding) -> Finding {
        match (finding, self.breaker(config)) {
            (Finding::Unavailable(reason), Some(breaker)) if reason.code == Cause::ConnectorUnavailable => {
                let call = breaker.admit(self.engine, config, &self.id.0);
                let paused = call.map_or(true, |call| call.failed(&reason.detail));
                Finding::Unavailable(Reason { code: Cause::NotConfigured, paused, ..reason })
            }
            (finding, _) => finding,
        }
    }

    async fn send(&self, prepared: Prepared<'_>, left: Duration) -> Outcome {
        let span = self.engine.tracer.span("attempt", SpanKind::Client);
        let outcome = (prepared.send)(left).with_context(span.0.clone()).await;
        match outcome {
            Outcome::Applied { .. } => span.outcome("applied", false),
            Outcome::Retry { .. } => span.outcome("retry", true),
            Outcome::Unknown { .. } | Outcome::Unsettled { .. } => span.outcome("unknown", true),
            _ => span.outcome("failed", true),
        }
        outcome
    }

    async fn look_up(&self, courier: &dyn Courier, errand: Errand<'_>, attempt: u32) -> Result<Verdict> {
        let (id, connector, fingerprint) =
            (self.id.clone(), self.connector.clone(), courier.profile().fingerprint.clone());
        // The gate compared fingerprints under a configuration that may have been replaced since.
        if self.gate(Needs::Nothing, None).await?.0 != (Verdict::LookUp { attempt }) {
            return Ok(Verdict::Rest);
        }
        let breaker = self.breaker(errand.config);
        let lookup = match self.admit(courier, errand.config, breaker.as_ref()).await {
            Some(Ok(admitted)) => admitted.report_lookup(courier.look_up(errand).await),
            Some(Err(paused)) => Lookup::Unavailable(paused),
            None => return Ok(Verdict::Rest),
        };
        self.record(move |mut turn| {
            if turn.config.connector(&connector).is_ok_and(|now| now.profile().fingerprint == fingerprint) {
                turn.machine.looked_up(&id, attempt, lookup.clone(), turn.ended);
            }
        })
        .await
    }

    /// What a provider said cannot be had again, so it is held until the database takes it.
    async fn record(&self, change: impl FnMut(Turn<'_>) + Clone + Send + Sync + 'static) -> Result<Verdict> {
        let mut pause = Duration::from_millis(50);
        loop {
            match self.engine.transition(self.address, Needs::Effect(self.id.clone()), change.clone()).await {
                Err(error) if error.is_retryable() && !self.engine.stopping.is_cancelled() => {
                    tokio::time::sleep(pause).await
                }
                recorded => return recorded.map(|()| Verdict::Rest),
            }
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }
}
