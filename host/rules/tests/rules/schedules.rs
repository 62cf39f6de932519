//! Which due times a schedule queues and passes over, and what it remembers of them.

use serde_json::{Value, json};
use stateward_rules::{
    Cause, Json, Span, Time,
    schedule::{Declined, Moment, Progress, Schedule, Settings, SkipReason},
};

use crate::{
    dice::Dice,
    rig::{assert_says, time},
};

fn start() -> Time {
    time("2027-01-01T00:00Z")
}

/// This long after the start, on a host that has run since then.
fn after(span: &str) -> Moment {
    Moment {
        now: start() + span.parse().unwrap(),
        started: start(),
    }
}

fn settings(mut given: Value) -> Settings {
    for (member, value) in [("workflow", "flow"), ("key", "{due}"), ("type", "go")] {
        let members = given.as_object_mut().unwrap();
        members.entry(member).or_insert(value.into());
    }
    serde_json::from_str(&given.to_string()).unwrap()
}

fn schedule(given: Value) -> Schedule {
    Schedule::new("s", settings(given), Progress::default(), start()).unwrap()
}

/// Has each queued run taken, and returns how many seconds after the start each was due.
fn send_all(schedule: &mut Schedule) -> Vec<u64> {
    let mut sent = Vec::new();
    loop {
        schedule.begin_sending();
        let Some(due) = schedule.sending().map(|run| run.due) else {
            return sent;
        };
        schedule.taken(true, due);
        sent.push(due.since(start()).millis() / 1000);
    }
}

fn sent_at(schedule: &mut Schedule, moment: Moment) -> Vec<u64> {
    schedule.catch_up(moment);
    send_all(schedule)
}

fn skipped(schedule: &Schedule) -> Vec<(u64, SkipReason)> {
    let skipped = schedule.progress.skipped.iter();
    skipped.map(|it| (it.count, it.reason)).collect()
}

#[test]
fn a_host_that_is_only_late_sends_every_due_time_whatever_the_policy() {
    for missed in ["latest", "all", "skip"] {
        let mut schedule = schedule(json!({"every": "20s", "missed": missed}));
        assert_eq!(sent_at(&mut schedule, after("80s")), [20, 40, 60, 80]);
        assert_eq!(skipped(&schedule), []);
    }
}

#[test]
fn downtime_is_more_than_a_minute_or_the_time_before_the_host_started() {
    let restarted = Moment {
        started: after("65s").now,
        ..after("66s")
    };
    for moment in [after("81s"), restarted] {
        let due = Vec::from_iter((20..moment.now.since(start()).millis() / 1000).step_by(20));
        let outcome = |missed| {
            sent_at(
                &mut schedule(json!({"every": "20s", "missed": missed})),
                moment,
            )
        };
        assert_eq!(outcome("all"), due);
        assert_eq!(outcome("latest"), due[due.len() - 1..]);
    }
    let skipping = || schedule(json!({"every": "20s", "missed": "skip"}));
    assert_eq!(sent_at(&mut skipping(), restarted), [0; 0]);
    assert_eq!(sent_at(&mut skipping(), after("90s")), [0; 0]);
    assert_eq!(sent_at(&mut skipping(), after("100s")), [100]);
}

#[test]
fn a_year_of_seconds_is_passed_over_in_one_entry() {
    const YEAR: u64 = 365 * 86_400;
    // Berlin skips an hour, and its repeated hour has no due times.
    for (times, count) in [
        (json!({"every": "1s"}), YEAR - 1),
        (
            json!({"cron": "* * * * * *", "zone": "Europe/Berlin"}),
            YEAR - 1 - 3_600,
        ),
    ] {
        let mut schedule = schedule(times);
        assert_eq!(sent_at(&mut schedule, after("365d")), [YEAR]);
        assert_eq!(skipped(&schedule), [(count, SkipReason::Missed)]);
    }
}

#[test]
fn all_missed_due_times_are_queued_in_order_a_batch_at_a_time() {
    let mut schedule = schedule(json!({"every": "1s", "missed": "all"}));
    assert_eq!(
        sent_at(&mut schedule, after("365d")),
        Vec::from_iter(1..=100)
    );
    assert_eq!(
        sent_at(&mut schedule, after("365d")),
        Vec::from_iter(101..=200)
    );
}

#[test]
fn what_comes_due_behind_a_run_that_must_wait_is_not_missed() {
    let mut schedule = schedule(json!({"every": "10s", "missed": "skip"}));
    for tens in 1..=30 {
        schedule.catch_up(after(&format!("{tens}0s")));
        schedule.begin_sending();
        schedule.hindered("the inbox is full");
    }
    assert_eq!(send_all(&mut schedule).len(), 30);
}

