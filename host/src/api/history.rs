//! An instance's steps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_rules::{Entry, InstanceStatus, JournalRecord, Json, Snapshot, Time};

use crate::{EvidenceView, Instance, Page, PageRequest, Result};

/// One step of an instance's history.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StepView {
    /// Rises with each step, with gaps. It is the cursor of the steps after this one.
    pub number: u64,
    /// When it was taken.
    pub at: Time,
    /// The run that it belongs to.
    #[serde(default = "super::first_run")]
    pub run: u64,
    /// Its event.
    pub event: EventView,
    /// `applied`, `refused` or `skipped`. [`Instance::blocked_step`] gives one that is `blocked`.
    #[serde(deserialize_with = "word::one")]
    pub outcome: Word,
    /// The state before it.
    pub from: String,
    /// The state after it.
    pub to: String,
    /// The revision after it.
    pub revision: u64,
    /// The workflow version that decided it.
    pub version: u32,
    /// The code of why it was not applied.
    #[serde(deserialize_with = "word::optional")]
    pub reason: Option<Word>,
    /// The same as a sentence, or what a person did.
    pub detail: Option<String>,
    /// The person who took it, in place of the guest.
    #[serde(default)]
    pub by: Option<String>,
    /// What the guest read.
    pub evidence: Vec<EvidenceView>,
    /// What the guest declared.
    pub effects: Vec<DeclaredEffect>,
    /// What the guest printed.
    pub log: String,
}

/// The event of a step.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DeclaredEffect {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its label.
    pub label: String,
}

impl Instance {
    /// Its steps, oldest first.
    pub async fn history(&self, page: &PageRequest) -> Result<Page<StepView>> {
        self.snapshot().await?;
        let entries = self
            .tenant
            .engine
            .store()
            .steps(&self.address, page.numeric_cursor()?, page.to_fetch()?)
            .await?;
        let Page { items, next } = page.by_number(entries, |entry| entry.number);
        Ok(Page {
            items: items.into_iter().filter_map(StepView::of).collect(),
            next,
        })
    }

    /// The step that blocks it, with the guest's log. It joins the history only once it has been
    /// applied or skipped.
    pub async fn blocked_step(&self) -> Result<Option<StepView>> {
        self.snapshot().await.map(StepView::blocked)
    }
}

impl StepView {
    fn blocked(snapshot: Snapshot) -> Option<Self> {
        let Snapshot {
            instance,
            mut inbox,
            ..
        } = snapshot;
        let stall = instance.stall.filter(|stall| stall.retry_at.is_none())?;
        let event = inbox.pop_front()?;
        let task = stall.task?;
        Some(Self {
            number: instance.counts.entries,
            at: stall.since,
            run: instance.run.0,
            event: EventView {
                id: event.id,
                event_type: event.event_type,
                data: None,
            },
            outcome: InstanceStatus::Blocked.as_str(),
            from: instance.state.clone(),
            to: instance.state,
            revision: instance.revision,
            version: instance.version,
            reason: Some(stall.reason.code.as_str()),
            detail: Some(stall.reason.detail),
            by: None,
            evidence: EvidenceView::all(task.evidence),
            effects: Vec::new(),
            log: task.log,
        })
    }

    pub(crate) fn of(Entry { number, at, record }: Entry) -> Option<Self> {
        let JournalRecord::Step(step) = record else {
            return None;
        };
        let (reason, detail) = super::split(step.reason);
        let (by, done) = step.by.map(|by| (by.subject, by.detail)).unzip();
        let effects = step
            .effects
            .into_iter()
            .map(|(id, identity)| DeclaredEffect {
                id: id.0,
                kind: identity.kind,
                label: identity.label,
            });
        Some(Self {
            number,
            at,
            run: step.run.0,
            event: EventView {
                id: step.event_id,
                event_type: step.event_type,
                data: step.data,
            },
            outcome: step.outcome.as_str(),
            from: step.from,
            to: step.to,
            revision: step.revision,
            version: step.version,
            reason,
            detail: detail.or(done),
            by,
            evidence: EvidenceView::all(step.evidence),
            effects: effects.collect(),
            log: step.log,
        })
    }
}
