//! The sessions that are signed in. A row has only a digest and an expiry, so it names nobody.
//! They change too often to raise the epoch.

use stateward_base::Result;
use stateward_rules::Time;

use crate::{
    commit::AuditEntry,
    lock::TxLock,
    sql::{Sql, sql},
    store::Store,
};

const SESSION: &str = "session";
/// A person's oldest session gives way to one more.
const MOST_FOR_EACH: u64 = 20;

impl Store {
    /// Also removes the tenant's expired sessions. The ids of one person's begin with `family`,
    /// which is hexadecimal. Stores nothing for a tenant that is being erased.
    pub async fn begin_session(
        &self,
        tenant: &str,
        family: &str,
        id: &str,
        expires_at: Time,
        audit: &AuditEntry,
    ) -> Result<()> {
        let mut tx = self.db.begin(TxLock::Exclusive(tenant)).await?;
        let delete = || sql!("DELETE FROM @resources").then(of(tenant));
        let expired = sql!("AND record <= ?", sortable(audit.at));
        tx.run(delete().then(expired)).await?;

        let theirs = sql!("AND name LIKE ?", format!("{family}%"));
        let newest = sql!("SELECT name FROM @resources")
            .then(of(tenant))
            .then(theirs.clone())
            .then(sql!("ORDER BY record DESC LIMIT ?", MOST_FOR_EACH - 1));
        let older = theirs.then(sql!("AND name NOT IN")).subquery(newest);
        tx.run(delete().then(older)).await?;

        let insert = "INSERT INTO @resources (tenant, kind, name, record)
            SELECT tenant, ?, ?, ? FROM @tenants WHERE tenant = ? AND erasing = 0";
        let insert = sql!(insert, SESSION, id, sortable(expires_at), tenant);
        if tx.run(insert).await? == 1 {
            tx.run(audit.insert(tenant)).await?;
        }
        tx.commit().await
    }

    pub async fn has_session(&self, tenant: &str, id: &str) -> Result<bool> {
        let select = sql!("SELECT name FROM @resources").then(named(tenant, id));
        Ok(self.db.row(select).await?.is_some())
    }

    pub async fn end_session(&self, tenant: &str, id: &str, audit: &AuditEntry) -> Result<()> {
        let mut tx = self.db.begin(TxLock::Shared(tenant)).await?;
        let delete = sql!("DELETE FROM @resources").then(named(tenant, id));
        if tx.run(delete).await? == 1 {
            tx.run(audit.insert(tenant)).await?;
        }
        tx.commit().await
    }
}

fn of(tenant: &str) -> Sql {
    sql!("WHERE tenant = ? AND kind = ?", tenant, SESSION)
}

fn named(tenant: &str, id: &str) -> Sql {
    of(tenant).then(sql!("AND name = ?", id))
}

/// Compared as text, since PostgreSQL may try a cast on the rows of other kinds too.
fn sortable(time: Time) -> String {
    format!("{:015}", time.millis())
}
