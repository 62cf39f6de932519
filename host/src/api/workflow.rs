//! Uploading, activating and removing a workflow's versions.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};
use stateward_rules::{Definition, Json, Time, name::quote};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    Error, Page, PageRequest, Result, Tenant,
    catalog::{Config, Deployed, WorkflowRecord},
    error::joined,
    store::{Activation, Census, Edit, Kind, NewComponent, decode, encode},
};

/// A handle on one workflow of a tenant, which need not exist yet.
#[derive(Clone)]
pub struct Workflow {
    pub(crate) tenant: Tenant,
    pub(crate) name: Arc<str>,
}

/// A workflow and its active version.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
    /// Each source, connector or secret that it needs and cannot use yet.
    pub warnings: Vec<String>,
    /// Given by [`Workflow::get`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Json>,
}

/// One upload.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct VersionView {
    /// Its number, counted from 1.
    pub version: u32,
    /// The component's SHA-256.
    pub digest: String,
    /// The component's size.
    pub bytes: u64,
    /// When it was first activated.
    pub uploaded_at: Time,
    /// Whether instances run it now.
    pub active: bool,
}

/// A component that is fit to be activated.
struct Candidate {
    digest: String,
    text: String,
    definition: Arc<Definition>,
    /// `None` if it is stored already.
    wasm: Option<Bytes>,
}

impl Tenant {
    /// A handle on one of the tenant's workflows.
    pub fn workflow(&self, name: &str) -> Workflow {
        Workflow { tenant: self.clone(), name: name.into() }
    }

    /// The tenant's workflows, by name.
    pub async fn workflows(&self, page: &PageRequest) -> Result<Page<WorkflowView>> {
        let config = self.config().await?;
        page.of_map(&config.workflows, |name, deployed| view(&config, name, deployed))
    }
}

impl Workflow {
    /// Checks a component and makes it the active version. If anything is wrong with it, nothing is stored.
    pub async fn deploy(&self, wasm: impl Into<Vec<u8>>) -> Result<WorkflowView> {
        let permit = self.tenant.config().await?.quota.admit_upload()?;
        self.deploy_admitted(wasm.into().into(), permit).await
    }

    pub(crate) async fn deploy_admitted(&self, wasm: Bytes, _permit: OwnedSemaphorePermit) -> Result<WorkflowView> {
        let (config, engine) = (self.tenant.config().await?, &self.tenant.engine);
        config.admit(Kind::Workflow, &self.name)?;
        if wasm.len() as u64 > config.limits.component_bytes {
            return Err(Error::too_large("the component", config.limits.component_bytes));
        }
        let bytes = wasm.clone();
        let digest =
            joined(tokio::task::spawn_blocking(move || format!("sha256:{}", hex::encode(Sha256::digest(&bytes)))))
                .await?;
        let guest = engine.sandbox.guest(&config.quota.sandbox, &digest, async { Ok(wasm.clone()) }).await?;
        let deployed = async {
            let text = engine.sandbox.describe(&config.quota.sandbox, &guest, &config.limits).await?;
            self.activate_candidate(self.candidate(digest.clone(), text, Some(wasm)).await?).await
        };
        let deployed = deployed.await;
        if deployed.is_err() && matches!(engine.store.definition(&digest, None).await, Ok(None)) {
            engine.sandbox.forget(&digest).await;
        }
        deployed
    }

    /// Activates a stored component: one that this tenant has uploaded or, for the operator, that any has.
    /// It is not compiled again. To roll back, activate the digest of an earlier version.
    ///
    /// [`Host::tenant`](crate::Host::tenant) acts as the operator: for a digest that a tenant chose, use
    /// [`Tenant::acting_as`].
    pub async fn activate(&self, digest: &str) -> Result<WorkflowView> {
        self.tenant.config().await?;
        let digest = format!("sha256:{}", digest.trim_start_matches("sha256:").to_ascii_lowercase().replace('\0', " "));
        let owner = self.tenant.caller.tenant.as_ref().map(|_| &*self.tenant.name);
        let text = self
            .tenant
            .engine
            .store
            .definition(&digest, owner)
            .await?
            .ok_or_else(|| Error::not_found("component", &digest))?;
        self.activate_candidate(self.candidate(digest, text, None).await?).await
    }

    /// The active version, with its definition.
    pub async fn get(&self) -> Result<WorkflowView> {
        let config = self.tenant.config().await?;
        let deployed = config.workflow(&self.name)?;
        let text = self.tenant.engine.store.definition(&deployed.record.digest, None).await?;
        let definition = text.map(|text| decode(text.trim_start_matches('\u{feff}'))).transpose()?;
        Ok(WorkflowView { definition, ..view(&config, &self.name, deployed) })
    }

    /// Every version, oldest first.
    pub async fn versions(&self, page: &PageRequest) -> Result<Page<VersionView>> {
        let active = self.tenant.config().await?.workflow(&self.name)?.record.version;
        let stored = self
            .tenant
            .engine
            .store
            .versions(&self.tenant.name, &self.name, page.after_number()?, page.to_fetch()?)
            .await?;
        Ok(page.by_number(stored, |stored| stored.version.into()).map(|stored| VersionView {
            version: stored.version,
            digest: stored.digest,
            bytes: stored.bytes,
            uploaded_at: stored.uploaded_at,
            active: stored.version == active,
        }))
    }

