//! The database: real SQLite behind a simulated connection that is slow, fails, and loses answers.
//!
//! Reads run beside a transaction and see what was committed. Transactions run one at a time, so
//! the overlapping ones of PostgreSQL are left to the end-to-end tests.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::Connection;
use stateward_base::{Error, Result};
use stateward_rules::Time;
use stateward_store::{SimulatedDatabase, SimulatedTransaction, Statement};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{machine::Machine, rows, world::World};

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Database {
    path: PathBuf,
    reader: Mutex<Connection>,
    writer: Mutex<Writer>,
    unlocked: Notify,
}

struct Writer {
    connection: Connection,
    /// The machine whose transaction is open.
    owner: Option<u64>,
    is_watched: bool,
}

impl Database {
    pub fn open(path: &Path) -> Arc<Self> {
        let connect = || {
            let connection = Connection::open(path).unwrap();
            // The simulated server never loses power.
            connection
                .execute_batch(
                    "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA temp_store = \
                     MEMORY",
                )
                .unwrap();
            connection.set_prepared_statement_cache_capacity(200);
            connection
        };
        let writer = Writer {
            connection: connect(),
            owner: None,
            is_watched: false,
        };
        Arc::new(Self {
            path: path.into(),
            reader: connect().into(),
            writer: writer.into(),
            unlocked: Notify::new(),
        })
    }

    pub fn back_up(&self, to: &Path) {
        self.reader
            .lock()
            .execute("VACUUM INTO ?", [to.to_str()])
            .unwrap();
    }

    /// When the first item of the agenda is due by workflow time, and by real time.
    pub fn next_due(&self) -> [Option<Time>; 2] {
        let reader = self.reader.lock();
        let mut select = reader
            .prepare_cached("SELECT min(due_at) FROM agenda WHERE is_real = ? AND due_at < ?")
            .unwrap();
        // What waits for its turn under a limit has no time of its own.
        let never = Time::MAX.millis() as i64;
        [false, true].map(|is_real| {
            let due: Option<i64> = select
                .query_row((is_real, never), |row| row.get(0))
                .unwrap();
            due.map(|due| Time::from_millis(due as u64))
        })
    }

    /// Whether a job is unfinished, a delivery is queued, something waits for a limit, or a task
    /// has yet to be swept.
    pub fn has_background_work(&self) -> bool {
        self.reader
            .lock()
            .prepare_cached(
                "SELECT 1 FROM jobs UNION ALL SELECT 1 FROM deliveries WHERE status = 0
                 UNION ALL SELECT 1 FROM limit_waiters
                 UNION ALL SELECT 1 FROM tasks, resources
                 WHERE is_open = 1 AND notify_at = 0 AND kind = 'notification'",
            )
            .unwrap()
            .exists([])
            .unwrap()
    }

    /// Whether an effect on `host:child` is open, or a child has yet to report.
    pub fn has_waiting_link(&self) -> bool {
        let select = r#"SELECT 1 FROM effects WHERE is_open = 1 AND record LIKE '%host:child%'
            UNION ALL SELECT 1 FROM instances WHERE record LIKE '%"stage":"finished"%'"#;
        let reader = self.reader.lock();
        let mut select = reader.prepare_cached(select).unwrap();
        select.exists([]).unwrap()
    }

    /// Rolls back the transaction of a machine, if it has one.
    pub fn roll_back(&self, machine: u64) {
        let mut writer = self.writer.lock();
        if writer.owner.take_if(|owner| *owner == machine).is_some() {
            writer.connection.execute_batch("ROLLBACK").unwrap();
            self.unlocked.notify_waiters();
        }
    }

    /// The lock is not fair, since a machine that crashes while it waits must not inherit it.
    async fn lock(&self, machine: u64) {
        loop {
            let unlocked = self.unlocked.notified();
            if self.try_lock(machine) {
                return;
            }
            unlocked.await;
        }
    }

    fn try_lock(&self, machine: u64) -> bool {
        let mut writer = self.writer.lock();
        if writer.owner.is_some() {
            return false;
        }
        writer.owner = Some(machine);
        writer.connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        true
    }

    fn commit(&self) -> Vec<rows::Written> {
        let mut writer = self.writer.lock();
        writer.connection.execute_batch("COMMIT").unwrap();
        writer.owner = None;
        self.unlocked.notify_waiters();
        // The first transaction is the migration, which makes the tables.
        if !std::mem::replace(&mut writer.is_watched, true) {
            rows::watch(&writer.connection);
        }
        rows::take(&writer.connection)
    }
}

/// One machine's way to the database.
#[derive(Clone)]
pub struct Client {
    pub world: Arc<World>,
    pub database: Arc<Database>,
    pub machine: Arc<Machine>,
}

impl Client {
    async fn round_trip(&self) -> Result<()> {
        let chaos = &self.world.chaos;
        chaos.latency().await;
        if chaos.fault("fault:slow_statement", 100) {
            sleep(chaos.millis_below(1_500)).await;
        }
        if chaos.fault("fault:failed_statement", 100) {
            Err(lost())
        } else {
            Ok(())
        }
    }
}

#[async_trait]
impl SimulatedDatabase for Client {
    fn is_shared(&self) -> bool {
        self.world.chaos.parameters.hosts > 1
    }

    fn identity(&self) -> String {
        self.database
            .path
            .file_name()
            .unwrap()
            .display()
            .to_string()
    }

    async fn now(&self) -> Result<Option<Time>> {
        Ok(self.is_shared().then(|| self.world.chaos.now()))
    }

    async fn read(&self, statement: Statement<'_>) -> Result<()> {
        self.round_trip().await?;
        statement(&self.database.reader.lock()).expect("a read is valid SQL");
        // What was read can be out of date by the time that it arrives.
        self.round_trip().await
    }

    async fn begin(&self) -> Result<Box<dyn SimulatedTransaction>> {
        self.round_trip().await?;
        timeout(LOCK_TIMEOUT, self.database.lock(self.machine.id))
            .await
            .map_err(|_| lost())?;
        Ok(Box::new(Transaction {
            client: self.clone(),
            is_open: true,
        }))
    }
}

struct Transaction {
    client: Client,
    is_open: bool,
}

#[async_trait]
impl SimulatedTransaction for Transaction {
    async fn run(&mut self, statement: Statement<'_>) -> Result<()> {
        self.client.round_trip().await?;
        statement(&self.client.database.writer.lock().connection).expect("a write is valid SQL");
        Ok(())
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        let Client {
            world,
            database,
            machine,
        } = self.client.clone();
        let chaos = &world.chaos;
        if chaos.fault("fault:slow_commit", 20) {
            sleep(chaos.millis_below(3_500)).await;
        }
        if chaos.fault("fault:failed_commit", 20) {
            return Err(lost());
        }
        self.is_open = false;
        let written = database.commit();
        if !written.is_empty() {
            machine.expose();
            world.judge(|judge| judge.commit(machine.id, &written));
        }
        chaos.latency().await;
        // The commit of an attempt is the one after which a delay matters most.
        let is_attempt = written
            .iter()
            .any(|row| row.record.contains(r#""status":"attempting""#));
        if chaos.fault("fault:late_commit_answer", if is_attempt { 2 } else { 20 }) {
            sleep(chaos.millis_below(3_500)).await;
        }
        if chaos.fault("fault:lost_commit_answer", 20) {
            Err(lost())
        } else {
            Ok(())
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.is_open {
            self.client.database.roll_back(self.client.machine.id);
        }
    }
}

fn lost() -> Error {
    Error::unavailable("the connection to the database was lost")
}
