//! Uploading a component, and making it a workflow's active version.

mod options;
mod review;
mod shadow;

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use futures_util::FutureExt;
pub use options::DeployOptions;
use sha2::{Digest, Sha256};
pub use shadow::shadow_of;
use stateward_base::{Error, Result, guest::Component};
use stateward_rules::{Definition, IndexChange};
use stateward_store::{Activation, Edit, Kind, NewComponent, encode};

use self::review::Review;
use crate::{
    access::Caller,
    catalog::{Config, ShadowRecord, WorkflowRecord},
    engine::Engine,
    services::Services,
};

/// How many new entries of the journal an activation looks through while it holds the tenant's
/// lock.
const ENTRIES_UNDER_LOCK: u64 = 500;

/// One caller's deployment to one workflow of a tenant.
#[derive(Clone)]
pub struct Deployment {
    pub engine: Arc<Engine>,
    pub tenant: Arc<str>,
    pub workflow: Arc<str>,
    pub caller: Arc<Caller>,
    /// Judges the configuration that the change is made to. An error refuses it.
    pub guard: ConfigGuard,
}

pub type ConfigGuard = Arc<dyn Fn(&Config) -> Result<()> + Send + Sync>;

/// The version that is now active, or that a dry run would have activated.
pub struct Activated {
    pub record: WorkflowRecord,
    pub definition: Arc<Definition>,
    /// The shadow that was asked for, in place of an activation.
    pub shadow: Option<ShadowRecord>,
    /// Why that shadow's activation would be refused.
    pub obstacles: Vec<String>,
}

/// What came of one try at the activation.
enum Progress {
    Activated(WorkflowRecord),
    /// The tenant's configuration has changed.
    Outdated,
    /// Instances have changed at these positions of the journal, which are too many to look through
    /// under the lock.
    Behind(Range<u64>),
}

/// A component that is fit to be activated.
struct Candidate {
    digest: String,
    text: String,
    definition: Arc<Definition>,
    /// `None` if it is stored already.
    wasm: Option<Bytes>,
}

impl Deployment {
    /// Checks a component and makes it the active version. If anything is wrong with it, nothing is
    /// stored.
    pub async fn upload(
        &self,
        config: &Config,
        wasm: Bytes,
        options: DeployOptions,
    ) -> Result<Activated> {
        let Services {
            store,
            guests,
            system,
            ..
        } = &*self.engine.services;
        (self.guard)(config)?;
        config.admit(Kind::Workflow, &self.workflow)?;
        if wasm.len() as u64 > config.limits.component_bytes {
            return Err(Error::too_large(
                "the component",
                config.limits.component_bytes,
            ));
        }
        self.engine.check_storage(config, wasm.len()).await?;
        let bytes = wasm.clone();
        let digest = system
            .blocking(move || format!("sha256:{}", hex::encode(Sha256::digest(&bytes))))
            .await?;
        let deployed = async {
            let load = || std::future::ready(Ok(wasm.clone())).boxed();
            let component = Component {
                digest: &digest,
                load: &load,
            };
            let text = guests
                .describe(&config.quota.guests, component, &config.limits)
                .await?;
            let candidate = self
                .candidate(digest.clone(), text, Some(wasm.clone()))
                .await?;
            self.activate_candidate(candidate, options).await
        };
        let deployed = deployed.await;
        if (deployed.is_err() || options.dry_run)
            && matches!(store.definition(&digest, None).await, Ok(None))
        {
            guests.forget(&digest).await;
        }
        deployed
    }

    /// Activates a stored component: one that this tenant has uploaded or, for the operator, that
    /// any has.
    pub async fn activate(&self, digest: &str, options: DeployOptions) -> Result<Activated> {
        let digest = format!(
            "sha256:{}",
            digest
                .trim_start_matches("sha256:")
                .to_ascii_lowercase()
                .replace('\0', " ")
        );
        let owner = self.caller.tenant().map(|_| &*self.tenant);
        let stored = self.engine.store().definition(&digest, owner).await?;
        let text = stored.ok_or_else(|| Error::not_found("component", &digest))?;
        self.activate_candidate(self.candidate(digest, text, None).await?, options)
            .await
    }

    async fn candidate(
        &self,
        digest: String,
        text: String,
        wasm: Option<Bytes>,
    ) -> Result<Candidate> {
        let definition = self.engine.catalog.definition(&text).await?;
        Ok(Candidate {
            digest,
            text,
            definition,
            wasm,
        })
    }

