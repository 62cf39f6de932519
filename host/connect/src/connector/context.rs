//! What a connector is given for one attempt or lookup.

use std::sync::Arc;

use async_trait::async_trait;
use stateward_base::Address;
use stateward_rules::{
    Claim, Effect, EffectId, Evidence, Fact, Json, Limits, Provenance, Read, Reason, Time,
    json::Tree,
};

use crate::{
    egress::Egress, endpoint::TemplateValues, keyring::Keyring, secrets::Secrets,
    template::PlaceholderKind,
};

/// The placeholders of a connector's URL and headers. Without the last, those of its body.
pub(super) const PLACEHOLDERS: [PlaceholderKind; 6] = [
    PlaceholderKind::Payload,
    PlaceholderKind::Effect,
    PlaceholderKind::Key,
    PlaceholderKind::Workflow,
    PlaceholderKind::Tenant,
    PlaceholderKind::Secret,
];
pub(super) const PLACEHOLDERS_IN_BODY: &[PlaceholderKind] = PLACEHOLDERS.split_at(5).0;

/// One effect, as its connector sees it.
#[derive(Clone, Copy)]
pub struct AttemptContext<'a> {
    pub address: &'a Address,
    pub id: &'a EffectId,
    pub payload: &'a Json,
    pub details: &'a EffectDetails,
    pub limits: &'a Limits,
    pub real_now: Time,
    pub egress: &'a Egress,
    /// Those of the connector's owner: the tenant, or the operator.
    pub secrets: &'a dyn Secrets,
    pub facts: &'a dyn FactReader,
}

/// Reads the sources of the effect's workflow.
#[async_trait]
pub trait FactReader: Send + Sync {
    /// The record of each source and key, in their order.
    async fn fetch_all(&self, wanted: Vec<(&str, &str)>) -> Vec<Result<Arc<Fact>, Reason>>;
}

impl<'a> AttemptContext<'a> {
    pub(super) fn keyring(self) -> Keyring<'a> {
        Keyring::new(self.secrets, self.egress, self.limits)
    }

    pub(super) fn values(self, payload: &'a Tree) -> TemplateValues<'a> {
        let Address {
            tenant,
            workflow,
            key,
            ..
        } = self.address;
        TemplateValues {
            tenant,
            workflow,
            key,
            effect: Some((self.id, payload)),
        }
    }
}

/// What a connector may need of an effect besides its payload.
#[derive(Default)]
pub struct EffectDetails {
    pub evidence: Vec<Evidence>,
    pub attach: Vec<Read>,
    pub trace: Option<String>,
    /// What a message that it delivers inherits.
    pub provenance: Provenance,
    /// Why it last waited.
    pub waited: Option<Reason>,
    /// The schema of the answer.
    pub output: Option<Json>,
    /// An earlier attempt had no answer, so the provider may have it, whatever a lookup has said
    /// since.
    pub was_in_doubt: bool,
    /// Where it stands with limits. Whoever dispatches it fills this in.
    pub claim: Claim,
}

impl From<&Effect> for EffectDetails {
    fn from(effect: &Effect) -> Self {
        Self {
            evidence: effect.evidence.clone(),
            attach: effect.options.attach.clone().unwrap_or_default(),
            trace: effect.trace.clone(),
            provenance: effect.passed_on("message"),
            waited: effect.reason.clone(),
            output: effect.rules.output.clone(),
            was_in_doubt: effect.was_in_doubt
                || effect.doubt.as_ref().is_some_and(|doubt| doubt.sticky),
            claim: Claim::default(),
        }
    }
}
