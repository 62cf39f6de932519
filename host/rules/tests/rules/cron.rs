//! When cron expressions fire, also where the clocks change, and timers that recur by one.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::json;
use stateward_rules::*;

use crate::{
    dice::Dice,
    rig::{Rig, assert_says, document, time},
};

#[track_caller]
fn assert_fires(expression: &str, zone: &str, after: &str, expected: &[&str]) {
    let cron = Cron::new(expression, Some(zone)).unwrap();
    let next = |at: &Time| cron.next_after(*at);
    let fired = std::iter::successors(next(&time(after)), next).take(expected.len());
    let expected = expected.iter().map(|text| time(text));
    assert_eq!(Vec::from_iter(fired), Vec::from_iter(expected));
}

#[test]
fn skipped_local_times_fire_once_right_after_the_gap() {
    let spring = |expression, expected| {
        assert_fires(expression, "Europe/Berlin", "2027-03-28T01:50+01", expected)
    };
    spring(
        "30 2 * * *",
        &["2027-03-28T03:00+02", "2027-03-29T02:30+02"],
    );
    spring(
        "*/15 * * * *",
        &["2027-03-28T03:00+02", "2027-03-28T03:15+02"],
    );
    spring("0 * * * *", &["2027-03-28T03:00+02", "2027-03-28T04:00+02"]);
    spring(
        "30 * * * *",
        &["2027-03-28T03:00+02", "2027-03-28T03:30+02"],
    );
}

#[test]
fn repeated_local_times_fire_once_the_first_time() {
    let autumn =
        |expression, after, expected| assert_fires(expression, "Europe/Berlin", after, expected);
    let before = "2027-10-31T01:50+02";
    autumn(
        "30 2 * * *",
        before,
        &["2027-10-31T02:30+02", "2027-11-01T02:30+01"],
    );
    autumn(
        "0 * * * *",
        before,
        &["2027-10-31T02:00+02", "2027-10-31T03:00+01"],
    );
    autumn(
        "*/15 * * * *",
        "2027-10-31T02:40+02",
        &["2027-10-31T02:45+02", "2027-10-31T03:00+01"],
    );
    autumn(
        "30 2 * * *",
        "2027-10-31T02:10+01",
        &["2027-11-01T02:30+01"],
    );
}

#[test]
fn an_occurrence_that_a_gap_pushes_past_midnight_keeps_its_date() {
    let cron = Cron::new("0 9 * * *", Some("Pacific/Apia")).unwrap();
    let skipped = cron.next_after(time("2011-12-29T12:00-10")).unwrap();
    assert_eq!(skipped, time("2011-12-31T00:00+14"));
    let dates =
        [skipped, cron.next_after(skipped).unwrap()].map(|due| cron.date_of(due).to_string());
    assert_eq!(dates, ["2011-12-30", "2011-12-31"]);
}

#[test]
fn a_day_of_the_month_and_one_of_the_week_are_alternatives_unless_joined() {
    let start = "2027-01-09T00:00Z";
    assert_fires(
        "0 9 13 * FRI",
        "UTC",
        start,
        &["2027-01-13T09:00Z", "2027-01-15T09:00Z"],
    );
    assert_fires("0 9 13 * +FRI", "UTC", start, &["2027-08-13T09:00Z"]);
    assert_fires(
        "0 9 31 * *",
        "UTC",
        start,
        &["2027-01-31T09:00Z", "2027-03-31T09:00Z"],
    );
    assert_fires(
        "0 9 L * *",
        "UTC",
        start,
        &["2027-01-31T09:00Z", "2027-02-28T09:00Z"],
    );
    assert_fires("0 9 * * MON#1", "UTC", start, &["2027-02-01T09:00Z"]);
    assert_fires("@monthly", "UTC", start, &["2027-02-01T00:00Z"]);
}

#[test]
fn an_expression_that_is_invalid_or_never_fires_is_refused_with_the_cause() {
    for (expression, cause) in [
        ("", "it is empty"),
        ("0 9 * *", "fields"),
        ("61 * * * *", "out of bounds"),
        ("*/0 * * * *", "zero"),
        ("0 9 * * FUNDAY", "illegal character"),
        ("0\u{a0}9 * * *", "U+00A0"),
        (&"1,".repeat(200), "256 bytes"),
        ("0 0 30 2 *", "never fires"),
        ("0 0 31 4,6 *", "never fires"),
        ("0 0 0 1 1 * 2020", "never fires"),
    ] {
        let first = Cron::new(expression, None)
            .and_then(|cron| cron.first_after(time("2027-01-01T00:00Z")));
        assert_says(first.unwrap_err(), cause);
    }
    assert_says(
        Cron::new("@daily", Some("Europe/Berln")).unwrap_err(),
        "IANA",
    );
}

