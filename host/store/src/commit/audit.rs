//! An entry of a tenant's audit trail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_rules::Time;

use super::rows::AuditRow;
use crate::sql::{Sql, Value, encode, sql};

/// Who did what to which resource.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AuditEntry {
    /// When, in real time.
    pub at: Time,
    /// A token's subject or, for the use of a secret, the effect's id.
    pub actor: String,
    /// A word such as `put`, `grant`, `use` or `delete`.
    pub action: String,
    /// Its path within the tenant, such as `secrets/pay`.
    pub resource: String,
    /// More about it. Never a secret's value.
    pub detail: String,
}

impl AuditEntry {
    #[doc(hidden)]
    pub fn new(at: Time, actor: &str, action: &str, resource: String, detail: String) -> Self {
        Self {
            at,
            actor: actor.to_owned(),
            action: action.to_owned(),
            resource,
            detail,
        }
    }

    pub(crate) fn insert(&self, tenant: &str) -> Sql {
        sql!("INSERT INTO @audit (tenant, resource, at, actor, action, record) VALUES")
            .rows([self.row(tenant)])
    }

    pub(crate) fn row(&self, tenant: &str) -> Vec<Value> {
        let row = AuditRow {
            tenant,
            resource: &self.resource,
            at: self.at,
            actor: encode(&self.actor),
            action: &self.action,
            record: encode(self),
        };
        row.values()
    }
}
