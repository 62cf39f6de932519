//! Whom one notification concerns with one task, as things stand.

use std::collections::{BTreeMap, BTreeSet};

use stateward_rules::{Cause, Directory, TaskStatus, TaskType, Time, is_built_in};
use stateward_store::{Kind, OpenTask};

use super::{
    notice::Occasion,
    settings::{Settings, Trigger, is_address},
};
use crate::person::PersonRecord;

/// The one recipient of a connector that is not for mail.
pub const CHANNEL: &str = "";

#[derive(Clone, Copy)]
pub struct Audience<'a> {
    pub settings: &'a Settings,
    pub is_mail: bool,
    pub people: &'a BTreeMap<String, PersonRecord>,
    pub directory: &'a Directory,
    pub open: &'a OpenTask,
    pub now: Time,
}

/// A reason to tell a recipient. It holds for a while, and they are told when it begins to.
pub struct Ground {
    pub occasion: Occasion,
    /// With another, it is a new reason.
    pub detail: String,
}

impl<'a> Audience<'a> {
    /// Whether the notification is for tasks like this one.
    pub fn matches(&self) -> bool {
        let Self { settings, open, .. } = self;
        let task = &open.task;
        let allows = |filter: &[String], value: Option<&str>| {
            filter.is_empty() || filter.iter().any(|it| Some(it.as_str()) == value)
        };
        // A message about these would be one more message in trouble, or could go only once it was
        // no longer true.
        let is_own = is_built_in(&open.address.workflow)
            || task.resource == Some(Kind::Connector.path(&settings.connector))
            || task.cause == Some(Cause::Restored);
        !is_own
            && allows(&settings.workflow, Some(&open.address.workflow))
            && allows(&settings.kind, open.kind.as_deref())
            && allows(&settings.reason, task.cause.map(Cause::as_str))
    }