/// A zone, and a time near one of its changes of the clocks. They change at two, at midnight, just
/// before it, by half an hour and by a whole day.
pub fn near_a_change(dice: &mut Dice) -> (&'static str, Time) {
    let (name, year) = dice.pick(&[
        ("Europe/Berlin", 2027),
        ("America/Santiago", 2027),
        ("America/Havana", 2027),
        ("America/Nuuk", 2027),
        ("Australia/Lord_Howe", 2027),
        ("Pacific/Apia", 2011),
    ]);
    let zone = TimeZone::get(name).unwrap();
    let mut changes = zone.following(format!("{year}-01-01T00:00Z").parse().unwrap());
    let change = changes.nth(dice.index(4)).unwrap().timestamp();
    (name, Time::from_millis(change.as_millisecond() as u64))
}

/// Watches the clocks each quarter of an hour, and gives every local quarter with the instant at
/// which they first showed it or a later one.
pub fn watched(zone: &str, start: Time, quarters: u64) -> Vec<(DateTime, Time)> {
    let zone = TimeZone::get(zone).unwrap();
    let shown =
        |at: Time| zone.to_datetime(Timestamp::from_millisecond(at.millis() as i64).unwrap());
    let mut next = shown(start);
    let mut seen = Vec::new();
    for at in (0..quarters).map(|quarter| start + Span::minutes(15 * quarter)) {
        while next <= shown(at) {
            seen.push((next, at));
            next += SignedDuration::from_mins(15);
        }
    }
    seen
}

