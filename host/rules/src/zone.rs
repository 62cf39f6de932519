//! Time zones, and the one rule for changes of the clocks: a local time that they skip comes right
//! after the gap, and one that occurs twice comes the first time.

use std::str::FromStr;

use jiff::{
    SignedDuration, Timestamp,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};

use crate::{Time, name::quote};

pub(crate) const SECOND: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Zone(TimeZone);

impl Zone {
    /// UTC if it has no name.
    pub fn named(name: Option<&str>) -> Result<Self, String> {
        name.map_or(Ok(Self(TimeZone::UTC)), str::parse)
    }

    /// What the clocks show at `time`.
    pub fn local(&self, time: Time) -> DateTime {
        self.0.to_datetime(time.timestamp())
    }

    /// `format` is as for `strftime`.
    pub fn write(&self, time: Time, format: &str) -> String {
        let local = time.timestamp().to_zoned_datetime(self.0.clone());
        local.strftime(format).to_string()
    }

    /// When a local time comes. A later local time never comes sooner.
    pub fn instant(&self, local: DateTime) -> Option<Time> {
        let ambiguous = self.0.to_ambiguous_timestamp(local);
        let earlier = ambiguous.earlier().ok()?;
        Some(Time::from_timestamp(match ambiguous.offset() {
            AmbiguousOffset::Gap { .. } => self.0.following(earlier).next()?.timestamp(),
            _ => earlier,
        }))
    }

    /// The last whole second of local time that has come by `time`. While the clocks repeat an
    /// hour, it stays at that hour's end.
    pub fn reached(&self, time: Time) -> DateTime {
        let time = Time::from_millis(time.millis() / 1000 * 1000);
        let local = self.local(time);
        let change = self
            .instant(local)
            .filter(|first| *first < time)
            .and_then(|first| self.0.following(first.timestamp()).next());
        change.map_or(local, |change| self.last_second_before(change.timestamp()))
    }

    /// For each jump forward after `after` and up to `through`, the last local second before it and
    /// the first after it.
    pub fn gaps(&self, after: Time, through: Time) -> impl Iterator<Item = (DateTime, DateTime)> {
        self.0
            .following(after.timestamp())
            .map(|change| change.timestamp())
            .take_while(move |at| *at <= through.timestamp())
            .map(|at| (self.last_second_before(at), self.0.to_datetime(at)))
            .filter(|(before, after)| before < after)
    }

    fn last_second_before(&self, at: Timestamp) -> DateTime {
        self.0.to_datetime(at - SECOND)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or_else(|| {
            format!(
                "the time zone {} is unknown; use an IANA name like `Europe/Berlin`",
                quote(name)
            )
        })
    }
}
