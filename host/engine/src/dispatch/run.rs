//! Follows the gate, from the moment that an effect is due until it asks for nothing more.

use opentelemetry::context::FutureExt;
use stateward_base::{Error, Result};
use stateward_connect::connector::{AttemptContext, EffectDetails, is_about_recipient};
use stateward_rules::GateAction;
use stateward_store::Kind;

use super::{
    context::{Dispatch, Dispatcher, Target},
    gate::Pass,
    limits,
};
use crate::{instances::Needs, notifier::Message, sources::WorkflowSources};

/// How often the evidence may go out of date before the effect goes back to its lane.
const MOST_CHECKS: u32 = 5;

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
            // One full mailbox is no outage, though.
            let is_put_off = details.waited.as_ref().is_some_and(is_about_recipient);
            let subject = match message {
                Some(_) if is_put_off => format!("{} 0", self.id),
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
}
