//! How a host bears ten times as much: `cargo bench --bench growth [-- NAME...]`.
//!
//! Each case runs on a new host at a usual size and at ten times that, and fails on a wrong result.
//! `BENCH_DIVISOR=100` divides the sizes, for a trial. It needs Linux, for memory and CPU time.

#[path = "../../tests/e2e/harness/mod.rs"]
pub mod harness;
#[path = "../shared/mod.rs"]
pub mod shared;

mod backlog;
mod fanout;
mod hot;
mod outage;
mod sleeping;
mod tenants;
mod timers;

use std::process::ExitCode;

use futures_util::{FutureExt, future::LocalBoxFuture};
use shared::{Column, print_table, scaled};

struct Case {
    name: &'static str,
    counts: &'static str,
    usual: usize,
    measure: fn(usize) -> LocalBoxFuture<'static, Column>,
}

const CASES: [Case; 6] = [
    Case {
        name: "sleeping",
        counts: "instances",
        usual: 100_000,
        measure: |n| sleeping::measure(n).boxed_local(),
    },
    Case {
        name: "timers",
        counts: "due at once",
        usual: 10_000,
        measure: |n| timers::measure(n).boxed_local(),
    },
    Case {
        name: "outage",
        counts: "effects waiting",
        usual: 10_000,
        measure: |n| outage::measure(n).boxed_local(),
    },
    Case {
        name: "tenants",
        counts: "components",
        usual: 200,
        measure: |n| tenants::measure(n).boxed_local(),
    },
    Case {
        name: "hot",
        counts: "events on one key",
        usual: 10_000,
        measure: |n| hot::measure(n).boxed_local(),
    },
    Case {
        name: "fanout",
        counts: "children",
        usual: 10_000,
        measure: |n| fanout::measure(n).boxed_local(),
    },
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let names = CASES.map(|case| case.name);
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!(
            "There is no case `{unknown}`. The cases are: {}.",
            names.join(", ")
        );
        return ExitCode::FAILURE;
    }
    for case in CASES
        .iter()
        .filter(|case| chosen.is_empty() || chosen.iter().any(|name| name == case.name))
    {
        let sizes = [scaled(case.usual), 10 * scaled(case.usual)];
        let columns = [
            (case.measure)(sizes[0]).await,
            (case.measure)(sizes[1]).await,
        ];
        print_table(&format!("{}: {}", case.name, case.counts), sizes, columns);
    }
    ExitCode::SUCCESS
}
