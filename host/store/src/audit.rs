//! Reading the audit trail.

use stateward_base::Result;
use stateward_rules::Time;

use crate::{
    commit::AuditEntry,
    page::{Fetched, PageCursor, starting_with},
    sql::{encode, sql},
    store::Store,
};

/// An entry on the use of a secret has this action, an effect as its actor, and a secret as its
/// resource.
const USE: &str = "use";
const EFFECTS: &str = "eff_";
const SECRETS: &str = "secrets/";

#[derive(Clone, Copy)]
pub struct AuditFilter<'a> {
    pub actor: Option<&'a str>,
    pub action: Option<&'a str>,
    pub resource: Option<&'a str>,
    pub prefix: Option<&'a str>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub without_uses: bool,
}

impl AuditFilter<'_> {
    fn may_find_uses(&self) -> bool {
        let overlaps = |prefix: &str| SECRETS.starts_with(prefix) || prefix.starts_with(SECRETS);
        !self.without_uses
            && self.action.is_none_or(|action| action == USE)
            && self.actor.is_none_or(|actor| actor.starts_with(EFFECTS))
            && self.prefix.is_none_or(overlaps)
    }
}

impl Store {
    /// Entries with their positions. It reads no use of a secret unless the filter can match one.
    pub async fn audit_trail(
        &self,
        tenant: &str,
        filter: AuditFilter<'_>,
        cursor: PageCursor,
        limit: u64,
    ) -> Result<Fetched<(u64, AuditEntry)>> {
        // The condition of the partial index, which must be a literal.
        let only_changes = format!("AND action <> '{USE}'");
        let (index, condition) = match (filter.resource, filter.may_find_uses()) {
            (Some(resource), _) if !resource.starts_with(SECRETS) => ("audit_by_resource", ""),
            (_, false) => ("audit_changes", only_changes.as_str()),
            (Some(_), true) => ("audit_by_resource", ""),
            (None, true) => ("audit_by_tenant", ""),
        };
        // SQLite keeps no statistics to choose by.
        let hint = match self.db.is_postgres() {
            true => String::new(),
            false => format!("INDEXED BY {index}"),
        };
        let select = format!("SELECT position, record FROM @audit {hint} WHERE tenant = ?");
        let mut select = sql!(select, tenant)
            .then(sql!(condition))
            .when("AND actor = ?", filter.actor.map(|actor| encode(&actor)))
            .when("AND action = ?", filter.action)
            .when("AND resource = ?", filter.resource)
            .when("AND at >= ?", filter.since)
            .when("AND at < ?", filter.until);
        if filter.prefix.is_some() {
            select = select.then(starting_with("resource", filter.prefix, ""));
        }
        self.page(select.then(cursor.by("position")), "record", limit, |row| {
            Ok((row.count(0)?, row.record(1)?))
        })
        .await
    }
}
