//! Uploading a component, and making it a workflow's active version.

mod review;

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use stateward_rules::Definition;
use tokio::sync::OwnedSemaphorePermit;

use self::review::Review;
use crate::{
    Error, Result, Workflow, WorkflowView,
    catalog::{Config, WorkflowRecord},
    error::joined,
    store::{Activation, Edit, Kind, NewComponent, encode},
};

/// How many new entries of the journal an activation looks through while it holds the tenant's lock.
const ENTRIES_UNDER_LOCK: u64 = 500;

/// How a version is activated. By default, one that would harm instances is refused.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeployOptions {
    /// Answers as the activation would, and stores nothing.
    pub dry_run: bool,
    /// Confirms a shorter `keep_for`, by which final instances are removed sooner.
    pub shorten_retention: bool,
    /// Goes back to an earlier version although instances have timers, open effects, waiting events or data that it
    /// does not know. It does nothing for a new version.
    pub force: bool,
}

/// What came of one try at the activation.
enum Attempt {
    Activated(WorkflowRecord),
    /// The tenant's configuration has changed.
    Outdated,
    /// Instances have changed at these positions of the journal, which are too many to look through under the lock.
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

impl Workflow {
    /// Checks a component and makes it the active version. If anything is wrong with it, nothing is stored.
    pub async fn deploy(&self, wasm: impl Into<Vec<u8>>) -> Result<WorkflowView> {
        self.deploy_with(wasm, DeployOptions::default()).await
    }

    /// Like [`Self::deploy`], as a dry run or with a confirmation.
    pub async fn deploy_with(&self, wasm: impl Into<Vec<u8>>, options: DeployOptions) -> Result<WorkflowView> {
        let permit = self.tenant.config().await?.quota.admit_upload()?;
        self.deploy_admitted(wasm.into().into(), options, permit).await
    }

