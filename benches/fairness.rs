//! How much a quiet tenant feels a noisy one: `cargo bench --bench fairness`.
//!
//! The quiet tenant sends events one at a time, each with an effect: first alone, and then while another
//! tenant spins on every core and has 10,000 effects on a provider that hangs.

#[path = "../tests/e2e/harness/mod.rs"]
pub mod harness;

use std::time::{Duration, Instant};

use harness::*;
use tokio::task::JoinSet;

const SAMPLES: usize = 1000;
const STUCK_EFFECTS: usize = 10_000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let host = Setup::fresh().await.without("--clock").start().await;
    let quiet = host.tenant("quiet").await.member("shop", &["admin"]).await;
    let sink = quiet.connector("sink", json!({})).await;
    let counter = quiet.deploy("counter", guest("counter")).await;
    let alone = measure(&counter, &sink).await;

    let noisy = host.tenant("noisy").await;
    let (hanging, never) = (noisy.connector("mail", json!({"timeout": "5m"})).await, Gate::closed());
    hanging.always(Reply::usual().after(&never));
    let flow = noisy.deploy("flow", &Puppet::standard().wasm()).await;
    let effects: Vec<_> = (0..50).map(|label| json!({"kind": "send", "label": label.to_string()})).collect();
    for key in 0..STUCK_EFFECTS / effects.len() {
        flow.instance(&format!("stuck-{key}")).apply("go", json!({"effects": effects})).await;
    }
    never.reached().await;
    let mut spinners = JoinSet::new();
    for spinner in 0..4 * std::thread::available_parallelism().unwrap().get() {
        spinners.spawn(spin(flow.clone(), spinner));
    }
    let fuel = async || noisy.get("usage").await.ok()["fuel"].as_u64().unwrap();
    let before = fuel().await;
    eventually("a spin has run to its end", async || fuel().await > before + 1_000_000_000).await;
    let beside = measure(&counter, &sink).await;
    assert!(spinners.try_join_next().is_none() && hanging.applied().is_empty(), "the noise stopped early");

    println!("{:<32}{:>10}{:>10}{:>8}", "milliseconds", "alone", "beside", "ratio");
    for (what, alone, beside) in
        [("event answered", &alone.0, &beside.0), ("effect at the provider", &alone.1, &beside.1)]
    {
        for percentile in [50, 99] {
            let (alone, beside) = (at(alone, percentile), at(beside, percentile));
            println!("{:<32}{alone:>10.2}{beside:>10.2}{:>8.1}", format!("{what}, p{percentile}"), beside / alone);
        }
    }
}

/// Each spin burns all its fuel and blocks its instance, so the next takes another.
async fn spin(flow: Workflow, spinner: usize) {
    for round in 0.. {
        flow.instance(&format!("spin-{spinner}-{round}"))
            .send("go", json!({"misbehave": "spin"}))
            .await
            .queued("blocked");
    }
}

/// The times until each event was answered, and until its effect arrived.
async fn measure(counter: &Workflow, sink: &Endpoint) -> (Vec<Duration>, Vec<Duration>) {
    let (mut answered, mut arrived) = (Vec::new(), Vec::new());
    for sample in 0..SAMPLES {
        let (arrival, instance) = (Gate::closed(), counter.instance(&format!("key-{}", sample % 100)));
        sink.script([Reply::usual().after(&arrival)]);
        let started = Instant::now();
        instance.apply("add", json!({"amount": 1, "notify": true})).await;
        answered.push(started.elapsed());
        arrival.reached().await;
        arrived.push(started.elapsed());
        arrival.open();
    }
    (answered, arrived)
}

fn at(times: &[Duration], percentile: usize) -> f64 {
    let mut times = times.to_vec();
    times.sort();
    times[times.len() * percentile / 100].as_secs_f64() * 1e3
}
