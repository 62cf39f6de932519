//! One tenant's configuration at one epoch.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use serde::{Deserialize, Serialize};
use stateward_base::{Error, Result};
use stateward_connect::{
    connector::ConnectorDriver, hook::Hook, secret_use::SecretUse, source::SourceDriver,
};
use stateward_rules::{
    Active, Cause, Context, Directory, Intervention, Limits, Pauses, Reason, Time, name::quote,
};
use stateward_store::{COMMON, Kind};

use super::registered::Registered;
use crate::{
    access::TokenRecord,
    notifications::{Notification, outbox},
    person::PersonRecord,
    quota::Quota,
    services::Services,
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

pub(super) type Unreadable = BTreeMap<(Kind, String), String>;

pub struct Deployed {
    pub record: WorkflowRecord,
    pub active: Arc<Active>,
}

/// Every tenant can run it, and it is in no list of theirs.
static OUTBOX: LazyLock<Arc<Deployed>> = LazyLock::new(|| {
    let active = outbox::ACTIVE.clone();
    let record = WorkflowRecord {
        version: active.version,
        digest: outbox::WORKFLOW.into(),
        generation: active.generation,
        activated_at: Time::default(),
        renames: BTreeMap::new(),
    };
    Arc::new(Deployed { record, active })
});

/// Which version shadows a workflow, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShadowRecord {
    /// Tells its results from those of an earlier shadow.
    pub id: u32,
    pub version: u32,
    pub digest: String,
    /// The part of the events that it decides.
    pub share: f64,
    pub since: Time,
}

pub struct Shadow {
    pub record: ShadowRecord,
    /// As it would be after its activation.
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
    pub shadows: BTreeMap<String, Arc<Shadow>>,
    pub sources: BTreeMap<String, Arc<dyn SourceDriver>>,
    pub connectors: BTreeMap<String, Arc<dyn ConnectorDriver>>,
    pub hooks: BTreeMap<String, Hook>,
    pub secrets: BTreeMap<String, SecretRecord>,
    pub tokens: BTreeMap<String, TokenRecord>,
    pub people: BTreeMap<String, PersonRecord>,
    pub directory: Directory,
    pub notifications: BTreeMap<String, Notification>,
    pub pauses: Pauses,
    pub is_revoked: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// Why each resource that this host cannot read is left out. A later release may have stored
    /// it.
    pub(super) unreadable: Unreadable,
    /// The operator's configuration, unless this is it.
    pub(super) common: Option<Arc<Self>>,
    pub(super) registered: Arc<Registered>,
}

impl Config {
    pub fn record(&self, kind: Kind, name: &str) -> Option<&String> {
        self.records.get(&kind)?.get(name)
    }

    pub fn workflow(&self, name: &str) -> Result<&Arc<Deployed>> {
        self.workflows
            .get(name)
            .or_else(|| (name == outbox::WORKFLOW).then(|| &*OUTBOX))
            .ok_or_else(|| self.absence(Kind::Workflow, name))
    }

    pub fn paused_workflow(&self, name: &str) -> Option<&Intervention> {
        self.pauses.workflows.get(name)
    }

    pub fn paused_connector(&self, name: &str) -> Option<&Intervention> {
        self.pauses.connectors.get(name)
    }

    /// Why a resource is not among those that were loaded. If it is there, another host may serve
    /// the request.
    pub fn absence(&self, kind: Kind, name: &str) -> Error {
        match self.is_unreadable(kind, name) {
            true => self.not_configured(kind, name).into(),
            false => Error::not_found(kind.as_str(), name),
        }
    }

    pub fn is_unreadable(&self, kind: Kind, name: &str) -> bool {
        self.unreadable.contains_key(&(kind, name.to_owned()))
    }

    pub(crate) fn check_readable(&self, kind: Kind, name: &str) -> Result<(), Reason> {
        match self.is_unreadable(kind, name) {
            true => Err(self.not_configured(kind, name)),
            false => Ok(()),
        }
    }

    fn not_configured(&self, kind: Kind, name: &str) -> Reason {
        let what = format!("the {} {}", kind.as_str(), quote(name));
        Cause::NotConfigured.because(match self.unreadable.get(&(kind, name.to_owned())) {
            Some(why) => {
                format!("{what} cannot be read by this host, which may be too old for it: {why}")
            }
            None => format!("{what} is not configured"),
        })
    }

    pub fn source(&self, name: &str) -> Result<&Arc<dyn SourceDriver>, Reason> {
        (self.registered.sources.get(name))
            .or_else(|| self.owner(Kind::Source, name).sources.get(name))
            .ok_or_else(|| {
                self.owner(Kind::Source, name)
                    .not_configured(Kind::Source, name)
            })
    }

    pub fn connector(&self, name: &str) -> Result<Arc<dyn ConnectorDriver>, Reason> {
        let connector = self
            .registered
            .connectors
            .get(name)
            .or_else(|| self.owner(Kind::Connector, name).connectors.get(name));
        connector.cloned().ok_or_else(|| {
            self.owner(Kind::Connector, name)
                .not_configured(Kind::Connector, name)
        })
    }

