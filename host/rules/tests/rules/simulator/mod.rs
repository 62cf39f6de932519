//! Drives the rules through random histories, and judges them by what providers and senders saw.
//!
//! `STATEWARD_SEEDS` sets how many histories run. `STATEWARD_SEED` runs one, and prints its journal.

mod facts;
mod guest;
mod oracle;
mod provider;
mod store;
mod worker;
mod workflow;
mod world;

use std::{
    collections::BTreeMap,
    panic,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use world::World;

/// How often each thing happened.
type Tally = BTreeMap<&'static str, u64>;

/// A run in which one of these never happens proves less than it seems to.
const MUST_HAPPEN: &str = "conflict crash duplicate_event late_answer lookup_absent lookup_found resend unsent upgrade \
    approval handoff needs_human late_success unhandled_ending guest_fault proposal_rejected loop no_edge \
    source_unavailable rejected out_of_budget approval_denied evidence_changed expired approval_expired \
    approval_revoked state_left revised withdrawn duplicate predecessor_ended";

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn every_promise_holds_in_random_histories() {
    if let Some(seed) = setting("STATEWARD_SEED") {
        println!("seed {seed}: {:?}", World::new(seed, true).run());
        return;
    }
    let seeds = setting("STATEWARD_SEEDS").unwrap_or(10_000);
    let tally = run_seeds(seeds);
    println!("{seeds} seeds: {tally:?}");
    if seeds >= 2_000 {
        for what in MUST_HAPPEN.split_whitespace() {
            assert!(tally.contains_key(what), "no history had a case of `{what}`");
        }
        let distinct = tally["declared"] - tally["duplicate"];
        assert!(tally["succeeded"] * 3 > distinct, "less than a third of the distinct effects succeeded");
    }
}

fn run_seeds(seeds: u64) -> Tally {
    let (next, first_failure, total) = (AtomicU64::new(0), AtomicU64::new(seeds), Mutex::new(Tally::new()));
    let problems = Mutex::new(BTreeMap::new());
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in taken.take_while(|seed| *seed < first_failure.load(Ordering::Relaxed)) {
            match panic::catch_unwind(|| World::new(seed, false).run()) {
                Ok(tally) => {
                    let mut total = total.lock().unwrap();
                    tally.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count);
                }
                Err(panic) => {
                    first_failure.fetch_min(seed, Ordering::Relaxed);
                    let text = panic.downcast_ref::<String>().map(String::as_str);
                    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                    problems.lock().unwrap().insert(seed, text.to_owned());
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    if let Some((seed, problem)) = problems.into_inner().unwrap().pop_first() {
        panic!("STATEWARD_SEED={seed} fails: {problem}");
    }
    total.into_inner().unwrap()
}