    /// All who may have [`Self::grounds`]. A group stands for itself only if it has no members.
    pub fn candidates(&self) -> BTreeSet<&'a str> {
        if !self.is_mail {
            return [CHANNEL].into();
        }
        let named = self.named_by_task().chain(self.settings.named());
        let is_unknown = |name: &&String| {
            let members = self.directory.members(name);
            !members.iter().any(|it| self.people.contains_key(*it))
        };
        let others = named.filter(is_unknown);
        let all = self.people.keys().chain(others);
        all.map(String::as_str).collect()
    }

    pub fn grounds(&self, recipient: &str) -> Vec<Ground> {
        let mut grounds = self.own_grounds(recipient);
        // Someone who is named both as a person and by their address gets one mail.
        if !grounds.is_empty() && !self.people.contains_key(recipient) {
            let namesakes = self
                .people
                .iter()
                .filter(|(_, it)| has_address(it, recipient));
            let theirs = Vec::from_iter(namesakes.flat_map(|(it, _)| self.own_grounds(it)));
            let is_escalation = |ground: &Ground| ground.occasion == Occasion::Escalated;
            grounds.retain(|own| {
                theirs
                    .iter()
                    .all(|it| is_escalation(it) != is_escalation(own))
            });
        }
        grounds
    }

    /// Where mail for `recipient` goes. A workflow can name anything, so only the settings can
    /// name a bare address.
    pub fn address_of(&self, recipient: &'a str) -> Option<&'a str> {
        match self.people.get(recipient) {
            Some(person) => person.email.as_deref(),
            None => Some(recipient)
                .filter(|it| is_address(it) && self.settings.named().any(|name| name == it)),
        }
    }

    /// It changes when `recipient` must be told again: their links have died, or their approval has
    /// lapsed. No sweep need have seen the time in between.
    pub fn turn_of(&self, recipient: &str) -> String {
        let link_id = self.people.get(recipient).map(|person| person.link_id);
        let request = self.open.task.request.as_ref();
        let lapses = request.and_then(|it| it.lapses.get(recipient)).copied();
        format!("{} {}", link_id.unwrap_or(0), lapses.unwrap_or(0))
    }

    /// When time alone may next change who has which grounds.
    pub fn next_change(&self) -> Option<Time> {
        let task = &self.open.task;
        let given = task.request.iter().flat_map(|request| &request.given);
        let lapses = given.map(|approval| approval.expires_at);
        let times = lapses.chain(task.overdue_at()).chain(self.escalates_at());
        times.filter(|at| *at > self.now).min()
    }

    fn own_grounds(&self, recipient: &str) -> Vec<Ground> {
        let task = &self.open.task;
        let ground = |occasion, detail: &str| Ground {
            occasion,
            detail: detail.to_owned(),
        };
        let mut grounds = Vec::new();
        if self.is_concerned(recipient) {
            if self.tells_of(task.task_type.into()) && !self.is_taken() {
                let is_shared = !self.people.contains_key(recipient);
                let owner = task.owner.as_ref();
                grounds.push(
                    match owner.filter(|it| is_shared || self.is(it, recipient)) {
                        Some(owner) => ground(Occasion::Assigned, owner),
                        None => ground(Occasion::Opened, ""),
                    },
                );
            }
            if let Some(at) = self
                .overdue_since()
                .filter(|_| self.tells_of(Trigger::Overdue))
            {
                grounds.push(ground(Occasion::Overdue, &at.to_string()));
            }
        }
        if self.is_escalated_to(recipient) {
            grounds.push(ground(Occasion::Escalated, ""));
        }
        grounds
    }

    fn is_concerned(&self, recipient: &str) -> bool {
        if !self.is_mail {
            return recipient == CHANNEL;
        }
        let task = &self.open.task;
        let is_them = |name: &String| self.is(name, recipient);
        if task.owner.iter().chain(&self.settings.to).any(is_them) {
            return !self.has_approved(recipient);
        }
        let is_operator = |it: &PersonRecord| it.may_operate() && it.email.is_some();
        let is_asked = match task.approvers.as_deref() {
            // Nobody could approve for an empty group, which the record should show.
            Some(names) if self.directory.members(recipient).is_empty() => {
                return names.iter().any(is_them);
            }
            Some(names) => names.iter().any(is_them),
            None => {
                self.settings.to.is_empty() && self.people.get(recipient).is_some_and(is_operator)
            }
        };
        is_asked && task.is_for(recipient, self.directory, self.now)
    }

    fn is_escalated_to(&self, recipient: &str) -> bool {
        let mut names = self.settings.escalate.iter().flat_map(|it| &it.to);
        let is_named = match self.is_mail {
            true => names.any(|name| self.is(name, recipient)),
            false => recipient == CHANNEL,
        };
        is_named
            && self.escalates_at().is_some_and(|at| at <= self.now)
            && !self.has_approved(recipient)
    }

    /// The wait counts from when the task opened. If someone has accepted it, or the notification
    /// is only for overdue tasks, it counts from when the task is overdue.
    fn escalates_at(&self) -> Option<Time> {
        let task = &self.open.task;
        let after = self.settings.escalate.as_ref()?.after;
        let since = match self.tells_of(task.task_type.into()) {
            true if !self.is_taken() => task.created_at,
            false if !self.tells_of(Trigger::Overdue) => return None,
            _ => task.overdue_at()?,
        };
        Some(since + after)
    }

    fn named_by_task(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let task = &self.open.task;
        task.approvers.iter().flatten().chain(&task.owner)
    }

    fn is(&self, name: &str, recipient: &str) -> bool {
        name == recipient || self.directory.includes(name, recipient)
    }

    fn tells_of(&self, trigger: Trigger) -> bool {
        self.settings.on.contains(&trigger)
    }

    /// Accepting an approval approves nothing, so that still waits for its approvers.
    fn is_taken(&self) -> bool {
        let task = &self.open.task;
        task.status == TaskStatus::Accepted && task.task_type != TaskType::Approval
    }

    fn overdue_since(&self) -> Option<Time> {
        self.open.task.overdue_at().filter(|at| *at <= self.now)
    }

    fn has_approved(&self, recipient: &str) -> bool {
        let request = self.open.task.request.as_ref();
        request.is_some_and(|request| request.has_approved(recipient))
    }
}

pub fn has_address(person: &PersonRecord, address: &str) -> bool {
    (person.email.as_deref()).is_some_and(|own| own.eq_ignore_ascii_case(address))
}
