//! The operator's sources, connectors and secrets, which every tenant can use and none can see or
//! change.

use stateward_store::COMMON;

use crate::{
    AuditEntry, AuditQuery, Caller, DependencyQuery, DependencyView, Host, LimitView, Page,
    PageRequest, Resources, Result, SecretView, Tenant,
};

/// A handle on what the operator offers to every tenant. A change holds on all hosts once it has
/// returned.
///
/// These sources and connectors come before a tenant's own of the same name. They open only these
/// secrets, and nothing else does.
#[derive(Clone)]
pub struct Common(Tenant);

impl Host {
    /// What the operator offers to every tenant. It acts as the operator `root`.
    pub fn common(&self) -> Common {
        let mut holder = self.tenant(COMMON);
        holder.is_common = true;
        Common(holder)
    }
}

impl Common {
    /// The same, with `caller` as the one who appears in the audit trail.
    #[must_use]
    pub fn acting_as(&self, caller: Caller) -> Self {
        Self(self.0.acting_as(caller))
    }

    /// The same, where a write demands this entity tag; see [`Tenant::if_match`].
    #[must_use]
    pub fn if_match(&self, etag: &str) -> Self {
        Self(self.0.if_match(etag))
    }

    /// The same, where a put only creates; see [`Tenant::if_absent`].
    #[must_use]
    pub fn if_absent(&self) -> Self {
        Self(self.0.if_absent())
    }

    #[cfg(feature = "http")]
    pub(crate) fn requiring(self, precondition: super::Precondition) -> Self {
        Self(self.0.requiring(precondition))
    }

    /// The sources. `{tenant}` in a URL or a header is the tenant that reads.
    pub fn sources(&self) -> Resources {
        self.0.sources()
    }

    /// The connectors. `{tenant}` is the tenant whose effect it is.
    pub fn connectors(&self) -> Resources {
        self.0.connectors()
    }

    /// The limits of these sources and connectors and of the embedding program's, with what all
    /// tenants have spent.
    pub async fn rate_limits(&self, page: &PageRequest) -> Result<Page<LimitView>> {
        self.0.rate_limits(page).await
    }

    /// Sets a secret, for the origins of the sources and connectors that refer to it now.
    pub async fn put_secret(&self, name: &str, value: &str) -> Result<SecretView> {
        // Tenants choose their workflows' names, so a narrower grant would keep nobody out.
        self.0
            .put_secret(name, Some(value), Some(vec!["*".into()]))
            .await
    }

    /// One secret's metadata.
    pub async fn secret(&self, name: &str) -> Result<SecretView> {
        self.0.secret(name).await
    }

    /// The secrets' metadata, by name.
    pub async fn secrets(&self, page: &PageRequest) -> Result<Page<SecretView>> {
        self.0.secrets(page).await
    }

    /// Removes a secret. Every tenant's effects that need it wait.
    pub async fn delete_secret(&self, name: &str) -> Result<()> {
        self.0.delete_secret(name).await
    }

    /// These sources, connectors and secrets, and which of them uses which.
    pub async fn dependencies(
        &self,
        query: &DependencyQuery,
        page: &PageRequest,
    ) -> Result<Page<DependencyView>> {
        self.0.dependencies(query, page).await
    }

    /// The changes, oldest first.
    pub async fn audit_trail(
        &self,
        query: &AuditQuery,
        page: &PageRequest,
    ) -> Result<Page<AuditEntry>> {
        self.0.audit_trail(query, page).await
    }
}
