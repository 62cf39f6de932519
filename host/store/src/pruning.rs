//! Bounding the history of instances that never end, and forgetting ids that nobody can send again.
//!
//! One pass follows the journal as it ages, so finding what to prune costs nothing on a step's way.

use std::collections::BTreeMap;

use stateward_base::{Hash, Result, short_hash};
use stateward_rules::{Effect, JournalRecord, Span, Status, Time};

use crate::{
    commit::{
        AuditEntry,
        rows::{DedupOutcome, SucceededIn},
    },
    db::Tx,
    erase::{IDS_LAST, ROWS_AT_ONCE},
    feed::ERASURE,
    lock::TxLock,
    sql::{PerRow, Row, Value, sql},
    store::Store,
};

/// The journal's position up to which entries have been seen to age.
const SETTING: &str = "journal_aged";
const ENTRIES_AT_ONCE: u64 = 250;
/// The same for the audit trail.
const AUDIT_SETTING: &str = "audit_aged";
const USES_LAST: Span = Span::days(90);
const DROP_PAYLOAD: PerRow = PerRow(
    "UPDATE @effects SET payload = NULL {from} WHERE tenant = $1 AND id = $2 AND is_open + 0 = 0",
);

/// A stretch of the journal that has grown old.
pub struct PruneBatch {
    from: String,
    through: u64,
    /// By tenant and instance, its last entry in the stretch.
    pub last_entries: BTreeMap<(String, Hash), AgedEntry>,
}

#[derive(Clone, Copy)]
pub struct AgedEntry {
    pub number: u64,
    position: u64,
}

impl Store {
    /// The next entries that were written by `horizon`, if there are any.
    pub async fn next_prune_batch(&self, horizon: Time) -> Result<Option<PruneBatch>> {
        let from = self.setting_or(SETTING, "0").await?;
        let select = "SELECT position, at, tenant, instance, number, is_step FROM @journal
            WHERE position > ? ORDER BY position LIMIT ?";
        let select = sql!(select, from.parse::<u64>().unwrap_or(0), ROWS_AT_ONCE);
        let rows = self.db.rows(select).await?;
        let mut batch = PruneBatch {
            from,
            through: 0,
            last_entries: BTreeMap::new(),
        };
        for row in &rows {
            if row.time(1)? > horizon {
                break;
            }
            batch.through = row.count(0)?;
            // However late a reader of the feed comes, it must hear of an erasure.
            if row.count(5)? == ERASURE {
                continue;
            }
            let entry = AgedEntry {
                number: row.count(4)?,
                position: batch.through,
            };
            batch
                .last_entries
                .insert((row.get(2)?, row.hash(3)?), entry);
        }
        Ok(Some(batch).filter(|batch| batch.through > 0))
    }

    /// Moves the pass beyond this stretch, unless another host has.
    pub async fn finish_prune_batch(&self, batch: PruneBatch) -> Result<()> {
        self.drop_failed_payloads(&batch).await?;
        self.replace_setting(SETTING, &batch.from, &batch.through.to_string())
            .await
            .map(drop)
    }

    /// An effect that failed in this stretch has kept its payload so that it could be sent again.
    async fn drop_failed_payloads(&self, batch: &PruneBatch) -> Result<()> {
        let select = "SELECT tenant, record FROM @journal
            WHERE position > ? AND position <= ? AND is_step = 0 AND record LIKE '%failed%'";
        let from = batch.from.parse::<u64>().unwrap_or(0);
        let mut expired = Vec::new();
        for entry in self.db.rows(sql!(select, from, batch.through)).await? {
            let JournalRecord::Ending {
                effect: id,
                status: Status::Failed,
                ..
            } = entry.record(1)?
            else {
                continue;
            };
            let tenant: &str = entry.get(0)?;
            let select = "SELECT record FROM @effects
                WHERE tenant = ? AND id = ? AND payload IS NOT NULL";
            if let Some(row) = self.db.row(sql!(select, tenant, &id.0)).await?
                && !row.record::<Effect>(0)?.rules.retain
            {
                expired.push(vec![tenant.into(), id.0.into()]);
            }
        }
        if expired.is_empty() {
            return Ok(());
        }
        let mut tx = self.db.begin(TxLock::None).await?;
        tx.run_for(DROP_PAYLOAD, expired).await?;
        tx.commit().await
    }

