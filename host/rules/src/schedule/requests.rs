//! What people ask of a schedule: a run now, a backfill, and settling what was refused.

use super::{
    progress::{Run, SkipReason},
    state::{MOST_QUEUED, Moment, Schedule},
};
use crate::{Span, Time, name::quote};

/// The most due times that one backfill may span.
pub const MOST_BACKFILLED: u64 = 1_000;
const MOST_REQUESTS: usize = 100;

/// What a request came to.
#[derive(Debug, PartialEq)]
pub struct Requested {
    pub runs: Vec<Run>,
    /// How many were left out, or are not sent again, because they have run.
    pub already_ran: u64,
}

/// Why a request was not taken.
#[derive(Debug, PartialEq)]
pub enum Declined {
    /// It never would be.
    Invalid(String),
    /// It does not fit the schedule as it is now.
    Conflict(String),
}

impl Schedule {
    /// Queues a run that is due now, unless `request` has been seen before.
    pub fn run_now(&mut self, request: &str, moment: Moment) -> Result<Requested, Declined> {
        let mut earlier = self.progress.requested.iter();
        if let Some(run) = earlier.find(|run| run.request.as_deref() == Some(request)) {
            return Ok(Requested {
                runs: vec![run.clone()],
                already_ran: 1,
            });
        }
        let run = Run {
            due: moment.now,
            request: Some(request.to_owned()),
        };
        self.catch_up(moment);
        self.enqueue(std::slice::from_ref(&run))?;
        self.progress.requested.push_back(run.clone());
        if self.progress.requested.len() > MOST_REQUESTS {
            self.progress.requested.pop_front();
        }
        Ok(Requested {
            runs: vec![run],
            already_ran: 0,
        })
    }

    /// Queues the due times from `from` to `to`, both included, that have come and have not run.
    pub fn backfill(
        &mut self,
        from: Time,
        to: Time,
        moment: Moment,
    ) -> Result<Requested, Declined> {
        let invalid = |problem: String| Err(Declined::Invalid(problem));
        let now = moment.now;
        if from > to {
            return invalid(format!("`from` is {from}, which is after `to`"));
        } else if from > now {
            return invalid(format!(
                "`from` is {from}, and it is now {now}; only the past can be backfilled"
            ));
        }
        let after = from.before(Span::from_millis(1));
        let to = to.min(now);
        let count = self.timing.count(after, to);
        if count > MOST_BACKFILLED {
            return invalid(format!(
                "there are {count} due times from {from} to {to}, and a backfill takes at most \
                 {MOST_BACKFILLED}; ask for a shorter period"
            ));
        }
        self.catch_up(moment);
        let due = self.timing.after(after).take_while(|due| *due <= to);
        let (ran, owed): (Vec<_>, Vec<_>) = due.partition(|due| self.progress.has_run(*due));
        let runs = Vec::from_iter(owed.into_iter().map(Run::at));
        // The schedule will get to the later ones by itself.
        let passed = runs.partition_point(|run| run.due <= self.progress.through);
        self.enqueue(&runs[..passed])?;
        Ok(Requested {
            runs,
            already_ran: ran.len() as u64,
        })
    }

    /// Whether `run` is yet to be sent.
    pub fn is_pending(&self, run: &Run) -> bool {
        let is_ahead = run.request.is_none() && run.due > self.progress.through;
        is_ahead || self.progress.queue.contains(run)
    }

    pub fn retry_refused(&mut self) -> Result<(), Declined> {
        let refused = Vec::from(self.progress.refused.clone());
        self.enqueue(&refused)?;
        self.progress.refused.clear();
        Ok(())
    }

    pub fn skip_refused(&mut self) {
        for run in std::mem::take(&mut self.progress.refused) {
            self.skip(&run, SkipReason::Refused);
        }
    }

    fn enqueue(&mut self, runs: &[Run]) -> Result<(), Declined> {
        let name = quote(&self.name);
        let conflict = |problem: String| Err(Declined::Conflict(problem));
        if self.settings.paused {
            return conflict(format!("the schedule {name} is paused; resume it first"));
        }
        let queue = &mut self.progress.queue;
        let new = Vec::from_iter(runs.iter().filter(|run| !queue.contains(run)).cloned());
        if queue.len() + new.len() > MOST_QUEUED {
            return conflict(format!(
                "the schedule {name} has {} runs waiting, and room for {MOST_QUEUED}; ask again \
                 when they have been sent",
                queue.len()
            ));
        }
        queue.extend(new);
        Ok(())
    }
}
