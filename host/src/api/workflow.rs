//! Looking at a workflow and its versions, and removing it.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::{
    catalog::{Config, Deployed, ShadowRecord, WorkflowRecord},
    notifications::outbox,
    operations::{deploy::ConfigGuard, erasure},
};
use stateward_rules::{Definition, Json, Time};
use stateward_store::{Kind, decode, jobs::Progress};

use super::etags::tag_of;
use crate::{Page, PageRequest, PauseView, Result, Tagged, Tenant};

/// A handle on one workflow of a tenant, which need not exist yet.
#[derive(Clone)]
pub struct Workflow {
    pub(crate) tenant: Tenant,
    pub(crate) name: Arc<str>,
}

/// A workflow and its active version.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WorkflowView {
    /// Its name.
    pub name: String,
    /// The active version's number.
    pub version: u32,
    /// The active component's SHA-256, as `sha256:HEX`.
    pub digest: String,
    /// When that version was activated.
    pub activated_at: Time,
    /// Set while it is paused.
    #[serde(default)]
    pub paused: Option<PauseView>,
    /// The version that decides its events too, and commits nothing.
    #[serde(default)]
    pub shadow: Option<ShadowVersion>,
    /// Each source, connector or secret that it needs and cannot use yet and, after a deploy, each
    /// schedule whose event it would refuse.
    pub warnings: Vec<String>,
    /// The work on its instances that goes on in the background, in its order.
    // Hosts of release 0.1 do not send it.
    #[serde(default)]
    #[schemars(!default)]
    pub jobs: Vec<JobView>,
    /// True if this is what a dry run would have activated.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Given by [`Workflow::get`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Json>,
}

/// It covers the active version and the shadow.
impl Tagged for WorkflowView {
    fn etag(&self) -> String {
        let shadow = self.shadow.as_ref().map(|it| (&*it.digest, it.share));
        workflow_tag(&self.digest, self.activated_at, shadow)
    }
}

fn workflow_tag(digest: &str, activated_at: Time, shadow: Option<(&str, f64)>) -> String {
    tag_of(&(digest, activated_at, shadow))
}

/// The tag of a workflow, if it exists.
pub(super) fn tag_in(config: &Config, name: &str) -> Option<String> {
    let record = &config.workflows.get(name)?.record;
    let shadow = config.shadows.get(name).map(|shadow| &shadow.record);
    let shadow = shadow.map(|it| (&*it.digest, it.share));
    Some(workflow_tag(&record.digest, record.activated_at, shadow))
}

/// Which version shadows a workflow.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ShadowVersion {
    /// Its number.
    pub version: u32,
    /// Its component's SHA-256.
    pub digest: String,
    /// The part of the events that it decides, above 0 and at most 1.
    pub share: f64,
    /// When it became the shadow.
    pub since: Time,
}

impl ShadowVersion {
    pub(super) fn of(record: &ShadowRecord) -> Self {
        Self {
            version: record.version,
            digest: record.digest.clone(),
            share: record.share,
            since: record.since,
        }
    }
}

/// Unfinished bulk work.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobView {
    /// What it does. `activation` brings instances up to a version.
    pub kind: String,
    /// How many instances it has been through.
    pub done: u64,
    /// How many there were when it began, if that is known.
    pub total: Option<u64>,
}

/// One upload.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VersionView {
    /// Its number, counted from 1.
    pub version: u32,
    /// The component's SHA-256.
    pub digest: String,
    /// The component's size.
    pub bytes: u64,
    /// When it was first stored.
    pub uploaded_at: Time,
    /// Whether instances run it now.
    pub active: bool,
    /// Whether it is the workflow's shadow.
    #[serde(default)]
    pub shadow: bool,
}

impl Tenant {
    /// A handle on one of the tenant's workflows.
    pub fn workflow(&self, name: &str) -> Workflow {
        Workflow {
            tenant: self.clone(),
            name: name.into(),
        }
    }

    /// The tenant's workflows, by name.
    pub async fn workflows(&self, page: &PageRequest) -> Result<Page<WorkflowView>> {
        let config = self.config().await?;
        let jobs = self.engine.store().jobs(&self.name, None).await?;
        page.of_map(&config.workflows, |name, deployed| {
            view(&config, name, deployed, &jobs)
        })
    }
}

