//! Sending the first run of the queue. That it is being sent is stored first, so whoever comes
//! next sends the same event, which its instance takes only once.

use super::{
    progress::{Run, SkipReason},
    settings::Overlap,
    state::Schedule,
};
use crate::{Cause, EventOutcome, Provenance, Reason, Restore, Span, Time, name::quote};

const MOST_REFUSED: usize = 100;
const PAUSES: (Span, Span) = (Span::from_millis(100), Span::seconds(5));

impl Schedule {
    /// The run that may have reached its instance.
    pub fn sending(&self) -> Option<&Run> {
        let first = self.progress.queue.front();
        first.filter(|_| self.progress.is_sending)
    }

    /// The workflow and key of an instance that must be final before the next run may begin.
    pub fn must_be_final(&self) -> Option<&(String, String)> {
        let is_next = !self.progress.is_sending && !self.progress.queue.is_empty();
        let last = self.progress.last.as_ref();
        last.filter(|_| is_next && self.settings.overlap == Overlap::Skip)
    }

    /// Passes over what is queued, since that instance is not final.
    pub fn overlapped(&mut self, now: Time) {
        let detail = "the last run's instance was not final";
        self.skip_queued(SkipReason::Overlap, detail, now);
    }

    pub fn begin_sending(&mut self) {
        self.progress.is_sending = !self.progress.queue.is_empty();
    }

    /// The run has not reached its instance, and no longer can. It stays first.
    pub fn called_back(&mut self) {
        self.progress.is_sending = false;
        self.progress.obstacle = None;
    }

    /// The instance has applied the event, or put it in its inbox.
    pub fn taken(&mut self, is_applied: bool, now: Time) {
        let Some(run) = self.finish_sending() else {
            return;
        };
        if run.request.is_none() {
            self.progress.note_run(run.due, &self.timing);
        }
        self.progress.refused.retain(|refused| *refused != run);
        self.progress.last = Some((self.settings.workflow.clone(), self.key(&run)));
        let outcome = match is_applied {
            true => EventOutcome::Applied,
            false => EventOutcome::Queued,
        };
        self.record(&run, outcome, None, now);
    }

    /// Keeps the run for a person, and lets those behind it go on.
    pub fn refused(&mut self, reason: Reason, now: Time) {
        let Some(run) = self.finish_sending() else {
            return;
        };
        let reason = (reason.code.to_string(), reason.detail);
        self.record(&run, EventOutcome::Refused, Some(reason), now);
        if !self.progress.refused.contains(&run) {
            self.progress.refused.push_back(run);
        }
        if self.progress.refused.len() > MOST_REFUSED
            && let Some(oldest) = self.progress.refused.pop_front()
        {
            self.skip(&oldest, SkipReason::Refused);
        }
    }

    /// The event may be taken later. Returns how long to wait.
    pub fn hindered(&mut self, why: &str) -> Span {
        let tries = self.progress.obstacle.take().map_or(0, |(_, tries)| tries);
        self.progress.obstacle = Some((why.to_owned(), tries.saturating_add(1)));
        PAUSES.0.doubled(tries, PAUSES.1)
    }

    /// What a person is asked about the first refusal that is yet to be stored.
    pub fn question(&self) -> Option<Reason> {
        let is_refused = |outcome| outcome == EventOutcome::Refused;
        let entry = self.log.iter().find(|entry| is_refused(entry.outcome))?;
        let (code, detail) = entry.reason.as_ref()?;
        let cause = *Cause::ALL.iter().find(|cause| cause.as_str() == code)?;
        // A guest's words may quote its instance's data, and no erasure reaches this task.
        let why = match cause {
            Cause::Refused => "the workflow refused it, and the schedule's runs say why",
            _ => detail,
        };
        Some(cause.because(format!(
            "The schedule {} could not send its event for {}: {why}. Mend the schedule or the \
             workflow and retry, which sends each refused run again, or skip them",
            quote(&self.name),
            entry.due
        )))
    }

    /// Notes when it first met this restore: on a manual clock, nothing else says how far the lost
    /// history came.
    pub fn catch_up_with_restore(&mut self, restore: Option<Restore>, now: Time) {
        if let Some(restore) = restore.filter(|restore| restore.number > self.progress.restore.0) {
            self.progress.restore = (restore.number, now);
        }
    }

    /// Marks a run that may have been sent in history that a restore has lost.
    pub fn provenance(&self, run: &Run, restore: Option<Restore>) -> Provenance {
        let may_have_run = |restore: &Restore| {
            let was_due = run.request.is_none() && run.due <= self.progress.restore.1;
            was_due || run.due >= restore.workflow_since
        };
        Provenance {
            replayed: restore
                .filter(may_have_run)
                .map(|restore| restore.delay_of(run.due)),
            ..Provenance::default()
        }
    }

    fn finish_sending(&mut self) -> Option<Run> {
        self.sending()?;
        self.called_back();
        self.progress.queue.pop_front()
    }
}
