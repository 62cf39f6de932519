//! The deliveries that a hook has not taken, and the requests that it has rejected.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Result;
use stateward_rules::Time;

use super::{failure::Failure, waits::Waiting};
use crate::{
    deliveries::{
        DeliveryRecord,
        DeliveryStatus::{Kept, Queued},
    },
    sql::{Sql, sql},
    store::Store,
};

/// The latest requests to a hook, in real time.
#[derive(Default)]
pub struct LastRequests {
    pub verified_at: Time,
    pub rejected: Option<Failure>,
}

impl Store {
    /// Those with deliveries that are queued or kept.
    pub async fn hooks_with_backlog(&self, tenant: &str) -> Result<BTreeSet<String>> {
        let mut hooks = BTreeSet::new();
        for which in [format!("status = {Queued}"), "cause IS NOT NULL".into()] {
            let select = format!("SELECT hook FROM @deliveries WHERE tenant = ? AND {which}");
            hooks.extend(self.distinct("hook", sql!(select, tenant)).await?);
        }
        Ok(hooks)
    }

    /// It has an error if any of them has been tried, and was not taken.
    pub async fn hook_backlog(&self, tenant: &str, hook: &str, most: u64) -> Result<Waiting> {
        let rows = |which: &str| {
            let rows = format!("FROM @deliveries WHERE tenant = ? AND hook = ? AND {which}");
            sql!(rows, tenant, hook)
        };
        let queued = rows(&format!("status = {Queued}"));
        let with_cause = rows("cause IS NOT NULL");
        let kept = sql!(format!(
            "SELECT count(CASE WHEN status = {Kept} THEN 1 END) FROM"
        ))
        .subquery(
            sql!("SELECT status")
                .then(with_cause.clone())
                .then(sql!("LIMIT ?", most)),
        )
        .then(sql!("found"));
        let mut ends = Vec::from_iter(self.first_by("due_at", queued.clone()).await?);
        let causes = sql!("SELECT cause").then(with_cause);
        let mut latest = None;
        for cause in self.distinct("cause", causes).await? {
            let rows = || rows("cause =").then(sql!("?", &cause));
            ends.extend(self.first_by("position", rows()).await?);
            let last = self.first_by("position DESC", rows()).await?;
            latest = latest
                .into_iter()
                .chain(last)
                .max_by_key(|it| it.received_at);
        }
        Ok(Waiting {
            count: self.count_up_to(most, queued).await? + self.db.count(kept).await?,
            since: ends.iter().map(|record| record.received_at).min(),
            error: latest.and_then(|it| Some(Failure::new(it.received_at, &it.reason?))),
        })
    }

    async fn first_by(&self, order: &str, rows: Sql) -> Result<Option<DeliveryRecord>> {
        let first = sql!(format!("ORDER BY {order} LIMIT 1"));
        let row = self.db.row(sql!("SELECT record").then(rows).then(first));
        row.await?.map_or(Ok(None), |row| row.optional_record(0))
    }

    /// Makes due the first of a hook's queued deliveries. Each is tried within a minute or two
    /// anyway.
    pub async fn hurry_deliveries(&self, tenant: &str, hook: &str, most: u64) -> Result<()> {
        let mut tx = self.begin_shared(tenant).await?;
        let queued = format!(
            "SELECT position FROM @deliveries WHERE tenant = ? AND hook = ? AND status = {Queued}
             AND due_at > 0 ORDER BY due_at LIMIT ?"
        );
        let queued = sql!(queued, tenant, hook, most).then(tx.row_lock("FOR UPDATE SKIP LOCKED"));
        let update = sql!("UPDATE @deliveries SET due_at = 0 WHERE position IN");
        tx.run(update.subquery(queued)).await?;
        tx.commit().await
    }

    /// By hook.
    pub async fn last_requests(&self, tenant: &str) -> Result<BTreeMap<String, LastRequests>> {
        let select = "SELECT hook, outcome, reason, last_at, detail FROM @delivery_counts
            WHERE tenant = ? ORDER BY last_at";
        let mut hooks = BTreeMap::<String, LastRequests>::new();
        for row in self.db.rows(sql!(select, tenant)).await? {
            let last = hooks.entry(row.get(0)?).or_default();
            if row.get::<&str>(1)? == "rejected" {
                last.rejected = Some(Failure {
                    at: row.time(3)?,
                    reason: row.get(2)?,
                    detail: row.get(4)?,
                });
            } else {
                last.verified_at = row.time(3)?;
            }
        }
        Ok(hooks)
    }
}
