//! Sending events, and what their senders are told.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_engine::{Sent, operations::events};
use stateward_rules::{Conclusion, Decision, Event, Json, Plan, Time, name};
use tokio::sync::OwnedSemaphorePermit;

use crate::{Error, EvidenceView, Instance, Result};

/// What an event would do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename = "dry_run")]
#[schemars(rename = "DryRun")]
#[non_exhaustive]
pub struct DryRun {
    /// The outcome that it would have.
    #[serde(deserialize_with = "word::one")]
    pub would: Word,
    /// Whether the id has been handled already.
    pub duplicate: bool,
    /// The state that it would leave the instance in.
    pub state: Option<String>,
    /// The revision that it would leave the instance at.
    pub revision: Option<u64>,
    /// The code of why it would not be applied.
    #[serde(deserialize_with = "word::optional")]
    pub reason: Option<Word>,
    /// The same, as a sentence.
    pub detail: Option<String>,
    /// The guest's proposal, if it passed the host's checks.
    pub proposal: Option<Json>,
    /// What the guest read.
    pub evidence: Vec<EvidenceView>,
    /// What the guest printed.
    pub log: String,
}

/// What [`DryRun::proposal`] holds. It is public only for the command, as its parts are.
#[doc(hidden)]
#[derive(Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    pub state: String,
    pub data: Option<Json>,
    pub effects: Vec<ProposedEffect>,
    pub withdraw: Vec<String>,
    /// The groups that it names or gives members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Those that stay open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more: Vec<String>,
    pub timers: Vec<ProposedTimer>,
}

#[doc(hidden)]
#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProposedEffect {
    pub kind: String,
    pub label: String,
    pub payload: Json,
    pub options: Json,
}

#[doc(hidden)]
#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProposedTimer {
    pub name: String,
    /// `None` clears the timer.
    pub at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
}

impl Instance {
    /// Sends an event, and returns once what became of it is durable. Its `id` is handled only
    /// once.
    pub async fn send(&self, id: &str, event_type: &str, data: Json) -> Result<Sent> {
        let permit = self
            .tenant
            .engine
            .catalog
            .recent(&self.tenant.name)
            .await?
            .quota
            .admit_event()?;
        let event = Event {
            id: id.to_owned(),
            event_type: event_type.to_owned(),
            data,
        };
        self.deliver(event, permit).await
    }

    pub(crate) async fn deliver(&self, event: Event, permit: OwnedSemaphorePermit) -> Result<Sent> {
        let sender = self.tenant.caller.subject();
        events::send(&self.tenant.engine, &self.address, event, sender, permit).await
    }

    /// Runs the guest on an event with live facts, and commits nothing.
    pub async fn dry_run(&self, id: &str, event_type: &str, data: Json) -> Result<DryRun> {
        name::check_instance_key(&self.address.key).map_err(Error::invalid)?;
        let config = self.tenant.config().await?;
        let event = Event {
            id: id.to_owned(),
            event_type: event_type.to_owned(),
            data,
        };
        let (sent, decision) =
            events::dry_run(&self.tenant.engine, &config, &self.address, event).await?;
        Ok(DryRun::new(sent, decision))
    }

    /// What became of the event with this id.
    pub async fn event(&self, id: &str) -> Result<Sent> {
        self.tenant
            .config()
            .await?
            .workflow(&self.address.workflow)?;
        events::outcome(&self.tenant.engine, &self.address, id).await
    }
}

impl DryRun {
    fn new(
        Sent {
            outcome,
            duplicate,
            state,
            revision,
            reason,
            detail,
            ..
        }: Sent,
        decision: Option<Decision>,
    ) -> Self {
        let proposal = match decision.as_ref().map(|decision| &decision.conclusion) {
            Some(Conclusion::Apply(plan, _)) => Some(Json::of(&Proposal::of(plan))),
            _ => None,
        };
        let (evidence, log) = decision
            .map(|decision| (EvidenceView::all(decision.evidence), decision.log))
            .unwrap_or_default();
        Self {
            would: outcome,
            duplicate,
            state,
            revision,
            reason,
            detail,
            proposal,
            evidence,
            log,
        }
    }
}

impl Proposal {
    fn of(plan: &Plan) -> Self {
        let effects = plan.effects.iter().map(|effect| ProposedEffect {
            kind: effect.identity.kind.clone(),
            label: effect.identity.label.clone(),
            payload: effect.payload.clone(),
            options: Json::of(&effect.options),
        });
        let timers = plan.timers.iter().map(|timer| ProposedTimer {
            name: timer.name.clone(),
            at: timer.at,
            cron: timer.recurrence.as_ref().map(|it| it.cron.clone()),
        });
        let more = plan.groups.iter().filter(|(_, has_more)| **has_more);
        Self {
            state: plan.state.clone(),
            data: plan.data.clone(),
            effects: effects.collect(),
            withdraw: plan.withdraw.iter().map(|id| id.0.clone()).collect(),
            groups: plan.groups.keys().cloned().collect(),
            more: more.map(|(name, _)| name.clone()).collect(),
            timers: timers.collect(),
        }
    }
}
