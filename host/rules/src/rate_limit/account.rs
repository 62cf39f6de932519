//! What has been spent under one value of a `by`, as a sliding window for each limit.
//!
//! A window has a bounded number of entries, so a check costs the same whatever it holds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    amount::Amount,
    settings::{Measure, RateLimit},
};
use crate::{Span, Time};

/// Beyond these, the two closest become one at the later's time. That never lets more through, and
/// delays an entry by at most a fiftieth of the time that the window spans.
const MOST_ENTRIES: usize = 100;
/// A window this short protects a provider, whose seconds no manual clock shortens.
const ALWAYS_REAL: Span = Span::seconds(1);

/// Real time, and where a manual clock then stood. A window moves on with both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub real: Time,
    pub manual: Option<Time>,
}

impl Moment {
    pub fn workflow(self) -> Time {
        self.manual.unwrap_or(self.real)
    }

    /// One time that rises with either clock, for due times.
    pub fn combined(self) -> Time {
        self.real + self.manual.unwrap_or_default().since(Time::default())
    }

    /// How much of a window of `per` that began at `start` is left.
    pub fn left_of(self, per: Span, start: Self) -> Span {
        (start.in_window(per, self.manual) + per).since(self.real)
    }

    /// The real time that it counts as, once a manual clock has moved on to `manual`.
    fn in_window(self, per: Span, manual: Option<Time>) -> Time {
        match self.manual.zip(manual) {
            Some((then, now)) if per > ALWAYS_REAL => self.real.before(now.since(then)),
            _ => self.real,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// The manual clock that its entries have been moved back for.
    manual: Option<Time>,
    windows: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Window {
    measure: Measure,
    per: Span,
    /// Since when no limit has used it. It goes on counting for `per`, in case the limit returns.
    retired_at: Option<Time>,
    /// In order, and none overlaps another.
    entries: Vec<Entry>,
}

/// The first and the last millisecond at which some requests were over, and their total.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Entry(u64, u64, Amount);

impl Account {
    /// Drops what has left the windows, and gives each of `limits` a window.
    pub fn catch_up<'a>(&mut self, now: Moment, limits: impl Iterator<Item = &'a Arc<RateLimit>>) {
        let moved = self.manual.zip(now.manual);
        let moved = moved.map_or(Span::ZERO, |(then, now)| now.since(then));
        self.manual = self.manual.max(now.manual);
        for window in self.windows.iter_mut().filter(|it| it.per > ALWAYS_REAL) {
            window.move_back(moved.millis());
        }
        let limits = Vec::from_iter(limits);
        for limit in &limits {
            self.open_window(limit);
        }
        self.windows.retain_mut(|window| {
            let is_used = limits.iter().any(|limit| window.is_for(limit));
            window.retired_at = window.retired_at.or(Some(now.real)).filter(|_| !is_used);
            let per = window.per;
            let is_left = |entry: &Entry| entry.1 + per.millis() > now.real.millis();
            window.entries.retain(is_left);
            window.retired_at.is_none_or(|at| at + per > now.real)
        });
    }

    /// A limit whose `per` was edited begins with what the longest window like it holds.
    fn open_window(&mut self, limit: &RateLimit) {
        if self.windows.iter().any(|window| window.is_for(limit)) {
            return;
        }
        let windows = self.windows.iter();
        let alike = windows.filter(|window| window.measure == limit.measure);
        let longest = alike.max_by_key(|window| window.per);
        self.windows.push(Window {
            measure: limit.measure.clone(),
            per: limit.per,
            retired_at: None,
            entries: longest.map_or_else(Vec::new, |window| window.entries.clone()),
        });
    }

    pub(super) fn add(&mut self, measure: &Measure, amount: Amount, over_at: Moment) {
        for window in self
            .windows
            .iter_mut()
            .filter(|it| measure.counts_in(&it.measure, it.per))
        {
            window.add(over_at.in_window(window.per, self.manual).millis(), amount);
        }
    }

    /// Undoes [`Self::add`], as far as that is still in a window.
    pub(super) fn remove(&mut self, measure: &Measure, amount: Amount, over_at: Moment) {
        for window in self
            .windows
            .iter_mut()
            .filter(|it| measure.counts_in(&it.measure, it.per))
        {
            window.remove(over_at.in_window(window.per, self.manual).millis(), amount);
        }
    }

    /// Each amount in the limit's window, with the real time at which it leaves, in that order.
    pub(super) fn entries(&self, limit: &RateLimit) -> impl Iterator<Item = (Time, Amount)> {
        let per = limit.per;
        let window = self.windows.iter().find(|window| window.is_for(limit));
        let entries = window.into_iter().flat_map(|window| &window.entries);
        entries.map(move |&Entry(_, last, amount)| (Time::from_millis(last) + per, amount))
    }

    /// The real time at which the last entry leaves. `None` if it holds nothing.
    pub fn empty_at(&self) -> Option<Time> {
        let end = |window: &Window| Some(Time::from_millis(window.entries.last()?.1) + window.per);
        self.windows.iter().filter_map(end).max()
    }
}

impl Window {
    fn is_for(&self, limit: &RateLimit) -> bool {
        self.measure == limit.measure && self.per == limit.per
    }

    fn move_back(&mut self, millis: u64) {
        for Entry(first, last, _) in &mut self.entries {
            *first = first.saturating_sub(millis);
            *last = last.saturating_sub(millis);
        }
        self.retired_at = self
            .retired_at
            .map(|at| at.before(Span::from_millis(millis)));
    }

    /// The entry that spans `at`, or else where one for it belongs.
    fn find(&self, at: u64) -> Result<usize, usize> {
        let position = self.entries.partition_point(|entry| entry.1 < at);
        match self.entries.get(position) {
            Some(entry) if entry.0 <= at => Ok(position),
            _ => Err(position),
        }
    }

    fn add(&mut self, at: u64, amount: Amount) {
        match self.find(at) {
            _ if amount == Amount::ZERO => {}
            Ok(found) => self.entries[found].2 = self.entries[found].2 + amount,
            Err(position) => self.entries.insert(position, Entry(at, at, amount)),
        }
        if self.entries.len() <= MOST_ENTRIES {
            return;
        }
        let span = |&later: &usize| self.entries[later].1 - self.entries[later - 1].0;
        if let Some(later) = (1..self.entries.len()).min_by_key(span) {
            let Entry(_, last, amount) = self.entries.remove(later);
            let earlier = &mut self.entries[later - 1];
            *earlier = Entry(earlier.0, last, earlier.2 + amount);
        }
    }

    fn remove(&mut self, at: u64, amount: Amount) {
        if let Ok(found) = self.find(at) {
            self.entries[found].2 = self.entries[found].2 - amount;
            self.entries.retain(|entry| entry.2 > Amount::ZERO);
        }
    }
}
