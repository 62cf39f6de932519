//! Pages of things, for people and their tools. Each starts after a position and returns up to `limit`.

use stateward_rules::{Effect, Entry, Instance, Standing, Task, Time};

use super::{
    AuditEntry, Store, Usage,
    instances::{SELECT_TASKS, of, read_task},
    sql::sql,
};
use crate::{Result, address::Address};

#[derive(Clone, Copy, Default)]
pub struct InstanceFilter<'a> {
    pub state: Option<&'a str>,
    pub status: Option<Standing>,
}

/// An instance in a list. `state` may be ahead of the record's, when an activation has renamed it.
pub struct Listed {
    pub key: String,
    pub state: String,
    pub instance: Instance,
}

#[derive(Clone, Copy, Default)]
pub struct TaskFilter<'a> {
    pub unfinished: bool,
    pub status: Option<&'a str>,
    pub task_type: Option<&'a str>,
    pub owner: Option<&'a str>,
    pub workflow: Option<&'a str>,
    pub key: Option<&'a str>,
    /// Whether they are overdue at this time.
    pub overdue: Option<(bool, Time)>,
}

impl Store {
    /// Instances in the order of their keys.
    pub async fn instances(
        &self,
        tenant: &str,
        workflow: &str,
        filter: InstanceFilter<'_>,
        after: &str,
        limit: u64,
    ) -> Result<Vec<Listed>> {
        // The index is by status and state first, so each shelf gives its own first keys, and those are merged.
        let mut keys: Vec<(String, Vec<u8>)> = Vec::new();
        for status in Standing::ALL.iter().filter(|status| filter.status.is_none_or(|wanted| wanted == **status)) {
            let shelf = || {
                sql!(
                    "FROM @instances WHERE tenant = ? AND workflow = ? AND status = ?",
                    tenant,
                    workflow,
                    status.as_str()
                )
            };
            let mut state = String::new();
            loop {
                let next = sql!("SELECT state").then(shelf()).when("AND state = ?", filter.state);
                let Some(row) = self.db.row(next.then(sql!("AND state > ? ORDER BY state LIMIT 1", &state))).await?
                else {
                    break;
                };
                state = row.get(0)?;
                let first = sql!("SELECT key, instance").then(shelf()).then(sql!(
                    "AND state = ? AND key > ? ORDER BY key LIMIT ?",
                    &state,
                    after,
                    limit
                ));
                for row in self.db.rows(first).await? {
                    keys.push((row.get(0)?, row.get(1)?));
                }
                keys.sort_unstable();
                keys.truncate(limit as usize);
            }
        }
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let select = sql!("SELECT key, state, record FROM @instances WHERE tenant = ? AND instance IN", tenant);
        let rows = self.db.rows(select.list(keys.into_iter().map(|(_, hash)| hash)).then(sql!("ORDER BY key"))).await?;
        rows.iter().map(|row| Ok(Listed { key: row.get(0)?, state: row.get(1)?, instance: row.record(2)? })).collect()
    }

    pub async fn steps(&self, address: &Address, after: u64, limit: u64) -> Result<Vec<Entry>> {
        let select = sql!("SELECT number, at, record FROM @journal").then(of(address));
        let rows = self
            .db
            .rows(select.then(sql!("AND number > ? AND is_step = 1 ORDER BY number LIMIT ?", after, limit)))
            .await?;
        rows.iter()
            .map(|row| Ok(Entry { number: row.count(0)?, at: row.time(1)?, happening: row.record(2)? }))
            .collect()
    }

    pub async fn effects(&self, address: &Address, after: u64, limit: u64) -> Result<Vec<Effect>> {
        let select = sql!("SELECT record FROM @effects").then(of(address)).then(sql!(
            "AND number > ? ORDER BY number LIMIT ?",
            after,
            limit
        ));
        self.db.rows(select).await?.iter().map(|row| row.record(0)).collect()
    }

