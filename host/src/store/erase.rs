//! Erasing an instance or a whole tenant. Neither loses an effect that may have been applied, unless forced.

use std::sync::atomic::Ordering::SeqCst;

use stateward_rules::Time;

use super::{
    AuditEntry, Store,
    db::{Fence, Tx},
    instances::of,
    sql::{Sql, sql},
};
use crate::{Error, Result, address::Address};

/// Every table with a tenant's rows, and the rest of its key. The agenda goes first, so that work stops.
const TENANT_TABLES: [(&str, &str); 12] = [
    ("agenda", "effect, instance"),
    ("resources", "kind, name"),
    ("instances", "instance"),
    ("waiting", "instance, number"),
    ("effects", "id"),
    ("tasks", "id"),
    ("precedents", "instance, identity"),
    ("journal", "instance, number"),
    ("receipts", "instance, event"),
    ("versions", "workflow, version"),
    ("usage", "shard"),
    ("audit", "position"),
];
/// Few enough that other tenants' commits get their turns in between.
const ROWS_AT_ONCE: u64 = 1000;

impl Store {
    /// Leaves only the hashes of the instance's handled ids, until `keep_until`. False if there is no such instance.
    pub async fn erase_instance(
        &self,
        address: &Address,
        force: bool,
        keep_until: Time,
        audit: Option<AuditEntry>,
    ) -> Result<bool> {
        let mut tx = self.db.begin(Fence::Shared(&[&address.tenant])).await?;
        // First, since this waits for a commit in flight and makes every later one conflict.
        if tx.run(sql!("DELETE FROM @instances").then(of(address))).await? == 0 {
            return Ok(false);
        }
        if !force {
            refuse_doubt(&mut tx, of(address)).await?;
        }
        let open_effects =
            sql!("SELECT id FROM @effects").then(of(address)).then(sql!("AND is_open = 1 UNION ALL SELECT '')"));
        tx.run(sql!("DELETE FROM @agenda").then(of(address)).then(sql!("AND effect IN (")).then(open_effects)).await?;
        for table in ["waiting", "effects", "tasks", "precedents", "journal"] {
            tx.run(sql!(format!("DELETE FROM @{table}")).then(of(address))).await?;
        }
        tx.run(
            sql!("DELETE FROM @receipts").then(of(address)).then(sql!(r#"AND answer LIKE '{"outcome":"refused"%'"#)),
        )
        .await?;
        let tombstones = sql!("UPDATE @receipts SET content = NULL, answer = NULL, expires_at = ?", keep_until);
        tx.run(tombstones.then(of(address)).then(sql!("AND expires_at IS NULL"))).await?;
        if let Some(entry) = audit {
            tx.run(entry.insert(&address.tenant)).await?;
        }
        tx.commit().await?;
        self.log_holds_erased.store(true, SeqCst);
        Ok(true)
    }

    /// Makes the tenant vanish at once; [`Self::finish_erasures`] removes its rows. False if there is none.
    pub async fn begin_erasing_tenant(&self, tenant: &str, force: bool) -> Result<bool> {
        let mut tx = self.db.begin(Fence::Exclusive(tenant)).await?;
        if !force {
            refuse_doubt(&mut tx, sql!("WHERE tenant = ?", tenant)).await?;
        }
        let found =
            tx.run(sql!("UPDATE @tenants SET erasing = 1, epoch = epoch + 1 WHERE tenant = ?", tenant)).await? == 1;
        tx.commit().await.map(|()| found)
    }

    /// Removes the rows of every tenant that is being erased, also after a crash in the middle of that.
    pub async fn finish_erasures(&self) -> Result<()> {
        for row in self.db.rows(sql!("SELECT tenant, epoch FROM @tenants WHERE erasing = 1")).await? {
            let (tenant, epoch): (&str, i64) = (row.get(0)?, row.get(1)?);
            // Another host may finish first, and the tenant may then be made again.
            let still_erasing = || sql!("SELECT tenant FROM @tenants WHERE tenant = ? AND epoch = ?", tenant, epoch);
            for (table, key) in TENANT_TABLES {
                let delete = sql!(format!(
                    "DELETE FROM @{table} WHERE (tenant, {key}) IN (SELECT tenant, {key} FROM @{table} WHERE tenant = ("
                ))
                .then(still_erasing())
                .then(sql!(") LIMIT ?)", ROWS_AT_ONCE));
                while self.db.write(Fence::Exclusive(tenant), delete.clone()).await? > 0 {}
            }
            self.db
                .write(
                    Fence::Exclusive(tenant),
                    sql!("DELETE FROM @tenants WHERE tenant = ? AND epoch = ?", tenant, epoch),
                )
                .await?;
            self.log_holds_erased.store(true, SeqCst);
        }
        Ok(())
    }

    /// Takes what was erased out of the write-ahead log too. What cannot be done now is left to the next call.
    pub async fn purge_log(&self) {
        if self.log_holds_erased.swap(false, SeqCst) && !matches!(self.db.empty_log().await, Ok(true)) {
            self.log_holds_erased.store(true, SeqCst);
        }
    }

    /// Forgets the ids that erased instances left behind, once their time is up.
    pub async fn forget_erased_ids(&self, now: Time) -> Result<()> {
        let expired =
            || sql!("SELECT tenant, instance, event FROM @receipts WHERE expires_at <= ? LIMIT ?", now, ROWS_AT_ONCE);
        while !self.db.rows(expired()).await?.is_empty() {
            self.db
                .write(
                    Fence::None,
                    sql!("DELETE FROM @receipts WHERE (tenant, instance, event) IN (").then(expired()).then(sql!(")")),
                )
                .await?;
        }
        Ok(())
    }
}

async fn refuse_doubt(tx: &mut Tx, scope: Sql) -> Result<()> {
    let Some(row) = tx
        .row(sql!("SELECT id FROM @effects").then(scope).then(sql!("AND is_open = 1 AND in_doubt = 1 LIMIT 1")))
        .await?
    else {
        return Ok(());
    };
    let id: &str = row.get(0)?;
    Err(Error::new(
        409,
        "in_doubt",
        format!("the effect {id} may have been applied; settle it first, or erase with `force`"),
    ))
}