#[test]
fn new_times_begin_after_the_edit_and_keep_what_was_due_before_it() {
    let mut schedule = schedule(json!({"every": "1h"}));
    schedule
        .replace(settings(json!({"every": "1m"})), after("3630s"))
        .unwrap();
    assert_eq!(sent_at(&mut schedule, after("3660s")), [3600, 3660]);
}

#[test]
fn what_an_edit_leaves_of_a_long_backlog_is_listed() {
    let mut schedule = schedule(json!({"every": "1s", "missed": "all"}));
    schedule
        .replace(settings(json!({"every": "1d"})), after("1h"))
        .unwrap();
    assert_eq!(send_all(&mut schedule).len(), 2_000);
    assert_eq!(skipped(&schedule), [(1_600, SkipReason::Edited)]);
}

#[test]
fn a_broken_schedule_keeps_its_last_refusals_and_lists_the_rest() {
    let mut schedule = schedule(json!({"every": "1s"}));
    for second in 1..=250 {
        let moment = after(&format!("{second}s"));
        schedule.catch_up(moment);
        schedule.begin_sending();
        schedule.refused(Cause::NoEdge.because("no"), moment.now);
    }
    assert_eq!(skipped(&schedule), [(150, SkipReason::Refused)]);
    schedule.retry_refused().unwrap();
    assert_eq!(send_all(&mut schedule), Vec::from_iter(151..=250));
}

#[test]
fn no_due_time_is_sent_twice_and_what_is_stored_stays_small() {
    for seed in 0..20 {
        let mut dice = Dice::new(seed);
        let given = json!({"every": "1m", "missed": dice.pick(&["latest", "all", "skip"])});
        let mut schedule = schedule(given.clone());
        let mut moment = after("0s");
        let mut sent = Vec::new();
        for _ in 0..1_500 {
            moment.now = moment.now + Span::seconds(dice.pick(&[1, 60, 60, 200, 200]));
            match dice.below(40) {
                0 => {
                    let from =
                        start() + Span::from_millis(dice.below(moment.now.since(start()).millis()));
                    schedule
                        .backfill(from, from + Span::hours(1), moment)
                        .unwrap();
                }
                1 => {
                    schedule =
                        Schedule::new("s", settings(given.clone()), schedule.remains(), moment.now)
                            .unwrap()
                }
                _ => schedule.catch_up(moment),
            }
            sent.extend(send_all(&mut schedule));
        }
        sent.sort_unstable();
        assert!(sent.len() > 100, "seed {seed}");
        assert!(sent.windows(2).all(|pair| pair[0] < pair[1]), "seed {seed}");
        assert!(
            Json::of(&schedule.progress).as_str().len() < 24_000,
            "seed {seed}"
        );
    }
}

#[test]
fn a_backfill_fills_exactly_the_gaps_and_is_bounded() {
    let mut schedule = schedule(json!({"every": "1m"}));
    for now in ["1m", "4m", "5m", "8m"] {
        sent_at(&mut schedule, after(now));
    }
    let requested = schedule.backfill(after("2m").now, Time::MAX, after("8m"));
    assert_eq!(requested.unwrap().already_ran, 3);
    assert_eq!(send_all(&mut schedule), [120, 180, 360, 420]);
    assert_eq!(schedule.progress.ran.len(), 1);

    let mut backfill = |to| schedule.backfill(after("1d").now, after(to).now, after("9d"));
    let Err(Declined::Invalid(problem)) = backfill("2440m") else {
        panic!("it took 1,001 due times");
    };
    assert_says(problem, "1001 due times");
    assert_eq!(backfill("2439m").unwrap().runs.len(), 1_000);
}

#[test]
fn placeholders_are_filled_in_the_key_and_in_the_strings_of_the_data() {
    let data = json!({"on": ["{date}"], "text": "{due} for {name}"});
    let given =
        json!({"cron": "30 0 * * *", "zone": "Europe/Berlin", "key": "{date}/{due}", "data": data});
    let mut schedule = schedule(given);
    schedule.settings().check(start()).unwrap();
    schedule.catch_up(after("1d"));
    let run = &schedule.progress.queue[0];
    assert_eq!(schedule.key(run), "2027-01-02/2027-01-01T23:30:00Z");
    let filled = json!({"on": ["2027-01-02"], "text": "2027-01-01T23:30:00Z for {name}"});
    assert_eq!(schedule.event(run).data, Json::of(&filled));
}

#[test]
fn one_that_is_made_again_after_the_clock_went_back_fires_and_repeats_nothing() {
    let hourly = || settings(json!({"every": "1h"}));
    let mut ahead = Schedule::new("s", hourly(), Progress::default(), after("1h").now).unwrap();
    assert_eq!(sent_at(&mut ahead, after("2h")), [7200]);

    let mut again = Schedule::new("s", hourly(), ahead.remains(), start()).unwrap();
    let sent = ["1h", "2h", "3h"].map(|span| sent_at(&mut again, after(span)));
    assert_eq!(sent.concat(), [3600, 10800]);
}