impl Workflow {
    /// The active version, with its definition.
    pub async fn get(&self) -> Result<WorkflowView> {
        let config = self.tenant.config().await?;
        let deployed = config.workflow(&self.name)?;
        let text = self
            .tenant
            .engine
            .store()
            .definition(&deployed.record.digest, None)
            .await?;
        let built_in = (*self.name == *outbox::WORKFLOW).then(|| outbox::DEFINITION.to_owned());
        let definition = text
            .or(built_in)
            .map(|text| decode(text.trim_start_matches('\u{feff}')))
            .transpose()?;
        let jobs = self
            .tenant
            .engine
            .store()
            .jobs(&config.tenant, Some(&self.name))
            .await?;
        Ok(WorkflowView {
            definition,
            ..view(&config, &self.name, deployed, &jobs)
        })
    }

    /// Every version, oldest first.
    pub async fn versions(&self, page: &PageRequest) -> Result<Page<VersionView>> {
        let config = self.tenant.config().await?;
        let store = self.tenant.engine.store();
        let active = config.workflow(&self.name)?.record.version;
        let shadow = config.shadows.get(&*self.name).map(|it| it.record.version);
        let stored = store
            .versions(
                &self.tenant.name,
                &self.name,
                page.after_number()?,
                page.to_fetch()?,
            )
            .await?;
        Ok(page
            .by_number(stored, |stored| stored.version.into())
            .map(|stored| VersionView {
                version: stored.version,
                digest: stored.digest,
                bytes: stored.bytes,
                uploaded_at: stored.uploaded_at,
                active: stored.version == active,
                shadow: shadow == Some(stored.version),
            }))
    }

    /// Queues its events, and runs none of its steps or effects until [`Self::resume`]. Attempts
    /// that are in flight finish. Pausing it again changes nothing.
    pub async fn pause(&self, reason: Option<&str>) -> Result<PauseView> {
        self.tenant.pause(Kind::Workflow, &self.name, reason).await
    }

    /// Ends its pause, if it has one. Each effect that has waited goes through the gate.
    pub async fn resume(&self) -> Result<()> {
        self.tenant.resume(Kind::Workflow, &self.name).await
    }

    /// Removes the workflow and its versions. Refused while it has instances.
    pub async fn delete(&self) -> Result<()> {
        let config = self.tenant.config().await?;
        let Tenant { engine, caller, .. } = &self.tenant;
        erasure::delete_workflow(engine, config, caller, &self.name, &self.guard()).await
    }

    /// The caller's precondition.
    pub(super) fn guard(&self) -> ConfigGuard {
        let precondition = self.tenant.precondition.clone();
        let name = self.name.clone();
        Arc::new(move |config| precondition.check("workflow", &name, tag_in(config, &name)))
    }
}

impl WorkflowView {
    pub(super) fn new(
        config: &Config,
        name: &str,
        record: &WorkflowRecord,
        definition: &Definition,
        jobs: &[Progress],
    ) -> Self {
        let WorkflowRecord {
            version,
            digest,
            activated_at,
            ..
        } = record.clone();
        let warnings = warnings(config, name, definition);
        let jobs = (jobs.iter().filter(|job| job.workflow == name))
            .map(|job| JobView {
                kind: job.kind.clone(),
                done: job.done,
                total: job.total,
            })
            .collect();
        Self {
            name: name.to_owned(),
            version,
            digest,
            activated_at,
            paused: (config.paused_workflow(name))
                .map(|it| PauseView::of(Kind::Workflow, name, it)),
            shadow: (config.shadows.get(name)).map(|shadow| ShadowVersion::of(&shadow.record)),
            warnings,
            jobs,
            dry_run: false,
            definition: None,
        }
    }
}

fn view(config: &Config, name: &str, deployed: &Deployed, jobs: &[Progress]) -> WorkflowView {
    WorkflowView::new(
        config,
        name,
        &deployed.record,
        &deployed.active.definition,
        jobs,
    )
}

fn warnings(config: &Config, workflow: &str, definition: &Definition) -> Vec<String> {
    let source = |name: &String| {
        (
            config.owner(Kind::Source, name),
            config.source(name).map(|driver| driver.destinations()),
        )
    };
    let connector = |name: &str| {
        (
            config.owner(Kind::Connector, name),
            config
                .connector(name)
                .map(|connector| connector.destinations()),
        )
    };
    let connectors = definition
        .effects
        .values()
        .map(|kind| connector(&kind.connector));
    let missing = definition
        .sources
        .iter()
        .map(source)
        .chain(connectors)
        .flat_map(|(owner, destinations)| match destinations {
            Ok(destinations) => destinations
                .secrets
                .iter()
                .filter_map(|used| owner.granted(workflow, used).err())
                .collect(),
            Err(unconfigured) => vec![unconfigured],
        });
    let kinds = definition.effects.values();
    let unmet = kinds.flat_map(|kind| kind.approval.warnings(&config.directory));
    let warnings = missing.map(|reason| reason.detail).chain(unmet);
    Vec::from_iter(warnings.collect::<BTreeSet<_>>())
}
