//! When a schedule is due.

use crate::{Cron, Span, Time, zone::Zone};

#[derive(Clone, Debug)]
pub(super) enum Timing {
    Cron(Box<Cron>),
    /// At each multiple of the span since the Unix epoch, so that nothing can shift it.
    Every(Span, Zone),
}

impl Timing {
    pub fn next_after(&self, time: Time) -> Option<Time> {
        match self {
            Self::Cron(cron) => cron.next_after(time),
            Self::Every(span, _) => Some(self.last_through(time)? + *span),
        }
        .filter(|next| *next < Time::MAX)
    }

    /// The due times after `time`.
    pub fn after(&self, time: Time) -> impl Iterator<Item = Time> {
        std::iter::successors(self.next_after(time), |due| self.next_after(*due))
    }

    pub fn last_through(&self, time: Time) -> Option<Time> {
        match self {
            Self::Cron(cron) => cron.last_through(time),
            Self::Every(span, _) => {
                Some(time.before(Span::from_millis(time.millis() % span.millis())))
            }
        }
    }

    /// How many due times are after `after` and not after `through`.
    pub fn count(&self, after: Time, through: Time) -> u64 {
        match self {
            Self::Cron(cron) => cron.count(after, through),
            Self::Every(span, _) => {
                (through.millis() / span.millis()).saturating_sub(after.millis() / span.millis())
            }
        }
    }

    pub fn date_of(&self, due: Time) -> String {
        match self {
            Self::Cron(cron) => cron.date_of(due).to_string(),
            Self::Every(_, zone) => zone.local(due).date().to_string(),
        }
    }
}
