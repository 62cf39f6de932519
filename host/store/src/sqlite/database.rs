//! An open database: its connections, its reads, and what their errors say of it.

use std::{
    fmt::Display,
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use stateward_base::{Error, Result, data_dir};
use tokio::sync::Semaphore;

use super::{
    connection::{Exclusive, blocking, read_only, read_write},
    files::{self, SQLITE_FILE},
    statement,
    wal::Checkpointer,
    wiping::{MARK_AS_WIPED, wipe_unless_marked},
};
use crate::{
    faults::{Fault, FaultLog},
    sql::{Row, Sql, failed},
};

/// Reads that may take long, at once.
const SEARCHES: u32 = 4;

#[derive(Clone)]
pub struct Sqlite {
    shared: Arc<Shared>,
    /// This handle is used on a thread of its own, so its statements need no other.
    pub(super) may_block: bool,
}

/// The connections are `None` once the database is closed.
struct Shared {
    path: PathBuf,
    idle_readers: Mutex<Option<Vec<Connection>>>,
    writer: Exclusive,
    checkpointer: Checkpointer,
    searches: Arc<Semaphore>,
    faults: FaultLog,
    lock: File,
}

impl Sqlite {
    pub async fn open(data_dir: &Path) -> Result<Self> {
        let lock = files::lock(data_dir)?;
        let path = data_dir.join(SQLITE_FILE);
        data_dir::create_file(&path)?;
        for suffix in ["", "-wal", "-shm"] {
            data_dir::make_private(&data_dir.join(format!("{SQLITE_FILE}{suffix}")))?;
        }
        let open = move || {
            let cannot_open = |error: &dyn Display| {
                Error::unavailable(format!("cannot open {}: {error}", path.display()))
            };
            let connect = || read_write(&path).map_err(|error| cannot_open(&error));
            let is_unmarked = wipe_unless_marked(&path).map_err(|error| cannot_open(&error))?;
            let writer = connect()?;
            if is_unmarked {
                let marked = writer.execute_batch(MARK_AS_WIPED);
                marked.map_err(|error| cannot_open(&error))?;
            }
            let writer: Exclusive = Arc::new(Some(writer).into());
            let checkpointer = Checkpointer {
                connection: Arc::new(Some(connect()?).into()),
                writer: writer.clone(),
            };
            let searches = Semaphore::new(SEARCHES as usize).into();
            let idle_readers = Some(Vec::new()).into();
            let shared = Shared {
                path,
                idle_readers,
                writer,
                checkpointer,
                searches,
                faults: FaultLog::default(),
                lock,
            };
            Ok(Self {
                shared: shared.into(),
                may_block: false,
            })
        };
        blocking(open).await?
    }

    pub fn faults(&self) -> &FaultLog {
        &self.shared.faults
    }

    pub fn checkpointer(&self) -> &Checkpointer {
        &self.shared.checkpointer
    }

    pub(super) fn writer(&self) -> Exclusive {
        self.shared.writer.clone()
    }

    pub(super) fn failed(&self, error: rusqlite::Error) -> Error {
        if let Some(fault) = fault(&error) {
            self.faults().note(fault);
        }
        failed(error)
    }

    /// SQLite would go on writing to a file that has been removed, and all of that would be lost.
    pub(super) fn check_present(&self) -> Result<()> {
        if self.shared.path.exists() {
            return Ok(());
        }
        self.faults().note(Fault::Damaged);
        Err(failed(format!(
            "its file {SQLITE_FILE} has been removed; stop the host, and restore a backup"
        )))
    }

    pub fn for_own_thread(&self) -> Self {
        Self {
            may_block: true,
            ..self.clone()
        }
    }

    /// The writer goes last, so that it can make the last checkpoint.
    pub async fn close(&self) {
        let _searches = self.shared.searches.acquire_many(SEARCHES).await;
        let checkpointer = self.shared.checkpointer.connection.lock().await.take();
        let writer = self.shared.writer.lock().await.take();
        let connections = (self.shared.idle_readers.lock().take(), checkpointer, writer);
        blocking(|| drop(connections)).await.ok();
        self.shared.lock.unlock().ok();
    }

    /// Reads on the caller's thread. Finding a few rows by their keys takes less than waking
    /// another would.
    pub fn find(&self, sql: Sql) -> Result<Vec<Row>> {
        let mut readers = self.shared.idle_readers.lock();
        let idle = readers.as_mut().ok_or_else(Error::stopping)?.pop();
        drop(readers);
        let reader = idle.map_or_else(|| read_only(&self.shared.path), Ok);
        let read = reader.and_then(|reader| Ok((statement::rows(&reader, &sql)?, reader)));
        let (found, reader) = read.map_err(|error| {
            if fault(&error) == Some(Fault::Damaged) {
                self.faults().note_damaged_read(sql);
            }
            self.failed(error)
        })?;
        if let Some(idle) = &mut *self.shared.idle_readers.lock() {
            idle.push(reader);
        }
        Ok(found)
    }

    pub async fn search(&self, sql: Sql) -> Result<Vec<Row>> {
        let permit = self.shared.searches.clone().acquire_owned().await;
        let this = self.clone();
        blocking(move || (this.find(sql), permit).0).await?
    }
}

fn fault(error: &rusqlite::Error) -> Option<Fault> {
    match error.sqlite_error_code()? {
        ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => Some(Fault::Damaged),
        ErrorCode::ReadOnly => Some(Fault::ReadOnly),
        ErrorCode::DiskFull => Some(Fault::Full),
        // Also a quota that is used up, and a file system that has turned read-only.
        ErrorCode::SystemIoFailure => Some(Fault::Io),
        ErrorCode::DatabaseBusy => Some(Fault::Locked),
        _ => None,
    }
}
