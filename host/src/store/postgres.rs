//! Connections to PostgreSQL, which may restart, hang or stand behind a pooler. Every wait has an end.

use std::{
    fmt::Write as _,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor, PgPool, Row as _,
    pool::PoolConnection,
    postgres::{PgArguments, PgConnectOptions, PgPoolOptions},
    query::Query,
};
use tokio::time::{error::Elapsed, timeout};

use super::{
    db::{Fence, bind, failed},
    sql::{Row, Sql},
};
use crate::{Error, Result, address::short_hash};

const CONNECTIONS: u32 = 16;
/// The wait for a connection while the database answers nobody, and while it is merely busy.
const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(5);
const WAIT_IN_QUEUE: Duration = Duration::from_secs(30);
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(10);
/// An activation may count or wake all of a workflow's instances.
const WAIT_FOR_CONFIGURING: Duration = Duration::from_secs(120);
const WAIT_FOR_SCHEMA: Duration = Duration::from_secs(3600);
/// After this the server frees the locks of a host that froze in mid-transaction.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const UNNAMED_STATEMENTS: &str = "statement-cache-capacity=0";

#[derive(Clone)]
pub struct Postgres {
    pool: PgPool,
    /// Whether statements are prepared by name, which a pooler may not carry.
    named: bool,
    /// The server's default is to acknowledge commits that are not on disk yet.
    commits_lazily: bool,
    health: Arc<Mutex<Health>>,
}

#[derive(Default)]
struct Health {
    last_answer: Option<Instant>,
    /// When a connection was last found dead. Older ones are taken to have shared its fate.
    last_loss: Option<Instant>,
}

