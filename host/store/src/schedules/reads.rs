//! Reading schedules, and finding those that are due.

use stateward_base::{Address, Result};
use stateward_rules::{Due, InstanceStatus, Time, schedule::RunRecord};

use super::rows::{SELECT, StoredSchedule, select_one};
use crate::{instances::of, page::Fetched, sql::sql, store::Store};

#[derive(Clone, Debug, PartialEq)]
pub struct ScheduleKey {
    pub tenant: String,
    pub name: String,
}

#[derive(Default)]
pub struct DueSchedules {
    /// The longest overdue first.
    pub due: Vec<ScheduleKey>,
    /// When the next comes due, and when the first lease runs out.
    pub upcoming: Vec<Due>,
}

impl Store {
    pub async fn schedule(&self, tenant: &str, name: &str) -> Result<Option<StoredSchedule>> {
        let row = self.db.find(select_one(tenant, name)).await?.pop();
        row.as_ref().map(StoredSchedule::read).transpose()
    }

    pub async fn schedules(
        &self,
        tenant: &str,
        after: &str,
        limit: u64,
    ) -> Result<Fetched<StoredSchedule>> {
        let select = sql!(SELECT, tenant).then(sql!("AND name > ? ORDER BY name", after));
        self.page(select, "settings || progress", limit, StoredSchedule::read)
            .await
    }

    /// A schedule's log, newest first.
    pub async fn schedule_runs(
        &self,
        tenant: &str,
        name: &str,
        before: u64,
        limit: u64,
    ) -> Result<Fetched<RunRecord>> {
        let select = "SELECT record FROM @schedule_runs
            WHERE tenant = ? AND schedule = ? AND number < ? ORDER BY number DESC";
        let select = sql!(select, tenant, name, before);
        self.page(select, "record", limit, |row| row.record(0))
            .await
    }

    /// Up to `limit` that are due and not leased, except those of the `busy` tenants. Of the
    /// schedules that are not due, it reads one index entry.
    pub async fn due_schedules(
        &self,
        now: Time,
        real_now: Time,
        busy: &[&str],
        limit: u64,
    ) -> Result<DueSchedules> {
        let mut due = sql!(
            "SELECT 'due', due_at, tenant, name FROM @schedules
             WHERE due_at <= ? AND leased_until <= ?",
            now,
            real_now
        );
        if !busy.is_empty() {
            due = due
                .then(sql!("AND tenant NOT IN"))
                .list(busy.iter().copied());
        }
        let upcoming = sql!(
            "AS due UNION ALL SELECT 'next', min(due_at), NULL, NULL FROM @schedules
             WHERE due_at > ?
             UNION ALL SELECT 'lease', min(leased_until), NULL, NULL FROM @schedules
             WHERE due_at <= ? AND leased_until > ?",
            now,
            now,
            real_now
        );
        let select = sql!("SELECT * FROM")
            .subquery(due.then(sql!("ORDER BY due_at LIMIT ?", limit)))
            .then(upcoming);
        let mut found = DueSchedules::default();
        for row in self.db.rows(select).await? {
            match (row.get(0)?, row.get::<Option<i64>>(1)?) {
                (_, None) => {}
                ("next", _) => found.upcoming.push(Due::At(row.time(1)?)),
                ("lease", _) => found.upcoming.push(Due::Real(row.time(1)?)),
                _ => found.due.push(ScheduleKey {
                    tenant: row.get(2)?,
                    name: row.get(3)?,
                }),
            }
        }
        Ok(found)
    }

    /// Whether the instance exists, and is not final.
    pub async fn is_live(&self, address: &Address) -> Result<bool> {
        let select = sql!("SELECT status FROM @instances").then(of(address));
        let row = self.db.find(select).await?.pop();
        let status = row.map(|row| row.status(0)).transpose()?;
        Ok(status.is_some_and(|status| status != InstanceStatus::Final))
    }
}
