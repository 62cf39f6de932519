//! Reads and transactions, on whichever database this is.

use std::{fmt::Display, path::Path};

use super::{
    health::Monitor,
    postgres::{Postgres, Session},
    sql::{PerRow, Row, Sql, Value},
    sqlite::{Sqlite, Writing},
};
use crate::{Error, Result};

#[derive(Clone)]
pub enum Db {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

/// What a transaction keeps out. SQLite's single writer keeps out everything anyway.
#[derive(Clone, Copy)]
pub enum Fence<'a> {
    /// Only migrations, and changes to the operator's configuration. So do all the others.
    None,
    /// Changes to these tenants' configuration.
    Shared(&'a [&'a str]),
    /// Every other fenced transaction on this tenant.
    Exclusive(&'a str),
    /// Every other transaction. Its statements may take long, and it does not check the format.
    Schema,
}

pub enum Tx {
    Sqlite(Writing),
    Postgres(Box<Session>),
}

impl Db {
    pub async fn sqlite(data_dir: &Path) -> Result<Self> {
        Sqlite::open(data_dir).await.map(Self::Sqlite)
    }

    pub async fn postgres(url: &str) -> Result<Self> {
        Postgres::connect(url).await.map(Self::Postgres)
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub fn monitor(&self) -> &Monitor {
        match self {
            Self::Sqlite(sqlite) => sqlite.monitor(),
            Self::Postgres(postgres) => &postgres.monitor,
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            Self::Postgres(postgres) => postgres.close().await,
        }
    }

    /// Runs a statement that only reads.
    pub async fn rows(&self, sql: Sql) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(sqlite) => sqlite.search(sql).await,
            // Its future is kilobytes long, which every caller's would be too.
            Self::Postgres(postgres) => Box::pin(postgres.rows(sql)).await,
        }
    }

    pub async fn row(&self, sql: Sql) -> Result<Option<Row>> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Like [`Self::rows`], and quicker, for a statement that finds a bounded number of rows by their keys.
    pub async fn find(&self, sql: Sql) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(sqlite) => {
                // A caller that loops over such reads must still let other tasks run.
                tokio::task::coop::consume_budget().await;
                sqlite.find(sql)
            }
            Self::Postgres(_) => self.rows(sql).await,
        }
    }

    /// Runs one statement as a transaction, and returns how many rows it changed.
    pub async fn write(&self, fence: Fence<'_>, sql: Sql) -> Result<u64> {
        let mut tx = self.begin(fence).await?;
        let changed = tx.run(sql).await?;
        tx.commit().await.map(|()| changed)
    }

    /// Fails if the database has a newer format than this version's.
    pub async fn begin(&self, fence: Fence<'_>) -> Result<Tx> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin(fence).await.map(Tx::Sqlite),
            Self::Postgres(postgres) => postgres.begin(fence).await.map(|session| Tx::Postgres(session.into())),
        }
    }
}

impl Tx {
    pub async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(writing) => writing.rows(sql).await,
            Self::Postgres(session) => session.rows(sql).await,
        }
    }

    pub async fn row(&mut self, sql: Sql) -> Result<Option<Row>> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Returns how many rows it changed.
    pub async fn run(&mut self, sql: Sql) -> Result<u64> {
        match self {
            Self::Sqlite(writing) => writing.run(sql).await,
            Self::Postgres(session) => session.run(sql).await,
        }
    }

    pub async fn run_for(&mut self, statement: PerRow, rows: Vec<Vec<Value>>) -> Result<()> {
        match self {
            _ if rows.is_empty() => Ok(()),
            Self::Sqlite(writing) => writing.run_for(statement, rows).await.map(drop),
            Self::Postgres(session) => session.run_for(statement, rows, "").await.map(drop),
        }
    }

    /// Runs a statement that sets `stamp` to the third value of each row, and returns the stamps that it set.
    pub async fn stamp(&mut self, statement: PerRow, rows: Vec<Vec<Value>>) -> Result<Vec<i64>> {
        match self {
            _ if rows.is_empty() => Ok(Vec::new()),
            Self::Sqlite(writing) => {
                Ok(writing.run_for(statement, rows).await?.iter().filter_map(|row| row[2].integer()).collect())
            }
            Self::Postgres(session) => {
                session.run_for(statement, rows, "RETURNING stamp").await?.iter().map(|row| row.get(0)).collect()
            }
        }
    }

    /// Runs statements that are written for this database, as they are.
    pub async fn script(&mut self, script: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(writing) => writing.script(script).await,
            Self::Postgres(session) => session.script(script).await,
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(writing) => writing.commit().await,
            Self::Postgres(session) => session.commit().await,
        }
    }

    /// Whether the database gave it up to let another through. It stored nothing, and may be run again.
    pub fn is_deadlocked(&self) -> bool {
        matches!(self, Self::Postgres(session) if session.is_deadlocked())
    }
}

pub fn failed(error: impl Display) -> Error {
    Error::unavailable(format!("the database did not confirm the request, so nothing was acknowledged: {error}"))
}
