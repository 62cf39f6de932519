//! The people of a world: those that a test names, and stand-ins for those that it does not.

use std::collections::BTreeSet;

use super::{Guest, World};
use crate::{
    ActionKind, ApprovalRequest, Membership, Reason, Task, TaskId, TaskStatus, group_named,
    name::{self, list, quote, suggest},
};

/// Who acts on a task that names nobody.
const OPERATOR: &str = "operator";

impl<G> World<G> {
    /// What an approval task asks for, with the approvals that still count.
    pub fn approval_request(&self, task: &Task) -> Option<ApprovalRequest> {
        let mut request = *task.request.clone()?;
        request.drop_lapsed(self.now, &self.directory, &|_| false);
        Some(request)
    }

    /// How many more people must approve a task, at the least.
    pub fn approvals_needed(&self, task: &Task) -> u32 {
        self.approval_request(task).map_or(0, |request| {
            let missing = request.demand.missing(&request.given, &self.directory);
            missing.max(1)
        })
    }

    /// Those whose approvals of a task still count.
    pub fn approved_by(&self, task: &Task) -> Vec<String> {
        let given = self.approval_request(task).into_iter();
        given.flat_map(|it| it.given).map(|it| it.by).collect()
    }

    /// Whether a task is assigned to `subject`, or to a group of theirs.
    pub fn is_owner(&self, id: &TaskId, subject: &str) -> bool {
        let owner = self.store.tasks.get(id).and_then(|it| it.owner.as_ref());
        owner.is_some_and(|owner| self.directory.includes(owner, subject))
    }

    /// Somebody whom a task can be assigned to, and who does not have it.
    pub fn other_owner(&self, task: &Task) -> Option<&str> {
        let people = self.directory.people.keys().map(String::as_str);
        let people = people.filter(|_| self.has_named_people);
        let mut owners = people.chain(["owner", "deputy"]);
        owners.find(|owner| task.owner.as_deref() != Some(owner))
    }

    /// The unfinished tasks that `action` fits. To assign an accepted one takes it from its owner,
    /// so those count only if there is no other that `is_meant`.
    pub fn tasks_ready_for(
        &self,
        action: ActionKind,
        is_meant: impl Fn(&Task) -> bool,
    ) -> Vec<&Task> {
        let ready = self.open_tasks();
        let ready = ready.filter(|task| task.allows(action) && is_meant(task));
        let (last_resort, preferred): (Vec<_>, Vec<_>) = ready
            .partition(|task| action == ActionKind::Assign && task.status == TaskStatus::Accepted);
        if preferred.is_empty() {
            last_resort
        } else {
            preferred
        }
    }
}

impl<G: Guest> World<G> {
    /// Adds a person, or replaces their groups.
    pub fn set_person(&mut self, subject: &str, groups: &[String]) -> Result<(), String> {
        name::check_key("subject", subject)?;
        for group in groups {
            name::check("group", group)?;
        }
        self.has_named_people = true;
        self.put_person(subject, groups);
        self.review_tasks(&[]);
        Ok(())
    }

    pub fn remove_person(&mut self, subject: &str) -> Result<(), String> {
        if self.directory.people.remove(subject).is_none() {
            let hint = suggest(subject, self.directory.people.keys());
            return Err(format!("there is no person {}; {hint}", quote(subject)));
        }
        self.directory.token_holders.remove(subject);
        self.remark(format!("{} is removed", quote(subject)));
        self.review_tasks(&[subject.to_owned()]);
        Ok(())
    }

    /// Has as many people approve a task as it needs.
    pub fn approve_fully(&mut self, id: &TaskId) -> Result<Task, Reason> {
        loop {
            let subject = self.somebody_for(id, ActionKind::Approve);
            let task = self.approve(id, &subject)?;
            if task.status.is_finished() {
                return Ok(task);
            }
        }
    }

    /// Somebody who may take `action` on a task, if anybody can.
    pub fn somebody_for(&mut self, id: &TaskId, action: ActionKind) -> String {
        let Some(task) = self.store.tasks.get(id).cloned() else {
            return OPERATOR.to_owned();
        };
        let decides = matches!(action, ActionKind::Approve | ActionKind::Deny);
        let request = self.approval_request(&task).filter(|_| decides);
        let rules = request.iter().flat_map(|request| request.demand.rules());
        let approvers = rules.flat_map(|rule| rule.approvers.iter().flatten());
        let names = approvers.chain(&task.owner);
        let directory = &self.directory;
        let may_act = |subject: &&str| match &request {
            Some(request) if action == ActionKind::Deny => request.demand.names(subject, directory),
            Some(request) => request.check_approver(subject, directory).is_ok(),
            None => true,
        };
        let known = names.flat_map(|name| directory.members(name));
        let found = known.chain([OPERATOR]).find(may_act).map(str::to_owned);
        match (found, &request) {
            (None, Some(request)) => self.add_approver(request),
            (found, _) => found.unwrap_or_default(),
        }
    }

    /// Until a test names people, a task can go to anybody, as in a tenant that has none. Stand-ins
    /// must not change that.
    pub(super) fn make_known(&mut self, owner: &str) {
        if self.has_named_people {
            return;
        }
        match group_named(owner) {
            Some(group) if self.directory.members(owner).is_empty() => {
                let subject = self.unused_subject(group, |_| false);
                self.put_person(&subject, &[group.to_owned()]);
            }
            Some(_) => {}
            None => drop(self.directory.token_holders.insert(owner.to_owned())),
        }
    }

    /// A stand-in, who is in every group that the rules name.
    fn add_approver(&mut self, request: &ApprovalRequest) -> String {
        let rules = request.demand.rules();
        let names = rules.flat_map(|rule| rule.approvers.iter().flatten());
        let groups = BTreeSet::from_iter(names.filter_map(|name| group_named(name)));
        let stem = groups.first().copied().unwrap_or(OPERATOR);
        let subject = self.unused_subject(stem, |it| request.has_approved(it));
        if !groups.is_empty() {
            let groups = Vec::from_iter(groups.into_iter().map(str::to_owned));
            self.put_person(&subject, &groups);
        }
        subject
    }

    fn unused_subject(&self, stem: &str, is_used: impl Fn(&str) -> bool) -> String {
        let mut subjects = (1..).map(|number: u32| format!("{stem}-{number}"));
        let is_free = |it: &String| !is_used(it) && !self.directory.people.contains_key(it);
        subjects.find(is_free).unwrap_or_default()
    }

    fn put_person(&mut self, subject: &str, groups: &[String]) {
        self.remark(format!(
            "{} is a person, in the groups: {}",
            quote(subject),
            list(groups)
        ));
        // No earlier person or membership has this id, since each has a line of its own.
        let id = self.timeline.len() as u32;
        let person = self.directory.people.entry(subject.to_owned());
        let person = person.or_insert_with(|| Membership {
            id,
            ..Membership::default()
        });
        person.groups.retain(|group, _| groups.contains(group));
        for group in groups {
            person.groups.entry(group.clone()).or_insert(id);
        }
    }

    fn review_tasks(&mut self, removed: &[String]) {
        for task in Vec::from_iter(self.open_tasks().cloned()) {
            self.commit(|machine| machine.review(task, removed));
        }
        self.run_until_idle();
    }
}
