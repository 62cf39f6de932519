//! What 5,000 waiters cost a bystander: `cargo bench --bench waiters`.
//!
//! One tenant sends events as fast as the host takes them. Rounds without waiters alternate with
//! rounds in which another tenant has 5,000, each on an instance of its own.

#[path = "../tests/e2e/harness/mod.rs"]
pub mod harness;
pub mod shared;

use harness::*;
use shared::*;

const WAITERS: usize = 5_000;
const STEPS: usize = 50_000;
const KEYS: usize = 1_000;
const ROUNDS: usize = 5;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let host = on_real_clock().await.start().await;
    let quiet = host.tenant("quiet").await.member("shop", &["admin"]).await;
    let counter = quiet.deploy("counter", guest("counter")).await;
    let add = Events::new(&counter, "add", json!({"amount": 1}));
    let step_rate = || {
        let events = (0..scaled(STEPS)).map(|step| add.to(step % scaled(KEYS)));
        flood(&host.address(), events)
    };
    let patient = host.tenant("patient").await;
    let flow = patient.deploy("flow", &Puppet::standard().wasm()).await;
    let keys = 0..scaled(WAITERS);
    let move_all_to = |state: &str| {
        let go = Events::new(&flow, "go", json!({"state": state}));
        flood(&host.address(), keys.clone().map(|key| go.to(key)));
    };

    // The first round makes the bystander's instances.
    step_rate();
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        move_all_to("a");
        rates[0].push(step_rate());
        let waits = keys
            .clone()
            .map(|key| format!("instances/{key}?wait=5m&until=b"));
        let crowd = Crowd::ask(&host, &flow, waits).await;
        rates[1].push(step_rate());
        move_all_to("b");
        for answer in crowd.answers().await {
            assert_has(&answer, json!({"reached": true, "state": "b"}));
        }
    }
    let columns = rates.map(|rates| {
        let mut column = Column::default();
        column.add("steps a second", median(&rates));
        column
    });
    let beside = format!("beside {}", keys.len());
    print_table("a bystander and waiters", ["alone".into(), beside], columns);
}
