//! Hands what dispatch has learnt to the rules, through the instance's mailbox.

use std::time::Duration;

use stateward_base::Result;
use stateward_connect::connector::EffectDetails;
use stateward_rules::{Effect, EvidenceCheck, GateAction, Grant, LedgerId, Time, name::quote};
use stateward_store::{AuditEntry, Kind};

use super::context::Dispatch;
use crate::instances::{Needs, TransitionContext};

/// A check of the evidence, with the epoch and the secrets that the request was prepared under.
pub(super) struct Checked {
    pub check: EvidenceCheck,
    pub epoch: i64,
    pub secrets: Vec<String>,
    /// What the connector's limits have granted.
    pub grant: Option<(LedgerId, Grant)>,
}

/// The result of one pass of the gate, and the effect after it.
pub(super) struct Pass {
    pub action: GateAction,
    pub details: EffectDetails,
    pub first_due_at: Time,
    /// Its attempts so far, but for those whose credentials were refused.
    pub failures: u32,
}

impl Dispatch<'_> {
    pub(super) async fn gate(&self, needs: Needs, checked: Option<Checked>) -> Result<Pass> {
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

    pub(super) async fn ask_gate_again(&self) -> Result<GateAction> {
        Ok(self.gate(Needs::StaleReadOk, None).await?.action)
    }

    /// What a provider said cannot be had again, so it is held until the database takes it.
    pub(super) async fn record(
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
