//! What is stored of a schedule's past. Every list in it is bounded.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::timing::Timing;
use crate::{EventOutcome, Time, is_default, macros::words};

const MOST_SKIPPED: usize = 100;
const MOST_PERIODS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Every due time up to this has been queued or passed over.
    pub through: Time,
    /// The runs that are yet to be sent, in order.
    pub queue: VecDeque<Run>,
    /// The first of the queue may have reached its instance.
    pub is_sending: bool,
    /// Why it has not been taken yet, and how often that has been tried.
    pub obstacle: Option<(String, u32)>,
    /// The runs that wait for a person. The schedule has a task while there are any.
    pub refused: VecDeque<Run>,
    pub skipped: VecDeque<Skipped>,
    /// The first and last due time of each unbroken series of runs, in order.
    pub ran: Vec<(Time, Time)>,
    /// The workflow and key of the last run that was taken.
    pub last: Option<(String, String)>,
    /// The latest runs that were asked for, by which a repeat of the request is known.
    pub requested: VecDeque<Run>,
    /// How many entries its log has had.
    pub entries: u64,
    /// The last restore that it has caught up with, and when it did.
    pub restore: (u32, Time),
}

/// One event that a schedule owes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub due: Time,
    /// Set if somebody asked for it, and it is none of the schedule's own due times.
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: Option<String>,
}

impl Run {
    pub(super) fn at(due: Time) -> Self {
        Self { due, request: None }
    }
}

/// Due times in a row that gave no event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub from: Time,
    pub to: Time,
    pub count: u64,
    pub reason: SkipReason,
}

words! {
    SkipReason {
        Missed = "missed",
        Overlap = "overlap",
        Paused = "paused",
        /// It was still owed when the schedule got other times.
        Edited = "edited",
        /// It was refused, and nobody had it sent again.
        Refused = "refused",
    }
}

/// An entry of a schedule's log: what became of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub number: u64,
    pub at: Time,
    pub due: Time,
    pub event: String,
    pub workflow: String,
    pub key: String,
    pub outcome: EventOutcome,
    /// The code and the sentence of why it was refused or skipped.
    pub reason: Option<(String, String)>,
}

impl Progress {
    pub(super) fn has_run(&self, due: Time) -> bool {
        let position = self.ran.partition_point(|(_, last)| *last < due);
        self.ran
            .get(position)
            .is_some_and(|(first, _)| *first <= due)
    }

    pub(super) fn note_run(&mut self, due: Time, timing: &Timing) {
        if self.has_run(due) {
            return;
        }
        let position = self.ran.partition_point(|(_, last)| *last < due);
        self.ran.insert(position, (due, due));
        for later in [position + 1, position] {
            if (1..self.ran.len()).contains(&later)
                && timing.next_after(self.ran[later - 1].1) == Some(self.ran[later].0)
            {
                self.join_with_earlier(later);
            }
        }
        // The oldest gap is forgotten. It then counts as run, so that nothing is ever repeated.
        if self.ran.len() > MOST_PERIODS {
            self.join_with_earlier(1);
        }
    }

    fn join_with_earlier(&mut self, position: usize) {
        let (_, last) = self.ran.remove(position);
        self.ran[position - 1].1 = last;
    }

    pub(super) fn note_skipped(&mut self, skipped: Skipped, timing: &Timing) {
        match self.skipped.back_mut() {
            Some(last)
                if last.reason == skipped.reason
                    && timing.next_after(last.to) == Some(skipped.from) =>
            {
                last.to = skipped.to;
                last.count += skipped.count;
            }
            _ => self.skipped.push_back(skipped),
        }
        if self.skipped.len() > MOST_SKIPPED {
            self.skipped.pop_front();
        }
    }
}
