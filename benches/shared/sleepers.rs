//! A host full of instances that have each taken one event, and wait on a timer a month away.
//!
//! Three are real, one in each state. The rest are copies of their rows, made while the host is
//! stopped.

use std::{
    fmt::Write,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{Events, flood, on_real_clock};
use crate::harness::*;

const STATES: [&str; 3] = ["a", "b", "c"];
/// Long enough for SQLite to fold its log in a few times.
const ROUND: Duration = Duration::from_secs(6);
/// A prime larger than any size, so that its multiples visit every sleeper before any comes up
/// again.
const STRIDE: usize = 2_654_435_761;

pub struct Sleepers {
    pub host: Host,
    pub acme: Tenant,
    size: usize,
    events: Events,
    woken: AtomicUsize,
}

impl Sleepers {
    pub async fn seed(size: usize) -> Self {
        let mut host = on_real_clock().await.start().await;
        let acme = host.tenant("acme").await.member("shop", &["admin"]).await;
        let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
        for number in 0..STATES.len() {
            flow.instance(&key(number))
                .send_as("first", "go", first_event(number))
                .await
                .ok();
        }
        host.stop().await;
        copy(host.database(), size).await;
        host.restart().await;

        let last = flow.instance(&key(size - 1));
        assert_has(
            &last.view().await,
            json!({"data": {"amount": 12900}, "timers": [{"name": "tick"}]}),
        );
        assert_has(&last.history().await, json!([{"event": {"id": "first"}}]));
        assert_eq!(
            last.send_as("first", "go", first_event(size - 1))
                .await
                .ok()["duplicate"],
            true
        );
        Self {
            host,
            acme,
            size,
            events: Events::new(&flow, "go", arm_timer()),
            woken: AtomicUsize::new(0),
        }
    }

    /// A request that wakes a sleeper far from the one before, and puts its timer off.
    pub fn wake_next(&self) -> String {
        self.events.to(key(
            (self.woken.fetch_add(1, Relaxed) + 1) * STRIDE % self.size
        ))
    }

    /// Wakes sleepers for a few seconds, and returns how many a second.
    pub fn step_rate(&self) -> f64 {
        let started = Instant::now();
        flood(
            &self.host.address(),
            std::iter::from_fn(|| (started.elapsed() < ROUND).then(|| self.wake_next())),
        )
    }

    /// Asserts that every waking is stored, and that none made an instance or lost a timer.
    pub async fn verify(&self) {
        let size = self.size;
        let steps = self.size + self.woken.load(Relaxed);
        for (table, rows) in [
            ("instances", size),
            ("agenda", size),
            ("receipts", steps),
            ("journal", steps),
        ] {
            assert_eq!(
                self.host.database().count(table).await,
                rows as i64,
                "rows of {table}"
            );
        }
    }
}

fn key(number: usize) -> String {
    format!("order-{number}")
}

fn arm_timer() -> Value {
    json!({"timers": [{"name": "tick", "after_ms": span("30d").millis()}]})
}

fn first_event(number: usize) -> Value {
    merged(
        arm_timer(),
        json!({"state": STATES[number % STATES.len()], "data": {"buyer": "b-7", "amount": 12900}}),
    )
}

/// Rows go in by number and not by hash, which leaves the indexes as scattered as real traffic
/// does.
async fn copy(database: &Database, size: usize) {
    let (blob, before, after) = match database.url() {
        Some(_) => (r"'\x", "", "ANALYZE"),
        None => (
            "x'",
            "PRAGMA journal_mode = DELETE; PRAGMA cache_size = -2000000; PRAGMA temp_store = \
             MEMORY;",
            "PRAGMA journal_mode = WAL",
        ),
    };
    let mut hashes = String::new();
    for number in 0..size {
        let hash = u128::from_be_bytes(
            *stateward_rules::json::hash(&["flow", &key(number)])
                .first_chunk()
                .unwrap(),
        );
        write!(
            hashes,
            "{}({number},{blob}{hash:032x}')",
            if number == 0 { "" } else { "," }
        )
        .unwrap();
    }
    let real = STATES.len();
    let copies = |table| {
        format!(
            "FROM hashes c CROSS JOIN hashes model CROSS JOIN {table}
             WHERE c.n >= {real} AND model.n = c.n % {real} AND instance = model.hash"
        )
    };
    let [instances, receipts, journal, agenda] =
        ["instances", "receipts", "journal", "agenda"].map(copies);
    let script = format!(
        "{before}
         BEGIN;
         CREATE TEMPORARY TABLE hashes (n INTEGER PRIMARY KEY, hash BYTEA);
         INSERT INTO hashes VALUES {hashes};
         INSERT INTO instances SELECT tenant, c.hash, stamp, workflow, 'order-' || c.n, state, \
         status, data_version,
             remove_at, record {instances};
         INSERT INTO receipts
             SELECT tenant, c.hash, event, at, content, answer, expires_at, outcome {receipts};
         INSERT INTO journal (tenant, instance, number, at, is_step, record)
             SELECT tenant, c.hash, number, at, is_step, record {journal};
         INSERT INTO agenda SELECT tenant, c.hash, effect, lane, is_real, due_at, awaits_config, \
         leased_until, NULL, NULL, NULL {agenda};
         DELETE FROM shelves;
         INSERT INTO shelves SELECT tenant, workflow, status, state, 0, count(*) FROM instances \
         GROUP BY 1, 2, 3, 4;
         COMMIT;
         {after}"
    );
    database.execute(&script).await;
}
