//! One tenant's configuration at one epoch.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use stateward_rules::{Active, Cause, Limits, Reason, Time, name::quote};

use super::{Catalog, Quota, Registered};
use crate::{
    Error, Result,
    access::TokenRecord,
    connector::{self, Courier},
    hook::Hook,
    memory,
    source::{self, Reader},
    store::{COMMON, Kind, Store, decode},
    vault::SecretRecord,
};

/// Which version of a workflow is active, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkflowRecord {
    pub version: u32,
    pub digest: String,
    pub generation: u32,
    pub activated_at: Time,
    /// See [`Active::renames`].
    pub renames: BTreeMap<u32, BTreeMap<String, String>>,
}

pub struct Deployed {
    pub record: WorkflowRecord,
    pub active: Arc<Active>,
}

pub struct Config {
    pub tenant: Arc<str>,
    pub epoch: i64,
    pub limits: Limits,
    pub quota: Arc<Quota>,
    /// Every resource as it is stored.
    pub records: BTreeMap<Kind, BTreeMap<String, String>>,
    pub workflows: BTreeMap<String, Arc<Deployed>>,
    pub sources: BTreeMap<String, Arc<dyn Reader>>,
    pub connectors: BTreeMap<String, Arc<dyn Courier>>,
    pub hooks: BTreeMap<String, Hook>,
    pub secrets: BTreeMap<String, SecretRecord>,
    pub tokens: BTreeMap<String, TokenRecord>,
    pub is_revoked: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// The operator's configuration, unless this is it.
    pub(super) common: Option<Arc<Self>>,
    pub(super) registered: Arc<Registered>,
}

impl Config {
    /// `previous` lends what has not changed, which saves compiling schemas again.
    pub(super) async fn load(
        catalog: &Catalog,
        store: &Store,
        tenant: &str,
        previous: Option<&Self>,
    ) -> Result<Option<Self>> {
        let Some(stored) = store.tenant(tenant).await? else { return Ok(None) };
        // Read second, so that it is no older than the tenant's epoch says.
        let common = if tenant == COMMON { None } else { Some(catalog.common(store).await?) };
        let mut records: BTreeMap<Kind, BTreeMap<String, String>> = BTreeMap::new();
        for (kind, name, record) in stored.resources {
            records.entry(kind).or_default().insert(name, record);
        }
        let mut workflows = BTreeMap::new();
        for (name, record) in records.get(&Kind::Workflow).into_iter().flatten() {
            let unchanged = previous.filter(|previous| previous.record(Kind::Workflow, name) == Some(record));
            let deployed = match unchanged.and_then(|previous| previous.workflows.get(name)) {
                Some(deployed) => deployed.clone(),
                None => Arc::new(Deployed::load(catalog, store, decode(record)?).await?),
            };
            workflows.insert(name.clone(), deployed);
        }
        let limits: Limits = decode(&stored.limits)?;
        let tokens: BTreeMap<String, TokenRecord> = parse_each(&records, Kind::Token, decode)?;
        let live: BTreeSet<String> = tokens.keys().cloned().collect();
        Ok(Some(Self {
            tenant: tenant.into(),
            epoch: stored.epoch,
            quota: match previous {
                Some(same) if same.limits == limits => same.quota.clone(),
                _ => Arc::new(Quota::new(&limits, previous.map(|previous| &*previous.quota))),
            },
            limits,
            workflows,
            sources: parse_each(&records, Kind::Source, |record| {
                source::parse(&decode(record)?).map_err(Error::internal)
            })?,
            connectors: parse_each(&records, Kind::Connector, |record| {
                connector::parse(&decode(record)?).map_err(Error::internal)
            })?,
            hooks: parse_each(&records, Kind::Hook, |record| Hook::parse(&decode(record)?).map_err(Error::internal))?,
            secrets: parse_each(&records, Kind::Secret, decode)?,
            tokens,
            is_revoked: Box::new(move |id| !live.contains(id)),
            records,
            common,
            registered: catalog.registered.clone(),
        }))
    }

    pub fn record(&self, kind: Kind, name: &str) -> Option<&String> {
        self.records.get(&kind)?.get(name)
    }

    pub fn workflow(&self, name: &str) -> Result<&Arc<Deployed>> {
        self.workflows.get(name).ok_or_else(|| Error::not_found("workflow", name))
    }

    pub fn source(&self, name: &str) -> Result<&Arc<dyn Reader>, Reason> {
        (self.registered.sources.get(name))
            .or_else(|| self.owner(Kind::Source, name).sources.get(name))
            .or_else(|| memory::source(name))
            .ok_or_else(|| Cause::NotConfigured.because(format!("the source {} is not configured", quote(name))))
    }

    pub fn connector(&self, name: &str) -> Result<Arc<dyn Courier>, Reason> {
        let connector =
            self.registered.connectors.get(name).or_else(|| self.owner(Kind::Connector, name).connectors.get(name));
        (connector.cloned().or_else(|| connector::built_in(name)))
            .ok_or_else(|| Cause::NotConfigured.because(format!("the connector {} is not configured", quote(name))))
    }

    /// Checks that a resource may be put under this name.
    pub fn admit(&self, kind: Kind, name: &str) -> Result<()> {
        stateward_rules::name::check(kind.as_str(), name).map_err(Error::invalid)?;
        if self.is_outranked(kind, name) {
            let (kind, name) = (kind.as_str(), quote(name));
            return Err(Error::conflict(format!(
                "the host offers a {kind} {name} to every tenant; choose another name"
            )));
        }
        match self.records.get(&kind) {
            Some(existing) if existing.len() as u64 >= self.limits.resources && !existing.contains_key(name) => {
                Err(Error::conflict(format!(
                    "the tenant has {} {}s, its limit; delete one first",
                    existing.len(),
                    kind.as_str()
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Deployed {
    async fn load(catalog: &Catalog, store: &Store, record: WorkflowRecord) -> Result<Self> {
        let text = store
            .definition(&record.digest, None)
            .await?
            .ok_or_else(|| Error::unavailable("the workflow was removed just now"))?;
        let definition = catalog.definitions.parse(&text).await.map_err(|error| match error.problems() {
            [] => error,
            problems => Error::internal(format!("a stored definition cannot be read: {}", problems.join("; "))),
        })?;
        let active = Active {
            definition,
            version: record.version,
            generation: record.generation,
            renames: record.renames.clone(),
        };
        Ok(Self { record, active: Arc::new(active) })
    }
}

fn parse_each<T>(
    records: &BTreeMap<Kind, BTreeMap<String, String>>,
    kind: Kind,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<BTreeMap<String, T>> {
    records.get(&kind).into_iter().flatten().map(|(name, record)| Ok((name.clone(), parse(record)?))).collect()
}
