//! What one notification has told of one task, and so what is news.
//!
//! A notice is stored as owed before it is handed on, and its id follows from what is stored. So
//! after a crash, or from a second host, the same id comes again and the outbox takes it once.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stateward_rules::{Time, json};

use super::{
    audience::{Audience, Ground},
    notice::{Label, Notice, Occasion},
};

/// By a hash of the recipient and the ground, so that it names nobody.
#[derive(Default, Serialize, Deserialize)]
pub struct Told(BTreeMap<String, Mark>);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Mark {
    /// How often the ground has begun to hold.
    times: u32,
    /// `None` while it does not.
    since: Option<Time>,
    /// How many reminders have come due since then.
    reminders: u64,
    /// What the recipient's outbox may not have taken yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    owed: Option<Occasion>,
}

pub struct News {
    pub recipient: String,
    pub id: String,
    pub notice: Notice,
}

impl Told {
    /// Brings it up to date, and returns what is owed: at most one notice for each recipient.
    pub fn update(&mut self, notification: u32, audience: &Audience<'_>) -> Vec<News> {
        let mut holding = BTreeSet::new();
        let mut news = Vec::new();
        for recipient in audience.candidates() {
            let turn = audience.turn_of(recipient);
            let mut fresh = Vec::new();
            let mut is_reminded = false;
            for Ground { occasion, detail } in audience.grounds(recipient) {
                let id = notification.to_string();
                let parts = [&*id, recipient, &turn, occasion.as_str(), &detail];
                let key = json::digest(&parts)[..16].to_owned();
                let mark = self.0.entry(key.clone()).or_default();
                // Only the first ground reminds, or an overdue task would remind twice as often.
                let reminds = occasion != Occasion::Escalated && !is_reminded;
                is_reminded |= reminds;
                mark.advance(occasion, reminds, audience);
                if let Some(owed) = mark.owed {
                    fresh.push((owed, format!("{key}.{}.{}", mark.times, mark.reminders)));
                }
                holding.insert(key);
            }
            news.extend(fresh.into_iter().max().map(|(occasion, unique)| {
                let task = audience.open.task.id.clone();
                let notice = Notice { task, occasion };
                News {
                    recipient: recipient.to_owned(),
                    id: Label::of_notice(&notice, &unique),
                    notice,
                }
            }));
        }
        for (_, ended) in self.0.iter_mut().filter(|(key, _)| !holding.contains(*key)) {
            ended.since = None;
            ended.owed = None;
        }
        news
    }

    /// Notes that the outboxes have taken its notices.
    pub fn settle(&mut self) {
        self.0.values_mut().for_each(|mark| mark.owed = None);
    }

    /// When the next reminder may be due.
    pub fn next_reminder(&self, audience: &Audience<'_>) -> Option<Time> {
        let remind = audience.settings.remind.as_ref()?;
        let next = |mark: &Mark| {
            let number = mark.reminders + 1;
            let wait = remind.every.millis().saturating_mul(number);
            let at = Time::from_millis(mark.since?.millis().saturating_add(wait));
            remind.times.is_none_or(|most| number <= most).then_some(at)
        };
        // One that is past was held up by what is owed, or its ground does not remind.
        let counts =
            |mark: &Mark| next(mark).filter(|at| *at > audience.now || mark.owed.is_some());
        self.0.values().filter_map(counts).min()
    }
}

impl Mark {
    /// Works out what is owed, now that its ground holds.
    fn advance(&mut self, occasion: Occasion, reminds: bool, audience: &Audience<'_>) {
        let Some(since) = self.since else {
            *self = Self {
                times: self.times + 1,
                since: Some(audience.now),
                reminders: 0,
                owed: Some(occasion),
            };
            return;
        };
        let remind = audience.settings.remind.as_ref();
        // What is owed keeps its id until it is settled.
        let Some(remind) = remind.filter(|_| reminds && self.owed.is_none()) else {
            return;
        };
        let due = audience.now.since(since).millis() / remind.every.millis();
        let due = due.min(remind.times.unwrap_or(u64::MAX));
        if due > self.reminders {
            self.reminders = due;
            self.owed = Some(Occasion::Reminder);
        }
    }
}
