//! Folds the write-ahead log into the database's file, while holding up commits as little as can be.
//!
//! The log starts over only once all of it is in the file, so the writer must fold in the last of it. Another
//! connection begins a little earlier, and leaves it only what was committed meanwhile.

use std::time::Duration;

use rusqlite::Connection;

use super::{BUSY_TIMEOUT, Sqlite};
use crate::Result;

/// In pages. A page that has been written many times is folded in once, so a long log is less work.
const LONG: i64 = 48_000;
const KEPT_BYTES: i64 = 128 << 20;

impl Sqlite {
    /// Folds in all of it and cuts it off. It gives way to a long read, since all commits wait meanwhile.
    pub async fn empty_log(&self) -> Result<()> {
        let empty = |writer: &Connection| {
            writer.busy_timeout(Duration::from_millis(50))?;
            let emptied = checkpoint(writer, "TRUNCATE");
            writer.busy_timeout(BUSY_TIMEOUT).and(emptied).map(drop)
        };
        let folder = self.shared.folder.clone().lock_owned().await;
        let _folder = super::aside(|| {
            folder.iter().for_each(fold);
            folder
        })
        .await?;
        self.writing().await.with(empty).await
    }

    pub(super) fn fold_log(&self) {
        if let Ok(folder) = self.shared.folder.clone().try_lock_owned() {
            tokio::task::spawn_blocking(move || folder.iter().for_each(fold));
        }
    }
}

pub fn bound(writer: &Connection) -> rusqlite::Result<()> {
    writer.pragma_update(None, "wal_autocheckpoint", LONG + 2_000)?;
    writer.pragma_update(None, "journal_size_limit", KEPT_BYTES)
}

pub fn is_long(writer: &Connection) -> bool {
    checkpoint(writer, "NOOP").is_ok_and(|unfolded| unfolded >= LONG)
}

/// The second pass takes what was committed during the first. What fails is left to the writer.
fn fold(folder: &Connection) {
    checkpoint(folder, "PASSIVE").and_then(|_| checkpoint(folder, "PASSIVE")).ok();
}

/// Returns how many of the log's pages are not in the file.
fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<i64> {
    let mut statement = connection.prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?;
    statement.query_row([], |row| Ok(row.get::<_, i64>(1)? - row.get::<_, i64>(2)?))
}