    /// Drops all but `kept` of the instance's entries up to `last`, and the ended effects and
    /// finished tasks that they refer to. Their events' dedup records are kept until they expire.
    pub async fn prune(
        &self,
        tenant: &str,
        instance: Hash,
        last: AgedEntry,
        kept: u64,
    ) -> Result<()> {
        let Some(through) = last.number.checked_sub(kept).filter(|through| *through > 0) else {
            return Ok(());
        };
        // The position keeps it off an instance that was erased and made again meanwhile.
        let oldest = sql!(
            "DELETE FROM @journal WHERE position IN
             (SELECT position FROM @journal WHERE tenant = ? AND instance = ?
              AND number <= ? AND position + 0 < ? ORDER BY number LIMIT ?)
             RETURNING record",
            tenant,
            instance,
            through,
            last.position,
            ENTRIES_AT_ONCE
        );
        loop {
            let mut tx = self.db.begin(TxLock::Shared(tenant)).await?;
            let dropped = tx.rows(oldest.clone()).await?;
            prune_subjects(&mut tx, tenant, instance, &dropped).await?;
            tx.commit().await?;
            if (dropped.len() as u64) < ENTRIES_AT_ONCE {
                return Ok(());
            }
        }
    }

    /// Drops the audit trail's entries on uses of secrets, of which each attempt adds some, once
    /// they are old.
    pub async fn prune_uses(&self, now: Time) -> Result<()> {
        loop {
            let from = self.setting_or(AUDIT_SETTING, "0").await?;
            let select =
                "SELECT position, record FROM @audit WHERE position > ? ORDER BY position LIMIT ?";
            let select = sql!(select, from.parse::<u64>().unwrap_or(0), ROWS_AT_ONCE);
            let mut uses = Vec::new();
            let mut through = None;
            for row in self.db.rows(select).await? {
                let position = row.count(0)?;
                let entry: AuditEntry = row.record(1)?;
                if now.since(entry.at) < USES_LAST {
                    break;
                }
                uses.extend((entry.action == "use").then_some(position));
                through = Some(position);
            }
            let Some(through) = through else {
                return Ok(());
            };
            if !uses.is_empty() {
                let delete = sql!("DELETE FROM @audit WHERE position IN").list(uses);
                self.db.write(TxLock::None, delete).await?;
            }
            self.replace_setting(AUDIT_SETTING, &from, &through.to_string())
                .await?;
        }
    }

    /// Forgets some of the ids whose time is up. False once there are none.
    pub async fn forget_ids(&self, now: Time) -> Result<bool> {
        let expired = sql!(
            "SELECT tenant, instance, event FROM @receipts WHERE expires_at <= ? LIMIT ?",
            now,
            ROWS_AT_ONCE
        );
        if self.db.rows(expired.clone()).await?.is_empty() {
            return Ok(false);
        }
        // Asked again of each row, since its id may be used anew while this waits for it.
        let delete = "DELETE FROM @receipts
            WHERE expires_at + 0 <= ? AND (tenant, instance, event) IN";
        let delete = sql!(delete, now).subquery(expired);
        self.db.write(TxLock::None, delete).await.map(|_| true)
    }
}

/// Removes, or lets expire, what the dropped entries of the journal were about.
async fn prune_subjects(tx: &mut Tx, tenant: &str, instance: Hash, dropped: &[Row]) -> Result<()> {
    let mut events: Vec<Value> = Vec::new();
    let mut effects = Vec::new();
    let mut identities = Vec::new();
    let mut tasks = Vec::new();
    for row in dropped {
        match row.record(0)? {
            JournalRecord::Step(step) => events.push(short_hash(&[&step.event_id]).into()),
            JournalRecord::Ending {
                effect, identity, ..
            } => {
                effects.push(effect.0.into());
                identities.push(short_hash(&[&identity.kind, &identity.label]).into());
            }
            JournalRecord::Task { task, .. } => tasks.push(task.0.into()),
        }
    }
    let expire = "UPDATE @receipts SET expires_at = at + ? WHERE tenant = ? AND instance = ?
        AND answer IS NOT NULL AND outcome <> ? AND event IN";
    let expire = sql!(
        expire,
        IDS_LAST.millis(),
        tenant,
        instance,
        DedupOutcome::Queued
    );
    let delete_ended = |table: &str| {
        let delete = format!("DELETE FROM @{table} WHERE tenant = ? AND is_open + 0 = 0 AND id IN");
        sql!(delete, tenant)
    };
    // A success is remembered for good, or its label could be sent again.
    let forget = "DELETE FROM @precedents
        WHERE tenant = ? AND instance = ? AND succeeded_in = ? AND identity IN";
    let forget = sql!(forget, tenant, instance, SucceededIn(None));
    let changes = [
        (expire, events),
        (delete_ended("effects"), effects),
        (delete_ended("tasks"), tasks),
        (forget, identities),
    ];
    for (change, keys) in changes.into_iter().filter(|(_, keys)| !keys.is_empty()) {
        tx.run(change.list(keys)).await?;
    }
    Ok(())
}
