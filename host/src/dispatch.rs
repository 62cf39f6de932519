//! Takes one due effect through the gate, makes its attempt or its lookup, and records what came of it.
//!
//! All that it learns goes back to the rules. No transaction is open while a request is in flight.

use std::{sync::Arc, time::Duration};

use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_rules::{EffectId, Evidence, Finding, Json, Outcome, Proof, Time, Verdict, name::quote};

use crate::{
    Error, Result,
    address::Address,
    catalog::Config,
    connector::{Brief, Courier, Errand, Prepared},
    engine::Engine,
    schedule::Seat,
    step::{Needs, Turn},
    store::{AuditEntry, Kind},
};

/// How often a proof may go out of date before the effect goes back to its lane.
const MOST_PROOFS: u32 = 5;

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
        let quota = self.engine.catalog.recent(&self.engine.store, &self.address.tenant).await?.quota.clone();
        let _permit = tokio::select! {
            permit = quota.attempts.acquire() => permit,
            () = self.engine.stopping.cancelled() => return Ok(()),
        };
        let (verdict, brief) = self.gate(Needs::Glance, None).await?;
        if verdict == Verdict::Rest {
            return Ok(());
        }
        let span = self.engine.tracer.resume(brief.trace.as_deref(), "gate");
        span.about(self.address).note("stateward.effect", &self.id).note("stateward.connector", self.connector);
        self.pursue(verdict, brief).with_context(span.0.clone()).await
    }

    /// Does what the gate asks until it has no more to ask.
    async fn pursue(&self, mut verdict: Verdict, brief: Brief) -> Result<()> {
        for _ in 0..MOST_PROOFS {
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
                Verdict::Prove(evidence) => self.attempt(&*courier, errand, &evidence).await?,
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

    /// Proves the effect and, if the gate passes, sends it.
    async fn attempt(&self, courier: &dyn Courier, errand: Errand<'_>, evidence: &[Evidence]) -> Result<Verdict> {
        // Preparing may be slow, so the evidence is read after it, as close to the send as can be.
        let prepared = self.prepare(courier, errand).await;
        let finding = self.finding(errand.config, evidence, prepared.as_ref().err()).await;
        // The audit trail is the tenant's, so it does not name the operator's secrets.
        let secrets = prepared
            .iter()
            .filter(|_| !errand.owner.is_common())
            .flat_map(|prepared| prepared.secrets.iter().cloned())
            .collect();
        let offer =
            Offer { proof: Proof { at: self.engine.clock.real_now(), finding }, epoch: errand.config.epoch, secrets };
        let (attempt, deadline, prepared) = match (self.gate(Needs::Nothing, Some(offer)).await?, prepared) {
            ((Verdict::Send { attempt, deadline }, committed), Ok(prepared)) => {
                errand.brief.first_due_at.get_or_init(|| committed.first_due_at.into_inner().unwrap_or_default());
                (attempt, deadline, prepared)
            }
            ((verdict, _), _) => return Ok(verdict),
        };
        let (id, profile) = (self.id.clone(), courier.profile().clone());
        let outcome = self.send(prepared, deadline, profile.timeout.into()).await;
        self.seat.leave();
        let tokens = errand.brief.tokens.get().copied().unwrap_or_default();
        self.record(move |mut turn| {
            turn.extras.usage.input_tokens += tokens.input;
            turn.extras.usage.output_tokens += tokens.output;
            turn.machine.answered(&id, attempt, &profile, outcome.clone(), turn.ended)
        })
        .await
    }

    async fn prepare<'a>(&self, courier: &'a dyn Courier, errand: Errand<'a>) -> Result<Prepared<'a>, Finding> {
        if errand.brief.attach.is_empty() || courier.takes_attachments() {
            return courier.prepare(errand).await;
        }
        Err(Finding::Unsendable(format!(
            "it has `attach`, which only a `model` connector can use, and {} is not one; read the facts in the step, \
             and put what is to be sent in the payload",
            quote(self.connector)
        )))
    }

    async fn finding(&self, config: &Config, evidence: &[Evidence], unprepared: Option<&Finding>) -> Finding {
        match (self.engine.first_changed(config, &self.address.workflow, evidence).await, unprepared) {
            (Ok(Some(changed)), _) => Finding::Changed(changed),
            (_, Some(finding)) => finding.clone(),
            (Err(reason), None) => Finding::Unavailable(reason),
            (Ok(None), None) => Finding::Holds,
        }
    }

    /// A host that was paused must not send what others already count as lost.
    async fn send(&self, prepared: Prepared<'_>, deadline: Time, timeout: Duration) -> Outcome {
        let left = Duration::from(deadline.since(self.engine.clock.real_now())).min(timeout);
        if left < timeout / 4 {
            return Outcome::Retry {
                detail: "its deadline was too near by the time it could be sent".into(),
                after: None,
            };
        }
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
        let lookup = courier.look_up(errand).await;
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
