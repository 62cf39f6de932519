//! Connections to SQLite: one that writes, and as many as are reading.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{
    Connection, OpenFlags, ToSql,
    config::DbConfig,
    params_from_iter,
    types::{ToSqlOutput, ValueRef},
};
use tokio::sync::{OwnedMutexGuard, Semaphore};

use super::{
    db::failed,
    sql::{PerRow, Row, Sql, Value},
};
use crate::{Error, Result, error::joined};

pub const SQLITE_FILE: &str = "stateward.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// Reads that may take long, at once.
const SEARCHES: u32 = 4;
/// `fullfsync`, since on macOS a plain sync stops at the drive's cache. `secure_delete`, since what was erased or
/// dropped must not linger in free pages.
const WRITER_SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -24000;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 10000;
    PRAGMA journal_size_limit = 67108864;";

#[derive(Clone)]
pub struct Sqlite {
    shared: Arc<Shared>,
    /// This handle is used on a thread of its own, so its statements need no other.
    may_block: bool,
}

/// The connections are `None` once the database is closed.
struct Shared {
    path: PathBuf,
    idle_readers: Mutex<Option<Vec<Connection>>>,
    writer: Arc<tokio::sync::Mutex<Option<Connection>>>,
    searches: Arc<Semaphore>,
    lock: File,
}

impl Sqlite {
    pub async fn open(data_dir: &Path) -> Result<Self> {
        let (lock, path) = (lock(data_dir)?, data_dir.join(SQLITE_FILE));
        crate::data_dir::create_file(&path)?;
        let open = move || {
            let writer = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)
                .and_then(|writer| writer.execute_batch(WRITER_SETTINGS).map(|()| writer))
                .map_err(|error| Error::unavailable(format!("cannot open {}: {error}", path.display())))?;
            let (writer, searches) = (Arc::new(Some(writer).into()), Semaphore::new(SEARCHES as usize).into());
            let shared = Shared { path, idle_readers: Some(Vec::new()).into(), writer, searches, lock };
            Ok(Self { shared: shared.into(), may_block: false })
        };
        aside(open).await?
    }

    pub fn for_own_thread(&self) -> Self {
        Self { may_block: true, ..self.clone() }
    }

    /// The writer goes last, so that it can fold the log into the file.
    pub async fn close(&self) {
        let _searches = self.shared.searches.acquire_many(SEARCHES).await;
        let writer = self.shared.writer.lock().await.take();
        let connections = (self.shared.idle_readers.lock().take(), writer);
        aside(|| drop(connections)).await.ok();
        self.shared.lock.unlock().ok();
    }

    /// Folds the log into the file and cuts it off. It gives way to a long read, since all commits wait meanwhile.
    pub async fn empty_log(&self) -> Result<()> {
        let empty = |writer: &Connection| {
            writer.busy_timeout(Duration::from_millis(50))?;
            let emptied = writer.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            writer.busy_timeout(BUSY_TIMEOUT).and(emptied)
        };
        self.writing().await.with(empty).await
    }

    /// Reads on the caller's thread. Finding a few rows by their keys takes less than waking another would.
    pub fn find(&self, sql: Sql) -> Result<Vec<Row>> {
        let idle = self.shared.idle_readers.lock().as_mut().ok_or_else(Error::stopping)?.pop();
        let reader = idle.map_or_else(|| read_only(&self.shared.path), Ok).map_err(failed)?;
        let found = rows(&reader, &sql).map_err(failed)?;
        if let Some(idle) = &mut *self.shared.idle_readers.lock() {
            idle.push(reader);
        }
        Ok(found)
    }

    pub async fn search(&self, sql: Sql) -> Result<Vec<Row>> {
        let (turn, this) = (self.shared.searches.clone().acquire_owned().await, self.clone());
        aside(move || (this.find(sql), turn).0).await?
    }

    pub async fn begin(&self) -> Result<Writing> {
        let mut writing = self.writing().await;
        writing.with(|writer| writer.prepare_cached("BEGIN IMMEDIATE")?.execute([])).await.map(|_| writing)
    }

    async fn writing(&self) -> Writing {
        Writing { held: Some(Held(self.shared.writer.clone().lock_owned().await)), may_block: self.may_block }
    }
}

/// A turn at the writing connection.
pub struct Writing {
    /// Away while a statement runs on another thread.
    held: Option<Held>,
    may_block: bool,
}

struct Held(OwnedMutexGuard<Option<Connection>>);

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(writer) = self.0.as_ref().filter(|writer| !writer.is_autocommit()) {
            writer.execute_batch("ROLLBACK").ok();
        }
    }
}

impl Writing {
    pub async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        self.with(move |writer| rows(writer, &sql)).await
    }

    pub async fn run(&mut self, sql: Sql) -> Result<u64> {
        self.with(move |writer| rows(writer, &sql).map(|_| writer.changes())).await
    }

    /// Returns the rows for which the statement changed something.
    pub async fn run_for(&mut self, statement: PerRow, rows: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        self.with(move |writer| {
            let values = format!("VALUES (?{})", ", ?".repeat(rows[0].len() - 1));
            let text = statement.0.replace("{values}", &values).replace("{from}", "").replace("{using}", "");
            let mut statement = writer.prepare_cached(&unmarked(&text).replace('$', "?"))?;
            let mut changed = Vec::with_capacity(rows.len());
            for row in rows {
                if statement.execute(params_from_iter(&row))? > 0 {
                    changed.push(row);
                }
            }
            Ok(changed)
        })
        .await
    }

    pub async fn script(&mut self, script: &'static str) -> Result<()> {
        self.with(|writer| writer.execute_batch(script)).await
    }

    pub async fn commit(mut self) -> Result<()> {
        self.with(|writer| writer.prepare_cached("COMMIT")?.execute([]).map(drop)).await
    }

    async fn with<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let held = self.held.take().ok_or_else(|| Error::internal("a transaction was used after it was given up"))?;
        let work = || (held.0.as_ref().ok_or_else(Error::stopping).and_then(|at| work(at).map_err(failed)), held);
        let (done, held) = if self.may_block { work() } else { aside(work).await? };
        self.held = Some(held);
        done
    }
}

pub fn read_only(path: &Path) -> rusqlite::Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    // A relative path that began with `file:` would be taken for a URI.
    let connection = Connection::open_with_flags(Path::new(".").join(path), access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(200);
    // Otherwise a statement with `LIMIT ?` is planned again for each value.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

fn rows(connection: &Connection, sql: &Sql) -> rusqlite::Result<Vec<Row>> {
    let mut statement = connection.prepare_cached(&unmarked(&sql.text))?;
    let columns = statement.column_count();
    let read = |row: &rusqlite::Row| (0..columns).map(|column| row.get(column)).collect::<Result<_, _>>();
    statement.query_map(params_from_iter(&sql.values), |row| read(row).map(Row::Sqlite))?.collect()
}

fn unmarked(text: &str) -> String {
    text.replace('@', "")
}

async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    joined(tokio::task::spawn_blocking(work)).await
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Integer(number) => number.map_or(ValueRef::Null, ValueRef::Integer),
            Self::Text(text) => text.as_deref().into(),
            Self::Bytes(bytes) => bytes.as_deref().into(),
        }))
    }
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
