//! A job's items: what it has listed and not yet acted on, and its first failures. An item names
//! its instance by the hash, and goes when the instance is erased or removed.

use std::collections::BTreeMap;

use stateward_base::{Address, Hash, Result};
use stateward_rules::{Instance, Time};

use crate::{
    db::Tx,
    lock::TxLock,
    sql::{PerRow, Row, sql},
    store::Store,
};

const INSERT: PerRow =
    PerRow("INSERT INTO @bulk_items (tenant, job, number, instance, target, created_at) {values}");

/// One thing to act on.
pub struct Item {
    /// Its place in the job's order.
    pub number: u64,
    pub instance: Hash,
    /// The id of a task or an effect. It is empty for the instance itself.
    pub target: String,
    /// The instance's, which tells it from a later one with the same key.
    pub created_at: Time,
}

pub struct PendingItem {
    pub item: Item,
    /// `None` if the instance went while it was being listed.
    pub address: Option<Address>,
}

/// Why the item with this number failed.
pub struct Failure {
    pub number: u64,
    pub reason: String,
    pub detail: String,
}

pub struct StoredFailure {
    pub address: Address,
    pub target: String,
    pub reason: String,
    pub detail: String,
}

/// An instance that a job may select.
pub struct Candidate {
    pub instance: Instance,
    /// The position of its oldest entry in the journal.
    pub first_entry: Option<u64>,
}

impl Store {
    /// Every entry that is committed from now on has a higher position.
    pub async fn last_journal_position(&self) -> Result<u64> {
        let select = sql!("SELECT coalesce(max(position), 0) FROM @journal");
        self.db.count(select).await
    }

    /// Those of `instances` that exist.
    pub async fn bulk_candidates(
        &self,
        tenant: &str,
        instances: &[Hash],
    ) -> Result<BTreeMap<Hash, Candidate>> {
        if instances.is_empty() {
            return Ok(BTreeMap::new());
        }
        let select = "SELECT i.instance, i.record,
                (SELECT j.position FROM @journal j
                 WHERE j.tenant = i.tenant AND j.instance = i.instance ORDER BY j.number LIMIT 1)
            FROM @instances i WHERE i.tenant = ? AND i.instance IN";
        let select = sql!(select, tenant).list(instances.iter().copied());
        let read = |row: &Row| {
            let candidate = Candidate {
                instance: row.record(1)?,
                first_entry: row.get::<Option<i64>>(2)?.map(i64::unsigned_abs),
            };
            Ok((row.hash(0)?, candidate))
        };
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// Those of the effects with these `ids` whose payloads are still kept.
    pub async fn effects_with_payloads(&self, tenant: &str, ids: &[&str]) -> Result<Vec<String>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let select = "SELECT id FROM @effects WHERE tenant = ? AND payload IS NOT NULL AND id IN";
        let select = sql!(select, tenant).list(ids.iter().copied());
        self.db.texts(select).await
    }

    /// The next items to act on, in order.
    pub async fn pending_bulk_items(
        &self,
        tenant: &str,
        job: u64,
        after: u64,
        limit: u64,
    ) -> Result<Vec<PendingItem>> {
        let select = "SELECT b.number, b.instance, b.target, b.created_at, i.workflow, i.key
            FROM (SELECT * FROM @bulk_items
                  WHERE tenant = ? AND job = ? AND number > ? AND reason IS NULL
                  ORDER BY number LIMIT ?) b
            LEFT JOIN @instances i ON i.tenant = b.tenant AND i.instance = b.instance
            ORDER BY b.number";
        let read = |row: &Row| {
            let item = Item {
                number: row.count(0)?,
                instance: row.hash(1)?,
                target: row.get(2)?,
                created_at: row.time(3)?,
            };
            let names = row.get::<Option<&str>>(4)?.zip(row.get::<Option<&str>>(5)?);
            let address = names.map(|(workflow, key)| Address::new(tenant, workflow, key));
            Ok(PendingItem { item, address })
        };
        let rows = self
            .db
            .rows(sql!(select, tenant, job, after, limit))
            .await?;
        rows.iter().map(read).collect()
    }

    /// The failures that the job has kept, oldest first.
    pub async fn bulk_failures(&self, tenant: &str, job: u64) -> Result<Vec<StoredFailure>> {
        let select = "SELECT i.workflow, i.key, b.target, b.reason, b.detail FROM @bulk_items b
            JOIN @instances i ON i.tenant = b.tenant AND i.instance = b.instance
            WHERE b.tenant = ? AND b.job = ? AND b.reason IS NOT NULL ORDER BY b.number";
        let read = |row: &Row| {
            Ok(StoredFailure {
                address: Address::new(tenant, row.get::<&str>(0)?, row.get::<&str>(1)?),
                target: row.get(2)?,
                reason: row.get(3)?,
                detail: row.get(4)?,
            })
        };
        let rows = self.db.rows(sql!(select, tenant, job)).await?;
        rows.iter().map(read).collect()
    }

    /// Empties the detail of each of the tenant's failures that quotes `value`, in any case.
    pub async fn forget_in_bulk_failures(&self, tenant: &str, value: &str) -> Result<()> {
        let value = value.to_lowercase();
        let select = "SELECT job, number, detail FROM @bulk_items
            WHERE tenant = ? AND reason IS NOT NULL";
        for row in self.db.rows(sql!(select, tenant)).await? {
            if row.get::<&str>(2)?.to_lowercase().contains(&value) {
                let update = "UPDATE @bulk_items SET detail = ''
                    WHERE tenant = ? AND job = ? AND number = ?";
                let update = sql!(update, tenant, row.count(0)?, row.count(1)?);
                self.db.write(TxLock::Shared(tenant), update).await?;
            }
        }
        Ok(())
    }
}

pub(super) async fn insert(tx: &mut Tx, tenant: &str, job: u64, items: &[Item]) -> Result<()> {
    let row = |item: &Item| {
        vec![
            tenant.into(),
            job.into(),
            item.number.into(),
            item.instance.into(),
            (&item.target).into(),
            item.created_at.into(),
        ]
    };
    tx.run_for(INSERT, items.iter().map(row).collect()).await
}

pub(super) async fn remove(tx: &mut Tx, tenant: &str, job: u64, numbers: &[u64]) -> Result<()> {
    if numbers.is_empty() {
        return Ok(());
    }
    let delete = "DELETE FROM @bulk_items WHERE tenant = ? AND job = ? AND number IN";
    let delete = sql!(delete, tenant, job).list(numbers.iter().copied());
    tx.run(delete).await.map(drop)
}

/// An item whose instance has been erased meanwhile is gone, and so gets no detail.
pub(super) async fn fail(tx: &mut Tx, tenant: &str, job: u64, failure: &Failure) -> Result<()> {
    let update = sql!(
        "UPDATE @bulk_items SET reason = ?, detail = ? WHERE tenant = ? AND job = ? AND number = ?",
        &failure.reason,
        failure.detail.replace('\0', " "),
        tenant,
        job,
        failure.number
    );
    tx.run(update).await.map(drop)
}
