//! Sending events, and what their senders are told.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_rules::{Answer, Conclusion, Decision, Event, Json, Options, Plan, Provenance, Time, name};
use tokio::sync::OwnedSemaphorePermit;

use crate::{Error, EvidenceView, Instance, Result, store::Handled};

/// What became of an event.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Sent {
    /// `applied` or `queued`; later also `refused`, `skipped` or `erased`.
    pub outcome: &'static str,
    /// Whether the id had been handled before.
    pub duplicate: bool,
    /// The instance's state after the event; `None` once the instance is erased.
    pub state: Option<String>,
    /// Its revision after the event.
    pub revision: Option<u64>,
    /// The code of why it was not applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// The same, as a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// What an event would do.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "outcome", rename = "dry_run")]
#[schemars(rename = "DryRun")]
#[non_exhaustive]
pub struct DryRun {
    /// The outcome that it would have.
    pub would: &'static str,
    /// Whether the id has been handled already.
    pub duplicate: bool,
    /// The state that it would leave the instance in.
    pub state: Option<String>,
    /// The revision that it would leave the instance at.
    pub revision: Option<u64>,
    /// The code of why it would not be applied.
    pub reason: Option<&'static str>,
    /// The same, as a sentence.
    pub detail: Option<String>,
    /// The guest's proposal, if it passed the host's checks.
    pub proposal: Option<Json>,
    /// What the guest read.
    pub evidence: Vec<EvidenceView>,
    /// What the guest printed.
    pub log: String,
}

impl Instance {
    /// Sends an event, and returns once what became of it is durable. Its `id` is handled only once.
    pub async fn send(&self, id: &str, event_type: &str, data: Json) -> Result<Sent> {
        let engine = &self.tenant.engine;
        let permit = engine.catalog.recent(&engine.store, &self.tenant.name).await?.quota.admit_event()?;
        self.send_admitted(Event { id: id.to_owned(), event_type: event_type.to_owned(), data }, permit).await
    }

    pub(crate) async fn send_admitted(&self, event: Event, permit: OwnedSemaphorePermit) -> Result<Sent> {
        name::check_instance_key(&self.address.key).map_err(Error::invalid)?;
        if self.tenant.engine.stopping.is_cancelled() {
            return Err(Error::stopping());
        }
        let engine = &self.tenant.engine;
        let config = engine.catalog.recent(&engine.store, &self.tenant.name).await?;
        // A repeat stores nothing, and its sender must learn that the event was taken.
        if let Err(full) = engine.check_storage(&config, 0).await
            && self.event(&event.id).await.ok().is_none_or(|sent| sent.outcome == "refused")
        {
            return Err(full);
        }
        engine.deliver(&self.address, event, Provenance::default(), Some(permit)).await
    }

    /// Runs the guest on an event with live facts, and commits nothing.
    pub async fn dry_run(&self, id: &str, event_type: &str, data: Json) -> Result<DryRun> {
        name::check_instance_key(&self.address.key).map_err(Error::invalid)?;
        let config = self.tenant.config().await?;
        let _permit = config.quota.admit_event()?;
        self.tenant
            .engine
            .rehearse(&config, &self.address, Event { id: id.to_owned(), event_type: event_type.to_owned(), data })
            .await
    }

    /// What became of the event with this id.
    pub async fn event(&self, id: &str) -> Result<Sent> {
        self.tenant.config().await?.workflow(&self.address.workflow)?;
        match self.tenant.engine.store.load(&self.address, &[id], None).await?.handled(id) {
            Some(Handled::Receipt(receipt)) => Ok(receipt.answer.clone().into()),
            Some(Handled::Erased) => Ok(Sent::erased(false)),
            None => Err(Error::not_found("event", id)),
        }
    }
}

impl Sent {
    #[cfg(feature = "http")]
    pub(crate) fn refused(refusal: &Error) -> Self {
        let (reason, detail) = (Some(refusal.code()), Some(refusal.to_string()));
        Self { outcome: "refused", duplicate: false, state: None, revision: None, reason, detail }
    }

    pub(crate) fn erased(duplicate: bool) -> Self {
        Self { outcome: "erased", duplicate, state: None, revision: None, reason: None, detail: None }
    }
}

#[doc(hidden)]
impl From<Answer> for Sent {
    fn from(Answer { outcome, state, revision, reason, duplicate }: Answer) -> Self {
        let (reason, detail) = super::split(reason);
        Self { outcome: outcome.as_str(), duplicate, state: Some(state), revision: Some(revision), reason, detail }
    }
}

impl DryRun {
    pub(crate) fn new(
        Sent { outcome, duplicate, state, revision, reason, detail }: Sent,
        decision: Option<Decision>,
    ) -> Self {
        let proposal = match decision.as_ref().map(|decision| &decision.conclusion) {
            Some(Conclusion::Apply(plan, _)) => Some(shown(plan)),
            _ => None,
        };
        let (evidence, log) =
            decision.map(|decision| (EvidenceView::all(decision.evidence), decision.log)).unwrap_or_default();
        Self { would: outcome, duplicate, state, revision, reason, detail, proposal, evidence, log }
    }
}

fn shown(plan: &Plan) -> Json {
    #[derive(Serialize)]
    struct Proposal<'a> {
        state: &'a str,
        data: &'a Option<Json>,
        effects: Vec<Effect<'a>>,
        withdraw: &'a [stateward_rules::EffectId],
        timers: Vec<Timer<'a>>,
    }

    #[derive(Serialize)]
    struct Effect<'a> {
        kind: &'a str,
        label: &'a str,
        payload: &'a Json,
        options: &'a Options,
    }

    #[derive(Serialize)]
    struct Timer<'a> {
        name: &'a str,
        at: Option<Time>,
    }

    let effects = plan.effects.iter().map(|e| Effect {
        kind: &e.identity.kind,
        label: &e.identity.label,
        payload: &e.payload,
        options: &e.options,
    });
    let timers = plan.timers.iter().map(|(name, at)| Timer { name, at: *at });
    Json::of(&Proposal {
        state: &plan.state,
        data: &plan.data,
        effects: effects.collect(),
        withdraw: &plan.withdraw,
        timers: timers.collect(),
    })
}
