//! Send windows: the hours, on a wall clock in some zone, in which an effect may be attempted.

use std::{fmt, ops::Range, str::FromStr};

use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use crate::{
    Span, Time,
    macros::{serde_as_text, words},
    name::quote,
    zone::Zone,
};

/// Open from `from` until just before `to`. When `to` is earlier, it runs past midnight and belongs
/// to the day on which it opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub zone: String,
    pub from: WallTime,
    pub to: WallTime,
    /// Every day, when absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub days: Option<Vec<Day>>,
}

words! {
    /// A day of the week.
    Day {
        Monday = "mon",
        Tuesday = "tue",
        Wednesday = "wed",
        Thursday = "thu",
        Friday = "fri",
        Saturday = "sat",
        Sunday = "sun",
    }
}

impl Window {
    pub fn check(&self) -> Result<(), String> {
        self.zone.parse::<Zone>()?;
        if self.from == self.to || self.from == WallTime::END_OF_DAY {
            Err(format!(
                "a window from {} to {} never opens; for the whole day write 00:00 to 24:00",
                self.from, self.to
            ))
        } else if self.days.as_ref().is_some_and(Vec::is_empty) {
            Err("a window with no `days` never opens; leave `days` out for every day".into())
        } else {
            Ok(())
        }
    }

    /// The first instant from `now` on at which the window is open.
    pub fn next_open(&self, now: Time) -> Option<Time> {
        let zone: Zone = self.zone.parse().ok()?;
        // An earlier day's opening may not be over yet.
        let first_day = zone.local(now.before(Span::days(2))).date();
        std::iter::successors(Some(first_day), |day| day.tomorrow().ok())
            .take(12)
            .filter_map(|day| self.opening(&zone, day))
            .find(|open| now < open.end)
            .map(|open| open.start.max(now))
    }

    /// When it is open for `day`, if that is one of its days.
    fn opening(&self, zone: &Zone, day: Date) -> Option<Range<Time>> {
        let weekday = Day::ALL[day.weekday().to_monday_zero_offset() as usize];
        if self
            .days
            .as_ref()
            .is_some_and(|days| !days.contains(&weekday))
        {
            return None;
        }
        let from = self.from.on(day)?;
        let to = match self.from < self.to {
            true => self.to.on(day)?,
            false => self.to.on(day.tomorrow().ok()?)?,
        };
        let start = zone.instant(from)?;
        let end = zone.instant(to)?;
        // One that the clocks skip whole follows the gap, for its usual length.
        let length = Span::from(to.duration_since(from).unsigned_abs());
        Some(start..if start < end { end } else { start + length })
    }
}

/// Minutes after midnight. Written `09:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WallTime(u16);

impl WallTime {
    const END_OF_DAY: Self = Self(24 * 60);

    fn on(self, day: Date) -> Option<DateTime> {
        let after_midnight = jiff::SignedDuration::from_mins(self.0.into());
        day.at(0, 0, 0, 0).checked_add(after_midnight).ok()
    }
}

impl fmt::Display for WallTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 60, self.0 % 60)
    }
}

impl FromStr for WallTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text
            .split_once(':')
            .filter(|(_, minute)| minute.len() == 2 && !text.contains('+'))
            .and_then(|(hour, minute)| {
                Some((hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?))
            });
        match parts {
            Some((hour @ 0..24, minute @ 0..60) | (hour @ 24, minute @ 0)) => {
                Ok(Self(u16::from(hour) * 60 + u16::from(minute)))
            }
            _ => Err(format!(
                "{} is not a time of day; write it like 09:00",
                quote(text)
            )),
        }
    }
}

serde_as_text!(WallTime);
