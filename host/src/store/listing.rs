//! Pages of things, for people and their tools. Each starts after a position and returns up to `limit`.

use stateward_rules::{Effect, Entry, Instance, Standing, Task, Time};

use super::{
    AuditEntry, Store,
    instances::{SELECT_TASKS, of, read_task},
    sql::{Sql, Value, sql},
};
use crate::{Result, address::Address};

#[derive(Clone, Copy, Default)]
pub struct InstanceFilter<'a> {
    pub state: Option<&'a str>,
    pub status: Option<Standing>,
    pub prefix: Option<&'a str>,
}

/// Which way a list goes on, and from where.
#[derive(Clone, Copy)]
pub enum Onward<T = u64> {
    After(T),
    Before(T),
}

impl<T: Into<Value>> Onward<T> {
    fn by(self, column: &str, limit: u64) -> Sql {
        match self {
            Self::After(last) => sql!(format!("AND {column} > ? ORDER BY {column} LIMIT ?"), last, limit),
            Self::Before(last) => sql!(format!("AND {column} < ? ORDER BY {column} DESC LIMIT ?"), last, limit),
        }
    }
}

/// The keys past `after` that begin with `prefix`, as one range of an index.
pub(super) fn starting_with(column: &str, prefix: Option<&str>, after: &str) -> Sql {
    let prefix = prefix.unwrap_or_default();
    let from = if after < prefix { (">=", prefix) } else { (">", after) };
    // The first text past all that begin so: the last character that can be, raised by one.
    let past = prefix
        .char_indices()
        .rev()
        .find_map(|(at, last)| (last..=char::MAX).nth(1).map(|next| format!("{}{next}", &prefix[..at])));
    sql!(format!("AND {column} {} ?", from.0), from.1).when(&format!("AND {column} < ?"), past)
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
                let first = sql!("SELECT key, instance")
                    .then(shelf())
                    .then(sql!("AND state = ?", &state))
                    .then(starting_with("key", filter.prefix, after))
                    .then(sql!("ORDER BY key LIMIT ?", limit));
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

    pub async fn steps(&self, address: &Address, onward: Onward, limit: u64) -> Result<Vec<Entry>> {
        let select = sql!("SELECT number, at, record FROM @journal").then(of(address));
        let rows = self.db.rows(select.then(sql!("AND is_step = 1")).then(onward.by("number", limit))).await?;
        rows.iter()
            .map(|row| Ok(Entry { number: row.count(0)?, at: row.time(1)?, happening: row.record(2)? }))
            .collect()
    }

    pub async fn effects(&self, address: &Address, onward: Onward, limit: u64) -> Result<Vec<Effect>> {
        let select = sql!("SELECT record FROM @effects").then(of(address)).then(onward.by("number", limit));
        self.db.rows(select).await?.iter().map(|row| row.record(0)).collect()
    }

    pub async fn tasks(
        &self,
        tenant: &str,
        filter: TaskFilter<'_>,
        onward: Onward<String>,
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
            .then(onward.by("t.id", limit));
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
        onward: Onward,
        limit: u64,
    ) -> Result<Vec<(u64, AuditEntry)>> {
        let select =
            sql!("SELECT position, record FROM @audit WHERE tenant = ?", tenant).when("AND resource = ?", resource);
        let rows = self.db.rows(select.then(onward.by("position", limit))).await?;
        rows.iter().map(|row| Ok((row.count(0)?, row.record(1)?))).collect()
    }
}
