//! Which waits are trouble. One for an approval, a window, a later time or a limit is not.

use stateward_rules::{Cause, Effect, Instance, Reason, Stall, Time, TimelineEntry, TimelineKind};

/// What a row of the agenda says of a wait for a failure or a pause.
pub struct Trouble {
    /// The path of what it waits for.
    pub resource: String,
    pub since: Time,
    /// Its latest failure, or the start of time if it only waits behind those of others. `None`
    /// for a pause.
    pub failed_at: Option<Time>,
}

impl Trouble {
    pub fn of_effect(effect: &Effect) -> Option<Self> {
        let connector = || format!("connectors/{}", effect.rules.connector);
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
pub fn last_answer(effect: &Effect) -> Option<&TimelineEntry> {
    let mut entries = effect.timeline.iter();
    let answer = entries.rfind(|entry| entry.what == TimelineKind::Answered);
    answer.filter(|_| !effect.child.as_ref().is_some_and(|child| child.is_started))
}
