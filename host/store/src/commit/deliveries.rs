//! The writes that every webhook delivery makes. They share the writer's transactions with the
//! instances' commits.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use stateward_base::{Hash, Result};

use crate::{
    db::Tx,
    sql::{PerRow, Value},
};

/// A delivery that comes again is queued again if it was not taken (1, 3 and 4), or if it was taken
/// (2) by the instance that it would go to now, which then knows its id. One that was ignored
/// (3) for want of a run has its `content`, and stays ignored.
const UPSERT: PerRow = PerRow(
    "INSERT INTO @deliveries AS old (tenant, hook, stamp, digest, variant, status, cause, workflow,
        instance, content, due_at, pause, expires_at, is_lasting, record, request) {values}
    ON CONFLICT (tenant, hook, digest) DO UPDATE SET stamp = excluded.stamp, status = 0,
        workflow = excluded.workflow, instance = excluded.instance, content = excluded.content,
        due_at = excluded.due_at, pause = excluded.pause, record = excluded.record,
        request = excluded.request,
        expires_at = CASE WHEN old.status = 2 THEN old.expires_at ELSE excluded.expires_at END
    WHERE excluded.status = 0 AND old.variant = excluded.variant AND (old.status IN (1, 4)
        OR (old.status = 3 AND old.content IS NULL)
        OR (old.status = 2 AND old.instance = excluded.instance
            AND old.content = excluded.content))",
);

/// Another host may have been refused, and kept it, while this one got it taken.
const UPDATE: PerRow = PerRow(
    "UPDATE @deliveries SET status = $3, workflow = $4, instance = $5, content = $6, record = $7,
        due_at = 0, cause = CASE WHEN $3 = 0 THEN cause END,
        request = CASE WHEN $3 = 0 THEN request END {from}
    WHERE position = $1 AND stamp = $2 AND status < 2",
);

pub struct DeliveryWrite {
    pub tenant: Arc<str>,
    /// Random. It is among the transaction's stamps if this write was carried out.
    pub stamp: i64,
    pub change: DeliveryChange,
}

pub enum DeliveryChange {
    /// Rows by their digests, in order. It is carried out only while the tenant is at `epoch`.
    Insert {
        epoch: i64,
        rows: Vec<(Hash, Vec<Value>)>,
    },
    Update(Vec<Value>),
}

/// Returns the stamps of the writes that it carried out, and of the rows that it inserted.
pub async fn store(
    tx: &mut Tx,
    epochs: &BTreeMap<String, i64>,
    writes: Vec<DeliveryWrite>,
) -> Result<Vec<i64>> {
    let mut stamps = Vec::new();
    let mut updates = Vec::new();
    let mut deliveries = Vec::new();
    for write in writes {
        match write.change {
            DeliveryChange::Update(row) => updates.push(row),
            DeliveryChange::Insert { epoch, .. } if epochs.get(&*write.tenant) != Some(&epoch) => {
                continue;
            }
            DeliveryChange::Insert { rows, .. } => deliveries.push(rows),
        }
        stamps.push(write.stamp);
    }
    // Hosts that lock rows in the same order seldom deadlock.
    updates.sort_by_key(|row| row[0].integer());
    deliveries.sort_by_key(|rows| rows.first().map(|(digest, _)| *digest));
    // PostgreSQL refuses a statement that would change one row twice.
    let mut digests = HashSet::new();
    let rows = deliveries.into_iter().flatten();
    let rows = rows.filter_map(|(digest, row)| digests.insert(digest).then_some(row));
    let rows = Vec::from_iter(rows);
    tx.run_for(UPDATE, updates).await?;
    stamps.extend(tx.stamp(UPSERT, rows).await?);
    Ok(stamps)
}