    /// Removes the workflow and its versions. Refused while it has instances.
    pub async fn delete(&self) -> Result<()> {
        let engine = &self.tenant.engine;
        loop {
            let (config, this) = (self.tenant.config().await?, self.clone());
            config.workflow(&self.name)?;
            let delete = async move {
                let audit = this.tenant.audit("delete", Kind::Workflow.path(&this.name), String::new());
                this.tenant.engine.store.delete_workflow(&config.tenant, config.epoch, &this.name, vec![audit]).await
            };
            if engine.changing(&self.tenant.name, delete).await?.is_some() {
                return engine.tidy().await;
            }
        }
    }

    async fn candidate(&self, digest: String, text: String, wasm: Option<Bytes>) -> Result<Candidate> {
        let definition = self.tenant.engine.catalog.definitions.parse(&text).await?;
        Ok(Candidate { digest, text, definition, wasm })
    }

    async fn activate_candidate(&self, candidate: Candidate) -> Result<WorkflowView> {
        let candidate = Arc::new(candidate);
        loop {
            let config = self.tenant.config().await?;
            config.admit(Kind::Workflow, &self.name)?;
            if let Some(active) =
                config.workflows.get(&*self.name).filter(|active| active.record.digest == candidate.digest)
            {
                return Ok(view(&config, &self.name, active));
            }
            let (this, offered) = (self.clone(), candidate.clone());
            match self
                .tenant
                .engine
                .changing(&self.tenant.name, async move { this.store(&config, &offered).await })
                .await?
            {
                None => {}
                Some(Err(stranded)) => return Err(would_strand(&candidate.definition, &stranded)),
                Some(Ok(record)) => {
                    let warnings = warnings(&*self.tenant.config().await?, &self.name, &candidate.definition);
                    let WorkflowRecord { version, digest, activated_at, .. } = record;
                    return Ok(WorkflowView {
                        name: self.name.to_string(),
                        version,
                        digest,
                        activated_at,
                        warnings,
                        definition: None,
                    });
                }
            }
        }
    }

    /// `None` if `config` is out of date.
    async fn store(&self, config: &Config, candidate: &Candidate) -> Result<Option<Result<WorkflowRecord, Census>>> {
        let (engine, Candidate { digest, definition, .. }) = (&self.tenant.engine, candidate);
        let (now, previous) = (engine.clock.now(), config.workflows.get(&*self.name));
        let version = engine.store.version_number(&config.tenant, &self.name, digest).await?;
        let (generation, mut renames) = previous.map_or((1, Default::default()), |previous| {
            (previous.record.generation + 1, previous.record.renames.clone())
        });
        if !definition.renamed.is_empty() {
            renames.insert(generation, definition.renamed.clone());
        }
        let record = WorkflowRecord { version, digest: digest.clone(), generation, activated_at: now, renames };
        let audit =
            self.tenant.audit("activate", Kind::Workflow.path(&self.name), format!("version {version}, {digest}"));
        let old = previous.map(|previous| &previous.active.definition);
        let old_states = old.iter().flat_map(|old| old.states.keys());
        let activation = Activation {
            workflow: &self.name,
            version,
            digest,
            now,
            component: candidate.wasm.as_ref().map(|wasm| NewComponent { wasm, definition: &candidate.text }),
            edits: vec![Edit::Put(Kind::Workflow, self.name.to_string(), encode(&record)), audit],
            gone_states: old_states.filter(|state| definition.successor(state).is_none()).map(String::as_str).collect(),
            highest_data_version: old
                .filter(|old| old.data_version > definition.data_version)
                .map(|_| definition.data_version),
            renamed: &definition.renamed,
            disturbed: old.map(|old| definition.disturbed_states(old)).unwrap_or_default(),
            kept_longer: old.map_or(0, |old| definition.keep_for.millis() as i64 - old.keep_for.millis() as i64),
        };
        let stranded = engine.store.activate(&config.tenant, config.epoch, activation).await?;
        Ok(stranded.map(|stranded| if stranded.is_empty() { Ok(record) } else { Err(stranded) }))
    }
}

fn would_strand(definition: &Definition, stranded: &Census) -> Error {
    let problem = |(state, data_version, count): &(String, u32, u64)| match definition.successor(state) {
        None => format!("{count} in the state {}, which is gone; map it to another with `renamed`", quote(state)),
        Some(_) => format!(
            "{count} in {} with `data_version` {data_version}, above this version's {}",
            quote(state),
            definition.data_version
        ),
    };
    Error::would_strand(stranded.iter().map(|(.., count)| count).sum(), stranded.iter().map(problem).collect())
}

fn view(config: &Config, name: &str, deployed: &Deployed) -> WorkflowView {
    let WorkflowRecord { version, digest, activated_at, .. } = deployed.record.clone();
    WorkflowView {
        name: name.to_owned(),
        version,
        digest,
        activated_at,
        warnings: warnings(config, name, &deployed.active.definition),
        definition: None,
    }
}

fn warnings(config: &Config, workflow: &str, definition: &Definition) -> Vec<String> {
    let source = |name: &String| (config.owner(Kind::Source, name), config.source(name).map(|reader| reader.reach()));
    let connector =
        |name: &str| (config.owner(Kind::Connector, name), config.connector(name).map(|courier| courier.reach()));
    let connectors = definition.effects.values().map(|kind| connector(&kind.connector));
    let missing = definition.sources.iter().map(source).chain(connectors).flat_map(|(owner, reach)| match reach {
        Ok(reach) => reach.secrets.iter().filter_map(|used| owner.granted(workflow, used).err()).collect(),
        Err(unconfigured) => vec![unconfigured],
    });
    Vec::from_iter(missing.map(|reason| reason.detail).collect::<BTreeSet<_>>())
}
