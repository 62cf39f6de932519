//! Looking at effects: where each stands, and why.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_rules::{Cause, Due, Effect, EffectId, Evidence, InstanceStatus, Json, Time};
use stateward_store::PageCursor;

use super::link;
use crate::{ChildView, Error, Instance, Page, PageRequest, Result};

/// An effect, and all that has happened to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EffectView {
    /// Its id, which is its idempotency key.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its label.
    pub label: String,
    /// The run that declared it.
    #[serde(default = "super::first_run")]
    pub run: u64,
    /// The group that it is a member of.
    pub group: Option<String>,
    /// The revision that declared it.
    pub revision: u64,
    /// Its connector's name.
    pub connector: String,
    /// A word such as `pending`, `unknown` or `succeeded`.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// The code of what it waits for, or of why it was not applied.
    #[serde(deserialize_with = "word::optional")]
    pub reason: Option<Word>,
    /// Its status and reason, as a sentence.
    pub explanation: String,
    /// How many attempts have been made.
    pub attempts: u32,
    /// When it was declared.
    pub declared_at: Time,
    /// When the host next looks at it, unless it waits for something else. Under a limit, it is
    /// the earliest that its turn can come.
    pub due_at: Option<Time>,
    /// The reads that must still hold when it is sent.
    pub evidence: Vec<EvidenceView>,
    /// The last of its `approvals`.
    pub approval: Option<ApprovalView>,
    /// Who approved it, once enough people have.
    #[serde(default)]
    pub approvals: Vec<ApprovalView>,
    /// The id of the task that it waits on.
    pub task: Option<String>,
    /// The instance that it has started, on `host:child`.
    #[serde(default)]
    pub child: Option<ChildView>,
    /// Whether it has failed in a way that lets an admin send it again.
    #[serde(default)]
    pub can_resend: bool,
    /// The id of the effect as which it has been sent again.
    #[serde(default)]
    pub resent_as: Option<String>,
    /// Its waits, attempts and answers: the first 8 and the last 56.
    pub timeline: Vec<TimelineItem>,
    /// The provider's answer, where the kind says `retain`.
    pub response: Option<Json>,
    /// Given by [`Instance::effect`] while it is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Json>,
}

/// The record of a read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EvidenceView {
    /// The source's name.
    pub source: String,
    /// The record's key.
    pub key: String,
    /// The JSON pointers that were read; empty for the whole record.
    pub fields: Vec<String>,
    /// A digest of those fields; `None` if there was no such record.
    pub digest: Option<String>,
    /// The record's version, where the source declares one.
    pub version: Option<String>,
}

/// An effect's approval.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ApprovalView {
    /// The approver's subject.
    pub by: String,
    /// When they approved.
    pub at: Time,
    /// When the approval runs out.
    pub expires_at: Time,
}

impl ApprovalView {
    pub(super) fn of(approval: &stateward_rules::Approval) -> Self {
        Self {
            by: approval.by.clone(),
            at: approval.at,
            expires_at: approval.expires_at,
        }
    }
}

/// A line of an effect's timeline.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TimelineItem {
    /// When.
    pub at: Time,
    /// A word such as `waited`, `attempted` or `answered`.
    #[serde(deserialize_with = "word::one")]
    pub what: Word,
    /// How many attempts had been made by then.
    pub attempt: u32,
    /// What happened, as a sentence.
    pub detail: String,
}

impl Instance {
    /// Its effects, oldest first.
    pub async fn effects(&self, page: &PageRequest) -> Result<Page<EffectView>> {
        self.snapshot().await?;
        let effects = self
            .tenant
            .engine
            .store()
            .effects(&self.address, page.numeric_cursor()?, page.to_fetch()?)
            .await?;
        let mut page = page
            .by_number(effects, |effect| effect.number)
            .map(|effect| view(effect, None));
        self.explain_children(&mut page.items).await?;
        Ok(page)
    }