#[test]
fn every_expression_fires_when_the_clocks_first_reach_one_of_its_times() {
    type Field = (&'static str, fn(i8) -> bool);
    let minutes: [Field; 4] = [
        ("0", |m| m == 0),
        ("30", |m| m == 30),
        ("*/15", |_| true),
        ("15,45", |m| m % 30 == 15),
    ];
    let hours: [Field; 6] = [
        ("*", |_| true),
        ("2", |h| h == 2),
        ("0", |h| h == 0),
        ("23", |h| h == 23),
        ("1-3", |h| (1..=3).contains(&h)),
        ("*/2", |h| h % 2 == 0),
    ];
    let weekdays: [Field; 4] = [
        ("*", |_| true),
        ("SUN", |d| d == 0),
        ("SAT", |d| d == 6),
        ("FRI", |d| d == 5),
    ];
    for seed in 0..400 {
        let mut dice = Dice::new(seed);
        let (zone, change) = near_a_change(&mut dice);
        let [minute, hour, weekday] =
            [dice.pick(&minutes), dice.pick(&hours), dice.pick(&weekdays)];
        let expression = format!("{} {} * * {}", minute.0, hour.0, weekday.0);
        let matches = |local: &DateTime| {
            minute.1(local.minute())
                && hour.1(local.hour())
                && weekday.1(local.weekday().to_sunday_zero_offset())
        };
        let seen = watched(zone, change.before(Span::days(9)), 96 * 18);
        let fired = seen.into_iter().filter(|(local, _)| matches(local));
        let mut fired = Vec::from_iter(fired.map(|(_, at)| at));
        fired.dedup();

        let cron = Cron::new(&expression, Some(zone)).unwrap();
        let mut moment = || {
            let reach = dice.pick(&[Span::hours(2), Span::days(1)]);
            let step = dice.pick(&[1, Span::minutes(15).millis()]);
            change.before(reach) + Span::from_millis(dice.below(2 * reach.millis() / step) * step)
        };
        for _ in 0..10 {
            let mut ends = [moment(), moment()];
            ends.sort();
            let [after, through] = ends.map(|end| fired.partition_point(|at| *at <= end));
            let case = format!(
                "seed {seed}: {expression} in {zone}, {} to {}",
                ends[0], ends[1]
            );
            assert_eq!(cron.next_after(ends[0]), Some(fired[after]), "{case}");
            assert_eq!(
                cron.last_through(ends[1]),
                Some(fired[through - 1]),
                "{case}"
            );
            assert_eq!(
                cron.count(ends[0], ends[1]),
                (through - after) as u64,
                "{case}"
            );
        }
    }
}

fn repeating(at: Option<Time>, options: serde_json::Value) -> Proposal {
    let timer = ProposedTimer {
        name: "poke".into(),
        at: at.map(Time::millis),
        options: Some(options.to_string()),
    };
    Proposal {
        timers: vec![timer],
        ..Proposal::default()
    }
}

fn monthly() -> Proposal {
    repeating(None, json!({"cron": "0 9 1 * *", "zone": "Europe/Berlin"}))
}

/// Answers each firing that is due with `proposal`, and counts them.
fn firings(rig: &mut Rig, proposal: &Proposal) -> usize {
    let mut count = 0;
    while let Some(undecided) = rig.run(|machine| machine.next_event()) {
        rig.apply(undecided, proposal.clone()).unwrap();
        count += 1;
    }
    count
}

#[test]
fn a_cron_timer_fires_once_after_downtime_and_then_goes_on() {
    let mut rig = Rig::new();
    rig.step(monthly());
    assert_eq!(rig.snapshot.wake_at(), Some(time("2027-04-01T09:00+02")));
    rig.now = time("2027-11-15T00:00Z");
    assert_eq!(firings(&mut rig, &Proposal::default()), 1);
    assert_eq!(rig.snapshot.wake_at(), Some(time("2027-12-01T09:00+01")));
}

#[test]
fn a_cron_timer_begins_after_now_and_not_before_its_time() {
    for (at, first) in [
        ("2020-01-01T00:00Z", "2027-03-02T09:00Z"),
        ("2027-06-01T09:00Z", "2027-06-01T09:00Z"),
        ("2027-06-01T09:00:00.001Z", "2027-06-02T09:00Z"),
    ] {
        let mut rig = Rig::new();
        rig.step(repeating(Some(time(at)), json!({"cron": "0 9 * * *"})));
        assert_eq!(rig.snapshot.wake_at(), Some(time(first)));
    }
}

#[test]
fn a_cron_timer_outlives_a_firing_that_is_refused_or_has_no_edge() {
    let mut document = document();
    document["edges"][2]["from"] = json!(["open"]);
    let mut rig = Rig::of(&document);
    rig.step(monthly());
    rig.now = rig.snapshot.wake_at().unwrap();
    let firing = rig.run(|machine| machine.next_event()).unwrap();
    let refusal = Conclusion::Refuse(Cause::Refused.because("no"));
    rig.conclude(firing, refusal).unwrap_err();
    rig.step(Proposal {
        state: Some("sent".into()),
        ..Proposal::default()
    });
    rig.now = rig.snapshot.wake_at().unwrap();
    assert_eq!(firings(&mut rig, &Proposal::default()), 0);
    assert_eq!(rig.snapshot.wake_at(), Some(time("2027-06-01T09:00+02")));
}

#[test]
fn a_cron_timer_ends_when_it_is_cleared_or_replaced_or_the_instance_is_final() {
    let once = time("2027-04-02T00:00Z");
    let finishing = Proposal {
        state: Some("done".into()),
        ..Proposal::default()
    };
    for (sequel, expected) in [
        (repeating(None, json!(null)), 0),
        (repeating(Some(once), json!({})), 1),
        (finishing, 0),
    ] {
        let mut rig = Rig::new();
        rig.step(monthly());
        rig.step(sequel);
        rig.now = once;
        assert_eq!(firings(&mut rig, &Proposal::default()), expected);
        assert_eq!(rig.snapshot.wake_at(), None);
    }
}

#[test]
fn a_cron_timer_is_no_loop_however_often_it_fires_and_is_set() {
    let each_second = repeating(None, json!({"cron": "* * * * * *"}));
    for answer in [Proposal::default(), each_second.clone()] {
        let mut rig = Rig::new();
        rig.pass(Span::from_millis(900));
        rig.step(each_second.clone());
        for _ in 0..40 {
            rig.pass(Span::seconds(1));
            assert_eq!(firings(&mut rig, &answer), 1);
        }
    }
}

#[test]
fn a_timer_with_bad_options_breaks_the_rule_and_says_why() {
    for (options, cause) in [
        (json!({"cron": "0 0 30 2 *"}), "never fires"),
        (json!({"cron": "0 25 * * *"}), "out of bounds"),
        (json!({"cron": "@daily", "zone": "Mars/Olympus"}), "IANA"),
        (json!({"zone": "UTC"}), "`cron`"),
        (json!({"cron": "@daily", "zoen": "UTC"}), "zoen"),
    ] {
        let mut rig = Rig::new();
        let event = rig.ready("go").event;
        let checked = rig.run(|machine| machine.check(&event, repeating(None, options), &[]));
        let detail = checked.unwrap_err().detail;
        assert_says(&detail, "`options` of the timer `poke`");
        assert_says(&detail, cause);
    }
}
