//! Looking at instances and their history, and erasing one.

use serde::Serialize;
use stateward_rules::{Changes, Entry, Happening, Json, Machine, Snapshot, Span, Standing, Time};

use crate::{
    Error, EvidenceView, Page, PageRequest, Result, Tenant, Workflow, address::Address, store::InstanceFilter,
};

/// Longer than any provider is known to go on resending a webhook.
pub(crate) const IDS_OUTLIVE_ERASURE: Span = Span::days(45);

/// A handle on one instance of a workflow, which need not exist yet.
#[derive(Clone)]
pub struct Instance {
    pub(crate) tenant: Tenant,
    pub(crate) address: Address,
}

/// Which instances to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstanceQuery {
    /// Only those in this state.
    pub state: Option<String>,
    /// Only those that are `active`, `blocked` or `final`.
    pub status: Option<String>,
}

/// An instance in a list.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstanceSummary {
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    pub status: &'static str,
    /// Its revision.
    pub revision: u64,
    /// When it last changed.
    pub updated_at: Time,
}

/// Where an instance stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstanceView {
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    pub status: &'static str,
    /// How often a value named in `revised_by` has changed.
    pub revision: u64,
    /// The workflow version that it runs, or last ran if it is final.
    pub version: u32,
    /// Its data.
    pub data: Json,
    /// The `data_version` that wrote its data.
    pub data_version: u32,
    /// When its first event was accepted.
    pub created_at: Time,
    /// When it entered its state.
    pub entered_at: Time,
    /// When it last changed.
    pub updated_at: Time,
    /// Its armed timers.
    pub timers: Vec<TimerView>,
    /// How many events are in its inbox.
    pub queued: u64,
    /// How many events are held until a state takes them.
    pub held: u64,
    /// Why the first event of its inbox is not being decided.
    pub stall: Option<StallView>,
}

/// An armed timer.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TimerView {
    /// Its name.
    pub name: String,
    /// When it fires.
    pub at: Time,
}

/// Why an instance is blocked or waiting.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StallView {
    /// The code of the cause.
    pub reason: &'static str,
    /// The same, as a sentence.
    pub detail: String,
    /// When it began.
    pub since: Time,
    /// When the host tries again; `None` if the instance is blocked.
    pub retry_at: Option<Time>,
    /// The id of its exception task.
    pub task: Option<String>,
}

/// One step of an instance's history.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepView {
    /// Rises with each step, with gaps. It is the cursor of the steps after this one.
    pub number: u64,
    /// When it was taken.
    pub at: Time,
    /// Its event.
    pub event: EventView,
    /// `applied`, `refused` or `skipped`.
    pub outcome: &'static str,
    /// The state before it.
    pub from: String,
    /// The state after it.
    pub to: String,
    /// The revision after it.
    pub revision: u64,
    /// The workflow version that decided it.
    pub version: u32,
    /// The code of why it was not applied.
    pub reason: Option<&'static str>,
    /// The same, as a sentence.
    pub detail: Option<String>,
    /// What the guest read.
    pub evidence: Vec<EvidenceView>,
    /// What the guest declared.
    pub effects: Vec<DeclaredEffect>,
    /// What the guest printed.
    pub log: String,
}

/// The event of a step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EventView {
    /// Its id.
    pub id: String,
    /// Its type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// Its data, where the definition says `retain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

/// An effect that a step declared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DeclaredEffect {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its label.
    pub label: String,
}

impl Workflow {
    /// A handle on the instance with this key.
    pub fn instance(&self, key: &str) -> Instance {
        Instance {
            address: Address::new(self.tenant.name.clone(), self.name.clone(), key),
            tenant: self.tenant.clone(),
        }
    }

