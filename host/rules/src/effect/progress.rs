//! What an effect waits for, how long it may wait, and what follows from it.

use super::{Due, Effect, Recheck, TimelineEntry, TimelineKind};
use crate::{
    CONTACTS, Cause, HUMAN, Json, Provenance, Reason, Status, Time, derived_seed, name::clip,
};

impl Effect {
    /// Whether both have one kind and label, in one run.
    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        self.run == other.run && self.identity == other.identity
    }

    /// Whether the payload must still be stored.
    pub fn needs_payload(&self) -> bool {
        self.status().is_open() || self.rules.retain || self.can_resend()
    }

    /// Whether it has failed for a cause that can be mended. A person's denial is none, and a write
    /// to a contact could bring back what has been erased since.
    pub fn can_resend(&self) -> bool {
        use Cause::{InvalidOutput, InvalidRequest, OutOfBudget, OverLimit, Rejected};
        let cause = self.reason.as_ref().map(|reason| reason.code);
        self.status() == Status::Failed
            && self.resent_as.is_none()
            && matches!(
                cause,
                Some(Rejected | OutOfBudget | OverLimit | InvalidRequest | InvalidOutput)
            )
            && !matches!(self.rules.connector.as_str(), CONTACTS | HUMAN)
    }

    /// What a guest is told of it while it is open, besides its id, kind, label and status.
    pub fn extra(&self) -> Option<String> {
        let group = Json::of(self.options.group.as_ref()?);
        Some(format!(r#"{{"group":{group}}}"#))
    }

    /// Whether a change to the tenant's configuration could let it go on before it is due.
    pub fn awaits_configuration(&self) -> bool {
        matches!(self.due, Some(Due::At(_)))
            && self.reason.as_ref().is_some_and(Reason::may_end_early)
    }

    /// One sentence on what it waits for, or on why it was or was not sent.
    pub fn explanation(&self) -> String {
        let lead = match self.status() {
            Status::AwaitingApproval | Status::Pending => "waiting",
            Status::Attempting => "being sent",
            Status::Unknown => "may have been sent",
            Status::NeedsHuman => "may have been sent, and a person must say",
            Status::Succeeded => "applied",
            Status::Failed
                if self.reason.as_ref().is_some_and(|it| {
                    matches!(it.code, Cause::Erased | Cause::Cycle | Cause::Terminated)
                }) =>
            {
                "not finished"
            }
            Status::Failed => "not applied",
            Status::Stale | Status::Cancelled if self.has_started_child() => {
                "its child was cancelled"
            }
            Status::Stale | Status::Cancelled => "not sent",
        };
        let last_entry = self.timeline.last().map(|entry| entry.detail.as_str());
        let detail = match (&self.reason, self.status()) {
            (Some(reason), _) => &reason.detail,
            (None, Status::Pending) => "it is due, and the gate runs next",
            (None, _) => last_entry.unwrap_or_default(),
        };
        match self
            .doubt
            .as_ref()
            .filter(|_| self.status() == Status::NeedsHuman)
        {
            Some(doubt) => format!("{lead}: {detail} ({})", doubt.detail),
            None => format!("{lead}: {detail}"),
        }
    }

    /// What follows from it inherits this. `what` tells its ending, its message and each event of
    /// its task apart.
    pub fn passed_on(&self, what: &str) -> Provenance {
        // What follows from a first success cannot have happened before.
        let is_first = self.status() == Status::Succeeded && self.recheck == Recheck::Absent;
        Provenance {
            seed: derived_seed(0, &[&self.id.0, what]),
            chain: self.provenance.chain,
            replayed: self.provenance.replayed.filter(|_| !is_first),
            sender: self.provenance.sender,
        }
    }

    /// A person has acted, or real time has passed, so what follows is no part of a loop.
    pub(crate) fn reset_loop_depth(&mut self) {
        self.depth = 0;
        self.provenance.chain = None;
    }

    pub(crate) fn add_to_timeline(
        &mut self,
        at: Time,
        what: TimelineKind,
        detail: impl AsRef<str>,
    ) {
        const KEPT_FIRST: usize = 8;
        const MOST: usize = 64;
        let detail = clip(detail.as_ref(), 512);
        if self.timeline.last().is_some_and(|last| {
            (last.what, last.attempt, &last.detail) == (what, self.attempts, &detail)
        }) {
            return;
        }
        if self.timeline.len() >= MOST {
            self.timeline.remove(KEPT_FIRST);
        }
        self.timeline.push(TimelineEntry {
            at,
            what,
            attempt: self.attempts,
            detail,
        });
    }

    /// When it or one of its approvals runs out.
    pub(crate) fn expiry(&self) -> Option<Time> {
        self.options
            .expires_at
            .into_iter()
            .chain(self.approvals.iter().map(|approval| approval.expires_at))
            .min()
    }

    pub(crate) fn budget_end(&self) -> Time {
        self.resumed_at
            .or(self.first_due_at)
            .map_or(Time::MAX, |first| first + self.rules.retry.budget)
    }
}
