//! Checkpoints the write-ahead log, while holding up commits as little as can be.
//!
//! The WAL starts over only once all of it is in the database's file, so commits must wait for the
//! last of it, and for the file's sync. Syncing the rest earlier is slower: the WAL's own syncs
//! then queue behind thousands of writes.

use std::time::Duration;

use rusqlite::{Connection, ffi::SQLITE_IOERR_FSYNC};
use stateward_base::Result;

use super::connection::{BUSY_TIMEOUT, Exclusive, blocking};

/// In pages. A page that has been written many times is copied once, so a long WAL is less work.
const LONG: i64 = 48_000;

pub struct Checkpointer {
    /// The only one that makes checkpoints.
    pub(super) connection: Exclusive,
    pub(super) writer: Exclusive,
}

impl Checkpointer {
    /// Checkpoints all of the WAL and cuts it off. It gives way to a long read, since all commits
    /// wait meanwhile, and is then false.
    pub async fn truncate(&self) -> Result<bool> {
        let truncate = |connection: &Connection| {
            connection.busy_timeout(Duration::from_millis(50))?;
            let truncated = pass(connection, "TRUNCATE");
            connection.busy_timeout(BUSY_TIMEOUT).and(truncated)
        };
        let mut connection = self.connection.clone().lock_owned().await;
        let writer = self.writer.clone();
        blocking(move || checkpoint(&mut connection, &writer, truncate)).await
    }

    /// Starts a checkpoint in the background, unless one is running.
    pub(super) fn start(&self) {
        if let Ok(mut connection) = self.connection.clone().try_lock_owned() {
            let writer = self.writer.clone();
            tokio::task::spawn_blocking(move || checkpoint(&mut connection, &writer, passive));
        }
    }
}

pub fn is_long(writer: &Connection) -> bool {
    pass(writer, "NOOP").is_ok_and(|pages| pages >= LONG)
}

/// Each pass takes what was committed during the one before, and only the `last` holds up commits.
/// What fails is left to the next call, except for a sync. True if it leaves the WAL empty.
fn checkpoint(
    checkpointer: &mut Option<Connection>,
    writer: &Exclusive,
    last: fn(&Connection) -> rusqlite::Result<i64>,
) -> bool {
    let passes = |connection: &Connection| {
        passive(connection)?;
        passive(connection)?;
        let _commits_wait = writer.blocking_lock();
        last(connection)
    };
    let Some(pages) = checkpointer.as_ref().map(passes) else {
        return false;
    };
    let failure = pages.as_ref().err();
    let failure = failure.and_then(rusqlite::Error::sqlite_extended_error_code);
    if let Some(connection) = checkpointer.take_if(|_| failure == Some(SQLITE_IOERR_FSYNC)) {
        pin_wal(connection);
    }
    pages == Ok(0)
}

/// After a failed sync the system may have dropped pages that SQLite counts as checkpointed, and a
/// second sync would not say so. A read that never ends keeps the WAL, also when the host stops,
/// and the next start checkpoints all of it.
fn pin_wal(reader: Connection) {
    let endless_read = "BEGIN; SELECT 1 FROM sqlite_schema";
    reader.execute_batch(endless_read).ok();
    std::mem::forget(reader);
    tracing::error!(
        "the database's file could not be synced, so its log will grow; check the disk, then \
         restart"
    );
}

fn passive(connection: &Connection) -> rusqlite::Result<i64> {
    pass(connection, "PASSIVE")
}

/// Returns how many pages the WAL has.
fn pass(connection: &Connection, mode: &str) -> rusqlite::Result<i64> {
    connection
        .prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?
        .query_row([], |row| row.get(1))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rusqlite::ffi;

    use super::*;
    use crate::sqlite::connection::read_write;

    const ADD: &str = "INSERT INTO rows VALUES (zeroblob(5000))";

    /// Leaves the WAL with a page that is not checkpointed, as a last pass does when it fails.
    fn failing<const CODE: i32>(checkpointer: &Connection) -> rusqlite::Result<i64> {
        checkpointer.execute_batch(ADD)?;
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(CODE), None))
    }

    #[test]
    fn after_a_failed_sync_the_wal_alone_holds_everything() {
        let dir = tempfile::tempdir().unwrap();
        let [live, restarted] = ["live", "restarted"].map(|name| dir.path().join(name));
        fs::write(&live, "").unwrap();
        let writer = read_write(&live).unwrap();
        let mut checkpointer = read_write(&live).ok();
        // What is checkpointed from here on never reaches the disk.
        fs::copy(&live, &restarted).unwrap();
        writer
            .execute_batch(&format!("CREATE TABLE rows (value BLOB); {ADD}"))
            .unwrap();
        // It keeps the first passes from being whole, as commits do under load.
        let long_read = read_write(&live).unwrap();
        long_read
            .execute_batch("BEGIN; SELECT 1 FROM rows")
            .unwrap();
        writer.execute_batch(ADD).unwrap();

        checkpoint(
            &mut checkpointer,
            &Exclusive::default(),
            failing::<SQLITE_IOERR_FSYNC>,
        );
        drop(long_read);
        checkpoint(&mut checkpointer, &Exclusive::default(), |checkpointer| {
            pass(checkpointer, "TRUNCATE")
        });
        writer.execute_batch(ADD).unwrap();
        drop((checkpointer, writer));

        fs::copy(
            dir.path().join("live-wal"),
            dir.path().join("restarted-wal"),
        )
        .unwrap();
        let count = "SELECT count(*) FROM rows WHERE value = zeroblob(5000)";
        assert_eq!(
            read_write(&restarted)
                .unwrap()
                .query_row(count, [], |row| row.get(0)),
            Ok(4)
        );
    }

    #[test]
    fn after_any_other_failure_the_next_checkpoint_empties_the_wal() {
        let dir = tempfile::tempdir().unwrap();
        let live = dir.path().join("live");
        fs::write(&live, "").unwrap();
        let mut checkpointer = read_write(&live).ok();
        checkpointer
            .as_ref()
            .unwrap()
            .execute_batch("CREATE TABLE rows (value BLOB)")
            .unwrap();
        let wal_bytes = || dir.path().join("live-wal").metadata().unwrap().len();

        checkpoint(
            &mut checkpointer,
            &Exclusive::default(),
            failing::<{ ffi::SQLITE_FULL }>,
        );
        assert!(wal_bytes() > 0);
        checkpoint(&mut checkpointer, &Exclusive::default(), |checkpointer| {
            pass(checkpointer, "TRUNCATE")
        });
        assert_eq!(wal_bytes(), 0);
    }
}
