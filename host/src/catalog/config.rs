//! One tenant's configuration at one epoch.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use stateward_rules::{Active, Cause, Json, Limits, Reason, Time, name::quote};

use super::{Catalog, Quota, Registered};
use crate::{
    Error, Result,
    access::TokenRecord,
    connector::{self, Courier},
    hook::Hook,
    memory,
    source::{self, Reader},
    store::{COMMON, Kind, Store, decode, encode},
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

type Unreadable = BTreeMap<(Kind, String), String>;

pub struct Deployed {
    pub record: WorkflowRecord,
    pub active: Arc<Active>,
}

pub struct Config {
    pub tenant: Arc<str>,
    pub epoch: i64,
    /// Tells it from an erased tenant of the same name.
    pub incarnation: String,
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
    /// Why each resource that this host cannot read is left out. A later release may have stored it.
    unreadable: Unreadable,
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
        let (mut workflows, mut unreadable) = (BTreeMap::new(), Unreadable::new());
        for (name, record) in records.get(&Kind::Workflow).into_iter().flatten() {
            let unchanged = previous.filter(|previous| previous.record(Kind::Workflow, name) == Some(record));
            let deployed = match unchanged.and_then(|previous| previous.workflows.get(name)) {
                Some(deployed) => Ok(deployed.clone()),
                None => Deployed::load(catalog, store, record).await.map(Arc::new),
            };
            match deployed {
                Ok(deployed) => drop(workflows.insert(name.clone(), deployed)),
                Err(error) if error.is_retryable() => return Err(error),
                Err(error) => drop(unreadable.insert((Kind::Workflow, name.clone()), error.to_string())),
            }
        }
        let limits = known_limits(&stored.limits)?;
        let live: BTreeSet<String> = records.get(&Kind::Token).into_iter().flat_map(BTreeMap::keys).cloned().collect();
        Ok(Some(Self {
            tenant: tenant.into(),
            epoch: stored.epoch,
            // A tenant's epoch starts at random, and no tenant lives to raise it by this much.
            incarnation: format!("{tenant}/{}", stored.epoch >> 32),
            quota: match previous {
                Some(same) if same.limits == limits => same.quota.clone(),
                _ => Arc::new(Quota::new(&limits, previous.map(|previous| &*previous.quota))),
            },
            limits,
            workflows,
            sources: parse_each(&records, Kind::Source, &mut unreadable, |record| source::parse(&record)),
            connectors: parse_each(&records, Kind::Connector, &mut unreadable, |record| connector::parse(&record)),
            hooks: parse_each(&records, Kind::Hook, &mut unreadable, |record| Hook::parse(&record)),
            secrets: parse_each(&records, Kind::Secret, &mut unreadable, Ok),
            tokens: parse_each(&records, Kind::Token, &mut unreadable, Ok),
            unreadable,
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
        self.workflows.get(name).ok_or_else(|| self.absence(Kind::Workflow, name))
    }

    /// Why a resource is not among those that were loaded. If it is there, another host may serve the request.
    fn absence(&self, kind: Kind, name: &str) -> Error {
        match self.is_unreadable(kind, name) {
            true => self.not_configured(kind, name).into(),
            false => Error::not_found(kind.as_str(), name),
        }
    }

    pub fn is_unreadable(&self, kind: Kind, name: &str) -> bool {
        self.unreadable.contains_key(&(kind, name.to_owned()))
    }

    fn not_configured(&self, kind: Kind, name: &str) -> Reason {
        let what = format!("the {} {}", kind.as_str(), quote(name));
        Cause::NotConfigured.because(match self.unreadable.get(&(kind, name.to_owned())) {
            Some(why) => format!("{what} cannot be read by this host, which may be too old for it: {why}"),
            None => format!("{what} is not configured"),
        })
    }

    pub fn source(&self, name: &str) -> Result<&Arc<dyn Reader>, Reason> {
        (self.registered.sources.get(name))
            .or_else(|| self.owner(Kind::Source, name).sources.get(name))
            .or_else(|| memory::source(name))
            .ok_or_else(|| self.owner(Kind::Source, name).not_configured(Kind::Source, name))
    }

    pub fn connector(&self, name: &str) -> Result<Arc<dyn Courier>, Reason> {
        let connector =
            self.registered.connectors.get(name).or_else(|| self.owner(Kind::Connector, name).connectors.get(name));
        (connector.cloned().or_else(|| connector::built_in(name)))
            .ok_or_else(|| self.owner(Kind::Connector, name).not_configured(Kind::Connector, name))
    }

    /// Checks that a resource may be put under this name.
    pub fn admit(&self, kind: Kind, name: &str) -> Result<()> {
        stateward_rules::name::check(kind.as_str(), name).map_err(Error::invalid)?;
        // Without its active version, nothing could be checked or carried over.
        if kind == Kind::Workflow && self.is_unreadable(kind, name) {
            return Err(self.absence(kind, name));
        }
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
    async fn load(catalog: &Catalog, store: &Store, record: &str) -> Result<Self> {
        let record: WorkflowRecord = decode(record)?;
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

fn parse_each<R: DeserializeOwned, T>(
    records: &BTreeMap<Kind, BTreeMap<String, String>>,
    kind: Kind,
    unreadable: &mut Unreadable,
    parse: impl Fn(R) -> Result<T, String>,
) -> BTreeMap<String, T> {
    let mut parsed = BTreeMap::new();
    for (name, record) in records.get(&kind).into_iter().flatten() {
        match decode(record).map_err(|error| error.to_string()).and_then(&parse) {
            Ok(resource) => drop(parsed.insert(name.clone(), resource)),
            Err(why) => drop(unreadable.insert((kind, name.clone()), why)),
        }
    }
    parsed
}

/// Stored limits, without any that only a later release knows.
pub fn known_limits(stored: &str) -> Result<Limits> {
    let mut limits: BTreeMap<String, Json> = decode(stored)?;
    let known = Json::of(&Limits::default()).tree();
    limits.retain(|name, _| known.at(&format!("/{name}")).is_some());
    decode(&encode(&limits))
}