    pub(crate) async fn deploy_admitted(
        &self,
        wasm: Bytes,
        options: DeployOptions,
        _permit: OwnedSemaphorePermit,
    ) -> Result<WorkflowView> {
        let (config, engine) = (self.tenant.config().await?, &self.tenant.engine);
        config.admit(Kind::Workflow, &self.name)?;
        if wasm.len() as u64 > config.limits.component_bytes {
            return Err(Error::too_large("the component", config.limits.component_bytes));
        }
        engine.check_storage(&config, wasm.len()).await?;
        let bytes = wasm.clone();
        let digest =
            joined(tokio::task::spawn_blocking(move || format!("sha256:{}", hex::encode(Sha256::digest(&bytes)))))
                .await?;
        let guest = engine.sandbox.guest(&config.quota.sandbox, &digest, async { Ok(wasm.clone()) }).await?;
        let deployed = async {
            let text = engine.sandbox.describe(&config.quota.sandbox, &guest, &config.limits).await?;
            self.activate_candidate(self.candidate(digest.clone(), text, Some(wasm)).await?, options).await
        };
        let deployed = deployed.await;
        if (deployed.is_err() || options.dry_run) && matches!(engine.store.definition(&digest, None).await, Ok(None)) {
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
        self.activate_with(digest, DeployOptions::default()).await
    }

    /// Like [`Self::activate`], as a dry run or with a confirmation.
    pub async fn activate_with(&self, digest: &str, options: DeployOptions) -> Result<WorkflowView> {
        self.tenant.config().await?;
        let digest = format!("sha256:{}", digest.trim_start_matches("sha256:").to_ascii_lowercase().replace('\0', " "));
        let owner = self.tenant.caller.tenant.as_ref().map(|_| &*self.tenant.name);
        let stored = self.tenant.engine.store.definition(&digest, owner).await?;
        let text = stored.ok_or_else(|| Error::not_found("component", &digest))?;
        self.activate_candidate(self.candidate(digest, text, None).await?, options).await
    }

    async fn candidate(&self, digest: String, text: String, wasm: Option<Bytes>) -> Result<Candidate> {
        let definition = self.tenant.engine.catalog.definitions.parse(&text).await?;
        Ok(Candidate { digest, text, definition, wasm })
    }

    async fn activate_candidate(&self, candidate: Candidate, options: DeployOptions) -> Result<WorkflowView> {
        let (engine, candidate) = (&self.tenant.engine, Arc::new(candidate));
        let Candidate { digest, definition, .. } = &*candidate;
        let mut review: Option<Review> = None;
        let mut most_entries = ENTRIES_UNDER_LOCK;
        let record = loop {
            let config = self.tenant.config().await?;
            config.admit(Kind::Workflow, &self.name)?;
            review = match (config.workflows.get(&*self.name), review) {
                (None, _) => None,
                (Some(active), _) if active.record.digest == *digest => break active.record.clone(),
                (Some(active), Some(review)) if review.applies_to(active) => Some(review),
                (Some(_), _) => Some(Review::of(self, &config, digest, definition, options).await?),
            };
            if let Some(review) = &review {
                review.verdict(&engine.store.counts(&config.tenant, &self.name).await?)?;
            }
            let record = self.next_record(&config, digest, review.as_ref()).await?;
            if options.dry_run {
                break record;
            }
            let (this, offered) = (self.clone(), candidate.clone());
            let store = async move {
                let attempt = this.store(&config, &offered, record, review.as_mut(), most_entries).await?;
                Ok((attempt, review))
            };
            let attempt;
            (attempt, review) = engine.changing(&self.tenant.name, store).await?;
            match (attempt, &mut review) {
                (Attempt::Activated(record), _) => break record,
                (Attempt::Behind(positions), Some(review)) => {
                    review.inspect_changes(positions).await?;
                    // So that it ends however busy the host is.
                    most_entries += ENTRIES_UNDER_LOCK;
                }
                _ => {}
            }
        };
        let config = self.tenant.config().await?;
        let jobs = engine.store.jobs(&config.tenant, Some(&self.name)).await?;
        Ok(WorkflowView {
            dry_run: options.dry_run,
            ..WorkflowView::new(&config, &self.name, &record, definition, &jobs)
        })
    }

    async fn next_record(&self, config: &Config, digest: &str, review: Option<&Review>) -> Result<WorkflowRecord> {
        let engine = &self.tenant.engine;
        let version = engine.store.version_number(&config.tenant, &self.name, digest).await?;
        let previous = config.workflows.get(&*self.name).map(|previous| &previous.record);
        let generation = previous.map_or(1, |previous| previous.generation + 1);
        let activated_at = engine.clock.now();
        let mut renames = previous.map(|previous| previous.renames.clone()).unwrap_or_default();
        let changes = review.map(|review| review.succession().record(activated_at));
        renames.extend(changes.filter(|changes| !changes.is_empty()).map(|changes| (generation, changes)));
        Ok(WorkflowRecord { version, digest: digest.to_owned(), generation, activated_at, renames })
    }

    /// Under the tenant's lock, finishes the review with what has changed since, and stores the activation.
    async fn store(
        &self,
        config: &Config,
        candidate: &Candidate,
        record: WorkflowRecord,
        review: Option<&mut Review>,
        most_entries: u64,
    ) -> Result<Attempt> {
        let Candidate { digest, definition, .. } = candidate;
        let WorkflowRecord { version, generation, activated_at, .. } = record;
        let audit =
            self.tenant.audit("activate", Kind::Workflow.path(&self.name), format!("version {version}, {digest}"));
        let old = config.workflows.get(&*self.name).map(|previous| &previous.active.definition);
        let activation = Activation {
            workflow: &self.name,
            version,
            digest,
            now: activated_at,
            component: candidate.wasm.as_ref().map(|wasm| NewComponent { wasm, definition: &candidate.text }),
            edits: vec![Edit::Put(Kind::Workflow, self.name.to_string(), encode(&record)), audit],
            generation,
            renamed: &definition.renamed,
            disturbed: old.map(|old| definition.disturbed_states(old)).unwrap_or_default(),
            keep_for: definition.keep_for,
            changes_keep_for: old.is_some_and(|old| old.keep_for != definition.keep_for),
        };

        let mut lock = self.tenant.engine.store.lock_tenant(&config.tenant).await?;
        if !lock.is_at(config.epoch).await? {
            return lock.release().await.map(|()| Attempt::Outdated);
        }
        if let Some(review) = review {
            if let Some(seen_until) = review.seen_until {
                let unseen = seen_until..lock.journal_end().await?;
                if unseen.end > seen_until + most_entries {
                    return lock.release().await.map(|()| Attempt::Behind(unseen));
                }
                for page in lock.census_changes(&review.census, unseen).await? {
                    let changed = lock.census_load(&review.census, &page).await?;
                    review.inspect(changed).await?;
                }
            }
            review.verdict(&lock.counts(&self.name).await?)?;
        }
        lock.activate(activation).await.map(|()| Attempt::Activated(record))
    }
}
