//! Changing a schedule. A worker compares and sets. People take the tenant's lock, and a change of
//! the settings also raises its epoch, so that no event of the old settings commits afterwards.

use stateward_base::{Address, Error, Result};
use stateward_rules::{
    Answer, EventOutcome, Reason, Task, TaskId, Time,
    schedule::{Moment, Progress, Schedule, Settings},
};

use super::rows::{StoredSchedule, select_one, withdraw_task};
use crate::{
    commit::AuditEntry,
    db::Tx,
    incidents::Incident,
    sql::{encode, sql},
    store::Store,
};

pub enum ScheduleEdit {
    Put {
        settings: Settings,
        /// How many schedules the tenant may have.
        most: u64,
        /// The number of the last restore.
        restore: u32,
    },
    Delete,
}

impl Store {
    /// Stores a worker's progress. False if the schedule has changed since it was read.
    pub async fn save_schedule(
        &self,
        tenant: &str,
        stored: &mut StoredSchedule,
        now: Time,
        leased_until: Option<Time>,
    ) -> Result<bool> {
        let mut tx = match stored.changes_task() {
            true => self.begin_exclusive(tenant).await?,
            false => self.begin_shared(tenant).await?,
        };
        let is_saved = self
            .write_schedule(&mut tx, tenant, stored, now, leased_until)
            .await?;
        tx.commit().await.map(|()| is_saved)
    }

    /// False, with nothing stored, if the tenant is no longer at `epoch`.
    pub async fn edit_schedule(
        &self,
        (tenant, epoch): (&str, i64),
        name: &str,
        edit: ScheduleEdit,
        moment: Moment,
        audit: AuditEntry,
    ) -> Result<bool> {
        let now = moment.now;
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else {
            return Ok(false);
        };
        let mut stored = load(&mut tx, tenant, name).await?;
        if let Some(stored) = &mut stored {
            settle_sending(self, &mut tx, tenant, &mut stored.schedule, now).await?;
        }
        match (edit, stored) {
            (ScheduleEdit::Put { settings, .. }, Some(mut stored)) => {
                let update = "UPDATE @schedules SET settings = ? WHERE tenant = ? AND name = ?";
                tx.run(sql!(update, encode(&settings), tenant, name))
                    .await?;
                let replaced = stored.schedule.replace(settings, moment);
                replaced.map_err(Error::invalid)?;
                self.write_schedule(&mut tx, tenant, &mut stored, now, None)
                    .await?;
            }
            (
                ScheduleEdit::Put {
                    settings,
                    most,
                    restore,
                },
                None,
            ) => {
                check_room(&mut tx, tenant, most).await?;
                let mut left = remains(&mut tx, tenant, name).await?;
                left.restore.0 = restore;
                let schedule = Schedule::new(name, settings, left, now).map_err(Error::invalid)?;
                self.insert_schedule(&mut tx, tenant, &schedule, now)
                    .await?;
            }
            (ScheduleEdit::Delete, Some(stored)) => {
                self.delete_schedule(&mut tx, tenant, &stored.schedule, now)
                    .await?;
            }
            (ScheduleEdit::Delete, None) => return Err(Error::not_found("schedule", name)),
        }
        tx.run(audit.insert(tenant)).await?;
        tx.commit().await.map(|()| true)
    }

    /// Stores what `request` makes of a schedule, with the audit entry that it returns, if any.
    pub async fn request_of_schedule<T>(
        &self,
        tenant: &str,
        name: &str,
        now: Time,
        request: impl FnOnce(&mut Schedule) -> Result<(T, Option<AuditEntry>)>,
    ) -> Result<T> {
        let mut tx = self.begin_exclusive(tenant).await?;
        let stored = load(&mut tx, tenant, name).await?;
        let mut stored = stored.ok_or_else(|| Error::not_found("schedule", name))?;
        let (result, audit) = request(&mut stored.schedule)?;
        if let Some(audit) = audit {
            self.write_schedule(&mut tx, tenant, &mut stored, now, None)
                .await?;
            tx.run(audit.insert(tenant)).await?;
        }
        tx.commit().await.map(|()| result)
    }

