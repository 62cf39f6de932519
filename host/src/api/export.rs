//! A failed step, with all that it takes to run it again elsewhere.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::operations::export::{self, Export};
use stateward_rules::{Json, Limits, Origin, Time};

use crate::{EvidenceView, Instance, Result, TimerView};

/// What a guest was given when it blocked its instance, and how it failed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceExport {
    /// The workflow's name.
    pub workflow: String,
    /// The instance's key.
    pub key: String,
    /// The version that failed.
    pub version: u32,
    /// That version's SHA-256.
    pub digest: String,
    /// The instance's state.
    pub state: String,
    /// Its data.
    pub data: Json,
    /// The `data_version` that wrote the data.
    pub data_version: u32,
    /// Its revision.
    pub revision: u64,
    /// The number of its run.
    pub run: u64,
    /// When it entered its state.
    pub entered_at: Time,
    /// Its timers by name, with the one that is firing.
    pub timers: BTreeMap<String, TimerView>,
    /// Its open effects, oldest first.
    pub open_effects: Vec<ExportedEffect>,
    /// The time that the guest was given.
    pub now: Time,
    /// The seed of the guest's random numbers, in hexadecimal.
    pub seed: String,
    /// The event that blocks it.
    pub event: ExportedEvent,
    /// The records that the guest read.
    pub facts: Vec<ExportedFact>,
    /// How it failed.
    pub failure: ExportedFailure,
    /// What the guest printed.
    pub log: String,
    /// The tenant's limits.
    pub limits: Limits,
}

/// An open effect, as a guest sees it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ExportedEffect {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its label.
    pub label: String,
    /// Its status.
    pub status: String,
    /// The group that it is a member of.
    pub group: Option<String>,
}

/// The event of a failed step.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ExportedEvent {
    /// Its id.
    pub id: String,
    /// Its type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// Its data.
    pub data: Json,
    /// When it was accepted.
    pub received_at: Time,
    /// The reads that a model's answer carries on.
    pub evidence: Vec<EvidenceView>,
}

/// A record that a failed step read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ExportedFact {
    /// The source's name.
    pub source: String,
    /// The record's key.
    pub key: String,
    /// The fields that were read; `None` if there was no such record.
    pub record: Option<Json>,
    /// True if it was not kept, and the source now gives something else than the step found.
    pub changed: bool,
}

/// Why a step failed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ExportedFailure {
    /// The code of the cause.
    pub reason: String,
    /// The same, as a sentence.
    pub detail: String,
}

impl Instance {
    /// The step that blocks it. Refused unless a fault of its guest does.
    pub async fn export(&self) -> Result<InstanceExport> {
        let (config, snapshot) = self.current().await?;
        let record = &config.workflow(&self.address.workflow)?.record;
        let Export {
            snapshot,
            stall,
            event,
            data,
            now,
            seed,
            records,
            changed,
        } = export::export(&self.tenant.engine, &config, &self.address, &snapshot).await?;
        let open_effects = snapshot.open_effects().into_iter();
        let open_effects = open_effects.map(|effect| ExportedEffect {
            id: effect.id.0.clone(),
            kind: effect.identity.kind.clone(),
            label: effect.identity.label.clone(),
            status: effect.status().to_string(),
            group: effect.options.group.clone(),
        });
        let open_effects = open_effects.collect();
        let facts = records.into_iter().map(|read| ExportedFact {
            changed: (changed.iter()).any(|it| it.source == read.source && it.key == read.key),
            source: read.source,
            key: read.key,
            record: read.record,
        });
        let carried = match event.origin {
            Origin::Ending { evidence, .. } => evidence,
            _ => Vec::new(),
        };
        let instance = snapshot.instance;
        let timers = instance.timers.into_iter().map(TimerView::of);
        Ok(InstanceExport {
            workflow: self.address.workflow.to_string(),
            key: self.address.key.to_string(),
            version: record.version,
            digest: record.digest.clone(),
            state: instance.state,
            data: instance.data,
            data_version: instance.data_version,
            revision: instance.revision,
            run: instance.run.0,
            entered_at: instance.entered_at,
            timers: timers.map(|timer| (timer.name.clone(), timer)).collect(),
            open_effects,
            now,
            seed: hex::encode(seed),
            event: ExportedEvent {
                id: event.id,
                event_type: event.event_type,
                data,
                received_at: event.received_at,
                evidence: EvidenceView::all(carried),
            },
            facts: facts.collect(),
            failure: ExportedFailure {
                reason: stall.reason.code.to_string(),
                detail: stall.reason.detail,
            },
            log: stall.task.map(|task| task.log).unwrap_or_default(),
            limits: config.limits.clone(),
        })
    }
}
