//! The last error of a resource, as it is read from an effect, an instance or a task.

use stateward_rules::{Cause, Effect, Instance, Reason, Status, Task, Time, TimelineEntry};

use crate::commit::trouble::last_answer;

/// An error, as the work that it holds up tells it.
#[derive(Clone)]
pub struct Failure {
    pub at: Time,
    pub reason: String,
    pub detail: String,
}

impl Failure {
    pub fn new(at: Time, reason: &Reason) -> Self {
        Self {
            at,
            reason: reason.code.to_string(),
            detail: reason.detail.clone(),
        }
    }

    pub fn of_task(task: &Task) -> Option<Self> {
        let reason = task.cause?.because(&task.question);
        Some(Self::new(task.created_at, &reason))
    }

    pub(super) fn of_inbox(instance: &Instance) -> Option<Self> {
        let stall = instance.stall.as_ref()?;
        let at = match instance.is_blocked() {
            true => stall.since,
            false => instance.updated_at,
        };
        Some(Self::new(at, &stall.reason))
    }

    pub(super) fn of_effect(effect: &Effect) -> Option<Self> {
        let at = effect.timeline.last()?.at;
        let answer =
            |entry: &TimelineEntry, code: Cause| Self::new(entry.at, &code.because(&entry.detail));
        Some(match (&effect.reason, last_answer(effect)) {
            _ if effect.status() == Status::NeedsHuman => {
                Self::new(at, &Cause::NeedsHuman.because(effect.explanation()))
            }
            // The provider's own words say more than the breaker's.
            (Some(reason), Some(entry)) if reason.code == Cause::ConnectorUnavailable => {
                answer(entry, reason.code)
            }
            (Some(reason), _) => Self::new(at, reason),
            (None, entry) => answer(entry?, Cause::Retrying),
        })
    }
}
