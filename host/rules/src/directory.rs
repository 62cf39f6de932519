//! A tenant's people and their groups, as far as the rules need them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    is_default,
    name::{self, quote, suggest},
};

const GROUP_PREFIX: &str = "group:";

/// The group that `name` stands for, if it is written as `group:NAME`.
pub fn group_named(name: &str) -> Option<&str> {
    name.strip_prefix(GROUP_PREFIX)
}

/// Subjects that differ only in case or in spaces around them count as one approver.
pub fn is_same_person(one: &str, other: &str) -> bool {
    folded(one) == folded(other)
}

pub(crate) fn folded(subject: &str) -> String {
    subject.trim().to_lowercase()
}

/// A person's place in the directory. The ids are random, and new whenever the person or the
/// membership is. So what was done under an earlier one stays revoked when they come back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub id: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: BTreeMap<String, u32>,
}

impl Membership {
    /// Whether `name` is one of these groups.
    pub fn answers_to(&self, name: &str) -> bool {
        group_named(name).is_some_and(|group| self.groups.contains_key(group))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Directory {
    pub people: BTreeMap<String, Membership>,
    /// The subjects of the tokens that may act on tasks. They need not be people.
    pub token_holders: BTreeSet<String>,
}

impl Directory {
    /// Whether `name` is `subject`, or a group that they are in.
    pub fn includes(&self, name: &str, subject: &str) -> bool {
        match group_named(name) {
            Some(_) => (self.people.get(subject)).is_some_and(|it| it.answers_to(name)),
            None => name == subject,
        }
    }

    /// The subjects that `name` stands for.
    pub fn members<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        if group_named(name).is_none() {
            return vec![name];
        }
        let members = self.people.iter().filter(|(_, it)| it.answers_to(name));
        members.map(|(subject, _)| subject.as_str()).collect()
    }

    /// The groups of `subject` that are among `names`, as they are now.
    pub fn membership(&self, subject: &str, names: &[&str]) -> Option<Membership> {
        let mut membership = self.people.get(subject)?.clone();
        let is_named = |group: &String| names.iter().any(|it| group_named(it) == Some(group));
        membership.groups.retain(|group, _| is_named(group));
        Some(membership)
    }

    /// What has lasted of `then` without a break. `None` if the person has been removed since.
    pub fn remaining(&self, subject: &str, then: &Membership) -> Option<Membership> {
        let now = self.people.get(subject).filter(|now| now.id == then.id)?;
        let mut remaining = then.clone();
        (remaining.groups).retain(|group, id| now.groups.get(group) == Some(id));
        Some(remaining)
    }

    /// Checks that a task can be given to `owner`. Without people, any subject may exist.
    pub fn check_owner(&self, owner: &str) -> Result<(), String> {
        name::check_key("owner", owner)?;
        let is_known = match group_named(owner) {
            _ if self.people.is_empty() => true,
            Some(_) => self.people.values().any(|it| it.answers_to(owner)),
            None => self.people.contains_key(owner) || self.token_holders.contains(owner),
        };
        if is_known {
            return Ok(());
        }
        let groups = self.people.values().flat_map(|it| it.groups.keys());
        let groups = BTreeSet::from_iter(groups.map(|group| format!("{GROUP_PREFIX}{group}")));
        let prefixed = format!("{GROUP_PREFIX}{owner}");
        let hint = match groups.contains(&prefixed) {
            true => format!("did you mean {}?", quote(&prefixed)),
            false => suggest(owner, self.people.keys().chain(&groups)),
        };
        Err(format!(
            "there is no person or group {}; {hint}",
            quote(owner)
        ))
    }
}
