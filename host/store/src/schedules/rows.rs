//! A schedule's rows, as they are read and written. Its task is written with them, so it is open
//! exactly while the schedule has refused runs.

use stateward_base::{Address, Error, Result};
use stateward_rules::{
    TaskStatus, Time,
    schedule::{RunRecord, Schedule},
};

use crate::{
    db::Tx,
    incidents::Incident,
    sql::{PerRow, Row, Sql, encode, sql},
    store::Store,
};

/// How many entries a schedule's log keeps.
pub const SCHEDULE_RUNS_KEPT: u64 = 2_000;
/// Followed by more conditions, it gives what [`StoredSchedule::read`] takes.
pub const SELECT: &str = "SELECT name, stamp, settings, progress FROM @schedules
    WHERE tenant = ? AND settings IS NOT NULL";
const INSERT_RUN: PerRow =
    PerRow("INSERT INTO @schedule_runs (tenant, schedule, number, instance, record) {values}");

/// A schedule, and what its next write is compared with.
pub struct StoredSchedule {
    pub schedule: Schedule,
    pub(super) stamp: i64,
    pub(super) has_task: bool,
}

/// How the audit trail and tasks name a schedule.
pub fn schedule_path(name: &str) -> String {
    format!("schedules/{name}")
}

pub fn select_one(tenant: &str, name: &str) -> Sql {
    sql!(SELECT, tenant).then(sql!("AND name = ?", name.replace('\0', ":")))
}

impl StoredSchedule {
    pub(super) fn read(row: &Row) -> Result<Self> {
        let schedule = Schedule::stored(row.get(0)?, row.record(2)?, row.record(3)?);
        let schedule = schedule.map_err(Error::internal)?;
        Ok(Self {
            stamp: row.get(1)?,
            has_task: !schedule.progress.refused.is_empty(),
            schedule,
        })
    }

    /// Whether its next write opens or withdraws its task, which takes the tenant's exclusive lock.
    pub(super) fn changes_task(&self) -> bool {
        self.has_task == self.schedule.progress.refused.is_empty()
    }
}

impl Store {
    /// Writes its progress, its log and its task. False if the row has changed since it was read.
    pub(super) async fn write_schedule(
        &self,
        tx: &mut Tx,
        tenant: &str,
        stored: &mut StoredSchedule,
        now: Time,
        leased_until: Option<Time>,
    ) -> Result<bool> {
        let schedule = &stored.schedule;
        let stamp = self.system.random() as i64;
        let update = sql!(
            "UPDATE @schedules SET stamp = ?, due_at = ?, leased_until = ?, progress = ?
             WHERE tenant = ? AND name = ? AND stamp = ?",
            stamp,
            schedule.wake_at(now),
            leased_until.unwrap_or_default(),
            encode(&schedule.progress),
            tenant,
            &schedule.name,
            stored.stamp
        );
        if tx.run(update).await? == 0 {
            return Ok(false);
        }
        if stored.changes_task() {
            self.write_task(tx, tenant, schedule, now).await?;
        }
        append_to_log(tx, tenant, schedule).await?;
        stored.stamp = stamp;
        stored.has_task = !stored.schedule.progress.refused.is_empty();
        stored.schedule.log.clear();
        Ok(true)
    }

    async fn write_task(
        &self,
        tx: &mut Tx,
        tenant: &str,
        schedule: &Schedule,
        now: Time,
    ) -> Result<()> {
        let Some(question) = schedule.question() else {
            let resolution = "its refused runs have been sent";
            return withdraw_task(tx, tenant, &schedule.name, resolution, now).await;
        };
        let incident = Incident::of_resource(tenant, schedule_path(&schedule.name));
        let task = self.new_incident_task(&incident, &question, now);
        incident.save(tx, &task, now).await
    }
}

pub async fn withdraw_task(
    tx: &mut Tx,
    tenant: &str,
    name: &str,
    resolution: &str,
    now: Time,
) -> Result<()> {
    let incident = Incident::of_resource(tenant, schedule_path(name));
    let Some(mut task) = incident.unfinished(tx).await? else {
        return Ok(());
    };
    task.finish(TaskStatus::Withdrawn, resolution, now);
    incident.save(tx, &task, now).await
}

async fn append_to_log(tx: &mut Tx, tenant: &str, schedule: &Schedule) -> Result<()> {
    let Some(last) = schedule.log.last() else {
        return Ok(());
    };
    let name = &schedule.name;
    let row = |entry: &RunRecord| {
        let instance = Address::new(tenant, &*entry.workflow, &*entry.key);
        vec![
            tenant.into(),
            name.into(),
            entry.number.into(),
            instance.hash.into(),
            encode(entry).into(),
        ]
    };
    let rows = Vec::from_iter(schedule.log.iter().map(row));
    tx.run_for(INSERT_RUN, rows).await?;
    if last.number > SCHEDULE_RUNS_KEPT {
        let oldest = "DELETE FROM @schedule_runs WHERE tenant = ? AND schedule = ? AND number <= ?";
        let last_dropped = last.number - SCHEDULE_RUNS_KEPT;
        tx.run(sql!(oldest, tenant, name, last_dropped)).await?;
    }
    Ok(())
}
