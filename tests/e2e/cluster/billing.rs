//! The billing example on two hosts that are killed at random, judged by the provider's ledger.
//!
//! `BILLING_CUSTOMERS` and `BILLING_SEED` set the run.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const PAGE: usize = 50;
const MOST_A_SECOND: usize = 25;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_crashing_hosts_charge_each_customer_once_within_the_limit() {
    let Some(server) = Postgres::start().await else {
        return;
    };
    let count = setting("BILLING_CUSTOMERS", 200);
    let mut random = StdRng::seed_from_u64(setting("BILLING_SEED", 1) as u64);
    let setup = server.setup().without("--clock");
    let mut hosts = join_all([setup.clone().start(), setup.start()]).await;
    let acme = hosts[0].tenant("acme").await;
    let billing = acme.deploy("billing", guest("billing")).await;

    let customers = customers(count).await;
    let payments = Endpoint::start().await;
    let mail = Endpoint::start().await;
    payments.deduplicate(true);
    mail.deduplicate(true);
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let noted = arrivals.clone();
    payments.respond_with(move |_| {
        noted.lock().push(Instant::now());
        Reply::usual()
    });
    let origins = [
        ("customers", &customers.origin),
        ("payments", &payments.origin),
        ("mail", &mail.origin),
    ];
    apply_example(&hosts[0], &origins).await;
    acme.post("schedules/monthly/run", json!({})).await.ok();

    let mut kills = 0;
    let mut charged = 0;
    while charged < count {
        charged = count.min(charged + random.random_range(1..4 * MOST_A_SECOND));
        eventually("more are charged", async || {
            payments.applied().len() >= charged
        })
        .await;
        hosts[random.random_range(0..2)].restart().await;
        kills += 1;
    }
    let done = json!([{"state": "done"}]);
    let key = billing.until_items("instances", done).await[0]["key"].take();
    mail.until_requests(1).await;
    let run = billing.instance(text(&key));
    run.until("?wait=30s&until=settled", json!({"reached": true}))
        .await;

    let charges = column(&payments.payloads(), "/customer");
    assert_eq!(charges.len(), count);
    assert_eq!(BTreeSet::from_iter(&charges).len(), count);
    let summary = format!("{}: {count} charged, 0 failed, 0 not sent", text(&key));
    assert_eq!(column(&mail.payloads(), "/text"), [summary]);
    assert_eq!(acme.items("tasks").await, json!([]));

    let arrivals = arrivals.lock();
    let within_a_second = |first: usize| {
        arrivals[first..].partition_point(|at| *at - arrivals[first] < Duration::from_secs(1))
    };
    let busiest = (0..arrivals.len()).map(within_a_second).max().unwrap();
    println!(
        "{count} customers, {kills} kills, {} requests in {:.0?}, at most {busiest} in a second",
        arrivals.len(),
        arrivals[arrivals.len() - 1] - arrivals[0]
    );
    assert!(busiest <= MOST_A_SECOND);
}

async fn customers(count: usize) -> Source {
    let source = Source::start().await;
    for first in (0..count).step_by(PAGE) {
        let end = count.min(first + PAGE);
        let customer = |number| json!({"id": format!("cus_{number}"), "cents": 900});
        let page = json!({
            "customers": Value::from_iter((first..end).map(customer)),
            "next": (end < count).then(|| end.to_string()),
        });
        match first {
            0 => source.set("first", page),
            _ => source.set(&first.to_string(), page),
        }
    }
    source
}

/// Applies the example's own file, with each of its providers at the origin of a stand-in.
async fn apply_example(host: &Host, origins: &[(&str, &String)]) {
    let mut settings = include_str!("../../../examples/billing/stateward.toml").to_owned();
    for (name, origin) in origins {
        let mock = format!("http://127.0.0.1:7071/{name}");
        settings = settings.replace(&mock, &format!("{origin}/{name}"));
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("stateward.toml");
    std::fs::write(&file, settings).unwrap();
    let applied = host.cli("acme").arg("apply").arg(file).output().await;
    let applied = applied.unwrap();
    assert!(applied.status.success(), "{applied:?}");
}
