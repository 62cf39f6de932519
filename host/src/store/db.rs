//! Connections and transactions: the layer that knows which database this is.

use std::{
    fmt::Display,
    fs::{File, TryLockError},
    path::Path,
    sync::Arc,
    time::Duration,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Sqlite, SqlitePool, Transaction,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::{
    postgres::{Postgres, Session},
    sql::{Row, Sql},
};
use crate::{Error, Result, error::joined};

pub const SQLITE_FILE: &str = "stateward.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum Db {
    Sqlite { writer: SqlitePool, readers: SqlitePool, lock: Arc<File> },
    Postgres(Postgres),
}

/// What a transaction keeps out. SQLite's single writer keeps out everything anyway.
#[derive(Clone, Copy)]
pub enum Fence<'a> {
    None,
    /// Changes to these tenants' configuration.
    Shared(&'a [&'a str]),
    /// Every other fenced transaction on this tenant.
    Exclusive(&'a str),
    /// Every other change to the schema. Its statements may take long.
    Schema,
}

pub enum Tx {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Box<Session>),
}

/// The driver's query for this text and these values.
macro_rules! bind {
    ($database:ty, $text:expr, $values:expr) => {
        $values.into_iter().fold(sqlx::query::<$database>(sqlx::AssertSqlSafe($text)), |query, value| match value {
            $crate::store::sql::Value::Integer(value) => query.bind(value),
            $crate::store::sql::Value::Text(value) => query.bind(value),
            $crate::store::sql::Value::Bytes(value) => query.bind(value),
        })
    };
}
pub(super) use bind;

impl Db {
    pub async fn sqlite(data_dir: &Path) -> Result<Self> {
        let lock = Arc::new(lock(data_dir)?);
        crate::data_dir::create_file(&data_dir.join(SQLITE_FILE))?;
        let options = SqliteConnectOptions::new()
            .filename(data_dir.join(SQLITE_FILE))
            .busy_timeout(BUSY_TIMEOUT)
            .statement_cache_capacity(400)
            .disable_statement_logging();
        let writing = options
            .clone()
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // On macOS a plain fsync stops at the drive's cache.
            .pragma("fullfsync", "ON")
            // What was erased or dropped must not linger in free pages.
            .pragma("secure_delete", "ON")
            .pragma("cache_size", "-24000")
            .pragma("temp_store", "MEMORY")
            .pragma("wal_autocheckpoint", "10000")
            .pragma("journal_size_limit", "67108864");
        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .idle_timeout(None)
                .max_lifetime(None)
        };
        let cannot_open =
            |error| Error::unavailable(format!("cannot open {}: {error}", data_dir.join(SQLITE_FILE).display()));
        let writer = pool(1).connect_with(writing).await.map_err(cannot_open)?;
        Ok(Self::Sqlite { writer, readers: pool(4).connect_lazy_with(options.read_only(true)), lock })
    }

    pub async fn postgres(url: &str) -> Result<Self> {
        Postgres::connect(url).await.map(Self::Postgres)
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn close(&self) {
        match self {
            // The writer goes last, so that it can fold the log into the file.
            Self::Sqlite { writer, readers, lock } => {
                readers.close().await;
                writer.close().await;
                lock.unlock().ok();
            }
            Self::Postgres(postgres) => postgres.close().await,
        }
    }

    /// Folds SQLite's log into the file and cuts it off. False if a reader was in the way.
    pub async fn empty_log(&self) -> Result<bool> {
        let Self::Sqlite { writer, .. } = self else { return Ok(true) };
        let mut writer = writer.acquire().await.map_err(failed)?;
        let wait = |millis: u128| sqlx::query(AssertSqlSafe(format!("PRAGMA busy_timeout = {millis}")));
        // Every tenant's commits wait while this does. On a task of its own, the usual timeout is always put back.
        let checkpoint = tokio::spawn(async move {
            wait(50).execute(&mut *writer).await?;
            let busy = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut *writer).await;
            wait(BUSY_TIMEOUT.as_millis()).execute(&mut *writer).await?;
            busy.map(|busy: i64| busy == 0)
        });
        joined(checkpoint).await?.map_err(failed)
    }

    /// Runs a statement that only reads.
    pub async fn rows(&self, sql: Sql) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite { readers, .. } => {
                let rows = bind!(Sqlite, for_sqlite(&sql.text), sql.values).fetch_all(readers).await;
                Ok(rows.map_err(failed)?.into_iter().map(Row::Sqlite).collect())
            }
            Self::Postgres(postgres) => postgres.rows(sql).await,
        }
    }

    pub async fn row(&self, sql: Sql) -> Result<Option<Row>> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Runs one statement as a transaction, and returns how many rows it changed.
    pub async fn write(&self, fence: Fence<'_>, sql: Sql) -> Result<u64> {
        let mut tx = self.begin(fence).await?;
        let changed = tx.run(sql).await?;
        tx.commit().await.map(|()| changed)
    }

    pub async fn begin(&self, fence: Fence<'_>) -> Result<Tx> {
        match self {
            Self::Sqlite { writer, .. } => writer.begin_with("BEGIN IMMEDIATE").await.map(Tx::Sqlite).map_err(failed),
            Self::Postgres(postgres) => postgres.begin(fence).await.map(|session| Tx::Postgres(session.into())),
        }
    }
}

impl Tx {
    pub async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(tx) => {
                let rows = bind!(Sqlite, for_sqlite(&sql.text), sql.values).fetch_all(&mut **tx).await;
                Ok(rows.map_err(failed)?.into_iter().map(Row::Sqlite).collect())
            }
            Self::Postgres(session) => session.rows(sql).await,
        }
    }

    pub async fn row(&mut self, sql: Sql) -> Result<Option<Row>> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Returns how many rows it changed.
    pub async fn run(&mut self, sql: Sql) -> Result<u64> {
        match self {
            Self::Sqlite(tx) => {
                let done = bind!(Sqlite, for_sqlite(&sql.text), sql.values).execute(&mut **tx).await;
                Ok(done.map_err(failed)?.rows_affected())
            }
            Self::Postgres(session) => session.run(sql).await,
        }
    }

    /// Runs statements that are written for this database, as they are.
    pub async fn script(&mut self, script: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(tx) => sqlx::raw_sql(script).execute(&mut **tx).await.map(drop).map_err(failed),
            Self::Postgres(session) => session.script(script).await,
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(tx) => tx.commit().await.map_err(failed),
            Self::Postgres(session) => session.commit().await,
        }
    }

    /// Whether the database gave it up to let another through. It stored nothing, and may be run again.
    pub fn is_deadlocked(&self) -> bool {
        matches!(self, Self::Postgres(session) if session.is_deadlocked())
    }
}

fn for_sqlite(text: &str) -> String {
    text.replace('@', "")
}

/// Caches and the scheduler count on being SQLite's only writer.
fn lock(data_dir: &Path) -> Result<File> {
    let path = data_dir.join("stateward.lock");
    let cannot_lock = |error| Error::unavailable(format!("cannot lock {}: {error}", path.display()));
    let file = File::create(&path).map_err(cannot_lock)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(cannot_lock(error)),
        Err(TryLockError::WouldBlock) => Err(Error::conflict(format!(
            "another Stateward process is using {}; stop it, or give this one another data directory",
            data_dir.display()
        ))),
    }
}

pub fn failed(error: impl Display) -> Error {
    Error::unavailable(format!("the database did not confirm the request, so nothing was acknowledged: {error}"))
}
