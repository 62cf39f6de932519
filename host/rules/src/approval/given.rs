//! What one person has said.

use serde::{Deserialize, Serialize};

use crate::{
    Cause, Directory, Membership, Reason, Span, Time, is_default, is_same_person, name::quote,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    /// The token that approved, which must not be revoked.
    pub token: Option<String>,
    pub at: Time,
    pub expires_at: Time,
    /// The keys of the limits that it lets the effect exceed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub excess: Vec<String>,
    /// The approver's at that time, with the groups that the rules named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub membership: Option<Membership>,
}

impl Approval {
    /// A rule that was tightened also reaches approvals that were given before.
    pub(crate) fn shorten(&mut self, valid_for: Option<Span>) {
        if let Some(valid_for) = valid_for {
            self.expires_at = self.expires_at.min(self.at + valid_for);
        }
    }

    /// Why it no longer counts, whatever the rules are.
    pub(crate) fn lapse(
        &self,
        now: Time,
        directory: &Directory,
        is_revoked: &dyn Fn(&str) -> bool,
    ) -> Option<Reason> {
        let by = quote(&self.by);
        if self.expires_at <= now {
            let at = self.expires_at;
            Some(Cause::ApprovalExpired.because(format!("the approval by {by} expired at {at}")))
        } else if self.is_removed(directory, &[]) {
            Some(self.removal())
        } else if self.token.as_deref().is_some_and(is_revoked) {
            Some(Cause::ApprovalRevoked.because(format!(
                "the token with which {by} approved it has been revoked"
            )))
        } else {
            None
        }
    }

    /// What the approver has kept of their membership.
    pub(crate) fn remaining(&self, directory: &Directory) -> Option<Membership> {
        directory.remaining(&self.by, self.membership.as_ref()?)
    }

    /// Whether the approver has been removed, or has left a group, since. `removed` are the subjects
    /// of people who are gone, since they may have approved before they became people.
    pub(crate) fn is_outdated(&self, directory: &Directory, removed: &[String]) -> bool {
        self.is_removed(directory, removed) || self.remaining(directory) != self.membership
    }

    pub(crate) fn is_removed(&self, directory: &Directory, removed: &[String]) -> bool {
        match self.membership {
            Some(_) => self.remaining(directory).is_none(),
            // A token may be from after the removal. An older one is revoked, which ends it anyway.
            None if self.token.is_some() && directory.token_holders.contains(&self.by) => false,
            None => removed.iter().any(|it| is_same_person(it, &self.by)),
        }
    }

    pub(crate) fn removal(&self) -> Reason {
        Cause::ApprovalRevoked.because(format!(
            "{} approved it, and has since been removed or has lost the role `operate`",
            quote(&self.by)
        ))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub by: String,
    pub reason: Option<String>,
}
