//! Each due time gives one event or is listed, a schedule that is paused or deleted gives none, and
//! a cron timer fires once for an occurrence.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Hash;
use stateward_rules::{
    Span, Step, Time,
    schedule::{Progress, Settings, SkipReason},
};

use crate::{
    chaos::Chaos,
    rows::Written,
    scheduled::{BEAT, BEATS_EVERY, EVERY, SCHEDULE},
};

/// What the hosts' clocks may differ by.
const SKEW: Span = Span::seconds(1);

#[derive(Clone, Default)]
pub struct ScheduleModel {
    /// `None` while there is no schedule.
    pub settings: Option<Settings>,
    progress: Progress,
    /// The due times whose events were applied.
    sent: BTreeSet<Time>,
    /// The ids of the runs that were asked for and applied, since the schedule was made.
    requests: BTreeSet<String>,
    last_beats: BTreeMap<Hash, Time>,
}

impl ScheduleModel {
    pub fn is_active(&self) -> bool {
        self.settings.as_ref().is_some_and(|it| !it.paused)
    }

    /// Whether a due time up to `now` is yet to be dealt with.
    pub fn owes(&self, now: Time) -> bool {
        let queued = self.progress.queue.iter().map(|run| run.due);
        let mut owed = queued.chain(due_after(self.progress.through).take(1));
        self.is_active() && owed.any(|due| due <= now)
    }

    pub(super) fn step(&mut self, chaos: &Chaos, instance: Hash, at: Time, step: &Step) {
        let id = &step.event_id;
        if step.event_type == BEAT {
            let due: Time = step.log.parse().unwrap();
            let is_new = self.last_beats.insert(instance, due) < Some(due);
            let is_due = due.millis().is_multiple_of(BEATS_EVERY.millis()) && due <= at + SKEW;
            assert!(is_new && is_due, "wrong timer: {id} for {due}");
            return chaos.count("cron_timer_fired");
        }
        assert!(self.is_active(), "event of a stopped schedule: {id}");
        let is_first = match id
            .strip_prefix(&format!("schedule:{SCHEDULE}:"))
            .unwrap()
            .parse()
        {
            Ok(due) => {
                assert!(due <= at + SKEW, "event before its time: {id}");
                self.sent.insert(due)
            }
            Err(_) => self.requests.insert(id.clone()),
        };
        assert!(is_first, "event applied twice: {id}");
        chaos.count("schedule_sent");
    }

    /// Follows a write of its row, whose name is the settings.
    pub(super) fn written(&mut self, chaos: &Chaos, row: &Written) {
        let old = std::mem::replace(&mut self.progress, row.read());
        let existed = self.settings.is_some();
        self.settings = serde_json::from_str(&row.name).unwrap();
        if !existed || self.settings.is_none() {
            return self.requests.clear();
        }
        let new = &self.progress;
        let come = due_after(old.through).take_while(|due| *due <= new.through);
        let waiting = old.queue.iter().chain(&old.refused);
        let waiting = waiting
            .filter(|run| run.request.is_none())
            .map(|run| run.due);
        for due in come.chain(waiting) {
            let is_kept = new
                .queue
                .iter()
                .chain(&new.refused)
                .any(|run| run.due == due);
            let is_listed = new
                .skipped
                .iter()
                .any(|it| (it.from..=it.to).contains(&due));
            assert!(
                is_kept || is_listed || self.sent.contains(&due),
                "due time lost: {due}"
            );
        }
        if let Some(last) = new.skipped.back().filter(|_| new.skipped != old.skipped) {
            chaos.count(match last.reason {
                SkipReason::Missed => "schedule_missed",
                SkipReason::Overlap => "schedule_overlapped",
                _ => "schedule_passed_over",
            });
        }
        if new.refused.len() > old.refused.len() {
            chaos.count("schedule_refused");
        }
    }
}

fn due_after(time: Time) -> impl Iterator<Item = Time> {
    let first = time.millis() / EVERY.millis() + 1;
    (first..).map(|number| Time::from_millis(number * EVERY.millis()))
}
