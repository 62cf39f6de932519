//! A tenant: its limits, its usage and its erasure.

use std::sync::{Arc, atomic::Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use stateward_base::ErrorKind;
use stateward_engine::{Engine, catalog::Config, operations::erasure};
use stateward_rules::{Limits, name};
use stateward_store::{COMMON, Edit, Kind, encode};

use super::etags::{Precondition, Tagged, tag_of};
use crate::{AuditEntry, Caller, Error, Result};

/// A tenant with more steps or instances than this takes long to weigh.
const LARGE: u64 = 100_000;

/// A handle on one tenant. It checks no roles: whoever holds it may do everything.
#[derive(Clone)]
pub struct Tenant {
    pub(crate) engine: Arc<Engine>,
    pub(crate) name: Arc<str>,
    pub(crate) caller: Arc<Caller>,
    pub(crate) precondition: Precondition,
    /// Set only within a [`crate::Common`], so that no name from outside reaches the operator's
    /// configuration.
    pub(super) is_common: bool,
}

/// A tenant and its limits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TenantView {
    /// Its name.
    pub name: String,
    /// Every limit, as it is in force.
    pub limits: Limits,
}

impl Tagged for TenantView {
    fn etag(&self) -> String {
        tag_of(self)
    }
}

/// What a tenant has used since it was made, and what it stores now.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageView {
    /// Events applied.
    pub steps: u64,
    /// Fuel burnt by its guests, whatever came of it.
    pub fuel: u64,
    /// Effects declared.
    pub effects: u64,
    /// Attempts at effects.
    pub attempts: u64,
    /// Tokens sent to models, as their providers counted them.
    pub input_tokens: u64,
    /// Tokens that models wrote, also in answers that could not be used.
    pub output_tokens: u64,
    /// Instances stored.
    pub instances: u64,
    /// The bytes of its records and components, without the database's own overhead. Past 100,000
    /// steps, it may be ten minutes old.
    pub storage_bytes: u64,
}

impl Tenant {
    pub(crate) fn new(engine: Arc<Engine>, name: &str, caller: Arc<Caller>) -> Self {
        Self {
            engine,
            name: name.into(),
            caller,
            precondition: Precondition::default(),
            is_common: false,
        }
    }

    /// The same tenant, with `caller` as the one who approves, accepts and appears in the audit
    /// trail.
    #[must_use]
    pub fn acting_as(&self, caller: Caller) -> Self {
        Self {
            caller: caller.into(),
            ..self.clone()
        }
    }

    /// The same tenant, where a write to a resource that has an [entity tag](Tagged) fails with
    /// `precondition_failed` unless that is still `etag`. Like the header `If-Match`, it also takes
    /// a list of tags, or `*`. Handles that are made from it demand the same.
    ///
    /// ```no_run
    /// # async fn example(acme: stateward::Tenant) -> stateward::Result<()> {
    /// use stateward::Tagged;
    ///
    /// let secret = acme.secret("pay").await?;
    /// let unchanged = acme.if_match(&secret.etag());
    /// let workflows = [secret.workflows, vec!["refund".into()]].concat();
    /// unchanged.put_secret("pay", None, Some(workflows)).await?;
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn if_match(&self, etag: &str) -> Self {
        self.clone().requiring(Precondition::new(Some(etag), None))
    }

    /// The same tenant, where a put fails with `precondition_failed` if its resource exists.
    #[must_use]
    pub fn if_absent(&self) -> Self {
        self.clone().requiring(Precondition::new(None, Some("*")))
    }

    pub(crate) fn requiring(self, precondition: Precondition) -> Self {
        Self {
            precondition,
            ..self
        }
    }

    /// Makes the tenant if it is not there, and replaces its limits if some are given.
    pub async fn put(&self, limits: Option<Limits>) -> Result<TenantView> {
        name::check("tenant", &self.name).map_err(Error::invalid)?;
        limits
            .iter()
            .try_for_each(Limits::check)
            .map_err(Error::invalid)?;
        let is_new = self.create_if_missing().await?;
        let stored = self.configure(|config| {
            let mut view = self.view(config);
            // One that this call has made counts as missing, until somebody else sets its limits.
            let existed = !is_new || config.limits != Limits::default();
            self.check_precondition(existed.then_some(&view))?;
            let changed = limits
                .as_ref()
                .filter(|limits| **limits != config.limits)
                .map(encode);
            let edits = changed.into_iter().flat_map(|limits| {
                [
                    Edit::Limits(limits.clone()),
                    self.audit("put", "limits".into(), limits),
                ]
            });
            view.limits = limits.clone().unwrap_or(view.limits);
            Ok((edits.collect(), view))
        });
        stored.await.or_else(|error| {
            // It was erased just now.
            if error.kind() == ErrorKind::NotFound {
                self.check_precondition(None)?;
            }
            Err(error)
        })
    }