    /// Finishes a schedule's task by `act`, and has `settle` deal with its refused runs.
    pub async fn finish_schedule_task(
        &self,
        (tenant, name): (&str, &str),
        id: &TaskId,
        now: Time,
        act: impl FnOnce(&mut Task) -> Result<(), Reason>,
        settle: impl FnOnce(&mut Schedule) -> Result<()>,
    ) -> Result<Task> {
        let mut tx = self.begin_exclusive(tenant).await?;
        let task = Incident::act(&mut tx, tenant, id, now, act).await?;
        let stored = load(&mut tx, tenant, name).await?;
        let mut stored = stored.ok_or_else(|| Error::not_found("schedule", name))?;
        settle(&mut stored.schedule)?;
        stored.has_task = false;
        self.write_schedule(&mut tx, tenant, &mut stored, now, None)
            .await?;
        tx.commit().await.map(|()| task)
    }

    async fn insert_schedule(
        &self,
        tx: &mut Tx,
        tenant: &str,
        schedule: &Schedule,
        now: Time,
    ) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO @schedules (tenant, name, stamp, due_at, leased_until, progress, settings)
             VALUES (?, ?, ?, ?, 0, ?, ?)
             ON CONFLICT (tenant, name) DO UPDATE SET stamp = excluded.stamp,
                due_at = excluded.due_at, leased_until = 0, progress = excluded.progress,
                settings = excluded.settings",
            tenant,
            &schedule.name,
            self.system.random() as i64,
            schedule.wake_at(now),
            encode(&schedule.progress),
            encode(schedule.settings())
        );
        tx.run(upsert).await.map(drop)
    }

    async fn delete_schedule(
        &self,
        tx: &mut Tx,
        tenant: &str,
        schedule: &Schedule,
        now: Time,
    ) -> Result<()> {
        let name = &schedule.name;
        let blank = sql!(
            "UPDATE @schedules SET stamp = ?, due_at = NULL, progress = ?, settings = NULL
             WHERE tenant = ? AND name = ?",
            self.system.random() as i64,
            encode(&schedule.remains()),
            tenant,
            name
        );
        tx.run(blank).await?;
        let log = "DELETE FROM @schedule_runs WHERE tenant = ? AND schedule = ?";
        tx.run(sql!(log, tenant, name)).await?;
        withdraw_task(tx, tenant, name, "the schedule was deleted", now).await
    }
}

async fn load(tx: &mut Tx, tenant: &str, name: &str) -> Result<Option<StoredSchedule>> {
    let row = tx.row(select_one(tenant, name)).await?;
    row.as_ref().map(StoredSchedule::read).transpose()
}

/// What a deleted schedule of this name has left.
async fn remains(tx: &mut Tx, tenant: &str, name: &str) -> Result<Progress> {
    let select = "SELECT progress FROM @schedules WHERE tenant = ? AND name = ?";
    let row = tx.row(sql!(select, tenant, name)).await?;
    row.map_or(Ok(Progress::default()), |row| row.record(0))
}

async fn check_room(tx: &mut Tx, tenant: &str, most: u64) -> Result<()> {
    let count = "SELECT count(*) FROM @schedules WHERE tenant = ? AND settings IS NOT NULL";
    if tx.count(sql!(count, tenant)).await? < most {
        return Ok(());
    }
    Err(Error::conflict(format!(
        "the tenant has {most} schedules, its limit; delete one first"
    )))
}

/// Finds out whether the run that is on its way was taken. The epoch has risen, so that is final.
async fn settle_sending(
    store: &Store,
    tx: &mut Tx,
    tenant: &str,
    schedule: &mut Schedule,
    now: Time,
) -> Result<()> {
    let Some(run) = schedule.sending() else {
        return Ok(());
    };
    let address = Address::new(tenant, &*schedule.settings().workflow, schedule.key(run));
    let select = store.select_answer(&address, &schedule.event_id(run));
    let row = tx.row(select).await?;
    let answer = row
        .map(|row| row.optional_record::<Answer>(0))
        .transpose()?;
    // An erasure leaves the ids that were taken, without their answers.
    let outcome = answer.map(|answer| answer.map_or(EventOutcome::Applied, |it| it.outcome));
    match outcome {
        None | Some(EventOutcome::Refused) => schedule.called_back(),
        Some(outcome) => schedule.taken(outcome == EventOutcome::Applied, now),
    }
    Ok(())
}
