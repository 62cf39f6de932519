//! A person as an admin or an identity provider describes them, and the record that comes of it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{Error, Result, System};
use stateward_connect::connector::mail_address;
use stateward_rules::{
    Membership, group_named,
    name::{self, NAME_LENGTH, quote},
};

use crate::{access::Role, catalog::Config, person::PersonRecord};

pub const MOST_GROUPS: usize = 200;

/// All that is said about a person. What it leaves out, they no longer have.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with `email`, `groups` and `roles`"
)]
#[non_exhaustive]
pub struct GivenPerson {
    /// Where their notifications go. The default is their subject, if that is a mail address.
    pub email: Option<String>,
    /// The groups that they are in, which approvers and owners name as `group:NAME`.
    pub groups: Vec<String>,
    /// What they may do by a link or after signing in. The default is `operate`.
    pub roles: Option<Vec<Role>>,
}

impl GivenPerson {
    /// What is kept of `old` keeps its id, and all else gets a new one.
    pub(super) fn record(
        &self,
        subject: &str,
        old: Option<&PersonRecord>,
        system: &System,
    ) -> Result<PersonRecord> {
        let new_id = || system.random() as u32;
        let mut groups = BTreeMap::new();
        for group in self.group_names()? {
            let kept = old.and_then(|old| old.membership.groups.get(group));
            groups.insert(group.to_owned(), kept.copied().unwrap_or_else(new_id));
        }
        let roles = self.roles.as_deref().unwrap_or(&[Role::Operate]);
        let mut record = PersonRecord {
            email: self.address(subject)?,
            roles: roles.iter().copied().collect(),
            membership: Membership { id: 0, groups },
            link_id: 0,
            account: None,
        };
        record.account = old.and_then(|old| old.account_after(&record));
        record.membership.id = match old {
            Some(old) if record.may_operate() || !old.may_operate() => old.membership.id,
            _ => new_id(),
        };
        let keeps_links = |old: &&PersonRecord| {
            old.email == record.email && (old.may_operate() || !record.may_operate())
        };
        record.link_id = old
            .filter(keeps_links)
            .map_or_else(new_id, |old| old.link_id);
        Ok(record)
    }

    fn group_names(&self) -> Result<BTreeSet<&str>> {
        let names = self.groups.iter().map(|group| group_name(group));
        let names = names.collect::<Result<BTreeSet<_>>>()?;
        if names.len() > MOST_GROUPS {
            return Err(Error::invalid(format!(
                "`groups` has {} names; a person can be in at most {MOST_GROUPS}",
                names.len()
            )));
        }
        Ok(names)
    }

    fn address(&self, subject: &str) -> Result<Option<String>> {
        let given = self.email.as_deref().unwrap_or_default().trim();
        if given.is_empty() {
            return Ok(mail_address("subject", subject).ok());
        }
        email_address(given).map(Some)
    }
}

/// The address alone, from whatever a mail program shows for one.
pub fn email_address(typed: &str) -> Result<String> {
    let typed = typed.strip_prefix("mailto:").unwrap_or(typed);
    mail_address("email", typed).map_err(Error::invalid)
}

pub fn check_subject(subject: &str) -> Result<()> {
    name::check_path_key("subject", subject).map_err(Error::invalid)?;
    let lower_case = subject.to_lowercase();
    let problem = if lower_case == "root" {
        "is kept for the host's operator; choose another"
    } else if group_named(&lower_case).is_some() {
        "would name a group; a group exists once it is in some person's `groups`"
    } else if subject.contains(name::steers)
        || subject.contains(['\u{200b}', '\u{2060}', '\u{feff}'])
    {
        "contains a control character or an invisible space"
    } else if subject.trim() != subject {
        "begins or ends with a space"
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "the subject {} {problem}",
        quote(subject)
    )))
}

/// The group that `typed` stands for, with or without `group:`. Identity providers name groups by
/// paths, URNs and phrases, so nearly any text will do.
pub fn group_name(typed: &str) -> Result<&str> {
    let typed = typed.trim();
    let group = group_named(typed).unwrap_or(typed).trim();
    let problem = if group.is_empty() {
        "is empty".to_owned()
    } else if group.chars().count() > NAME_LENGTH {
        format!("is longer than {NAME_LENGTH} characters")
    } else if group.contains(name::steers) {
        "contains a control character".to_owned()
    } else if group_named(group).is_some() {
        "has `group:` twice".to_owned()
    } else {
        return Ok(group);
    };
    Err(Error::invalid(format!(
        "the group name {} {problem}",
        quote(typed)
    )))
}

/// The subject of the person who is `subject` in any letter case, or else `subject`.
pub fn spelling<'a>(config: &'a Config, subject: &'a str) -> &'a str {
    if config.people.contains_key(subject) {
        return subject;
    }
    let mut known = config.people.keys();
    let found = known.find(|known| is_same_in_any_case(known, subject));
    found.map_or(subject, String::as_str)
}

pub(super) fn is_same_in_any_case(one: &str, other: &str) -> bool {
    let one = one.chars().flat_map(char::to_lowercase);
    one.eq(other.chars().flat_map(char::to_lowercase))
}
