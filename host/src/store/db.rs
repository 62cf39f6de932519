//! Connections and transactions: the layer that knows which database this is.

use std::{
    fmt::Write as _,
    fs::{File, TryLockError},
    path::Path,
    sync::Arc,
    time::Duration,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgPool, Postgres, Sqlite, SqlitePool, Transaction,
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::sql::{Row, Sql, Value};
use crate::{Error, Result, address::short_hash, error::joined};

pub const SQLITE_FILE: &str = "stateward.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub enum Db {
    Sqlite {
        writer: SqlitePool,
        readers: SqlitePool,
        lock: Arc<File>,
    },
    /// Without `named`, statements are not prepared by name, which some poolers cannot carry.
    Postgres {
        pool: PgPool,
        named: bool,
    },
}

/// What a transaction keeps out. SQLite's single writer keeps out everything anyway.
#[derive(Clone, Copy)]
pub enum Fence<'a> {
    None,
    /// Changes to these tenants' configuration.
    Shared(&'a [&'a str]),
    /// Every other fenced transaction on this tenant.
    Exclusive(&'a str),
}

pub enum Tx {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Transaction<'static, Postgres>, bool),
}

macro_rules! query {
    ($database:ty, $text:expr, $values:expr) => {
        $values.into_iter().fold(sqlx::query::<$database>(AssertSqlSafe($text)), |query, value| match value {
            Value::Integer(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Bytes(value) => query.bind(value),
        })
    };
}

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
        let malformed =
            || Error::invalid("the database URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE");
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(malformed());
        }
        // Poolers refuse `extra_float_digits` as a start-up parameter.
        let options = url
            .parse::<PgConnectOptions>()
            .map_err(|_| malformed())?
            .extra_float_digits(None)
            .disable_statement_logging();
        let place = format!("{}:{}", options.get_host(), options.get_port());
        let cannot_connect =
            |why: String| Error::unavailable(format!("cannot connect to PostgreSQL at {place}: {why}"));
        // A pool would only report a timeout; one connection tells the cause.
        let first = tokio::time::timeout(Duration::from_secs(10), options.connect()).await;
        let first = first
            .map_err(|_| cannot_connect("no answer in 10s".into()))?
            .map_err(|error| cannot_connect(error.to_string()))?;
        first.close().await.map_err(failed)?;
        let pool = PgPoolOptions::new().max_connections(16).test_before_acquire(false).acquire_timeout(ACQUIRE_TIMEOUT);
        Ok(Self::Postgres { pool: pool.connect_lazy_with(options), named: !url.contains("statement-cache-capacity=0") })
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres { .. })
    }

    pub async fn close(&self) {
        match self {
            // The writer goes last, so that it can fold the log into the file.
            Self::Sqlite { writer, readers, lock } => {
                readers.close().await;
                writer.close().await;
                lock.unlock().ok();
            }
            Self::Postgres { pool, .. } => pool.close().await,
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
                let rows = query!(Sqlite, for_sqlite(&sql.text), sql.values).fetch_all(readers).await;
                Ok(rows.map_err(failed)?.into_iter().map(Row::Sqlite).collect())
            }
            Self::Postgres { pool, named: true } => {
                let rows = query!(Postgres, for_postgres(&sql.text), sql.values).fetch_all(pool).await;
                Ok(rows.map_err(failed)?.into_iter().map(Row::Postgres).collect())
            }
            // Only a transaction keeps an unnamed statement on the server connection that parsed it.
            Self::Postgres { pool, named: false } => {
                let mut tx = Tx::Postgres(pool.begin().await.map_err(failed)?, false);
                let rows = tx.rows(sql).await?;
                tx.commit().await.map(|()| rows)
            }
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
            Self::Sqlite { writer, .. } => writer.begin_with("BEGIN IMMEDIATE").await.map(Tx::Sqlite),
            Self::Postgres { pool, named } => {
                pool.begin_with(AssertSqlSafe(begin_postgres(fence))).await.map(|tx| Tx::Postgres(tx, *named))
            }
        }
        .map_err(failed)
    }
}

impl Tx {
    pub async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(tx) => {
                let rows = query!(Sqlite, for_sqlite(&sql.text), sql.values).fetch_all(&mut **tx).await;
                Ok(rows.map_err(failed)?.into_iter().map(Row::Sqlite).collect())
            }
            Self::Postgres(tx, named) => {
                let rows =
                    query!(Postgres, for_postgres(&sql.text), sql.values).persistent(*named).fetch_all(&mut **tx).await;
                Ok(rows.map_err(failed)?.into_iter().map(Row::Postgres).collect())
            }
        }
    }

    pub async fn row(&mut self, sql: Sql) -> Result<Option<Row>> {
        Ok(self.rows(sql).await?.pop())
    }

    /// Returns how many rows it changed.
    pub async fn run(&mut self, sql: Sql) -> Result<u64> {
        match self {
            Self::Sqlite(tx) => query!(Sqlite, for_sqlite(&sql.text), sql.values)
                .execute(&mut **tx)
                .await
                .map(|done| done.rows_affected()),
            Self::Postgres(tx, named) => query!(Postgres, for_postgres(&sql.text), sql.values)
                .persistent(*named)
                .execute(&mut **tx)
                .await
                .map(|done| done.rows_affected()),
        }
        .map_err(failed)
    }

    /// Runs statements that are written for this database, as they are.
    pub async fn script(&mut self, script: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(tx) => sqlx::raw_sql(script).execute(&mut **tx).await.map(drop),
            Self::Postgres(tx, _) => sqlx::raw_sql(script).execute(&mut **tx).await.map(drop),
        }
        .map_err(failed)
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(tx) => tx.commit().await,
            Self::Postgres(tx, _) => tx.commit().await,
        }
        .map_err(failed)
    }
}

/// Advisory locks queue fairly, where shared row locks would starve an activation under load. The
/// timeout frees the locks of a host that froze in mid-transaction.
fn begin_postgres(fence: Fence<'_>) -> String {
    let key = |tenant: &&str| u128::from_be_bytes(short_hash(&["stateward", tenant])) as i64;
    let (function, mut keys) = match fence {
        Fence::None => ("", Vec::new()),
        Fence::Shared(tenants) => ("pg_advisory_xact_lock_shared", tenants.iter().map(key).collect()),
        Fence::Exclusive(tenant) => ("pg_advisory_xact_lock", vec![key(&tenant)]),
    };
    keys.sort_unstable();
    let start = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'";
    keys.iter().fold(start.to_owned(), |script, key| format!("{script}; SELECT {function}({key})"))
}

fn for_sqlite(text: &str) -> String {
    text.replace('@', "")
}

/// Tables are named with their schema, since a pooler does not carry `search_path`.
fn for_postgres(text: &str) -> String {
    let text = text.replace('@', "stateward.");
    let mut parts = text.split('?');
    let mut numbered = parts.next().unwrap_or_default().to_owned();
    for (position, part) in parts.enumerate() {
        write!(numbered, "${}{part}", position + 1).expect("writing to a string cannot fail");
    }
    numbered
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

fn failed(error: sqlx::Error) -> Error {
    Error::unavailable(format!("the database did not carry out the request, so nothing was acknowledged: {error}"))
}
