//! Which waits are trouble. One for an approval, a window, a later time or a limit is not.

use stateward_rules::{Cause, Effect, Instance, Reason, Status, Time, TimelineEntry, TimelineKind};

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
        let resource = match &effect.reason {
            Some(reason) if is_connectors(reason.code) => connector(),
            Some(_) => return None,
            // It is being tried again, which is no recovery yet.
            None => last_answer(effect).map(|_| connector())?,
        };
        let failure = match &effect.reason {
            Some(reason) if !reason.paused => effect.timeline.last(),
            _ => last_answer(effect),
        };
        Some(Self {
            resource,
            since: effect.first_due_at.unwrap_or(effect.declared_at),
            failed_at: Some(failure.map(|entry| entry.at).unwrap_or_default()),
        })
    }

    pub fn of_inbox(instance: &Instance) -> Option<Self> {
        instance.stall.as_ref().and(None)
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

    pub fn of_effect(effect: &Effect) -> Option<Self> {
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
