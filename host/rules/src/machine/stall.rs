//! The first event of an inbox that cannot be decided: it blocks the instance, or waits.

use super::{Machine, retry::capped_retry_after};
use crate::{
    Anchor, Answer, Cause, EventOutcome, Evidence, FailedCall, Reason, Span, Stall, TaskStatus,
    Time, Waiting, name::quote,
};

/// How long an event waits on a failing source before a person is told.
const READ_ESCALATES_AFTER: Span = Span::hours(1);

impl Machine<'_> {
    /// Stops the instance at `event`, the first of its inbox.
    pub(super) fn block(
        &mut self,
        event: &Waiting,
        reason: Reason,
        log: String,
        evidence: Vec<Evidence>,
    ) -> Answer {
        self.end_stall("the instance is now blocked");
        let question = format!("{} blocks the instance: {}", describe(event), reason.detail);
        let mut task = self.new_exception(Anchor::Inbox, reason.code.because(question));
        task.event = Some(event.id.clone());
        task.log = log;
        task.evidence = evidence;
        self.save_task(&task);
        let blocked = Cause::Blocked.because(&reason.detail);
        let stall = Stall {
            task: Some(task),
            ..Stall::new(reason, self.context.now, None)
        };
        self.snapshot.instance.stall = Some(stall.into());
        self.answer(event, EventOutcome::Queued, Some(blocked))
    }

    /// Keeps, for as long as the instance is blocked, what the call that blocked it was given.
    pub fn keep_failed_call(&mut self, call: FailedCall) {
        if let Some(stall) = &mut self.snapshot.instance.stall {
            stall.call = Some(call);
        }
    }

    /// Leaves `event`, the first of the inbox, for later.
    pub(super) fn postpone(&mut self, event: &Waiting, mut reason: Reason, wait: Span) -> Answer {
        self.touch();
        let wait = wait.max(capped_retry_after(reason.retry_after.take()));
        let now = self.context.now;
        let mut earlier = self.snapshot.instance.stall.take();
        let waited = earlier.as_mut().and_then(|stall| stall.limit_wait.take());
        let (mut since, failures, mut task) =
            earlier.map_or((now, 0, None), |s| (s.since, s.failures, s.task));
        // Waiting for a turn is no failure, and brings no escalation nearer.
        if let Some(turn) = reason.turn.take() {
            let stall = Stall {
                failures,
                task,
                limit_wait: Some(self.join_queue(None, *turn, waited)),
                ..Stall::new(reason.clone(), since, Some(Time::MAX))
            };
            self.snapshot.instance.stall = Some(stall.into());
            return self.answer(event, EventOutcome::Queued, Some(reason));
        }
        if waited.is_some() {
            self.leave_queues(None, waited.as_ref());
            since = now;
        }
        // A breaker has one task for all that wait on it.
        if task.is_none() && now.since(since) >= READ_ESCALATES_AFTER && !reason.paused {
            let question = format!(
                "{} has waited since {since}: {}",
                describe(event),
                reason.detail
            );
            let opened =
                task.insert(self.new_exception(Anchor::Inbox, reason.code.because(question)));
            opened.event = Some(event.id.clone());
            self.save_task(opened);
        }
        let stall = Stall {
            failures: failures + 1,
            task,
            ..Stall::new(reason.clone(), since, Some(now + wait))
        };
        self.snapshot.instance.stall = Some(stall.into());
        self.answer(event, EventOutcome::Queued, Some(reason))
    }

    pub(super) fn end_stall(&mut self, resolution: &str) {
        if let Some(stall) = self.snapshot.instance.stall.take() {
            self.touch();
            self.leave_queues(None, stall.limit_wait.as_ref());
            self.finish_task(stall.task, TaskStatus::Withdrawn, resolution);
        }
    }

    /// Lets the first event of the inbox run again, with a clean slate if it was caught in a loop.
    pub(super) fn retry_first(&mut self, resolution: &str) {
        self.end_stall(resolution);
        if let Some(first) = self
            .snapshot
            .inbox
            .front_mut()
            .filter(|first| first.depth > 0)
        {
            first.depth = 0;
            self.changes.waiting.insert(first.number, first.clone());
        }
    }

    /// Finishes the task of a stalled event, which then runs again.
    pub(super) fn retry_stalled(&mut self, resolution: &str) {
        let stall = self.snapshot.instance.stall.as_mut();
        let task = stall.and_then(|stall| stall.task.take());
        self.finish_task(task, TaskStatus::Completed, resolution);
        self.retry_first("");
    }
}

pub(super) fn describe(event: &Waiting) -> String {
    format!(
        "The event {} of type {}",
        quote(&event.id),
        quote(&event.event_type)
    )
}
