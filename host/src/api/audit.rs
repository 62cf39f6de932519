//! The audit trail: who did what to which resource.

use stateward_store::audit::AuditFilter;

use super::searchable;
use crate::{AuditEntry, Page, PageRequest, Result, Tenant, Time};

/// Which entries of an audit trail to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditQuery {
    /// Only those of this subject or effect.
    pub actor: Option<String>,
    /// Only those with this action, such as `put`.
    pub action: Option<String>,
    /// Only those about this resource, such as `secrets/pay`.
    pub resource: Option<String>,
    /// Only those whose resource begins with this, such as `secrets/`.
    pub prefix: Option<String>,
    /// Only those at this real time or later.
    pub since: Option<Time>,
    /// Only those before this real time.
    pub until: Option<Time>,
    /// Leaves out the uses of secrets, of which each attempt adds some.
    pub without_uses: bool,
}

impl Tenant {
    /// The audit trail, oldest first.
    pub async fn audit_trail(
        &self,
        query: &AuditQuery,
        page: &PageRequest,
    ) -> Result<Page<AuditEntry>> {
        self.config().await?;
        let filter = AuditFilter {
            actor: searchable("actor", &query.actor)?,
            action: searchable("action", &query.action)?,
            resource: searchable("resource", &query.resource)?,
            prefix: searchable("prefix", &query.prefix)?,
            since: query.since,
            until: query.until,
            without_uses: query.without_uses,
        };
        let entries = self
            .engine
            .store()
            .audit_trail(&self.name, filter, page.numeric_cursor()?, page.to_fetch()?)
            .await?;
        Ok(page
            .by_number(entries, |(position, _)| *position)
            .map(|(_, entry)| entry))
    }
}