    async fn activate_candidate(
        &self,
        candidate: Candidate,
        options: DeployOptions,
    ) -> Result<Activated> {
        if let Some(share) = options.shadow {
            return self.begin_shadow(candidate, share, options).await;
        }
        let engine = &self.engine;
        let candidate = Arc::new(candidate);
        let Candidate {
            digest, definition, ..
        } = &*candidate;
        let mut review: Option<Review> = None;
        let mut most_entries = ENTRIES_UNDER_LOCK;
        let record = loop {
            let config = engine.catalog.current(&self.tenant).await?;
            (self.guard)(&config)?;
            config.admit(Kind::Workflow, &self.workflow)?;
            review = match (config.workflows.get(&*self.workflow), review) {
                (None, _) => None,
                (Some(active), _) if active.record.digest == *digest => {
                    break active.record.clone();
                }
                (Some(active), Some(review)) if review.applies_to(active) => Some(review),
                (Some(_), _) => Some(
                    Review::of(
                        &engine.services,
                        &self.workflow,
                        &config,
                        digest,
                        definition,
                        options,
                    )
                    .await?,
                ),
            };
            if let Some(review) = &review {
                review.refuse_if_harmful(
                    &engine
                        .store()
                        .counts(&config.tenant, &self.workflow)
                        .await?,
                )?;
            }
            let record = self.next_record(&config, digest, review.as_ref()).await?;
            if options.dry_run {
                break record;
            }
            let this = self.clone();
            let offered = candidate.clone();
            let store = async move {
                let progress = this
                    .store(&config, &offered, record, review.as_mut(), most_entries)
                    .await?;
                Ok((progress, review))
            };
            let (progress, continued) = engine.catalog.change(&self.tenant, store).await?;
            review = continued;
            match (progress, &mut review) {
                (Progress::Activated(record), _) => break record,
                (Progress::Behind(positions), Some(review)) => {
                    review.inspect_changes(positions).await?;
                    // So that it ends however busy the host is.
                    most_entries += ENTRIES_UNDER_LOCK;
                }
                _ => {}
            }
        };
        Ok(Activated {
            record,
            definition: definition.clone(),
            shadow: None,
            obstacles: Vec::new(),
        })
    }

    async fn next_record(
        &self,
        config: &Config,
        digest: &str,
        review: Option<&Review>,
    ) -> Result<WorkflowRecord> {
        let engine = &self.engine;
        let version = engine
            .store()
            .version_number(&config.tenant, &self.workflow, digest)
            .await?;
        let previous = config
            .workflows
            .get(&*self.workflow)
            .map(|previous| &previous.record);
        let generation = previous.map_or(1, |previous| previous.generation + 1);
        let activated_at = engine.clock().now();
        let mut renames = previous
            .map(|previous| previous.renames.clone())
            .unwrap_or_default();
        let changes = review.map(|review| review.succession().record(activated_at));
        renames.extend(
            changes
                .filter(|changes| !changes.is_empty())
                .map(|changes| (generation, changes)),
        );
        Ok(WorkflowRecord {
            version,
            digest: digest.to_owned(),
            generation,
            activated_at,
            renames,
        })
    }

    /// Under the tenant's lock, finishes the review with what has changed since, and stores the
    /// activation.
    async fn store(
        &self,
        config: &Config,
        candidate: &Candidate,
        record: WorkflowRecord,
        review: Option<&mut Review>,
        most_entries: u64,
    ) -> Result<Progress> {
        let Candidate {
            digest, definition, ..
        } = candidate;
        let WorkflowRecord {
            version,
            generation,
            activated_at,
            ..
        } = record;
        let audit = self.engine.audit_entry(
            &self.caller,
            "activate",
            Kind::Workflow.path(&self.workflow),
            format!("version {version}, {digest}"),
        );
        let old = config
            .workflows
            .get(&*self.workflow)
            .map(|previous| &previous.active.definition);
        let activation = Activation {
            workflow: &self.workflow,
            version,
            digest,
            now: activated_at,
            component: candidate.wasm.as_ref().map(|wasm| NewComponent {
                wasm,
                definition: &candidate.text,
            }),
            edits: vec![
                Edit::Put(Kind::Workflow, self.workflow.to_string(), encode(&record)),
                Edit::Audit(audit),
            ],
            generation,
            renamed: &definition.renamed,
            disturbed: old
                .map(|old| definition.disturbed_states(old))
                .unwrap_or_default(),
            keep_for: definition.keep_for,
            changes_keep_for: old.is_some_and(|old| old.keep_for != definition.keep_for),
        };

        let mut lock = self.engine.store().lock_tenant(&config.tenant).await?;
        if !lock.is_at(config.epoch).await? {
            return lock.release().await.map(|()| Progress::Outdated);
        }
        if let Some(review) = review {
            if let Some(seen_until) = review.seen_until {
                let unseen = seen_until..lock.journal_end().await?;
                if unseen.end > seen_until + most_entries {
                    return lock.release().await.map(|()| Progress::Behind(unseen));
                }
                for page in lock.scan_changes(&review.scan, unseen).await? {
                    let changed = lock.scan_load(&review.scan, &page).await?;
                    review.inspect(changed).await?;
                }
            }
            review.refuse_if_harmful(&lock.counts(&self.workflow).await?)?;
        }
        let indexes = old.and_then(|old| IndexChange::between(old, definition, &record.renames));
        lock.activate(activation, indexes)
            .await
            .map(|()| Progress::Activated(record))
    }
}