    /// Whether this call made it.
    async fn create_if_missing(&self) -> Result<bool> {
        match self.config().await {
            Err(error) if error.kind() == ErrorKind::NotFound => self.check_precondition(None)?,
            found => return found.map(|_| false),
        }
        self.engine.store().finish_erasures().await?;
        self.engine.store().try_create_tenant(&self.name).await
    }

    fn check_precondition(&self, current: Option<&TenantView>) -> Result<()> {
        self.precondition
            .check("tenant", &self.name, current.map(Tagged::etag))
    }

    fn view(&self, config: &Config) -> TenantView {
        TenantView {
            name: self.name.to_string(),
            limits: config.limits.clone(),
        }
    }

    /// The tenant and its limits.
    pub async fn get(&self) -> Result<TenantView> {
        Ok(self.view(&*self.config().await?))
    }

    /// Removes the tenant and all that it has. Refused while an effect may have been applied,
    /// unless forced.
    pub async fn erase(&self, force: bool) -> Result<()> {
        let check = |config: &Config| self.check_precondition(Some(&self.view(config)));
        erasure::erase_tenant_if(&self.engine, self.checked_name()?, force, check).await
    }

    /// What the tenant has used.
    pub async fn usage(&self) -> Result<UsageView> {
        let config = self.config().await?;
        let store = self.engine.store();
        let used = store.usage(&self.name).await?;
        let instances = store.instance_count(&self.name).await?;
        let storage_bytes = store
            .footprint(&self.name, used.steps.max(instances) > LARGE)
            .await?;
        let fuel = used.fuel + config.quota.unbilled_fuel.load(Ordering::Relaxed);
        Ok(UsageView {
            steps: used.steps,
            fuel,
            effects: used.effects,
            attempts: used.attempts,
            input_tokens: used.input_tokens,
            output_tokens: used.output_tokens,
            instances,
            storage_bytes,
        })
    }

    pub(crate) async fn config(&self) -> Result<Arc<Config>> {
        self.engine.catalog.current(self.checked_name()?).await
    }

    pub(crate) async fn configure<T>(
        &self,
        plan: impl Fn(&Config) -> Result<(Vec<Edit>, T)>,
    ) -> Result<T> {
        self.engine
            .catalog
            .configure(self.checked_name()?, plan)
            .await
    }

    /// Removes any resource that is only a record. `tag` gives its entity tag.
    pub(super) async fn delete_record(
        &self,
        kind: Kind,
        name: &str,
        tag: impl Fn(&Config) -> Option<String>,
    ) -> Result<()> {
        self.configure(|config| {
            config
                .record(kind, name)
                .ok_or_else(|| Error::not_found(kind.as_str(), name))?;
            self.precondition.check(kind.as_str(), name, tag(config))?;
            Ok((
                vec![
                    Edit::Delete(kind, name.to_owned()),
                    self.audit("delete", kind.path(name), String::new()),
                ],
                (),
            ))
        })
        .await?;
        if kind == Kind::Hook {
            let store = self.engine.store();
            let now = self.engine.clock().now();
            store.withdraw_delivery_tasks(&self.name, name, now).await?;
            store.truncate_wal().await;
        }
        Ok(())
    }

    fn checked_name(&self) -> Result<&str> {
        if &*self.name == COMMON && !self.is_common {
            Err(Error::not_found("tenant", COMMON))
        } else {
            Ok(&self.name)
        }
    }

    pub(crate) fn audit(&self, action: &str, resource: String, detail: String) -> Edit {
        Edit::Audit(self.audit_entry(action, resource, detail))
    }

    pub(crate) fn audit_entry(&self, action: &str, resource: String, detail: String) -> AuditEntry {
        self.engine
            .audit_entry(&self.caller, action, resource, detail)
    }
}
