//! A schedule with its progress: which due times are queued, and which are passed over.

use super::{
    placeholders::Placeholders,
    progress::{Progress, Run, RunRecord, SkipReason, Skipped},
    settings::{Missed, Settings},
    timing::Timing,
};
use crate::{Event, EventOutcome, Span, Time};

/// A running host that gets to a due time within this is only late. After that it was down.
const LATE: Span = Span::minutes(1);
/// What the hosts' clocks and a handover between them may differ by.
const SLACK: Span = Span::seconds(2);
/// Progress that is further ahead than this was made under a clock that has been set back.
const AHEAD: Span = Span::minutes(5);
/// How many missed due times are queued at once.
const BATCH: usize = 100;
pub(super) const MOST_QUEUED: usize = 2_000;

/// When something happens to a schedule, in workflow time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub now: Time,
    /// When this host started.
    pub started: Time,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub name: String,
    pub progress: Progress,
    /// The entries of its log that are yet to be stored.
    pub log: Vec<RunRecord>,
    pub(super) settings: Settings,
    pub(super) timing: Timing,
}

impl Schedule {
    pub fn stored(name: &str, settings: Settings, progress: Progress) -> Result<Self, String> {
        Ok(Self {
            name: name.to_owned(),
            timing: settings.timing()?,
            settings,
            progress,
            log: Vec::new(),
        })
    }

    /// One that begins after `now`. `left` is what a deleted one of that name has left.
    pub fn new(name: &str, settings: Settings, left: Progress, now: Time) -> Result<Self, String> {
        let through = fresh_start(left.through, now);
        Self::stored(name, settings, Progress { through, ..left })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Its due times after `now`.
    pub fn coming(&self, now: Time) -> impl Iterator<Item = Time> {
        let coming = self.timing.after(now.max(self.progress.through));
        coming.take_while(|_| !self.settings.paused)
    }

    /// When it next needs a host.
    pub fn wake_at(&self, now: Time) -> Option<Time> {
        match self.progress.queue.is_empty() {
            true => self.coming(self.progress.through).next(),
            false => Some(now),
        }
    }

    /// Queues or passes over the due times that have come.
    pub fn catch_up(&mut self, Moment { now, started }: Moment) {
        let Some(first) = self.next_due(now) else {
            return;
        };
        if self.settings.paused {
            return self.skip_through(now, SkipReason::Paused);
        }
        if now.since(first) <= LATE && started.since(first) <= SLACK {
            return self.queue_due(now, MOST_QUEUED);
        }
        let latest = self.timing.last_through(now).unwrap_or(first);
        let is_on_time = latest >= started && now.since(latest) <= SLACK;
        match self.settings.missed {
            Missed::All => self.queue_due(now, BATCH),
            Missed::Skip if !is_on_time => self.skip_through(now, SkipReason::Missed),
            Missed::Skip | Missed::Latest => {
                self.skip_through(latest.before(Span::from_millis(1)), SkipReason::Missed);
                self.queue_due(now, MOST_QUEUED);
            }
        }
    }

    /// Takes other settings. No run may be on its way.
    pub fn replace(&mut self, settings: Settings, moment: Moment) -> Result<(), String> {
        let timing = settings.timing()?;
        let now = moment.now;
        self.catch_up(moment);
        if settings.paused {
            self.skip_queued(SkipReason::Paused, "the schedule was paused", now);
            self.skip_through(now, SkipReason::Paused);
        }
        if !settings.has_times_of(&self.settings) {
            self.queue_due(now, MOST_QUEUED);
            self.skip_through(now, SkipReason::Edited);
            self.progress.through = fresh_start(self.progress.through, now);
        }
        self.settings = settings;
        self.timing = timing;
        Ok(())
    }

    /// What outlives it: enough to repeat no run under its name, and nothing but times.
    pub fn remains(&self) -> Progress {
        Progress {
            through: self.progress.through,
            ran: self.progress.ran.clone(),
            restore: self.progress.restore,
            ..Progress::default()
        }
    }

    pub fn event_id(&self, run: &Run) -> String {
        match &run.request {
            Some(request) => format!("schedule:{}:run:{request}", self.name),
            None => format!("schedule:{}:{}", self.name, run.due),
        }
    }

    pub fn key(&self, run: &Run) -> String {
        Placeholders::of(&self.timing, run.due).fill(&self.settings.key)
    }

    pub fn event(&self, run: &Run) -> Event {
        Event {
            id: self.event_id(run),
            event_type: self.settings.event_type.clone(),
            data: Placeholders::of(&self.timing, run.due).fill_data(&self.settings.data),
        }
    }

    fn next_due(&self, now: Time) -> Option<Time> {
        let next = self.timing.next_after(self.progress.through);
        next.filter(|due| *due <= now)
    }

    fn queue_due(&mut self, now: Time, most: usize) {
        while self.progress.queue.len() < most
            && let Some(due) = self.next_due(now)
        {
            if !self.progress.has_run(due) {
                self.progress.queue.push_back(Run::at(due));
            }
            self.progress.through = due;
        }
    }

    fn skip_through(&mut self, end: Time, reason: SkipReason) {
        let Some(from) = self.next_due(end) else {
            return;
        };
        let skipped = Skipped {
            from,
            to: self.timing.last_through(end).unwrap_or(from),
            count: self.timing.count(self.progress.through, end),
            reason,
        };
        self.progress.through = skipped.to;
        self.progress.note_skipped(skipped, &self.timing);
    }

    pub(super) fn skip_queued(&mut self, reason: SkipReason, detail: &str, now: Time) {
        self.progress.obstacle = None;
        for run in std::mem::take(&mut self.progress.queue) {
            self.skip(&run, reason);
            let reason = (reason.to_string(), detail.to_owned());
            self.record(&run, EventOutcome::Skipped, Some(reason), now);
        }
    }

    pub(super) fn skip(&mut self, run: &Run, reason: SkipReason) {
        let skipped = Skipped {
            from: run.due,
            to: run.due,
            count: 1,
            reason,
        };
        self.progress.note_skipped(skipped, &self.timing);
    }

    pub(super) fn record(
        &mut self,
        run: &Run,
        outcome: EventOutcome,
        reason: Option<(String, String)>,
        now: Time,
    ) {
        self.progress.entries += 1;
        self.log.push(RunRecord {
            number: self.progress.entries,
            at: now,
            due: run.due,
            event: self.event_id(run),
            workflow: self.settings.workflow.clone(),
            key: self.key(run),
            outcome,
            reason,
        });
    }
}

/// The time after which new settings count.
fn fresh_start(through: Time, now: Time) -> Time {
    if through.since(now) > AHEAD {
        now
    } else {
        through.max(now)
    }
}
