//! Cron expressions. croner sees only local times, and `Zone` says when each of them comes, so
//! every expression meets a change of the clocks in the same way.

use croner::{CronError, CronPattern};
use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use crate::{
    Span, Time, is_default,
    name::quote,
    zone::{SECOND, Zone},
};

const MOST_BYTES: usize = 256;

/// The options of a timer that recurs, as they are written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `cron` and `zone`")]
pub struct Recurrence {
    pub cron: String,
    /// UTC, when absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub zone: Option<String>,
}

impl Recurrence {
    pub fn parse(&self) -> Result<Cron, String> {
        Cron::new(&self.cron, self.zone.as_deref())
    }
}

/// A cron expression in a time zone.
#[derive(Clone, Debug)]
pub struct Cron {
    expression: String,
    local: croner::Cron,
    zone: Zone,
}

impl Cron {
    pub fn new(expression: &str, zone: Option<&str>) -> Result<Self, String> {
        Ok(Self {
            expression: expression.to_owned(),
            local: parse(expression).map_err(|problem| {
                format!(
                    "the cron expression {} is invalid: {problem}; write minute, hour, day of \
                     the month, month and day of the week, like `0 9 1 * *`",
                    quote(expression)
                )
            })?,
            zone: Zone::named(zone)?,
        })
    }

    /// Its first occurrence after `time`.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        self.zone.instant(self.next_local(time)?)
    }

    /// Like [`Self::next_after`], with the cause if there is none.
    pub fn first_after(&self, time: Time) -> Result<Time, String> {
        self.next_after(time).ok_or_else(|| {
            format!(
                "the cron expression {} never fires: no date after {time} has its day, month and \
                 year",
                quote(&self.expression)
            )
        })
    }

    /// Its last occurrence at or before `time`.
    pub fn last_through(&self, time: Time) -> Option<Time> {
        let reached = self.zone.reached(time);
        let local = self.local.find_previous_occurrence(&reached, true).ok()?;
        self.zone.instant(local)
    }

    /// How many occurrences are after `after` and not after `through`. The cost grows with the days
    /// between them, and not with the occurrences.
    pub fn count(&self, after: Time, through: Time) -> u64 {
        // The local times in a gap and the one that ends it are one occurrence.
        let merged = self
            .zone
            .gaps(after, through)
            .map(|(before, end)| self.count_local(before, end).saturating_sub(1));
        let local = self.count_local(self.zone.reached(after), self.zone.reached(through));
        local.saturating_sub(merged.sum())
    }

    /// The local date of `time`. An occurrence that a gap has pushed past midnight keeps its own.
    pub fn date_of(&self, time: Time) -> Date {
        let shown = self.zone.local(time);
        let skipped = self
            .next_local(time.before(Span::from_millis(1)))
            .filter(|local| self.zone.instant(*local) == Some(time) && !self.matches(shown));
        skipped.unwrap_or(shown).date()
    }

    fn next_local(&self, time: Time) -> Option<DateTime> {
        let from = self.zone.reached(time).checked_add(SECOND).ok()?;
        self.local.find_next_occurrence(&from, true).ok()
    }

    fn matches(&self, local: DateTime) -> bool {
        self.local.is_time_matching(&local).unwrap_or(false)
    }

    fn count_local(&self, after: DateTime, through: DateTime) -> u64 {
        let times = TimesOfDay::of(&self.local.pattern);
        let Some((hour, minute, second)) = times.first().filter(|_| after < through) else {
            return 0;
        };
        let on_day = |day: Date| {
            let until = times.up_to(through.min(day.at(23, 59, 59, 0)));
            match day == after.date() {
                true => until - times.up_to(after),
                false => until,
            }
        };
        std::iter::successors(Some(after.date()), |day| day.tomorrow().ok())
            .take_while(|day| *day <= through.date())
            .filter(|day| self.matches(day.at(hour, minute, second, 0)))
            .map(on_day)
            .sum()
    }
}

fn parse(expression: &str) -> Result<croner::Cron, String> {
    if expression.len() > MOST_BYTES {
        return Err(format!("it is longer than {MOST_BYTES} bytes"));
    }
    let is_foreign = |c: &char| !c.is_ascii_graphic() && !c.is_ascii_whitespace();
    if let Some(foreign) = expression.chars().find(is_foreign) {
        return Err(format!("it has the character U+{:04X}", foreign as u32));
    }
    expression.parse().map_err(|error| {
        let problem = match error {
            CronError::EmptyPattern => "it is empty".to_owned(),
            CronError::InvalidPattern(problem)
            | CronError::IllegalCharacters(problem)
            | CronError::ComponentError(problem) => problem.replace("CronPattern", "it"),
            other => other.to_string(),
        };
        problem.trim_end_matches('.').to_owned()
    })
}

/// The hours, minutes and seconds that an expression allows, each in order.
struct TimesOfDay([Vec<i8>; 3]);

impl TimesOfDay {
    fn of(pattern: &CronPattern) -> Self {
        let allowed = |end: i8, matches: fn(&CronPattern, u32) -> Result<bool, CronError>| {
            let is_allowed = |value: &i8| matches(pattern, *value as u32).unwrap_or(false);
            (0..end).filter(is_allowed).collect()
        };
        Self([
            allowed(24, CronPattern::hour_match),
            allowed(60, CronPattern::minute_match),
            allowed(60, CronPattern::second_match),
        ])
    }

    fn first(&self) -> Option<(i8, i8, i8)> {
        let [hours, minutes, seconds] = &self.0;
        Some((*hours.first()?, *minutes.first()?, *seconds.first()?))
    }

    /// How many are at or before the time of day of `local`.
    fn up_to(&self, local: DateTime) -> u64 {
        let values = [local.hour(), local.minute(), local.second()];
        let mut count = 1;
        // How many times each value of the field stands for.
        let mut weight = 1;
        for (allowed, value) in self.0.iter().zip(values).rev() {
            let earlier = allowed.partition_point(|other| *other < value) as u64;
            count = earlier * weight + count * u64::from(allowed.contains(&value));
            weight *= allowed.len() as u64;
        }
        count
    }
}
