//! Erasing an instance or a whole tenant. Neither loses an effect that may have been applied,
//! unless forced.

use stateward_base::{Address, Error, ErrorKind, Hash, Result};
use stateward_rules::{Span, Time};

use crate::{
    commit::{
        AuditEntry,
        rows::{DedupOutcome, Doubt, Subject},
    },
    db::{Db, Tx},
    deliveries::removal,
    instances::of,
    lane::LaneKey,
    limits::review::{remove_waiters, review},
    lock::{COMMON, TxLock},
    sql::{Sql, sql},
    state_counts,
    store::Store,
};

/// Every table with a tenant's rows, and the rest of its key. Jobs and the agenda go first, so that
/// work stops.
const TENANT_TABLES: &[(&str, &str)] = &[
    ("jobs", "workflow, number"),
    ("agenda", "effect, instance"),
    ("schedules", "name"),
    ("schedule_runs", "schedule, number"),
    ("deliveries", "position"),
    ("delivery_counts", "hook, outcome, reason"),
    (
        "limit_waiters",
        "instance, effect, owner, resource, account",
    ),
    ("limit_notices", "position"),
    ("limit_sums", "resource, ticket"),
    ("limit_accounts", "resource, account"),
    ("resources", "kind, name"),
    ("instances", "instance"),
    ("waiting", "instance, number"),
    ("effects", "id"),
    ("tasks", "id"),
    ("precedents", "instance, identity"),
    ("journal", "instance, number"),
    ("receipts", "instance, event"),
    ("versions", "workflow, version"),
    ("shelves", "workflow, status, state, shard"),
    ("contacts", "contact"),
    ("notes", "name, version"),
    ("usage", "shard"),
    ("audit", "position"),
];
/// Few enough that other tenants' commits get their turns in between.
pub(super) const ROWS_AT_ONCE: u64 = 1000;
/// Longer than any provider is known to go on resending a webhook.
pub(super) const IDS_LAST: Span = Span::days(45);

impl Store {
    /// Leaves only the hashes of the instance's handled ids. False if there is no such instance,
    /// and no delivery for one.
    pub async fn erase_instance(
        &self,
        address: &Address,
        force: bool,
        now: Time,
        audit: AuditEntry,
    ) -> Result<bool> {
        let mut tx = self.begin_erasure(address, now).await?;
        let removed = remove_instances(&mut tx, of(address)).await?;
        // A delivery that was refused has made no instance.
        let hooks = removal::erase_unfinished(&mut tx, &of(address)).await?;
        let finished = removal::forget_finished(&mut tx, &of(address)).await?;
        let runs = sql!("DELETE FROM @schedule_runs").then(of(address));
        let finished = finished + tx.run(runs).await?;
        if removed.is_empty() && hooks.is_empty() && finished == 0 {
            return Ok(false);
        }
        if !force {
            refuse_if_in_doubt(&mut tx, of(address)).await?;
        }
        remove_parts(&mut tx, &of(address), now).await?;
        tx.run(audit.insert(&address.tenant)).await?;
        tx.commit().await?;
        for hook in hooks {
            self.withdraw_delivery_tasks(&address.tenant, &hook, now)
                .await?;
        }
        Ok(true)
    }

    /// Makes the tenant vanish at once; [`Self::finish_erasures`] removes its rows. False if there
    /// is none.
    pub async fn begin_erasing_tenant(&self, tenant: &str, force: bool) -> Result<bool> {
        let mut tx = self.db.begin(TxLock::Exclusive(tenant)).await?;
        if !force {
            refuse_if_in_doubt(&mut tx, sql!("WHERE tenant = ?", tenant)).await?;
        }
        let mark = "UPDATE @tenants SET erasing = 1, epoch = epoch + 1 WHERE tenant = ?";
        let found = tx.run(sql!(mark, tenant)).await? == 1;
        tx.commit().await.map(|()| found)
    }

