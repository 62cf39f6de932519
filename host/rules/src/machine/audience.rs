//! Whom a task waits for.

use super::context::Context;
use crate::{Demand, Directory, Effect, Task, Time, group_named, is_same_person};

impl Task {
    /// Sets what an approval task demands. `effect` is the one that it is about.
    pub fn demand(&mut self, effect: &Effect, demand: Demand) {
        match &mut self.request {
            Some(request) => request.demand = demand,
            None => self.request = Some(effect.approval_request(demand).into()),
        }
    }

    pub(super) fn refresh_request(&mut self, context: &Context<'_>) -> Vec<String> {
        self.drop_lapsed(context.now, context.directory, context.is_revoked)
    }

    /// Drops the approvals that no longer count, and returns why each does not.
    pub fn drop_lapsed(
        &mut self,
        now: Time,
        directory: &Directory,
        is_revoked: &dyn Fn(&str) -> bool,
    ) -> Vec<String> {
        let Some(request) = &mut self.request else {
            return Vec::new();
        };
        self.approvers = request.demand.approvers(directory);
        let lapses = request.drop_lapsed(now, directory, is_revoked);
        if let Some(lapse) = lapses.last() {
            self.note = Some(format!("An approval no longer counts: {lapse}."));
        }
        lapses
    }

    /// Whether it waits for `subject`. One that names nobody waits for anybody.
    pub fn is_for(&self, subject: &str, directory: &Directory, now: Time) -> bool {
        let includes = |name: &String| directory.includes(name, subject);
        let is_owner = self.owner.as_ref().is_none_or(includes);
        if self.status.is_finished() {
            return false;
        }
        let Some(mut request) = self.request.clone() else {
            let approvers = self.approvers.as_ref();
            return approvers.map_or(is_owner, |names| names.iter().any(includes));
        };
        request.drop_lapsed(now, directory, &|_| false);
        // An owner is the first to be asked, where any operator may approve.
        let is_asked = is_owner || self.approvers.is_some() || !request.given.is_empty();
        is_asked && request.check_approver(subject, directory).is_ok()
    }

    /// Whether it still counts on someone who has been removed or has left a group. `removed` are
    /// the subjects of people who are gone, since they may have got it before they became people.
    pub fn is_outdated(&self, directory: &Directory, removed: &[String]) -> bool {
        let mut given = self.request.iter().flat_map(|request| &request.given);
        let has_lapsed = given.any(|it| it.is_outdated(directory, removed));
        !self.status.is_finished() && (has_lapsed || self.is_ownerless(directory, removed))
    }

    pub(super) fn is_ownerless(&self, directory: &Directory, removed: &[String]) -> bool {
        match (&self.owner, &self.owner_membership) {
            (None, _) => false,
            (Some(owner), Some(then)) => directory.remaining(owner, then).as_ref() != Some(then),
            (Some(owner), None) if group_named(owner).is_some() => {
                directory.members(owner).is_empty()
            }
            (Some(owner), None) => removed.iter().any(|it| is_same_person(it, owner)),
        }
    }
}
