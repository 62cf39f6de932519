//! Pages of things, for people and their tools. Each starts after a position and returns up to
//! `limit`.

use std::collections::HashSet;

use stateward_base::{Address, Result};
use stateward_rules::{Effect, Entry, Task, Time};

use crate::{
    instances::{SELECT_TASKS, of, read_task},
    lock::COMMON,
    page::{Fetched, PageCursor},
    sql::{Row, sql},
    store::Store,
};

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
    pub async fn steps(
        &self,
        address: &Address,
        cursor: PageCursor,
        limit: u64,
    ) -> Result<Fetched<Entry>> {
        let select = sql!("SELECT number, at, record FROM @journal").then(of(address));
        let select = select
            .then(sql!("AND is_step = 1"))
            .then(cursor.by("number"));
        let read = |row: &Row| {
            Ok(Entry {
                number: row.count(0)?,
                at: row.time(1)?,
                record: row.record(2)?,
            })
        };
        self.page(select, "record", limit, read).await
    }

    pub async fn effects(
        &self,
        address: &Address,
        cursor: PageCursor,
        limit: u64,
    ) -> Result<Fetched<Effect>> {
        let select = sql!("SELECT record FROM @effects")
            .then(of(address))
            .then(cursor.by("number"));
        self.page(select, "record", limit, |row| row.record(0))
            .await
    }

    pub async fn tasks(
        &self,
        tenant: &str,
        filter: TaskFilter<'_>,
        cursor: PageCursor<String>,
        limit: u64,
    ) -> Result<Fetched<(Address, Task)>> {
        let instance = filter
            .workflow
            .zip(filter.key)
            .map(|(workflow, key)| Address::new(tenant, workflow, key).hash);
        let overdue_at = |wanted| {
            filter
                .overdue
                .filter(|(overdue, _)| *overdue == wanted)
                .map(|(_, now)| now)
        };
        let select = sql!(SELECT_TASKS, tenant)
            .then(sql!(if filter.unfinished {
                "AND t.is_open = 1"
            } else {
                ""
            }))
            .when("AND t.status = ?", filter.status)
            .when("AND t.type = ?", filter.task_type)
            .when("AND t.owner = ?", filter.owner)
            .when("AND t.instance = ?", instance)
            .when("AND i.workflow = ?", filter.workflow)
            .when("AND i.key = ?", filter.key)
            .when("AND t.overdue_at <= ?", overdue_at(true))
            .when(
                "AND (t.overdue_at IS NULL OR t.overdue_at > ?)",
                overdue_at(false),
            )
            .then(cursor.by("t.id"));
        self.page(select, "t.record", limit, |row| read_task(tenant, row))
            .await
    }

    pub async fn tenants(&self, after: &str, limit: u64) -> Result<Vec<(String, String)>> {
        let select = "SELECT tenant, limits FROM @tenants
            WHERE tenant > ? AND tenant <> ? AND erasing = 0 ORDER BY tenant LIMIT ?";
        let select = sql!(select, after, COMMON, limit);
        self.db
            .rows(select)
            .await?
            .iter()
            .map(|row| Ok((row.get(0)?, row.get(1)?)))
            .collect()
    }

    /// The digest of every stored component.
    pub async fn component_digests(&self) -> Result<HashSet<String>> {
        self.db
            .rows(sql!("SELECT digest FROM @components"))
            .await?
            .iter()
            .map(|row| row.get(0))
            .collect()
    }
}