    /// Removes the rows of every tenant that is being erased, also after a crash in the middle of
    /// that.
    pub async fn finish_erasures(&self) -> Result<()> {
        let erasing = sql!("SELECT tenant, epoch FROM @tenants WHERE erasing = 1");
        for row in self.db.rows(erasing).await? {
            let tenant: &str = row.get(0)?;
            let epoch: i64 = row.get(1)?;
            let lock = TxLock::Exclusive(tenant);
            // Another host may finish first, and the tenant may then be made again.
            let still_erasing = "FROM @tenants WHERE tenant = ? AND epoch = ?";
            for (table, key) in TENANT_TABLES {
                let delete = format!(
                    "DELETE FROM @{table} WHERE (tenant, {key}) IN
                     (SELECT tenant, {key} FROM @{table}
                      WHERE tenant = (SELECT tenant {still_erasing}) LIMIT ?)"
                );
                let delete = sql!(delete, tenant, epoch, ROWS_AT_ONCE);
                self.db.write_in_batches(lock, delete).await?;
            }
            // Other tenants may have been waiting behind it for the operator's resources.
            let mut tx = self.db.begin(lock).await?;
            review(&mut tx, sql!("AND tenant = ?", COMMON)).await?;
            tx.commit().await?;
            let delete = sql!(format!("DELETE {still_erasing}"), tenant, epoch);
            self.db.write(lock, delete).await?;
        }
        Ok(())
    }

    /// Takes what was erased or dropped out of the write-ahead log too. What cannot be done now is
    /// left to the next call.
    pub async fn truncate_wal(&self) {
        if let Db::Sqlite(sqlite) = &self.db {
            sqlite.checkpointer().truncate().await.ok();
        }
    }
}

/// Deletes the instances' own rows, and returns the hash of each. Do it first: it waits for a
/// commit in flight, and makes every later one conflict.
pub(super) async fn remove_instances(tx: &mut Tx, which: Sql) -> Result<Vec<Hash>> {
    let returning = sql!("RETURNING tenant, workflow, status, record, instance");
    let delete = sql!("DELETE FROM @instances").then(which).then(returning);
    let removed = tx.rows(delete).await?;
    state_counts::subtract(tx, &removed).await?;
    removed.iter().map(|row| row.hash(4)).collect()
}

/// Deletes all else that they have, but for the hashes of their handled ids.
pub(super) async fn remove_parts(tx: &mut Tx, which: &Sql, now: Time) -> Result<()> {
    let delete = |table: &str| sql!(format!("DELETE FROM @{table}")).then(which.clone());
    let subjects = sql!("SELECT id FROM @effects")
        .then(which.clone())
        .then(sql!(
            "AND is_open = 1 UNION ALL SELECT ?",
            Subject::Instance
        ));
    let scheduled = sql!("AND effect IN").subquery(subjects);
    tx.run(delete("agenda").then(scheduled)).await?;
    let link_messages = sql!("AND lane = ?", LaneKey::LINKS);
    tx.run(delete("agenda").then(link_messages)).await?;
    for table in ["waiting", "effects", "tasks", "precedents", "journal"] {
        tx.run(delete(table)).await?;
    }
    remove_waiters(tx, which).await?;
    removal::forget_finished(tx, which).await?;
    let refused = sql!("AND outcome = ?", DedupOutcome::Refused);
    tx.run(delete("receipts").then(refused)).await?;
    let answered = which.clone().then(sql!("AND answer IS NOT NULL"));
    tx.run(tombstone_dedup_records(now).then(answered)).await?;
    Ok(())
}

/// Reduces them to their hashes.
pub(super) fn tombstone_dedup_records(now: Time) -> Sql {
    sql!(
        "UPDATE @receipts SET content = NULL, answer = NULL, outcome = ?, expires_at = ?",
        DedupOutcome::Final,
        now + IDS_LAST
    )
}

async fn refuse_if_in_doubt(tx: &mut Tx, scope: Sql) -> Result<()> {
    let in_doubt = format!("AND is_open = 1 AND doubt > {} LIMIT 1", Doubt::None);
    let select = sql!("SELECT id FROM @effects")
        .then(scope)
        .then(sql!(in_doubt));
    let Some(row) = tx.row(select).await? else {
        return Ok(());
    };
    let id: &str = row.get(0)?;
    Err(Error::new(
        ErrorKind::InDoubt,
        format!("the effect {id} may have been applied; settle it first, or erase with `force`"),
    ))
}
