//! Send windows follow the wall clock, across midnight and changes of the clocks.

use jiff::{SignedDuration, civil::DateTime};
use stateward_rules::{Day, Span, WallTime, Window};

use crate::{
    cron::{near_a_change, watched},
    dice::Dice,
    rig::{assert_says, time},
};

fn berlin(from: &str, to: &str, days: Option<&[Day]>) -> Window {
    let from = from.parse().unwrap();
    let to = to.parse().unwrap();
    Window {
        zone: "Europe/Berlin".into(),
        from,
        to,
        days: days.map(Vec::from),
    }
}

#[track_caller]
fn assert_opens(window: &Window, now: &str, opens: &str) {
    let in_2027 = |text: &str| time(&format!("2027-{text}"));
    assert_eq!(window.next_open(in_2027(now)), Some(in_2027(opens)));
}

#[test]
fn a_window_includes_its_start_and_not_its_end() {
    let window = berlin("09:00", "20:00", None);
    assert_opens(&window, "03-01T08:59:59+01", "03-01T09:00+01");
    assert_opens(&window, "03-01T19:59:59.999+01", "03-01T19:59:59.999+01");
    assert_opens(&window, "03-01T20:00+01", "03-02T09:00+01");
    assert_opens(
        &berlin("00:00", "24:00", None),
        "03-01T23:59:59+01",
        "03-01T23:59:59+01",
    );
}

#[test]
fn an_overnight_window_belongs_to_the_day_on_which_it_opens() {
    let window = berlin("22:00", "06:00", Some(&[Day::Monday]));
    assert_opens(&window, "03-01T03:00+01", "03-01T22:00+01");
    assert_opens(&window, "03-02T03:00+01", "03-02T03:00+01");
    assert_opens(&window, "03-02T06:00+01", "03-08T22:00+01");
}

#[test]
fn a_window_whose_start_the_clocks_skip_opens_right_after_the_gap() {
    let window = berlin("02:30", "04:00", None);
    assert_opens(&window, "03-28T01:00+01", "03-28T03:00+02");
    assert_opens(&window, "03-28T04:00+02", "03-29T02:30+02");
    let skipped_whole = berlin("02:15", "02:45", Some(&[Day::Sunday]));
    assert_opens(&skipped_whole, "03-21T03:00+01", "03-28T03:00+02");
    assert_opens(&skipped_whole, "03-28T03:29+02", "03-28T03:29+02");
    assert_opens(&skipped_whole, "03-28T03:30+02", "04-04T02:15+02");
}

#[test]
fn a_window_opens_and_closes_once_when_the_clocks_go_back() {
    let window = berlin("02:15", "02:30", None);
    assert_opens(&window, "10-31T01:00+02", "10-31T02:15+02");
    assert_opens(&window, "10-31T02:45+02", "11-01T02:15+01");
    assert_opens(
        &berlin("01:00", "02:30", None),
        "10-31T02:10+01",
        "11-01T01:00+01",
    );
    assert_opens(
        &berlin("02:30", "04:00", None),
        "10-31T02:10+01",
        "10-31T02:10+01",
    );
}

#[test]
fn a_window_that_cannot_open_is_refused() {
    for (window, problem) in [
        (
            Window {
                zone: "Europe/Berln".into(),
                ..berlin("09:00", "10:00", None)
            },
            "IANA",
        ),
        (
            Window {
                zone: "Etc/Unknown".into(),
                ..berlin("09:00", "10:00", None)
            },
            "IANA",
        ),
        (berlin("09:00", "09:00", None), "never opens"),
        (berlin("24:00", "09:00", None), "never opens"),
        (berlin("09:00", "10:00", Some(&[])), "no `days`"),
    ] {
        assert_says(window.check().unwrap_err(), problem);
    }
    for text in ["9", "9:5", "+9:00", "09:60", "24:01", "09:00:00", ""] {
        assert_says(text.parse::<WallTime>().unwrap_err(), "like 09:00");
    }
}

#[test]
fn the_next_opening_is_the_one_that_watching_the_clock_finds() {
    const QUARTER: Span = Span::minutes(15);
    for seed in 0..500 {
        let mut dice = Dice::new(seed);
        let (zone, change) = near_a_change(&mut dice);
        let reach = dice.pick(&[8, 100]);
        let quarters = |count: u64| Span::from_millis(count * QUARTER.millis());
        let now = change.before(quarters(reach)) + quarters(dice.below(2 * reach));
        let from = (90 + dice.below(22)) % 96;
        let longest = dice.pick(&[4, 95]);
        let length = 1 + dice.below(longest);
        let day = dice.chance(50).then(|| dice.pick(&[0, 4, 5, 6, 6]));

        let is_opening = |local: &DateTime| {
            local.time().duration_since(jiff::civil::Time::midnight())
                == SignedDuration::from_mins(15 * from as i64)
                && day.is_none_or(|day| day == local.weekday().to_monday_zero_offset())
        };
        let seen = watched(zone, change.before(Span::days(4)), 96 * 14);
        let openings = seen
            .windows(length as usize + 1)
            .filter(|open| is_opening(&open[0].0));
        let watched = openings
            .map(|open| (open[0].1, open[length as usize].1))
            .map(|(start, end)| {
                (
                    start,
                    if start == end {
                        start + quarters(length)
                    } else {
                        end
                    },
                )
            })
            .find(|(_, end)| now < *end)
            .map(|(start, _)| start.max(now));

        let wall = |quarter: u64| format!("{:02}:{:02}", quarter % 96 / 4, quarter % 4 * 15);
        let window = Window {
            zone: zone.into(),
            days: day.map(|day| vec![Day::ALL[day as usize]]),
            ..berlin(&wall(from), &wall(from + length), None)
        };
        assert_eq!(
            window.next_open(now),
            watched,
            "seed {seed}: {window:?} at {now}"
        );
    }
}
