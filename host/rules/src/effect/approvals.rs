//! What an effect must have approved, and what it has.

use super::lifecycle::Effect;
use crate::{
    ApprovalRequest, ApprovalRules, ConnectorTerms, Demand, Directory, Evidence, Reason, Sender,
    Status, TaskStatus, Time,
};

impl Effect {
    /// `connector` has its connector's rules, as far as they apply to its payload.
    pub fn demand(&self, connector: &ApprovalRules) -> Demand {
        Demand {
            kind: self.rules.approval.clone(),
            connector: connector.clone(),
            senders: self.senders().collect(),
        }
    }

    pub(crate) fn senders(&self) -> impl Iterator<Item = Sender> {
        let earlier = self.earlier_senders.iter().copied();
        self.provenance.sender.into_iter().chain(earlier)
    }

    pub fn approval_request(&self, demand: Demand) -> ApprovalRequest {
        ApprovalRequest {
            identity: self.identity.clone(),
            connector: self.rules.connector.clone(),
            summary: self.summary.clone(),
            demand,
            given: Vec::new(),
            lapses: Default::default(),
            denial: None,
        }
    }

    /// Whether it is yet to be sent, on the approval of someone who has since been removed or has
    /// left a group. The gate deals with one in doubt.
    pub fn has_outdated_approval(&self, directory: &Directory, removed: &[String]) -> bool {
        let is_accepted = (self.task.as_ref()).is_some_and(|it| it.status == TaskStatus::Accepted);
        let is_under_way = self.has_started_child() || (self.handoff.is_some() && is_accepted);
        let mut approvals = self.approvals.iter();
        self.status() == Status::Pending
            && !is_under_way
            && approvals.any(|it| it.is_outdated(directory, removed))
    }

    pub(crate) fn evidence_changed(&self, evidence: &Evidence) -> Reason {
        let asked = self.task.as_ref().and_then(|task| task.request.as_ref());
        let given = asked.map_or(&self.approvals, |request| &request.given);
        match given.last() {
            Some(approval) => evidence.changed(format_args!("approval at {}", approval.at)),
            None => evidence.changed(format_args!("it was read at {}", self.declared_at)),
        }
    }

    /// Foretells whether the gate will leave its doubt to a person, when it next meets it with these
    /// terms.
    pub fn needs_person(
        &self,
        terms: &ConnectorTerms,
        directory: &Directory,
        real_now: Time,
    ) -> bool {
        let Some(doubt) = &self.doubt else {
            return false;
        };
        // After a restore it is not known which connector it went through, and any is taken for that.
        let is_restored = doubt.fingerprint.is_empty();
        if is_restored && terms.repeatable {
            return false;
        }
        let is_changed = !is_restored && doubt.fingerprint != terms.fingerprint;
        let is_honoured = |lifetime| real_now + terms.timeout <= doubt.since + lifetime;
        let is_approved = self
            .demand(&terms.approval)
            .missing(&self.approvals, directory)
            == 0;
        let may_resend = terms.honoured_for.is_some_and(is_honoured) && is_approved;
        is_changed || (terms.settle.is_none() && !may_resend)
    }
}