    pub async fn tasks(
        &self,
        tenant: &str,
        filter: TaskFilter<'_>,
        after: &str,
        limit: u64,
    ) -> Result<Vec<(Address, Task)>> {
        let instance = filter.workflow.zip(filter.key).map(|(workflow, key)| Address::new(tenant, workflow, key).hash);
        let overdue_at = |wanted| filter.overdue.filter(|(overdue, _)| *overdue == wanted).map(|(_, now)| now);
        let select = sql!(SELECT_TASKS, tenant)
            .then(sql!(if filter.unfinished { "AND t.is_open = 1" } else { "" }))
            .when("AND t.status = ?", filter.status)
            .when("AND t.type = ?", filter.task_type)
            .when("AND t.owner = ?", filter.owner)
            .when("AND t.instance = ?", instance)
            .when("AND i.workflow = ?", filter.workflow)
            .when("AND i.key = ?", filter.key)
            .when("AND t.overdue_at <= ?", overdue_at(true))
            .when("AND (t.overdue_at IS NULL OR t.overdue_at > ?)", overdue_at(false))
            .then(sql!("AND t.id > ? ORDER BY t.id LIMIT ?", after, limit));
        self.db.rows(select).await?.iter().map(|row| read_task(tenant, row)).collect()
    }

    pub async fn tenants(&self, after: &str, limit: u64) -> Result<Vec<(String, String)>> {
        let select = sql!(
            "SELECT tenant, limits FROM @tenants WHERE tenant > ? AND tenant <> ? AND erasing = 0 ORDER BY tenant LIMIT ?",
            after,
            super::COMMON,
            limit
        );
        self.db.rows(select).await?.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect()
    }

    pub async fn audit(
        &self,
        tenant: &str,
        resource: Option<&str>,
        after: u64,
        limit: u64,
    ) -> Result<Vec<(u64, AuditEntry)>> {
        let select =
            sql!("SELECT position, record FROM @audit WHERE tenant = ?", tenant).when("AND resource = ?", resource);
        let rows = self.db.rows(select.then(sql!("AND position > ? ORDER BY position LIMIT ?", after, limit))).await?;
        rows.iter().map(|row| Ok((row.count(0)?, row.record(1)?))).collect()
    }

    pub async fn usage(&self, tenant: &str) -> Result<Usage> {
        let mut sum = Usage::default();
        for row in
            self.db.rows(sql!("SELECT steps, fuel, effects, attempts FROM @usage WHERE tenant = ?", tenant)).await?
        {
            sum += Usage { steps: row.count(0)?, fuel: row.count(1)?, effects: row.count(2)?, attempts: row.count(3)? };
        }
        Ok(sum)
    }

    /// A tenant's instances, and the bytes of its records and components, without indexes. It reads them all.
    pub async fn footprint(&self, tenant: &str) -> Result<(u64, u64)> {
        const SIZES: [(&str, &str); 8] = [
            ("instances", "octet_length(key) + octet_length(record)"),
            ("receipts", "48 + coalesce(octet_length(answer), 0)"),
            ("journal", "octet_length(record)"),
            ("waiting", "octet_length(record) + coalesce(octet_length(data), 0)"),
            ("effects", "octet_length(record) + coalesce(octet_length(payload), 0)"),
            ("tasks", "octet_length(record)"),
            ("resources", "octet_length(record)"),
            ("versions", "(SELECT size FROM @components c WHERE c.digest = t.digest)"),
        ];
        let (mut instances, mut bytes) = (0, 0);
        for (table, size) in SIZES {
            let select = sql!(
                format!("SELECT count(*), CAST(coalesce(sum({size}), 0) AS BIGINT) FROM @{table} t WHERE tenant = ?"),
                tenant
            );
            let Some(row) = self.db.row(select).await? else { continue };
            instances += if table == "instances" { row.count(0)? } else { 0 };
            bytes += row.count(1)?;
        }
        Ok((instances, bytes))
    }
}