impl Postgres {
    pub async fn connect(url: &str) -> Result<Self> {
        let options = parse(url)?;
        let place = match options.get_socket() {
            Some(folder) => folder.display().to_string(),
            None => format!("{}:{}", options.get_host(), options.get_port()),
        };
        // A pool would only report a timeout; one connection tells the cause.
        let server = match timeout(WAIT_FOR_ANSWER, Server::ask(&options)).await {
            Ok(server) => server.map_err(|error| {
                error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().to_owned())
            }),
            Err(_) => Err(format!("no answer in {WAIT_FOR_ANSWER:?}")),
        };
        let server =
            server.map_err(|why| Error::unavailable(format!("cannot connect to PostgreSQL at {place}: {why}")))?;
        if !matches!(server.encoding.as_str(), "UTF8" | "SQL_ASCII") {
            return Err(Error::invalid(format!(
                "the database's encoding is {}, which cannot hold every text; create one with ENCODING 'UTF8'",
                server.encoding
            )));
        }
        if server.is_pooled {
            tracing::info!("PostgreSQL is behind a pooler, so statements are not prepared by name");
        }
        let named = !server.is_pooled && !url.contains(UNNAMED_STATEMENTS);
        // The planner takes the walk over the agenda for costly, and would compile it to machine code each time.
        // Without a session of our own, each transaction turns that off for itself.
        let options = if named { options.options([("jit", "off")]) } else { options };
        let health = Arc::<Mutex<Health>>::default();
        let seen = health.clone();
        let pool = PgPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(WAIT_IN_QUEUE)
            .acquire_slow_threshold(WAIT_IN_QUEUE)
            .test_before_acquire(false)
            .before_acquire(move |_, connection| {
                let is_newer = seen.lock().last_loss.is_none_or(|loss| connection.age < loss.elapsed());
                Box::pin(std::future::ready(Ok(is_newer)))
            });
        Ok(Self { pool: pool.connect_lazy_with(options), named, commits_lazily: server.commits_lazily, health })
    }

    pub async fn close(&self) {
        timeout(WAIT_FOR_CONNECTION, self.pool.close()).await.ok();
    }

    /// Runs a statement that only reads.
    pub async fn rows(&self, sql: Sql) -> Result<Vec<Row>> {
        if !self.named {
            // Only a transaction keeps an unnamed statement on the server connection that parsed it.
            let mut session = self.open("BEGIN READ ONLY; SET LOCAL jit = off", Fence::None).await?;
            let rows = session.rows(sql).await?;
            return session.commit().await.map(|()| rows);
        }
        let mut session = self.session().await?;
        match session.rows(sql.clone()).await {
            Err(_) if session.trouble == Some(Trouble::Disconnected) => drop(session),
            rows => return rows,
        }
        self.session().await?.rows(sql).await
    }

    pub async fn begin(&self, fence: Fence<'_>) -> Result<Session> {
        self.open(&self.opening(fence), fence).await
    }

    /// Nothing has been done yet if the connection turns out to be dead, so a new one is tried.
    async fn open(&self, opening: &str, fence: Fence<'_>) -> Result<Session> {
        let mut may_retry = true;
        loop {
            let mut session = self.session().await?;
            session.in_transaction = true;
            // Another host's migration is the one lock that is worth a long wait.
            if matches!(fence, Fence::Schema) {
                session.patience = patience(fence);
            }
            match session.script(opening).await {
                Err(_) if may_retry && session.trouble == Some(Trouble::Disconnected) => may_retry = false,
                opened => {
                    session.patience = patience(fence);
                    return opened.map(|()| session);
                }
            }
        }
    }

    async fn session(&self) -> Result<Session> {
        let mut acquire = std::pin::pin!(self.pool.acquire());
        let connection = loop {
            match timeout(WAIT_FOR_CONNECTION, &mut acquire).await {
                Ok(connection) => break connection.map_err(failed)?,
                Err(_) if self.health.lock().last_answer.is_some_and(|at| at.elapsed() < WAIT_FOR_CONNECTION) => {}
                Err(_) => return Err(failed(format!("no connection could be had in {WAIT_FOR_CONNECTION:?}"))),
            }
        };
        Ok(Session {
            connection,
            named: self.named,
            health: self.health.clone(),
            patience: WAIT_FOR_ANSWER,
            in_transaction: false,
            trouble: None,
        })
    }

    /// Settings are local to the transaction, since a pooler carries no others. Advisory locks queue fairly,
    /// where shared row locks would starve an activation under load.
    fn opening(&self, fence: Fence<'_>) -> String {
        let key = |tenant: &&str| u128::from_be_bytes(short_hash(&["stateward", tenant])) as i64;
        let (lock, mut keys) = match fence {
            Fence::None => ("", Vec::new()),
            Fence::Shared(tenants) => ("pg_advisory_xact_lock_shared", tenants.iter().map(key).collect()),
            Fence::Exclusive(tenant) => ("pg_advisory_xact_lock", vec![key(&tenant)]),
            Fence::Schema => ("pg_advisory_xact_lock", vec![key(&":migrations")]),
        };
        keys.sort_unstable();
        let silence = if matches!(fence, Fence::Schema) { WAIT_FOR_CONFIGURING } else { LONGEST_SILENCE };
        let mut script = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = {}; \
             SET LOCAL statement_timeout = {}; SET LOCAL jit = off",
            silence.as_millis(),
            patience(fence).as_millis()
        );
        if self.commits_lazily {
            script += "; SET LOCAL synchronous_commit = on";
        }
        // A commit finds every row by its key. Left alone, the planner scans a table that was small when it
        // last looked, and so locks rows in another order than the one that keeps hosts from deadlocking.
        if matches!(fence, Fence::Shared(_)) {
            script += "; SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; \
                       SET LOCAL enable_mergejoin = off";
        }
        // The operator's configuration is part of every tenant's. Its lock comes first, so that none waits in a circle.
        if !matches!(fence, Fence::None | Fence::Schema | Fence::Exclusive(super::COMMON)) {
            script += &format!("; SELECT pg_advisory_xact_lock_shared({})", key(&super::COMMON));
        }
        keys.iter().fold(script, |script, key| format!("{script}; SELECT {lock}({key})"))
    }
}

fn patience(fence: Fence<'_>) -> Duration {
    match fence {
        Fence::None | Fence::Shared(_) => WAIT_FOR_ANSWER,
        Fence::Exclusive(_) => WAIT_FOR_CONFIGURING,
        Fence::Schema => WAIT_FOR_SCHEMA,
    }
}

