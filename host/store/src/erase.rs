//! Erasing an instance or a whole tenant. Neither loses an effect that may have been applied,
//! unless forced.

use stateward_base::{Address, Error, ErrorKind, Hash, Result};
use stateward_rules::{Span, Time};

use crate::{
    commit::{
        AuditEntry,
        rows::{Doubt, Subject},
    },
    db::{Db, Tx},
    deliveries::removal,
    erasure_reports::forget_instance,
    feed::Erased,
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
    ("bulk_jobs", "position"),
    ("bulk_items", "job, number"),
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
    ("index_entries", "instance, field, value"),
    ("waiting", "instance, number"),
    ("effects", "id"),
    ("tasks", "id"),
    ("precedents", "instance, identity"),
    ("journal", "instance, number"),
    ("receipts", "instance, event"),
    ("versions", "workflow, version"),
    ("shadows", "workflow"),
    ("shadow_differences", "workflow, number"),
    ("shelves", "workflow, status, state, shard"),
    ("contacts", "contact"),
    ("notes", "name, version"),
    ("usage", "shard"),
    ("last_calls", "resource"),
    ("health_samples", "at, resource"),
    ("audit", "position"),
];
/// Those whose rows go with their instance, and need nothing more.
const INSTANCE_TABLES: &[&str] = &[
    "waiting",
    "effects",
    "tasks",
    "precedents",
    "journal",
    "index_entries",
    "bulk_items",
    "shadow_differences",
];
/// Few enough that other tenants' commits get their turns in between.
pub(super) const ROWS_AT_ONCE: u64 = 1000;
/// Longer than any provider is known to go on resending a webhook.
pub(super) const IDS_LAST: Span = Span::days(45);

/// How an instance is to be erased.
pub struct InstanceErasure {
    /// Even if an effect may have been applied.
    pub force: bool,
    /// Only if the instance exists, with this stamp.
    pub stamp: Option<i64>,
    /// What [`Store::count_erasures`] counts it under.
    pub series: Option<Hash>,
    pub audit: AuditEntry,
}

impl Store {
    /// Leaves only keyed hashes of the instance's handled ids. False if there is no such instance,
    /// and no delivery for one.
    pub async fn erase_instance(
        &self,
        address: &Address,
        erasure: InstanceErasure,
        now: Time,
    ) -> Result<bool> {
        let mut tx = self.begin_erasure(address, now).await?;
        let unchanged = of(address).when("AND stamp = ?", erasure.stamp);
        let removed = remove_instances(&mut tx, unchanged).await?;
        if removed.is_empty() && erasure.stamp.is_some() {
            return Ok(false);
        }
        // A delivery that was refused has made no instance.
        let hooks = removal::erase_unfinished(&mut tx, &of(address)).await?;
        let finished = removal::forget_finished(&mut tx, &of(address)).await?;
        let runs = sql!("DELETE FROM @schedule_runs").then(of(address));
        let finished = finished + tx.run(runs).await?;
        if removed.is_empty() && hooks.is_empty() && finished == 0 {
            return Ok(false);
        }
        if !erasure.force {
            refuse_if_in_doubt(&mut tx, of(address)).await?;
        }
        self.remove_parts(&mut tx, &of(address), now).await?;
        forget_instance(&mut tx, address).await?;
        tx.run(erasure.audit.insert(&address.tenant)).await?;
        let erased = Erased::Instance {
            workflow: address.workflow.to_string(),
            pseudonym: hex::encode(self.instance_pseudonym(address)),
        };
        tx.run(self.tell_feed(&address.tenant, erasure.series, &erased, now))
            .await?;
        tx.commit().await?;
        for hook in hooks {
            self.withdraw_delivery_tasks(&address.tenant, &hook, now)
                .await?;
        }
        Ok(true)
    }

    /// Makes the tenant vanish at once; [`Self::finish_erasures`] removes its rows. False if there
    /// is none at this epoch.
    pub async fn begin_erasing_tenant(
        &self,
        tenant: &str,
        epoch: i64,
        force: bool,
    ) -> Result<bool> {
        let mut tx = self.db.begin(TxLock::Exclusive(tenant)).await?;
        if !force {
            refuse_if_in_doubt(&mut tx, sql!("WHERE tenant = ?", tenant)).await?;
        }
        let mark = "UPDATE @tenants SET erasing = 1, epoch = epoch + 1
            WHERE tenant = ? AND epoch = ?";
        let found = tx.run(sql!(mark, tenant, epoch)).await? == 1;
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

    /// Takes what was erased or dropped out of the write-ahead log too. False if that cannot be done
    /// now, and is left to the next call.
    pub async fn truncate_wal(&self) -> bool {
        match &self.db {
            Db::Sqlite(sqlite) => sqlite.checkpointer().truncate().await.unwrap_or(false),
            Db::Postgres(_) | Db::Simulated(_) => true,
        }
    }

    /// Deletes all else that removed instances have, and leaves tombstones of their handled ids.
    pub(super) async fn remove_parts(&self, tx: &mut Tx, which: &Sql, now: Time) -> Result<()> {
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
        for table in INSTANCE_TABLES {
            tx.run(delete(table)).await?;
        }
        remove_waiters(tx, which).await?;
        removal::forget_finished(tx, which).await?;
        self.leave_tombstones(tx, which.clone(), now).await?;
        Ok(())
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
