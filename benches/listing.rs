//! What the console asks for, at a thousand instances and at a million: `cargo bench --bench listing`.
//!
//! The sleeping instances are copies of a real one, made in the database while the host is stopped.

#[path = "../tests/e2e/harness/mod.rs"]
pub mod harness;

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use harness::*;

const SIZES: [u64; 2] = [1_000, 1_000_000];
const QUERIES: [&str; 6] = [
    "workflows/flow/counts",
    "workflows/flow/instances",
    "workflows/flow/instances?state=c",
    "workflows/flow/instances?status=blocked",
    "workflows/flow/instances?prefix=order-77",
    "usage",
];
const SENDERS: usize = 32;
const ROUND: Duration = Duration::from_secs(3);
/// As often as twenty open consoles would ask.
const BETWEEN_QUERIES: Duration = Duration::from_millis(50);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (mut host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    flow.instance("model").apply("go", json!({"data": {"buyer": "b-7", "amount": 12900}})).await;
    let (mut seeded, mut columns) = (0, Vec::new());
    for size in SIZES {
        host.stop().await;
        seed(host.database(), seeded + 1, size).await;
        host.restart().await;
        seeded = size;
        let mut column = Vec::new();
        for query in QUERIES {
            column.push((format!("GET {query}, ms"), latency(&acme, query).await));
        }
        let (mut alone, mut beside) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            alone.push(step_rate(&flow).await);
            beside.push(tokio::select! { rate = step_rate(&flow) => rate, () = browse(&acme) => unreachable!() });
        }
        column.extend([("steps a second".into(), median(alone)), ("the same, beside lists".into(), median(beside))]);
        columns.push(column);
    }
    println!("{:<52}{:>12}{:>12}{:>8}", "instances", SIZES[0], SIZES[1], "ratio");
    for ((what, few), (_, many)) in columns[0].iter().zip(&columns[1]) {
        println!("{what:<52}{few:>12.2}{many:>12.2}{:>8.2}", many / few);
    }
}

async fn seed(database: &Database, first: u64, last: u64) {
    let hash = if database.url().is_some() { "decode(md5(n::text), 'hex')" } else { "randomblob(16)" };
    database
        .execute(&format!(
            "WITH RECURSIVE numbers (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
             INSERT INTO instances SELECT tenant, {hash}, n, workflow, 'order-' || n, substr('abc', 1 + n % 3, 1), status,
                 data_version, remove_at, record FROM numbers, instances WHERE key = 'model' ORDER BY 2;
             DELETE FROM shelves;
             INSERT INTO shelves SELECT tenant, workflow, status, state, 0, count(*) FROM instances GROUP BY 1, 2, 3, 4"
        ))
        .await;
}

async fn latency(acme: &Tenant, query: &str) -> f64 {
    let mut times = Vec::new();
    for _ in 0..21 {
        let started = Instant::now();
        acme.get(query).await.ok();
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    median(times)
}

async fn browse(acme: &Tenant) {
    for query in QUERIES.iter().cycle() {
        acme.get(query).await.ok();
        tokio::time::sleep(BETWEEN_QUERIES).await;
    }
}

async fn step_rate(flow: &Workflow) -> f64 {
    let (steps, started) = (AtomicU64::new(0), Instant::now());
    let send = async |_| {
        while started.elapsed() < ROUND {
            flow.instance(&format!("live-{}", steps.fetch_add(1, Relaxed) % 500)).apply("go", json!({})).await;
        }
    };
    join_all((0..SENDERS).map(send)).await;
    steps.into_inner() as f64 / started.elapsed().as_secs_f64()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
