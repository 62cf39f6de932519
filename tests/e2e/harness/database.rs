//! Where a host under test keeps its state. Only this file knows which database the suite runs on:
//! PostgreSQL if `STATEWARD_TEST_POSTGRES` names the socket folder of a cluster that `./test`
//! started.

use std::path::{Path, PathBuf};

use rusqlite::OpenFlags;
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, postgres::PgConnectOptions};
use tempfile::TempDir;

use super::postgres::url;

/// An empty database and data directory, both removed on drop.
pub struct Database {
    dir: TempDir,
    /// `None` for SQLite.
    url: Option<String>,
    /// Its cluster's folder and its name, if it must be dropped from a cluster that outlives the
    /// test.
    lodging: Option<(PathBuf, String)>,
}

impl Database {
    /// One of the kind that the suite runs on.
    pub async fn fresh() -> Self {
        let Some(cluster) = std::env::var_os("STATEWARD_TEST_POSTGRES").map(PathBuf::from) else {
            return Self::sqlite();
        };
        let name = format!("test_{:016x}", rand::random::<u64>());
        administer(&cluster, format!("CREATE DATABASE {name}"))
            .await
            .unwrap();
        let mut database = Self::at(&url(&cluster, &name));
        database.lodging = Some((cluster, name));
        database
    }

    /// For tests of what only SQLite does.
    pub fn sqlite() -> Self {
        Self {
            dir: tempfile::Builder::new()
                .prefix("stateward-test-")
                .tempdir()
                .unwrap(),
            url: None,
            lodging: None,
        }
    }

    /// A PostgreSQL database that the test looks after itself.
    pub fn at(url: &str) -> Self {
        let mut database = Self::sqlite();
        database.url = Some(url.to_owned());
        database
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// `None` for SQLite.
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    /// The flags of `stateward serve` that choose it.
    pub(super) fn flags(&self) -> Vec<String> {
        let url = self
            .url()
            .into_iter()
            .flat_map(|url| ["--database-url", url]);
        ["--data-dir", self.dir().to_str().unwrap()]
            .into_iter()
            .chain(url)
            .map(String::from)
            .collect()
    }

    /// A connection behind the host's back.
    pub fn open_sqlite(&self) -> rusqlite::Connection {
        let existing = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
        rusqlite::Connection::open_with_flags(self.dir().join("stateward.db"), existing).unwrap()
    }

    /// On its own thread, since it may wait for a lock that a host on the test's runtime holds.
    async fn on_sqlite<T: Send + 'static>(
        &self,
        work: impl FnOnce(rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> T {
        let sqlite = self.open_sqlite();
        let done = tokio::task::spawn_blocking(|| work(sqlite)).await;
        done.unwrap().unwrap()
    }

    /// A connection behind the host's back, or `None` for SQLite.
    pub async fn connect_postgres(&self) -> Option<PgConnection> {
        let options: PgConnectOptions = self.url()?.parse().unwrap();
        Some(
            options
                .options([("search_path", "stateward,public")])
                .connect()
                .await
                .unwrap(),
        )
    }

    pub async fn execute(&self, sql: &str) {
        let sql = sql.to_owned();
        if let Some(mut postgres) = self.connect_postgres().await {
            let sql = sqlx::raw_sql(AssertSqlSafe(sql));
            sql.execute(&mut postgres).await.unwrap();
        } else {
            self.on_sqlite(move |db| db.execute_batch(&sql)).await;
        }
    }

    /// `rows` is a table, and perhaps a `WHERE` clause.
    pub async fn count(&self, rows: &str) -> i64 {
        let sql = format!("SELECT count(*) FROM {rows}");
        match self.connect_postgres().await {
            Some(mut postgres) => sqlx::query_scalar(AssertSqlSafe(sql))
                .fetch_one(&mut postgres)
                .await
                .unwrap(),
            None => {
                self.on_sqlite(move |db| db.query_row(&sql, [], |row| row.get(0)))
                    .await
            }
        }
    }

    /// How the database would run `select`.
    pub async fn plan(&self, select: &str) -> String {
        let lines: Vec<String> = match self.connect_postgres().await {
            Some(mut postgres) => sqlx::query_scalar(AssertSqlSafe(format!("EXPLAIN {select}")))
                .fetch_all(&mut postgres)
                .await
                .unwrap(),
            None => {
                let sql = format!("EXPLAIN QUERY PLAN {select}");
                self.on_sqlite(move |db| {
                    db.prepare(&sql)?.query_map([], |row| row.get(3))?.collect()
                })
                .await
            }
        };
        lines.join("\n")
    }

    /// Whether these bytes are anywhere in what is stored: in the data directory's files, SQLite's
    /// free pages and write-ahead log included, or in any value of PostgreSQL's live rows.
    pub async fn holds(&self, marker: &str) -> bool {
        let files = self
            .dir()
            .read_dir()
            .unwrap()
            .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        if files
            .into_iter()
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(marker))
        {
            return true;
        }
        let Some(mut postgres) = self.connect_postgres().await else {
            return false;
        };
        let searches = "SELECT string_agg(format('SELECT FROM %I WHERE position(%s IN %I) > 0', \
                        table_name,
                CASE data_type WHEN 'text' THEN '$1' ELSE '$2' END, column_name), ' UNION ALL ')
            FROM information_schema.columns WHERE table_schema = 'stateward' AND data_type IN \
                        ('text', 'bytea')";
        let searches: String = sqlx::query_scalar(searches)
            .fetch_one(&mut postgres)
            .await
            .unwrap();
        let search = sqlx::query_scalar(AssertSqlSafe(format!("SELECT EXISTS ({searches})")));
        search
            .bind(marker)
            .bind(marker.as_bytes())
            .fetch_one(&mut postgres)
            .await
            .unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let Some((cluster, name)) = self.lodging.take() else {
            return;
        };
        // The test's own runtime cannot be blocked on from within.
        let remove = move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime
                .block_on(administer(
                    &cluster,
                    format!("DROP DATABASE {name} WITH (FORCE)"),
                ))
                .ok();
        };
        std::thread::spawn(remove).join().ok();
    }
}

async fn administer(cluster: &Path, sql: String) -> sqlx::Result<()> {
    let mut connection = url(cluster, "postgres")
        .parse::<PgConnectOptions>()?
        .connect()
        .await?;
    sqlx::raw_sql(AssertSqlSafe(sql))
        .execute(&mut connection)
        .await
        .map(drop)
}
