//! Forgetting deliveries: when they expire, and with their instance, workflow or hook.

use std::collections::BTreeSet;

use stateward_base::Result;
use stateward_rules::Time;

use super::rows::{
    BATCH,
    DeliveryStatus::{Discarded, Erased, Kept, Queued, Taken},
};
use crate::{
    db::{Db, Tx},
    lock::TxLock,
    sql::{Sql, sql},
    store::Store,
};

/// Leaves the hashes by which the same signed bytes are recognised.
const REDUCE: &str = "UPDATE @deliveries SET cause = NULL, workflow = NULL, instance = NULL,
    content = NULL, record = NULL, request = NULL";

/// Reduces the finished deliveries of the instances that `which` picks. Returns how many.
pub async fn forget_finished(tx: &mut Tx, which: &Sql) -> Result<u64> {
    let finished = sql!(format!("AND status >= {Taken}"));
    let reduce =
        format!("{REDUCE}, status = CASE WHEN status = {Taken} THEN {Erased} ELSE status END");
    tx.run(sql!(reduce).then(which.clone()).then(finished))
        .await
}

/// Reduces the queued and kept deliveries that `which` picks, and returns their hooks.
pub async fn erase_unfinished(tx: &mut Tx, which: &Sql) -> Result<BTreeSet<String>> {
    let erase = sql!(format!("{REDUCE}, status = {Erased}"))
        .then(which.clone())
        .then(sql!(format!("AND status <= {Kept} RETURNING hook")));
    tx.rows(erase).await?.iter().map(|row| row.get(0)).collect()
}

/// Reduces all the deliveries to a workflow.
pub async fn erase_workflow(tx: &mut Tx, tenant: &str, workflow: &str) -> Result<()> {
    let which = "WHERE tenant = ? AND instance IS NOT NULL AND workflow = ?";
    let which = sql!(which, tenant, workflow);
    erase_unfinished(tx, &which).await?;
    forget_finished(tx, &which).await.map(drop)
}

/// Deletes a hook's finished deliveries in short transactions, so that few are left for the one that
/// deletes the hook. That may yet be refused, so the queued and kept ones stay.
pub async fn empty_hook(db: &Db, tenant: &str, hook: &str) -> Result<()> {
    let delete = format!(
        "DELETE FROM @deliveries WHERE position IN (SELECT position FROM @deliveries
         WHERE tenant = ? AND hook = ? AND status >= {Taken} LIMIT ?)"
    );
    let delete = sql!(delete, tenant, hook, BATCH);
    while db.write(TxLock::Shared(tenant), delete.clone()).await? == BATCH {}
    Ok(())
}

pub async fn delete_hook(tx: &mut Tx, tenant: &str, hook: &str) -> Result<()> {
    for table in ["deliveries", "delivery_counts"] {
        let delete = format!("DELETE FROM @{table} WHERE tenant = ? AND hook = ?");
        tx.run(sql!(delete, tenant, hook)).await?;
    }
    Ok(())
}

impl Store {
    /// Forgets some of the deliveries whose time is up. False once there are none.
    pub async fn expire_deliveries(&self, now: Time) -> Result<bool> {
        let select = "SELECT position, tenant, hook, cause FROM @deliveries
            WHERE expires_at <= ? ORDER BY expires_at LIMIT ?";
        let expired = self.db.rows(sql!(select, now, BATCH)).await?;
        if expired.is_empty() {
            return Ok(false);
        }
        let positions = expired.iter().map(|row| row.count(0));
        let positions = positions.collect::<Result<Vec<_>>>()?;
        // Asked again of each row, since the delivery may have come again meanwhile.
        let which = sql!("WHERE expires_at + 0 <= ? AND position IN", now).list(positions);
        let delete = sql!("DELETE FROM @deliveries").then(which.clone());
        let reduce = format!(
            "{REDUCE}, expires_at = NULL,
             status = CASE WHEN status IN ({Queued}, {Kept}) THEN {Discarded} ELSE status END"
        );
        let mut tx = self.db.begin(TxLock::None).await?;
        tx.run(delete.then(sql!("AND is_lasting = 0"))).await?;
        tx.run(sql!(reduce).then(which)).await?;
        tx.commit().await?;
        let mut hooks = BTreeSet::<(&str, &str)>::new();
        for row in &expired {
            if row.get::<Option<&str>>(3)?.is_some() {
                hooks.insert((row.get(1)?, row.get(2)?));
            }
        }
        for (tenant, hook) in hooks {
            self.withdraw_delivery_tasks(tenant, hook, now).await?;
        }
        Ok(true)
    }
}
