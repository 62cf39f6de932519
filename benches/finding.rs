//! Finding things among a thousand instances and among a million: `cargo bench --bench finding`.

#[path = "../tests/e2e/harness/mod.rs"]
pub mod harness;
pub mod shared;

use std::time::{Duration, Instant};

use harness::*;
use shared::*;

const SIZES: [usize; 2] = [1_000, 1_000_000];
/// The instances that differ from the sleepers, all of which have one buyer and one amount.
const NEEDLES: usize = 120;
/// Each with the number of items in its answer.
const QUERIES: [(&str, usize); 11] = [
    ("workflows/flow/instances?where.buyer=b-7", 100),
    ("workflows/flow/instances?where.buyer=needle-7", 1),
    ("workflows/flow/instances?where.buyer=b-7&state=c", 100),
    ("workflows/flow/instances?where.amount.gte=0", 100),
    ("workflows/flow/instances?where.amount.lt=50&state=b", 50),
    (
        "workflows/flow/instances?where.buyer=b-7&where.amount.lt=50",
        0,
    ),
    ("effects?order=newest", 100),
    ("effects?status=failed", 0),
    ("search?q=order-7", 20),
    ("search?q=needle-7", 1),
    ("search?q=event-7", 1),
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let sizes = SIZES.map(|size| scaled(size).max(SIZES[0]));
    let columns = [measure(sizes[0]).await, measure(sizes[1]).await];
    print_table("instances", sizes, columns);
}

async fn measure(size: usize) -> Column {
    let mut sleepers = Sleepers::seed(size).await;
    let flow = sleepers.acme.workflow("flow");
    let mut column = Column::default();

    let indexed = json!({"indexed": {"buyer": "/buyer", "amount": "/amount"}});
    let wasm = Puppet::standard().with(indexed).wasm();
    flow.upload(&wasm).await.ok();
    let started = Instant::now();
    while flow.view().await["jobs"] != json!([]) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    column.add("filling two indexes, s", started.elapsed().as_secs_f64());

    add_needles(&sleepers.acme, &flow).await;
    sleepers.host.stop().await;
    sleepers.host.database().execute(COPY_EFFECT).await;
    sleepers.host.restart().await;
    for (query, items) in QUERIES {
        let latency = latency(&sleepers.acme, query, items).await;
        column.add(format!("GET {query}, ms"), latency);
    }
    column
}

async fn add_needles(acme: &Tenant, flow: &Workflow) {
    let _mail = acme.connector("mail", json!({})).await;
    for number in 0..NEEDLES {
        let data = json!({"buyer": format!("needle-{number}"), "amount": number});
        let script = json!({"state": "b", "data": data, "effects": [{"kind": "send"}]});
        let needle = flow.instance(&format!("special-{number}"));
        let id = format!("event-{number}");
        needle.send_as(&id, "go", script).await.ok();
        let sent = json!([{"status": "succeeded"}]);
        needle.until_items("effects", sent).await;
    }
}

/// Gives each instance an effect that has ended.
const COPY_EFFECT: &str =
    "INSERT INTO effects (tenant, id, instance, number, doubt, is_open, record,
        status, connector, workflow, kind, reason, declared_at)
    SELECT e.tenant, i.key, i.instance, 0, doubt, is_open, e.record,
        e.status, connector, e.workflow, kind, reason, declared_at
    FROM (SELECT * FROM effects LIMIT 1) e CROSS JOIN instances i";

async fn latency(acme: &Tenant, query: &str, items: usize) -> f64 {
    let mut times = Vec::new();
    for _ in 0..21 {
        let started = Instant::now();
        let answer = acme.get(query).await.ok();
        times.push(milliseconds(started.elapsed()));
        assert_eq!(answer["items"].as_array().unwrap().len(), items, "{query}");
    }
    median(&times)
}
