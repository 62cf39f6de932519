//! A deterministic simulator of the whole system.
//!
//! One to three real engines run real SQL and the real HTTP connector on one thread with a paused
//! clock. The machines, the database server, the network and the guest are simulated, and fail at
//! random. An oracle judges each history by the ledgers of providers, senders and people. A seed
//! replays exactly.
//!
//! `STATEWARD_SEEDS` sets how many histories the test runs. `STATEWARD_SEED` runs one, and prints
//! its trace.

mod actors;
mod chaos;
mod chat;
mod cluster;
mod database;
mod dice;
mod family;
mod guest;
mod history;
mod journey;
mod ledgers;
mod machine;
mod network;
mod notified;
mod oracle;
mod rows;
mod runner;
mod scheduled;
mod workflow;
mod world;

pub use runner::{Failure, run_seed, run_seeds};

#[cfg(test)]
mod tests {
    use super::*;

    const QUICK_SEEDS: u64 = 150;

    /// A run in which one of these never happens proves less than it seems to.
    const MUST_HAPPEN: &str = "fault:crash fault:pause fault:slow_commit fault:failed_commit fault:lost_commit_answer \
         fault:lost_answer fault:late_answer fault:late_request fault:restore fault:host_failure \
         child_finished child_cancelled child_erased child_refused_late parent_erased \
         later_run queued_start effect_outlived_its_run delivery_ignored \
         wait_reached wait_passed_through wait_settled wait_timed_out stream_resumed \
         notified digest rate_reached limited over_limit \
         delivery_queued delivery_kept delivery_replayed forged_delivery \
         paused_workflow paused_connector shadowed timer_fired_early sent_again \
         below_threshold approved_by_several already_approved sender_tried_to_approve approval_lapsed \
         person_removed group_left reopened reassigned missed_its_time \
         joined more unhandled_join \
         schedule_sent schedule_missed schedule_overlapped schedule_refused cron_timer_fired \
         restart duplicate_event lookup_absent lookup_found resend unsent upgrade receipt \
         contact_erased contact_written approval handoff needs_human late_success \
         unhandled_ending guest_fault proposal_rejected loop no_edge source_unavailable rejected \
         out_of_budget approval_denied evidence_changed expired approval_expired approval_revoked \
         state_left revised withdrawn duplicate predecessor_ended";

    fn setting(name: &str) -> Option<u64> {
        let text = std::env::var(name).ok()?;
        Some(
            text.parse()
                .unwrap_or_else(|_| panic!("{name} must be a whole number")),
        )
    }

    #[test]
    fn every_promise_holds_in_random_histories() {
        if let Some(seed) = setting("STATEWARD_SEED") {
            let report = run_seed(seed, true).unwrap_or_else(|failure| panic!("{failure}"));
            return println!("{:?}", report.tally);
        }
        let seeds = setting("STATEWARD_SEEDS").unwrap_or(QUICK_SEEDS);
        let tally = run_seeds(seeds).unwrap_or_else(|failure| panic!("{failure}"));
        let faults: u64 = tally
            .iter()
            .filter(|(what, _)| what.starts_with("fault:"))
            .map(|(_, count)| count)
            .sum();
        println!("{seeds} seeds, {faults} faults: {tally:#?}");
        if seeds >= QUICK_SEEDS {
            for what in MUST_HAPPEN.split_whitespace() {
                assert!(
                    tally.contains_key(what),
                    "no history had a case of `{what}`"
                );
            }
            let distinct = tally["declared"] - tally["duplicate"];
            assert!(
                tally["succeeded"] * 4 > distinct,
                "less than a quarter of the distinct effects succeeded"
            );
        }
    }

    #[test]
    fn a_seed_replays_exactly() {
        let digest = |seed| {
            run_seed(seed, false)
                .unwrap_or_else(|failure| panic!("{failure}"))
                .trace_digest
        };
        let first = Vec::from_iter((1..4).map(digest));
        assert_eq!(first, Vec::from_iter((1..4).map(digest)));
        assert_ne!(first[0], first[1]);
    }
}
