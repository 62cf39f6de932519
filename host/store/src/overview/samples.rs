//! The figures behind the charts, and when each resource last answered. Hosts gather them in memory
//! and add them every few seconds.

use std::{collections::BTreeMap, sync::Arc};

use stateward_base::Result;
use stateward_rules::{Span, Time};

use crate::{
    erase::ROWS_AT_ONCE,
    lock::TxLock,
    sql::{Row, Sql, row_type, sql},
    store::Store,
};

const CALLS_KEPT: Span = Span::days(30);

/// One resource's figures for one period.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sample {
    /// Calls that were answered, or a workflow's steps.
    pub done: u64,
    /// Calls that failed, or a workflow's effects that did.
    pub failed: u64,
    /// The most that was seen waiting.
    pub waiting: u64,
}

/// In real time. The start of time is never.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LastCalls {
    pub answered_at: Time,
    pub failed_at: Time,
}

/// What one host has to add for one resource.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub sample: Sample,
    pub calls: LastCalls,
}

row_type! {
    struct SampleRow<'a> {
        tenant: &'a str,
        at: Time,
        resource: &'a str,
        done: u64,
        failed: u64,
        waiting: u64,
    }
    const ADD = "INSERT INTO @health_samples AS old (tenant, at, resource, done, failed, waiting)
        {values} ON CONFLICT (tenant, at, resource) DO UPDATE
        SET done = old.done + excluded.done, failed = old.failed + excluded.failed,
        waiting = CASE WHEN excluded.waiting > old.waiting
            THEN excluded.waiting ELSE old.waiting END";
}

row_type! {
    struct LastCallsRow<'a> {
        tenant: &'a str,
        resource: &'a str,
        answered_at: Time,
        failed_at: Time,
    }
    const RAISE = "INSERT INTO @last_calls AS old (tenant, resource, answered_at, failed_at)
        {values} ON CONFLICT (tenant, resource) DO UPDATE
        SET answered_at = CASE WHEN excluded.answered_at > old.answered_at
            THEN excluded.answered_at ELSE old.answered_at END,
        failed_at = CASE WHEN excluded.failed_at > old.failed_at
            THEN excluded.failed_at ELSE old.failed_at END";
}

impl Store {
    /// Adds the tallies, by tenant and resource, to the period that begins `at`. Those of an erased
    /// tenant are dropped. Returns the tenants that were being changed, of which nothing is stored.
    pub async fn add_tallies(
        &self,
        at: Time,
        tallies: &BTreeMap<Arc<str>, BTreeMap<String, Tally>>,
    ) -> Result<Vec<Arc<str>>> {
        let tenants = Vec::from_iter(tallies.keys().cloned());
        let mut tx = self.db.begin(TxLock::TryShared(&tenants)).await?;
        let live = sql!("SELECT tenant FROM @tenants WHERE erasing = 0 AND tenant IN");
        let live = live.list(&tenants).then(sql!("ORDER BY tenant"));
        let mut samples = Vec::new();
        let mut calls = Vec::new();
        // Every host writes in this order, so none waits for another in a circle.
        for row in tx.rows(live).await? {
            let tenant: &str = row.get(0)?;
            if tx.missed_lock(tenant) {
                continue;
            }
            for (resource, tally) in &tallies[tenant] {
                let sample = SampleRow {
                    tenant,
                    at,
                    resource,
                    done: tally.sample.done,
                    failed: tally.sample.failed,
                    waiting: tally.sample.waiting,
                };
                let last = LastCallsRow {
                    tenant,
                    resource,
                    answered_at: tally.calls.answered_at,
                    failed_at: tally.calls.failed_at,
                };
                samples.extend((tally.sample != Sample::default()).then(|| sample.values()));
                calls.extend((tally.calls != LastCalls::default()).then(|| last.values()));
            }
        }
        tx.run_for(SampleRow::ADD, samples).await?;
        tx.run_for(LastCallsRow::RAISE, calls).await?;
        let missed = tenants.iter().filter(|tenant| tx.missed_lock(tenant));
        let missed = missed.cloned().collect();
        tx.commit().await.map(|()| missed)
    }

    /// With each, the start of its period and its resource.
    pub async fn samples(&self, tenant: &str, from: Time) -> Result<Vec<(Time, String, Sample)>> {
        let select = "SELECT at, resource, done, failed, waiting FROM @health_samples
            WHERE tenant = ? AND at >= ?";
        let read = |row: &Row| {
            let sample = Sample {
                done: row.count(2)?,
                failed: row.count(3)?,
                waiting: row.count(4)?,
            };
            Ok((row.time(0)?, row.get(1)?, sample))
        };
        let rows = self.db.rows(sql!(select, tenant, from)).await?;
        rows.iter().map(read).collect()
    }

    /// Removes the samples from `before`, and the last calls that are long past.
    pub async fn prune_samples(&self, before: Time, real_now: Time) -> Result<()> {
        let old = sql!("at < ?", before);
        self.remove_where("health_samples", "tenant, at, resource", old)
            .await?;
        let before = real_now.before(CALLS_KEPT);
        let old = sql!("answered_at < ? AND failed_at < ?", before, before);
        self.remove_where("last_calls", "tenant, resource", old)
            .await
    }

    async fn remove_where(&self, table: &str, key: &str, condition: Sql) -> Result<()> {
        let select = sql!(format!("SELECT {key} FROM @{table} WHERE")).then(condition);
        let first = |most: u64| select.clone().then(sql!("LIMIT ?", most));
        if self.db.row(first(1)).await?.is_none() {
            return Ok(());
        }
        let delete = sql!(format!("DELETE FROM @{table} WHERE ({key}) IN"));
        let delete = delete.subquery(first(ROWS_AT_ONCE));
        self.db.write_in_batches(TxLock::None, delete).await
    }

    /// By resource.
    pub async fn last_calls(&self, tenant: &str) -> Result<BTreeMap<String, LastCalls>> {
        let select = "SELECT resource, answered_at, failed_at FROM @last_calls WHERE tenant = ?";
        let read = |row: &Row| {
            let calls = LastCalls {
                answered_at: row.time(1)?,
                failed_at: row.time(2)?,
            };
            Ok((row.get(0)?, calls))
        };
        let rows = self.db.rows(sql!(select, tenant)).await?;
        rows.iter().map(read).collect()
    }
}