    /// The workflow's instances, by key.
    pub async fn instances(&self, query: &InstanceQuery, page: &PageRequest) -> Result<Page<InstanceSummary>> {
        self.tenant.config().await?.workflow(&self.name)?;
        let status = query.status.as_deref().map(|status| super::word("status", status, Standing::ALL)).transpose()?;
        let filter = InstanceFilter { state: super::searchable("state", &query.state)?, status };
        let found = self
            .tenant
            .engine
            .store
            .instances(&self.tenant.name, &self.name, filter, &page.after()?, page.to_fetch()?)
            .await?;
        Ok(page.by_name(found, |listed| &listed.key).map(|listed| InstanceSummary {
            key: listed.key,
            state: listed.state,
            status: listed.instance.standing().as_str(),
            revision: listed.instance.revision,
            updated_at: listed.instance.updated_at,
        }))
    }
}

impl Instance {
    /// Where the instance stands.
    pub async fn get(&self) -> Result<InstanceView> {
        let (config, mut snapshot) = (self.tenant.config().await?, self.snapshot().await?);
        // As the active version finds it, although that is stored only when it is next touched.
        Machine::new(
            &mut snapshot,
            &mut Changes::default(),
            self.tenant.engine.context(&config, config.workflow(&self.address.workflow)?),
        );
        let Snapshot { instance, inbox, held, .. } = snapshot;
        Ok(InstanceView {
            key: self.address.key.to_string(),
            status: instance.standing().as_str(),
            state: instance.state,
            revision: instance.revision,
            version: instance.version,
            data: instance.data,
            data_version: instance.data_version,
            created_at: instance.created_at,
            entered_at: instance.entered_at,
            updated_at: instance.updated_at,
            timers: instance.timers.into_iter().map(|(name, timer)| TimerView { name, at: timer.at }).collect(),
            queued: inbox.len() as u64,
            held: held.len() as u64,
            stall: instance.stall.map(|stall| StallView {
                reason: stall.reason.code.as_str(),
                detail: stall.reason.detail,
                since: stall.since,
                retry_at: stall.retry_at,
                task: stall.task.map(|task| task.id.0),
            }),
        })
    }

    /// Its steps, oldest first.
    pub async fn history(&self, page: &PageRequest) -> Result<Page<StepView>> {
        self.snapshot().await?;
        let entries = self.tenant.engine.store.steps(&self.address, page.after_number()?, page.to_fetch()?).await?;
        Ok(page.by_number(entries.into_iter().filter_map(StepView::of).collect(), |step| step.number))
    }

    /// Removes the instance, leaving only hashes of its event ids for 45 days. Refused while an effect may
    /// have been applied, unless forced.
    pub async fn erase(&self, force: bool) -> Result<()> {
        self.snapshot().await?;
        let (engine, address) = (&self.tenant.engine, &self.address);
        // The key may be the very thing that is to be forgotten.
        let resource = format!("workflows/{}/instances", address.workflow);
        let audit =
            self.tenant.audit_entry("erase", resource, format!("the one whose hash is {}", hex::encode(address.hash)));
        engine.store.erase_instance(address, force, engine.clock.now() + IDS_OUTLIVE_ERASURE, Some(audit)).await?;
        engine.mailboxes.forget(Some(address));
        engine.store.purge_log().await;
        Ok(())
    }

    pub(super) async fn snapshot(&self) -> Result<Snapshot> {
        self.tenant.config().await?.workflow(&self.address.workflow)?;
        let loaded = self.tenant.engine.store.load(&self.address, &[], None).await?;
        loaded.filed.map(|_| loaded.snapshot).ok_or_else(|| Error::not_found("instance", &self.address.key))
    }
}

impl StepView {
    pub(crate) fn of(Entry { number, at, happening }: Entry) -> Option<Self> {
        let Happening::Step(step) = happening else { return None };
        let (reason, detail) = super::split(step.reason);
        let effects = step.effects.into_iter().map(|(id, identity)| DeclaredEffect {
            id: id.0,
            kind: identity.kind,
            label: identity.label,
        });
        Some(Self {
            number,
            at,
            event: EventView { id: step.event_id, event_type: step.event_type, data: step.data },
            outcome: step.outcome.as_str(),
            from: step.from,
            to: step.to,
            revision: step.revision,
            version: step.version,
            reason,
            detail,
            evidence: EvidenceView::all(step.evidence),
            effects: effects.collect(),
            log: step.log,
        })
    }
}