    /// Those of its effects that have not ended, oldest first.
    pub async fn open_effects(&self, page: &PageRequest) -> Result<Page<EffectView>> {
        let cursor = page.numeric_cursor()?;
        let fetched = page.to_fetch()? as usize;
        let mut open = Vec::from_iter(self.snapshot().await?.effects.into_values());
        open.sort_by_key(|effect| effect.number);
        match cursor {
            PageCursor::After(last) => open.retain(|effect| effect.number > last),
            PageCursor::Before(last) => {
                open.retain(|effect| effect.number < last);
                open.reverse();
            }
        }
        open.truncate(fetched);
        let mut page = page
            .by_number(open, |effect| effect.number)
            .map(|effect| view(Arc::unwrap_or_clone(effect), None));
        self.explain_children(&mut page.items).await?;
        Ok(page)
    }

    /// One of its effects, with its payload while that is kept.
    pub async fn effect(&self, id: &str) -> Result<EffectView> {
        self.tenant
            .config()
            .await?
            .workflow(&self.address.workflow)?;
        let found = self
            .tenant
            .engine
            .store()
            .effect(&self.tenant.name, &EffectId(id.to_owned()))
            .await?;
        let (_, effect, payload) = found
            .filter(|(owner, ..)| *owner == self.address)
            .ok_or_else(|| Error::not_found("effect", id))?;
        let mut view = view(effect, payload);
        self.explain_children(std::slice::from_mut(&mut view))
            .await?;
        Ok(view)
    }

    /// A child does not tell its parent that it is blocked, so the view asks.
    pub(super) async fn explain_children(&self, effects: &mut [EffectView]) -> Result<()> {
        let waiting = effects
            .iter_mut()
            .filter(|effect| effect.reason == Some(Cause::Child.as_str()));
        let children = waiting.filter_map(|effect| effect.child.as_mut());
        let store = self.tenant.engine.store();
        link::add_statuses(store, &self.tenant.name, children.collect()).await?;
        for effect in effects {
            let status = effect.child.as_ref().and_then(|child| child.status);
            if status == Some(InstanceStatus::Blocked.as_str()) {
                effect.explanation += "; the child is blocked, see its exception task";
            }
        }
        Ok(())
    }
}

impl EvidenceView {
    pub(crate) fn all(evidence: Vec<Evidence>) -> Vec<Self> {
        evidence
            .into_iter()
            .map(
                |Evidence {
                     source,
                     key,
                     fields,
                     digest,
                     version,
                 }| Self {
                    source,
                    key,
                    fields,
                    digest,
                    version,
                },
            )
            .collect()
    }
}

pub(super) fn view(effect: Effect, payload: Option<Json>) -> EffectView {
    let status = effect.status();
    let explanation = effect.explanation();
    let child = ChildView::of(&effect);
    let can_resend = effect.can_resend();
    let due_at = effect.due.map(|(Due::At(at) | Due::Real(at))| at);
    // A paused effect is due at the end of time.
    let due_at = due_at.filter(|at| *at < Time::MAX);
    let turn_at = effect.limit_wait().map(|wait| wait.turn.not_before);
    let timeline = effect.timeline.into_iter().map(|entry| TimelineItem {
        at: entry.at,
        what: entry.what.as_str(),
        attempt: entry.attempt,
        detail: entry.detail,
    });
    EffectView {
        id: effect.id.0,
        kind: effect.identity.kind,
        label: effect.identity.label,
        run: effect.run.0,
        group: effect.options.group,
        revision: effect.revision,
        connector: effect.rules.connector,
        status: status.as_str(),
        reason: effect.reason.map(|reason| reason.code.as_str()),
        explanation,
        attempts: effect.attempts,
        declared_at: effect.declared_at,
        due_at: due_at.into_iter().chain(turn_at).min(),
        evidence: EvidenceView::all(effect.evidence),
        approval: effect.approvals.last().map(ApprovalView::of),
        approvals: effect.approvals.iter().map(ApprovalView::of).collect(),
        task: effect.task.map(|task| task.id.0),
        child,
        can_resend,
        resent_as: effect.resent_as.map(|id| id.0),
        timeline: timeline.collect(),
        response: effect.response,
        payload,
    }
}
