//! Which waits are trouble. One for an approval, a window, a later time or a limit is not.

use stateward_rules::{
    Cause, Effect, Instance, Reason, Stall, Status, Task, Time, TimelineEntry, TimelineKind,
};

use crate::resources::Kind;

/// What a row of the agenda says of a wait for a failure or a pause.
pub struct Trouble {
    /// The path of what it waits for.
    pub resource: String,
    pub since: Time,
    /// Its latest failure, or the start of time if it only waits behind those of others. `None`
    /// for a pause.
    pub failed_at: Option<Time>,
}

/// An error, as the work that it holds up tells it.
#[derive(Clone)]
pub struct Failure {
    pub at: Time,
    pub reason: String,
    pub detail: String,
}

impl Trouble {
    pub fn of_effect(effect: &Effect) -> Option<Self> {
        let connector = || Kind::Connector.path(&effect.rules.connector);
        let since = effect.first_due_at.unwrap_or(effect.declared_at);
        let answered_at = last_answer(effect).map(|entry| entry.at);
        let Some(reason) = &effect.reason else {
            // It is being tried again, which is no recovery yet.
            return answered_at.map(|at| Self {
                resource: connector(),
                since,
                failed_at: Some(at),
            });
        };
        let resource = match &reason.resource {
            Some(resource) => resource.to_string(),
            None if is_connectors(reason.code) => connector(),
            None => return None,
        };
        let own_failure = match reason.paused {
            true => answered_at,
            false => effect.timeline.last().map(|entry| entry.at),
        };
        Self::of(reason, resource, since, own_failure)
    }

    pub fn of_inbox(instance: &Instance) -> Option<Self> {
        let Stall { reason, since, .. } = instance.stall.as_deref()?;
        let resource = reason.resource.as_deref()?.to_owned();
        let own_failure = (!reason.paused).then_some(instance.updated_at);
        Self::of(reason, resource, *since, own_failure)
    }

    fn of(reason: &Reason, resource: String, since: Time, failure: Option<Time>) -> Option<Self> {
        (reason.code != Cause::Limited).then(|| Self {
            resource,
            since,
            failed_at: (reason.code != Cause::Paused).then(|| failure.unwrap_or_default()),
        })
    }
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

fn is_connectors(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::Retrying
            | Cause::InvalidOutput
            | Cause::NoAnswer
            | Cause::LookupUnavailable
            | Cause::ConnectorUnavailable
            | Cause::NotConfigured
    )
}

/// Of an open effect, that is a failure, unless it started a child.
fn last_answer(effect: &Effect) -> Option<&TimelineEntry> {
    let mut entries = effect.timeline.iter();
    let answer = entries.rfind(|entry| entry.what == TimelineKind::Answered);
    answer.filter(|_| !effect.child.as_ref().is_some_and(|child| child.is_started))
}
