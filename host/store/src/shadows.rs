//! A workflow's shadow: its version, its counts and its latest differences.

use stateward_base::{Hash, Result};
use stateward_rules::{
    Instance, Time,
    shadow::{Difference, Tally},
};

use crate::{
    config::apply,
    db::Tx,
    new_version::NewVersion,
    resources::{Edit, Kind},
    sql::{Sql, encode, sql},
    store::Store,
};

pub const DIFFERENCES_KEPT: usize = 50;

/// A difference, and its instance as of the step.
pub struct Found {
    pub instance: Hash,
    /// `None` if the step was to create it.
    pub created_at: Option<Time>,
    pub difference: Difference,
}

impl Store {
    /// Stores `edits`, and starts the counts anew unless they are those of the shadow `id`. False,
    /// with nothing stored, if the tenant is no longer at `epoch`.
    pub async fn begin_shadow(
        &self,
        (tenant, epoch): (&str, i64),
        id: u32,
        version: NewVersion<'_>,
        edits: Vec<Edit>,
    ) -> Result<bool> {
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else {
            return Ok(false);
        };
        let workflow = version.workflow;
        version.insert(&mut tx, tenant, false).await?;
        let same = sql!("SELECT 1 FROM @shadows").then(of(tenant, workflow));
        if tx.row(same.then(sql!("AND id = ?", id))).await?.is_none() {
            remove(&mut tx, tenant, workflow).await?;
            let insert = "INSERT INTO @shadows (tenant, workflow, id, record) VALUES (?, ?, ?, ?)";
            tx.run(sql!(
                insert,
                tenant,
                workflow,
                id,
                encode(&Tally::default())
            ))
            .await?;
        }
        apply(&mut tx, tenant, edits).await?;
        tx.commit().await.map(|()| true)
    }

    /// False, with nothing stored, if the tenant is no longer at `epoch`.
    pub async fn end_shadow(
        &self,
        (tenant, epoch): (&str, i64),
        workflow: &str,
        audit: Edit,
    ) -> Result<bool> {
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else {
            return Ok(false);
        };
        remove(&mut tx, tenant, workflow).await?;
        apply(&mut tx, tenant, vec![audit]).await?;
        tx.commit().await.map(|()| true)
    }

    /// Adds to the shadow `id`, unless that has ended. `found` is oldest first.
    pub async fn record_shadow(
        &self,
        (tenant, workflow): (&str, &str),
        id: u32,
        more: Tally,
        found: Vec<Found>,
    ) -> Result<()> {
        let mut tx = self.begin_shared(tenant).await?;
        let this = || of(tenant, workflow).then(sql!("AND id = ?", id));
        let select = sql!("SELECT record, coalesce(erased_at, 0) FROM @shadows").then(this());
        let Some(row) = tx.row(select.then(tx.row_lock("FOR UPDATE"))).await? else {
            return tx.commit().await;
        };
        let mut tally: Tally = row.record(0)?;
        let erased_at = row.time(1)?;
        tally.add(more);
        let update = sql!("UPDATE @shadows SET record = ?", encode(&tally));
        tx.run(update.then(this())).await?;
        let first = tally.differing + 1 - found.len() as u64;
        for (number, found) in (first..).zip(found) {
            let is_shown =
                found.difference.at > erased_at && is_there(&mut tx, tenant, &found).await?;
            let (instance, difference) = match is_shown {
                true => (found.instance.to_vec(), found.difference),
                false => (Vec::new(), found.difference.anonymous()),
            };
            let insert = "INSERT INTO @shadow_differences
                (tenant, workflow, number, instance, record) VALUES (?, ?, ?, ?, ?)";
            let record = encode(&difference);
            tx.run(sql!(insert, tenant, workflow, number, instance, record))
                .await?;
        }
        let oldest = tally.differing.saturating_sub(DIFFERENCES_KEPT as u64);
        let delete = sql!("DELETE FROM @shadow_differences").then(of(tenant, workflow));
        tx.run(delete.then(sql!("AND number <= ?", oldest))).await?;
        tx.commit().await
    }

    /// Has the tenant's shadows store no values from the steps up to `now`. Those may still wait
    /// in any host's queue, with a person in them who is being erased.
    pub async fn withhold_from_shadows(&self, tenant: &str, now: Time) -> Result<()> {
        let mut tx = self.begin_shared(tenant).await?;
        let update = "UPDATE @shadows SET erased_at = ? WHERE tenant = ?";
        tx.run(sql!(update, now, tenant)).await?;
        tx.commit().await
    }

    /// The counts, and the differences with the newest first.
    pub async fn shadow(&self, tenant: &str, workflow: &str) -> Result<(Tally, Vec<Difference>)> {
        let select = sql!("SELECT CAST(0 AS BIGINT), record FROM @shadows")
            .then(of(tenant, workflow))
            .then(sql!(
                "UNION ALL SELECT number, record FROM @shadow_differences"
            ))
            .then(of(tenant, workflow))
            .then(sql!("ORDER BY 1 DESC"));
        let mut rows = self.db.rows(select).await?;
        let tally = rows.pop().map(|row| row.record(1)).transpose()?;
        let differences = rows.iter().map(|row| row.record(1));
        Ok((
            tally.unwrap_or_default(),
            differences.collect::<Result<_>>()?,
        ))
    }
}

/// Whether its instance has not been erased. The lock makes an erasure wait, and then find the row.
async fn is_there(tx: &mut Tx, tenant: &str, found: &Found) -> Result<bool> {
    let select = "SELECT record FROM @instances WHERE tenant = ? AND instance = ?";
    let select = sql!(select, tenant, found.instance).then(tx.row_lock("FOR KEY SHARE"));
    let row = tx.row(select).await?;
    let instance: Option<Instance> = row.map(|row| row.record(0)).transpose()?;
    Ok(instance.is_some_and(|it| found.created_at.is_none_or(|at| at == it.created_at)))
}

/// Ends the workflow's shadow, if it has one. `tx` raises the tenant's epoch.
pub(super) async fn remove(tx: &mut Tx, tenant: &str, workflow: &str) -> Result<()> {
    for table in ["shadows", "shadow_differences"] {
        let delete = sql!(format!("DELETE FROM @{table}"));
        tx.run(delete.then(of(tenant, workflow))).await?;
    }
    let delete = "DELETE FROM @resources WHERE tenant = ? AND kind = ? AND name = ?";
    let delete = sql!(delete, tenant, Kind::Shadow.as_str(), workflow);
    tx.run(delete).await.map(drop)
}

fn of(tenant: &str, workflow: &str) -> Sql {
    sql!("WHERE tenant = ? AND workflow = ?", tenant, workflow)
}