    /// Checks that a resource may be put under this name.
    pub fn admit(&self, kind: Kind, name: &str) -> Result<()> {
        stateward_rules::name::check(kind.as_str(), name).map_err(Error::invalid)?;
        // Without its active version, nothing could be checked or carried over.
        if kind == Kind::Workflow && self.is_unreadable(kind, name) {
            return Err(self.absence(kind, name));
        }
        if self.is_shadowed(kind, name) {
            let kind = kind.as_str();
            let name = quote(name);
            return Err(Error::conflict(format!(
                "the host offers a {kind} {name} to every tenant; choose another name"
            )));
        }
        match self.records.get(&kind) {
            Some(existing)
                if existing.len() as u64 >= self.limits.resources
                    && !existing.contains_key(name) =>
            {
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

/// The operator's sources and connectors come before a tenant's own, so no tenant can stand in for
/// one.
impl Config {
    /// Whether this is the operator's configuration, and no tenant's.
    pub fn is_common(&self) -> bool {
        &*self.tenant == COMMON
    }

    /// Whose source or connector of this name is in force, and so whose secrets it opens.
    pub fn owner(&self, kind: Kind, name: &str) -> &Self {
        self.common
            .as_deref()
            .filter(|common| common.record(kind, name).is_some())
            .unwrap_or(self)
    }

    /// Its sources and connectors, and those of the embedding program.
    pub(crate) fn resource_names(&self) -> Vec<(Kind, String)> {
        let sources = self.sources.keys().chain(self.registered.sources.keys());
        let connectors = (self.connectors.keys()).chain(self.registered.connectors.keys());
        let connectors = connectors.map(|name| (Kind::Connector, name.clone()));
        let sources = sources.map(|name| (Kind::Source, name.clone()));
        connectors.chain(sources).collect()
    }

    /// Whether one of this name would never be used.
    pub fn is_shadowed(&self, kind: Kind, name: &str) -> bool {
        let is_common = self.owner(kind, name).tenant != self.tenant;
        self.is_registered(kind, name)
            || (is_common && matches!(kind, Kind::Source | Kind::Connector))
    }

    /// Whether it is built in, or the embedding program's.
    pub fn is_registered(&self, kind: Kind, name: &str) -> bool {
        match kind {
            Kind::Source => self.registered.sources.contains_key(name),
            Kind::Connector => self.registered.connectors.contains_key(name),
            _ => false,
        }
    }

    /// The names of the sources or connectors that every tenant has: the operator's, and those
    /// written in Rust.
    pub fn offered_names(&self, kind: Kind) -> Vec<&String> {
        let common = self.common.iter().filter_map(|it| it.records.get(&kind));
        let mut names = Vec::from_iter(common.flat_map(BTreeMap::keys));
        match kind {
            Kind::Source => names.extend(self.registered.sources.keys()),
            Kind::Connector => names.extend(self.registered.connectors.keys()),
            _ => names.clear(),
        }
        names
    }
}

impl Config {
    /// What the rules need around an input, as of now.
    pub(crate) fn rules_context<'a>(
        &'a self,
        workflow: &'a Deployed,
        services: &Services,
    ) -> Context<'a> {
        Context {
            workflow: &workflow.active,
            // A tenant's limits are on its guests, and a low one must not stop its notifications.
            limits: match workflow.record.digest == outbox::WORKFLOW {
                true => &Limits::CEILING,
                false => &self.limits,
            },
            now: services.clock.now(),
            real_now: services.clock.real_now(),
            entropy: services.system.random(),
            is_revoked: &*self.is_revoked,
            directory: &self.directory,
        }
    }

    /// The sealed value, if `workflow` may send it there. Without the grant, a secret is one that
    /// does not exist. A notification needs none, since an admin has named its connector.
    pub fn granted(&self, workflow: &str, wanted: &SecretUse) -> Result<&str, Reason> {
        let is_granted = |secret: &&SecretRecord| {
            secret.workflows.contains(workflow)
                || secret.workflows.contains("*")
                || workflow == outbox::WORKFLOW
        };
        match self.secrets.get(&wanted.name).filter(is_granted) {
            Some(secret) if secret.origins.contains(&wanted.origin) => Ok(&secret.sealed),
            Some(_) => Err(self.missing_secret(wanted.misdirected())),
            None => Err(self.missing_secret(format!(
                "this workflow has no secret {}; set it, and grant it to the workflow",
                quote(&wanted.name)
            ))),
        }
    }

    /// Tenants read these reasons, and learn not even the names of the operator's secrets.
    pub(crate) fn missing_secret(&self, detail: String) -> Reason {
        if self.is_common() {
            Cause::NotConfigured.because("it needs a secret that the host's operator must set")
        } else {
            Cause::NotConfigured.because(detail)
        }
    }
}
