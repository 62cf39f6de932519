//! Removing final instances once their `keep_for` is over, a few at a time.

use std::collections::BTreeMap;

use stateward_base::{Hash, Result};
use stateward_rules::{Instance, Time};

use crate::{
    erase::{ROWS_AT_ONCE, remove_instances},
    jobs::{CatchUp, Job},
    lock::TxLock,
    sql::{Row, Sql, sql},
    store::Store,
};

const INSTANCES_AT_ONCE: u64 = 50;
/// An instance that has had more journal entries than this is emptied bit by bit before it is
/// removed.
const SMALL: u64 = 50;

/// An instance with an open effect, an unfinished task or a waiting event stays, however old it is.
const IS_AT_REST: &str = "NOT EXISTS (SELECT 1 FROM @effects e
        WHERE e.tenant = i.tenant AND e.instance = i.instance AND e.is_open = 1)
    AND NOT EXISTS (SELECT 1 FROM @tasks t
        WHERE t.tenant = i.tenant AND t.instance = i.instance AND t.is_open = 1)
    AND NOT EXISTS (SELECT 1 FROM @waiting w
        WHERE w.tenant = i.tenant AND w.instance = i.instance)";

/// How far a pass over the expired instances has come.
pub struct RemovalCursor {
    remove_at: Time,
    tenant: String,
    instance: Hash,
}

/// An instance as it was found. If a commit changes its stamp meanwhile, it is left to the next
/// pass.
struct Expired {
    hash: Hash,
    stamp: i64,
}

impl Store {
    /// Removes the next few that are due. `None` once there are no more.
    pub async fn remove_expired(
        &self,
        now: Time,
        after: Option<RemovalCursor>,
    ) -> Result<Option<RemovalCursor>> {
        let after = after.map_or_else(Sql::default, |last| {
            let clause = "AND (remove_at, tenant, instance) > (?, ?, ?)";
            sql!(clause, last.remove_at, last.tenant, last.instance)
        });
        let select = format!(
            "SELECT remove_at, tenant, instance, stamp, CASE WHEN {IS_AT_REST} THEN record END
             FROM @instances i WHERE remove_at <= ?"
        );
        let order = "ORDER BY remove_at, tenant, instance LIMIT ?";
        let select = sql!(select, now)
            .then(after)
            .then(sql!(order, INSTANCES_AT_ONCE));
        let found = self.db.rows(select).await?;
        let mut by_tenant: BTreeMap<&str, Vec<Expired>> = BTreeMap::new();
        for row in &found {
            let Some(instance) = row.optional_record::<Instance>(4)? else {
                continue;
            };
            // It has yet to report to a parent.
            if instance.parents.unsettled().next().is_some() {
                continue;
            }
            let tenant = row.get(1)?;
            let expired = Expired {
                hash: row.hash(2)?,
                stamp: row.get(3)?,
            };
            if instance.counts.entries > SMALL {
                self.delete_in_batches(tenant, &expired, now).await?;
            }
            by_tenant.entry(tenant).or_default().push(expired);
        }
        for (tenant, expired) in by_tenant {
            self.remove(tenant, &expired, now).await?;
        }
        let cursor = |last: &Row| {
            Ok(RemovalCursor {
                remove_at: last.time(0)?,
                tenant: last.get(1)?,
                instance: last.hash(2)?,
            })
        };
        found.last().map(cursor).transpose()
    }

    async fn remove(&self, tenant: &str, expired: &[Expired], now: Time) -> Result<()> {
        let mut tx = self.db.begin(TxLock::Shared(tenant)).await?;
        let removed = remove_instances(&mut tx, still_due(tenant, expired, now)).await?;
        if !removed.is_empty() {
            let which = sql!("WHERE tenant = ? AND instance IN", tenant).list(removed);
            self.remove_parts(&mut tx, &which, now).await?;
        }
        tx.commit().await
    }

    /// Leaves so little of a long-lived instance that one short transaction can remove it.
    async fn delete_in_batches(&self, tenant: &str, expired: &Expired, now: Time) -> Result<()> {
        let parts = [
            ("journal", "number", ""),
            ("effects", "id", "AND is_open = 0"),
            ("tasks", "id", "AND is_open = 0"),
            ("precedents", "identity", ""),
        ];
        let lock = TxLock::Shared(tenant);
        let due = still_due(tenant, std::slice::from_ref(expired), now);
        let instance = sql!("SELECT instance FROM @instances").then(due);
        let keys_of = |table: &str, key: &str| {
            let select = format!("SELECT tenant, instance, {key} FROM @{table}");
            sql!(select)
                .then(sql!("WHERE tenant = ? AND instance =", tenant))
                .subquery(instance.clone())
        };
        for (table, key, condition) in parts {
            let delete = format!("DELETE FROM @{table} WHERE (tenant, instance, {key}) IN");
            let limit = sql!(format!("{condition} LIMIT ?"), ROWS_AT_ONCE);
            let delete = sql!(delete).subquery(keys_of(table, key).then(limit));
            self.db.write_in_batches(lock, delete).await?;
        }
        let some = keys_of("receipts", "event").then(sql!("LIMIT ?", ROWS_AT_ONCE));
        let some = sql!("WHERE (tenant, instance, event) IN").subquery(some);
        loop {
            let mut tx = self.db.begin(lock).await?;
            let found = self.leave_tombstones(&mut tx, some.clone(), now).await?;
            tx.commit().await?;
            if found == 0 {
                return Ok(());
            }
        }
    }
}

/// Picks those that nothing has touched, and that no activation has given longer. The `+ 0` keeps
/// the planner off the index of everything that is due.
///
/// While an activation's job is unfinished, `remove_at` may stem from a shorter `keep_for`, so its
/// workflow waits.
fn still_due(tenant: &str, expired: &[Expired], now: Time) -> Sql {
    let is_due = "WHERE tenant = ? AND remove_at + 0 <= ? AND instance IN";
    let has_no_job = "AND workflow NOT IN
        (SELECT workflow FROM @jobs WHERE tenant = ? AND kind = ?)";
    sql!(is_due, tenant, now)
        .list(expired.iter().map(|instance| instance.hash))
        .then(sql!("AND stamp IN"))
        .list(expired.iter().map(|instance| instance.stamp))
        .then(sql!(has_no_job, tenant, CatchUp::KIND))
}
