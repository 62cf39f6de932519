//! A tenant's configuration. Every change raises the tenant's epoch, which orders it against
//! commits in flight.

use stateward_base::Result;

use crate::{
    access_tokens,
    commit::AuditEntry,
    common,
    db::Tx,
    deliveries::removal,
    jobs,
    limits::review::review_edited,
    lock::{COMMON, TxLock},
    notifying,
    resources::{Edit, Kind, StoredTenant},
    sql::sql,
    store::Store,
};

impl Store {
    /// Makes the tenant, unless there is one of that name.
    pub async fn create_tenant(&self, tenant: &str) -> Result<()> {
        self.try_create_tenant(tenant).await.map(drop)
    }

    /// The same, and tells whether it made it.
    pub async fn try_create_tenant(&self, tenant: &str) -> Result<bool> {
        // A random start, so that a tenant that is made again does not repeat the epochs of the
        // erased one. The low half is zero, so that the high half never changes.
        let epoch = (self.system.random() >> 34) << 32;
        let insert = "INSERT INTO @tenants (tenant, epoch, limits, erasing) VALUES (?, ?, '{}', 0)
            ON CONFLICT DO NOTHING";
        let insert = sql!(insert, tenant, epoch);
        Ok(self.db.write(TxLock::Exclusive(tenant), insert).await? == 1)
    }

    pub async fn epoch(&self, tenant: &str) -> Result<Option<i64>> {
        let select = sql!("SELECT epoch FROM @tenants WHERE tenant = ?", tenant);
        let row = self.db.row(select).await?;
        row.map(|row| row.get(0)).transpose()
    }

    /// A tenant and its resources as of one moment. One that is being erased is not there.
    pub async fn tenant(&self, tenant: &str) -> Result<Option<StoredTenant>> {
        let select = "SELECT 'tenant', tenant, limits, epoch FROM @tenants
            WHERE tenant = ? AND erasing = 0
            UNION ALL SELECT kind, name, record, NULL FROM @resources WHERE tenant = ? AND kind IN";
        let select = sql!(select, tenant, tenant).list(Kind::ALL.map(Kind::as_str));
        let mut found = None;
        let mut resources = Vec::new();
        for row in self.db.rows(select).await? {
            let word: &str = row.get(0)?;
            match Kind::ALL.into_iter().find(|kind| kind.as_str() == word) {
                Some(kind) => resources.push((kind, row.get(1)?, row.get(2)?)),
                None => found = Some((row.get(3)?, row.get(2)?)),
            }
        }
        Ok(found.map(|(epoch, limits)| StoredTenant {
            epoch,
            limits,
            resources,
        }))
    }

    /// Stores `edits`. False, with nothing stored, if the tenant is no longer at `epoch`.
    pub async fn configure(&self, tenant: &str, epoch: i64, edits: Vec<Edit>) -> Result<bool> {
        for edit in &edits {
            if let Edit::Delete(Kind::Hook, hook) = edit {
                removal::empty_hook(&self.db, tenant, hook).await?;
            }
        }
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else {
            return Ok(false);
        };
        apply(&mut tx, tenant, edits).await?;
        if tenant == COMMON {
            common::raise_all_epochs(&mut tx).await?;
        }
        tx.commit().await.map(|()| true)
    }

    /// Like [`Self::configure`], and begins `review` in the same transaction.
    pub async fn configure_people(
        &self,
        tenant: &str,
        epoch: i64,
        edits: Vec<Edit>,
        review: Option<jobs::TaskReview>,
    ) -> Result<bool> {
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else {
            return Ok(false);
        };
        apply(&mut tx, tenant, edits).await?;
        if let Some(review) = review {
            review.begin(&mut tx, tenant).await?;
        }
        tx.commit().await.map(|()| true)
    }

    /// Raises the epoch. From here on no commit of the tenant's is in flight, and older ones will
    /// conflict.
    pub(super) async fn begin_configuring(&self, tenant: &str, epoch: i64) -> Result<Option<Tx>> {
        let mut tx = self.db.begin(TxLock::Exclusive(tenant)).await?;
        let raise = "UPDATE @tenants SET epoch = epoch + 1 WHERE tenant = ? AND epoch = ?";
        let raised = tx.run(sql!(raise, tenant, epoch)).await?;
        Ok((raised == 1).then_some(tx))
    }

    /// Adds to the audit trail something that changed no configuration.
    pub async fn record_audit(&self, tenant: &str, entry: &AuditEntry) -> Result<()> {
        self.db
            .write(TxLock::Shared(tenant), entry.insert(tenant))
            .await
            .map(drop)
    }

    /// The tenants that have a resource of this kind.
    pub async fn tenants_with(&self, kind: Kind) -> Result<Vec<String>> {
        let select = "SELECT DISTINCT tenant FROM @resources WHERE kind = ?";
        self.db.texts(sql!(select, kind.as_str())).await
    }
}

pub(super) async fn apply(tx: &mut Tx, tenant: &str, edits: Vec<Edit>) -> Result<()> {
    let has_tokens = |kind| matches!(kind, Kind::Secret | Kind::Source | Kind::Connector);
    let drops_tokens = |edit: &Edit| matches!(edit, Edit::Delete(kind, _) if has_tokens(*kind));
    if edits.iter().any(drops_tokens) {
        tx.run(access_tokens::drop_all(tenant)).await?;
    }
    if let Some(update) = notifying::reconsider(tenant, &edits) {
        tx.run(update).await?;
    }
    for edit in edits {
        review_edited(tx, tenant, &edit).await?;
        let statement = match edit {
            Edit::Limits(limits) => {
                let update = "UPDATE @tenants SET limits = ? WHERE tenant = ?";
                sql!(update, limits, tenant)
            }
            Edit::Put(kind, name, record) => {
                let upsert = "INSERT INTO @resources (tenant, kind, name, record)
                    VALUES (?, ?, ?, ?)
                    ON CONFLICT (tenant, kind, name) DO UPDATE SET record = excluded.record";
                sql!(upsert, tenant, kind.as_str(), name, record)
            }
            Edit::Delete(kind, name) => {
                if kind == Kind::Hook {
                    removal::delete_hook(tx, tenant, &name).await?;
                }
                let delete = "DELETE FROM @resources WHERE tenant = ? AND kind = ? AND name = ?";
                sql!(delete, tenant, kind.as_str(), name)
            }
            Edit::Audit(entry) => entry.insert(tenant),
        };
        tx.run(statement).await?;
    }
    // What waited for a missing source, connector or secret may now have it.
    jobs::wake_waiting(tx, tenant).await
}
