//! Tombstones: the ids that an instance has taken, reduced to keyed hashes, so that an event which
//! is sent again is still a duplicate.

use stateward_base::{Hash, Result};
use stateward_rules::Time;

use crate::{
    commit::rows::DedupOutcome,
    db::Tx,
    erase::{IDS_LAST, ROWS_AT_ONCE},
    instances::KEYED,
    lock::TxLock,
    sql::{Sql, row_type, sql},
    store::Store,
};

row_type! {
    struct TombstoneRow<'a> {
        tenant: &'a str,
        instance: Hash,
        event: Hash,
        at: Time,
        expires_at: Time,
        outcome: i64,
    }
    const UPSERT = "INSERT INTO @receipts (tenant, instance, event, at, expires_at, outcome)
        {values} ON CONFLICT (tenant, instance, event) DO UPDATE
        SET at = excluded.at, expires_at = excluded.expires_at";
}

impl Store {
    /// Replaces the dedup records that `which` picks with tombstones, and returns how many it found.
    /// A refusal has not used up its id, so it leaves none.
    pub(crate) async fn leave_tombstones(&self, tx: &mut Tx, which: Sql, now: Time) -> Result<u64> {
        let returning = "RETURNING tenant, instance, event, at, outcome,
            CASE WHEN answer IS NULL THEN expires_at END";
        let delete = sql!("DELETE FROM @receipts").then(which);
        let records = tx.rows(delete.then(sql!(returning))).await?;
        let mut tombstones = Vec::new();
        for record in &records {
            if record.get::<i64>(4)? == DedupOutcome::Refused as i64 {
                continue;
            }
            let tenant = record.get(0)?;
            let instance = self.pseudonym(tenant, record.hash(1)?);
            let is_tombstone = record.get::<Option<i64>>(5)?.is_some();
            let row = TombstoneRow {
                tenant,
                instance,
                event: self.keyed_id(instance, record.hash(2)?),
                at: record.time(3)?,
                expires_at: match is_tombstone {
                    true => record.time(5)?,
                    false => now + IDS_LAST,
                },
                outcome: KEYED,
            };
            tombstones.push(row.values());
        }
        tx.run_for(TombstoneRow::UPSERT, tombstones).await?;
        Ok(records.len() as u64)
    }

    /// Rewrites some of the tombstones that format 1 stored under plain hashes, of one tenant or of
    /// any. False once there are none.
    pub async fn key_old_tombstones(&self, tenant: Option<&str>, now: Time) -> Result<bool> {
        let unkeyed = format!(
            "FROM @receipts WHERE answer IS NULL AND outcome = {}",
            DedupOutcome::Final
        );
        let first = sql!(format!("SELECT tenant {unkeyed}")).when("AND tenant = ?", tenant);
        let Some(row) = self.db.row(first.then(sql!("LIMIT 1"))).await? else {
            return Ok(false);
        };
        let tenant: &str = row.get(0)?;
        let some = format!("SELECT tenant, instance, event {unkeyed} AND tenant = ? LIMIT ?");
        let some = sql!(some, tenant, ROWS_AT_ONCE);
        let which = sql!("WHERE (tenant, instance, event) IN").subquery(some);
        let mut tx = self.db.begin(TxLock::Shared(tenant)).await?;
        self.leave_tombstones(&mut tx, which, now).await?;
        tx.commit().await.map(|()| true)
    }
}
