//! Where a host under test keeps its state. Only this file knows which database the suite runs on.

use std::path::Path;

use sqlx::{AssertSqlSafe, ConnectOptions, SqliteConnection, sqlite::SqliteConnectOptions};
use tempfile::TempDir;

/// An empty database and data directory, both removed on drop.
pub struct Database {
    dir: TempDir,
}

impl Database {
    /// One of the kind that the suite runs on.
    pub async fn fresh() -> Self {
        Self::sqlite()
    }

    /// For tests of what only SQLite does.
    pub fn sqlite() -> Self {
        Self { dir: tempfile::Builder::new().prefix("stateward-test-").tempdir().unwrap() }
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// The flags of `stateward serve` that choose it.
    pub(super) fn flags(&self) -> Vec<String> {
        vec!["--data-dir".into(), self.dir().to_str().unwrap().into()]
    }

    /// A connection behind the host's back.
    pub async fn connect_sqlite(&self) -> SqliteConnection {
        SqliteConnectOptions::new().filename(self.dir().join("stateward.db")).connect().await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect_sqlite().await).await.unwrap();
    }

    pub async fn count(&self, table: &str) -> i64 {
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM {table}"));
        sqlx::query_scalar(sql).fetch_one(&mut self.connect_sqlite().await).await.unwrap()
    }

    /// Whether these bytes are anywhere in what is stored, free pages and the write-ahead log included.
    pub async fn holds(&self, marker: &str) -> bool {
        let files = self.dir().read_dir().unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(marker))
    }
}