/// No error quotes the URL, or a part of it that may be a misplaced password.
fn parse(url: &str) -> Result<PgConnectOptions> {
    let malformed = || {
        Error::invalid(
            "the database URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
             with any of @ / ? # in the password percent-encoded",
        )
    };
    let url = url::Url::parse(url.trim()).map_err(|_| malformed())?;
    if !matches!(url.scheme(), "postgres" | "postgresql") || url[url::Position::BeforePath..].contains('@') {
        return Err(malformed());
    }
    // The driver would log it, with its value, as one that it does not know.
    if url.query_pairs().any(|(name, _)| name == "sslpassword") {
        return Err(Error::invalid("the database URL cannot have `sslpassword`; give a key that is not encrypted"));
    }
    let options = PgConnectOptions::from_url(&url).map_err(|_| malformed())?;
    // Poolers refuse `extra_float_digits` as a start-up parameter.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

/// What the first connection finds out.
struct Server {
    is_pooled: bool,
    commits_lazily: bool,
    encoding: String,
}

impl Server {
    /// A backend resets a setting to what it was started with, so only one that was started for this very
    /// connection resets to our random name. A pooler's backends were started by the pooler.
    async fn ask(options: &PgConnectOptions) -> sqlx::Result<Self> {
        let name = format!("stateward-{:016x}", rand::random::<u64>());
        let mut connection = options.clone().application_name(&name).connect().await?;
        let question = "SELECT reset_val, current_setting('synchronous_commit'), current_setting('server_encoding')
                        FROM pg_settings WHERE name = 'application_name'";
        let row = connection.fetch_one(sqlx::raw_sql(question)).await?;
        connection.close().await?;
        Ok(Self {
            is_pooled: row.try_get::<&str, _>(0)? != name,
            commits_lazily: row.try_get::<&str, _>(1)? == "off",
            encoding: row.try_get(2)?,
        })
    }
}

/// A connection in use, and its transaction if it has begun one.
pub struct Session {
    connection: PoolConnection<sqlx::Postgres>,
    named: bool,
    health: Arc<Mutex<Health>>,
    patience: Duration,
    in_transaction: bool,
    trouble: Option<Trouble>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Disconnected,
    Silent,
    Deadlocked,
    Refused,
}

impl Session {
    pub async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        let query = self.query(sql);
        let answer = timeout(self.patience, self.connection.fetch_all(query)).await;
        Ok(self.heard(answer)?.into_iter().map(Row::Postgres).collect())
    }

    pub async fn run(&mut self, sql: Sql) -> Result<u64> {
        let query = self.query(sql);
        let answer = timeout(self.patience, self.connection.execute(query)).await;
        self.heard(answer).map(|done| done.rows_affected())
    }

    pub async fn script(&mut self, script: &str) -> Result<()> {
        let answer = timeout(self.patience, self.connection.execute(sqlx::raw_sql(AssertSqlSafe(script)))).await;
        self.heard(answer).map(drop)
    }

    pub async fn commit(mut self) -> Result<()> {
        // The server would roll back, and call that a success.
        if self.trouble.is_some() {
            return Err(failed("an earlier statement of the transaction failed"));
        }
        self.script("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }

    pub fn is_deadlocked(&self) -> bool {
        self.trouble == Some(Trouble::Deadlocked)
    }

    /// Tables are named with their schema, since a pooler does not carry `search_path`.
    fn query(&self, sql: Sql) -> Query<'static, sqlx::Postgres, PgArguments> {
        let text = sql.text.replace('@', "stateward.");
        let mut parts = text.split('?');
        let mut numbered = parts.next().unwrap_or_default().to_owned();
        for (position, part) in parts.enumerate() {
            write!(numbered, "${}{part}", position + 1).expect("writing to a string cannot fail");
        }
        bind!(sqlx::Postgres, numbered, sql.values).persistent(self.named)
    }

    fn heard<T>(&mut self, answer: Result<sqlx::Result<T>, Elapsed>) -> Result<T> {
        let (trouble, why) = match answer {
            Ok(Ok(answer)) => {
                self.health.lock().last_answer = Some(Instant::now());
                return Ok(answer);
            }
            Ok(Err(error)) => diagnose(&error),
            Err(_) => (Trouble::Silent, format!("no answer in {:?}", self.patience)),
        };
        if matches!(trouble, Trouble::Disconnected | Trouble::Silent) {
            self.health.lock().last_loss = Some(Instant::now());
        }
        self.trouble = Some(trouble);
        Err(failed(why))
    }
}

/// Closing rolls back, and needs no answer from a server that may never give one.
impl Drop for Session {
    fn drop(&mut self) {
        if self.in_transaction || self.trouble.is_some() {
            self.connection.close_on_drop();
        }
    }
}

fn diagnose(error: &sqlx::Error) -> (Trouble, String) {
    let code = error.as_database_error().and_then(|error| error.code());
    let trouble = match code.as_deref() {
        Some("40P01") => Trouble::Deadlocked,
        // A prepared statement is missing, or is there already.
        Some("26000" | "42P05") => {
            return (Trouble::Refused, format!("{error}; behind a pooler, add ?{UNNAMED_STATEMENTS} to the URL"));
        }
        // A broken connection, or a server that is going down.
        Some(code) if code.starts_with("08") || code.starts_with("57P") => Trouble::Disconnected,
        None if matches!(error, sqlx::Error::Io(_) | sqlx::Error::Tls(_)) => Trouble::Disconnected,
        _ => Trouble::Refused,
    };
    (trouble, error.to_string())
}
