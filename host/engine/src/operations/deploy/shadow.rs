//! Making a component a workflow's shadow, and promoting or ending that.

use std::sync::Arc;

use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::name::quote;
use stateward_store::{Edit, Kind, NewComponent, NewVersion, encode};

use super::{Activated, Candidate, DeployOptions, Deployment, review::Review};
use crate::catalog::{Config, ShadowRecord};

pub fn shadow_of<'a>(config: &'a Config, workflow: &str) -> Result<&'a ShadowRecord> {
    config.workflow(workflow)?;
    let shadow = config.shadows.get(workflow).ok_or_else(|| {
        let workflow = quote(workflow);
        let detail = format!("the workflow {workflow} has no shadow; upload a version as one");
        Error::new(ErrorKind::NotFound, detail)
    });
    Ok(&shadow?.record)
}

impl Deployment {
    /// Activates the shadow's version, with every check of an upload.
    pub async fn promote(&self, options: DeployOptions) -> Result<Activated> {
        let config = self.engine.catalog.current(&self.tenant).await?;
        let shadow = shadow_of(&config, &self.workflow)?.clone();
        let workflow = self.workflow.clone();
        let guard = self.guard.clone();
        let is_unchanged = move |config: &Config| match shadow_of(config, &workflow)?.id {
            id if id == shadow.id => guard(config),
            _ => Err(Error::conflict("the shadow has been replaced meanwhile")),
        };
        let this = Self {
            guard: Arc::new(is_unchanged),
            ..self.clone()
        };
        let options = DeployOptions {
            shadow: None,
            ..options
        };
        let activated = this.activate(&shadow.digest, options).await?;
        // An activation ends the shadow, but the version that is active already needs none.
        if !options.dry_run && config.workflow(&self.workflow)?.record.digest == shadow.digest {
            this.end_shadow().await?;
        }
        Ok(activated)
    }

    pub async fn end_shadow(&self) -> Result<()> {
        loop {
            let config = self.engine.catalog.current(&self.tenant).await?;
            let version = shadow_of(&config, &self.workflow)?.version;
            (self.guard)(&config)?;
            let audit = self.audit("end_shadow", format!("version {version}"));
            let this = self.clone();
            let end = async move {
                let store = this.engine.store();
                let tenant = (&*config.tenant, config.epoch);
                store.end_shadow(tenant, &this.workflow, audit).await
            };
            if self.engine.catalog.change(&self.tenant, end).await? {
                return Ok(());
            }
        }
    }

    pub(super) async fn begin_shadow(
        &self,
        candidate: Candidate,
        share: f64,
        options: DeployOptions,
    ) -> Result<Activated> {
        if !(share > 0.0 && share <= 1.0) {
            return Err(Error::invalid(
                "`share` must be above 0 and at most 1, such as 0.1 for a tenth of the events",
            ));
        }
        let candidate = Arc::new(candidate);
        let mut obstacles = None;
        loop {
            let config = self.engine.catalog.current(&self.tenant).await?;
            (self.guard)(&config)?;
            let live = config.workflows.get(&*self.workflow).ok_or_else(|| {
                let workflow = quote(&self.workflow);
                Error::conflict(format!(
                    "there is no workflow {workflow} to shadow; upload its first version as usual"
                ))
            })?;
            let obstacles = match &mut obstacles {
                Some(found) => found,
                none => none.insert(self.obstacles(&config, &candidate).await?),
            };
            let record = self.shadow_record(&config, &candidate, share).await?;
            let (this, under) = (self.clone(), config.clone());
            let (offered, stored) = (candidate.clone(), record.clone());
            let begin = async move { this.store_shadow(&under, &offered, &stored).await };
            if options.dry_run || self.engine.catalog.change(&self.tenant, begin).await? {
                return Ok(Activated {
                    record: live.record.clone(),
                    definition: candidate.definition.clone(),
                    shadow: Some(record),
                    obstacles: std::mem::take(obstacles),
                });
            }
        }
    }

    async fn obstacles(&self, config: &Arc<Config>, candidate: &Candidate) -> Result<Vec<String>> {
        let Candidate {
            digest, definition, ..
        } = candidate;
        let services = &self.engine.services;
        let options = DeployOptions::default();
        let review = Review::of(
            services,
            &self.workflow,
            config,
            digest,
            definition,
            options,
        );
        let review = review.await?;
        let counts = services.store.counts(&self.tenant, &self.workflow).await?;
        let refusal = review.refuse_if_harmful(&counts).err();
        Ok(refusal.map_or_else(Vec::new, |refusal| refusal.problems().to_vec()))
    }

    /// The same component keeps its counts, whatever its share.
    async fn shadow_record(
        &self,
        config: &Config,
        Candidate { digest, .. }: &Candidate,
        share: f64,
    ) -> Result<ShadowRecord> {
        let earlier = shadow_of(config, &self.workflow).ok();
        if let Some(same) = earlier.filter(|earlier| earlier.digest == *digest) {
            return Ok(ShadowRecord {
                share,
                ..same.clone()
            });
        }
        let store = self.engine.store();
        let version = store.version_number(&self.tenant, &self.workflow, digest);
        Ok(ShadowRecord {
            id: store.system().random() as u32,
            version: version.await?,
            digest: digest.clone(),
            share,
            since: self.engine.clock().now(),
        })
    }

    async fn store_shadow(
        &self,
        config: &Config,
        candidate: &Candidate,
        record: &ShadowRecord,
    ) -> Result<bool> {
        let ShadowRecord {
            id,
            version,
            digest,
            share,
            since,
        } = record;
        let edits = vec![
            Edit::Put(Kind::Shadow, self.workflow.to_string(), encode(record)),
            self.audit(
                "shadow",
                format!("version {version}, {digest}, share {share}"),
            ),
        ];
        let version = NewVersion {
            workflow: &self.workflow,
            version: *version,
            digest,
            now: *since,
            component: candidate.wasm.as_ref().map(|wasm| NewComponent {
                wasm,
                definition: &candidate.text,
            }),
        };
        let tenant = (&*config.tenant, config.epoch);
        (self
            .engine
            .store()
            .begin_shadow(tenant, *id, version, edits))
        .await
    }

    fn audit(&self, action: &str, detail: String) -> Edit {
        let resource = Kind::Workflow.path(&self.workflow);
        Edit::Audit((self.engine).audit_entry(&self.caller, action, resource, detail))
    }
}
