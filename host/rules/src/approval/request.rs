//! What an approval task asks for, and what it has been given so far.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Approval, Demand, Denial};
use crate::{
    Cause, Directory, Identity, Reason, Time, is_default, is_same_person,
    name::{list, quote},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    pub identity: Identity,
    pub connector: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: Option<String>,
    /// As it was when the task was last changed.
    pub demand: Demand,
    #[serde(default, skip_serializing_if = "is_default")]
    pub given: Vec<Approval>,
    /// How often each person's approval has been dropped, after which they are asked again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lapses: BTreeMap<String, u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub denial: Option<Denial>,
}

impl ApprovalRequest {
    /// Drops the approvals that no longer count, and returns why each does not.
    pub(crate) fn drop_lapsed(
        &mut self,
        now: Time,
        directory: &Directory,
        is_revoked: &dyn Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut lapses = Vec::new();
        self.given.retain_mut(|approval| {
            let valid_for = self.demand.valid_for(approval, directory);
            approval.shorten(valid_for);
            let lapse = match approval.lapse(now, directory, is_revoked) {
                Some(reason) => reason.detail,
                // They can approve again, under the groups that they have now.
                None if valid_for.is_none() || self.demand.has_lost(approval, directory) => {
                    format!("{} is no longer among its approvers", quote(&approval.by))
                }
                None => {
                    approval.membership = approval.remaining(directory);
                    return true;
                }
            };
            lapses.push((approval.by.clone(), lapse));
            false
        });
        // Only a person's word, on facts read just then, ends the task.
        if self.demand.missing(&self.given, directory) == 0 {
            lapses.extend(self.given.drain(..).map(|Approval { by, .. }| {
                let lapse = format!("the rules have been loosened since {} approved", quote(&by));
                (by, lapse)
            }));
        }
        for (by, _) in &lapses {
            *self.lapses.entry(by.clone()).or_default() += 1;
        }
        lapses.into_iter().map(|(_, lapse)| lapse).collect()
    }

    /// Whoever the rules name may deny, also after approving, or as the sender.
    pub(crate) fn check_denier(&self, subject: &str, directory: &Directory) -> Result<(), Reason> {
        if self.demand.names(subject, directory) {
            return Ok(());
        }
        Err(Cause::NotYours.because(format!(
            "its approvers are {}, and you are {}",
            list(self.demand.approvers(directory).iter().flatten()),
            quote(subject)
        )))
    }

    pub fn check_approver(&self, subject: &str, directory: &Directory) -> Result<(), Reason> {
        let Self { demand, given, .. } = self;
        // A connector may have dropped its rules, and then anybody can end the task.
        if demand.is_empty() || demand.awaits(subject, given, directory) {
            return Ok(());
        }
        self.check_denier(subject, directory)?;
        let others = demand.describe(given, directory);
        Err(if self.has_approved(subject) {
            Cause::AlreadyApproved.because(format!(
                "you have approved it already, and each person counts once; {others} must still \
                 approve it"
            ))
        } else if demand.admits(subject, directory) {
            Cause::NotYours.because(format!(
                "it has all the approvals that you could give; {others} must still approve it"
            ))
        } else {
            Cause::NotYours
                .because("you sent an event that led to it, so someone else must approve it")
        })
    }

    pub fn has_approved(&self, subject: &str) -> bool {
        self.given.iter().any(|it| is_same_person(&it.by, subject))
    }
}
