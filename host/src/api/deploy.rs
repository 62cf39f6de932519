//! Uploading a component, and making it a workflow's active version.

use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest, Sha256};
use stateward_rules::{Definition, name::quote};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    Error, Result, Workflow, WorkflowView,
    catalog::{Config, WorkflowRecord},
    error::joined,
    store::{Activation, Census, Edit, Kind, NewComponent, encode},
};

/// A component that is fit to be activated.
struct Candidate {
    digest: String,
    text: String,
    definition: Arc<Definition>,
    /// `None` if it is stored already.
    wasm: Option<Bytes>,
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
    /// [`Tenant::acting_as`](crate::Tenant::acting_as).
    pub async fn activate(&self, digest: &str) -> Result<WorkflowView> {
        self.tenant.config().await?;
        let digest = format!("sha256:{}", digest.trim_start_matches("sha256:").to_ascii_lowercase().replace('\0', " "));
        let owner = self.tenant.caller.tenant.as_ref().map(|_| &*self.tenant.name);
        let stored = self.tenant.engine.store.definition(&digest, owner).await?;
        let text = stored.ok_or_else(|| Error::not_found("component", &digest))?;
        self.activate_candidate(self.candidate(digest, text, None).await?).await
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
            let active = config.workflows.get(&*self.name).map(|deployed| &deployed.record);
            if let Some(record) = active.filter(|record| record.digest == candidate.digest) {
                return Ok(WorkflowView::new(&config, &self.name, record, &candidate.definition));
            }
            let (this, offered) = (self.clone(), candidate.clone());
            let store = async move { this.store(&config, &offered).await };
            if let Some(stored) = self.tenant.engine.changing(&self.tenant.name, store).await? {
                let record = stored.map_err(|stranded| would_strand(&candidate.definition, &stranded))?;
                let config = self.tenant.config().await?;
                return Ok(WorkflowView::new(&config, &self.name, &record, &candidate.definition));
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
