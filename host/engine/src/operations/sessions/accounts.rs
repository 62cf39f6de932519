//! Which person an account at the provider is, and what the provider adds to their entry.
//!
//! An entry holds an admin's part and the provider's. Its [`Account`] says which is the provider's,
//! and a sign-in replaces only that.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::{json, name::quote};

use super::settings::{SsoRecord, SsoSettings};
use crate::{
    access::{Caller, Role},
    catalog::Config,
    engine::Engine,
    operations::people::{self, Changes, GivenPerson, MOST_GROUPS},
    person::{Account, PersonRecord},
};

type Mapping = BTreeMap<String, BTreeSet<Role>>;

/// Somebody, as the provider has just vouched for them.
#[derive(Debug)]
pub struct Identity {
    /// The provider's own name for the account, which never changes.
    pub account: String,
    /// The value of the `subject_claim`.
    pub subject: String,
    /// Only if the provider has verified it.
    pub email: Option<String>,
    pub groups: BTreeSet<String>,
}

/// Brings the person's entry up to date, and returns it with their subject.
pub(super) fn admit(
    engine: &Engine,
    config: &Config,
    sso: &SsoRecord,
    identity: &Identity,
    changes: &mut Changes,
) -> Result<(String, PersonRecord)> {
    let mapping = &sso.settings.roles;
    let account = Account {
        provider: sso.provider(),
        id: json::digest(&[&identity.account]),
        reported: kept_groups(&identity.groups, mapping),
        ..Account::default()
    };
    let subject = subject_of(config, &account, identity)?;
    let person = config.people.get(subject);
    let email = identity.email.as_deref();
    let email = email.filter(|email| people::email_address(email).is_ok());
    let (given, account) = merge(person, account, email, mapping);
    if person.is_none() && account.roles.is_empty() {
        return Err(no_role(subject, &config.tenant));
    }
    let caller = Caller::member(&*config.tenant, subject, []);
    let person = changes.put(engine, config, &caller, subject, &given, Some(account))?;
    Ok((subject.to_owned(), person))
}

/// Gives everybody the roles that their last known groups have under new settings.
/// Otherwise a withdrawn role would go on working through links until its holder signed in again.
pub fn remap(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    settings: Option<&SsoSettings>,
    changes: &mut Changes,
) -> Result<()> {
    let none = Mapping::new();
    let mapping = settings.map_or(&none, |settings| &settings.roles);
    for (subject, person) in &config.people {
        let Some(old) = &person.account else { continue };
        let (given, account) = merge(Some(person), old.clone(), None, mapping);
        if account.roles != old.roles {
            changes.put(engine, config, caller, subject, &given, Some(account))?;
        }
    }
    Ok(())
}

pub(super) fn no_role(subject: &str, tenant: &str) -> Error {
    refusal(format!(
        "{} has no role in the tenant {}; ask one of its admins to add you to its people, or to \
         give one of your groups a role",
        quote(subject),
        quote(tenant)
    ))
}

fn refusal(detail: String) -> Error {
    Error::new(ErrorKind::Forbidden, detail)
}

/// One person must never become two subjects, which could give both of two approvals.
fn subject_of<'a>(
    config: &'a Config,
    account: &Account,
    identity: &'a Identity,
) -> Result<&'a str> {
    let bound = |person: &'a PersonRecord| {
        let theirs = person.account.as_ref();
        let theirs = theirs.filter(|theirs| theirs.provider == account.provider);
        theirs.map(|theirs| &theirs.id)
    };
    let is_known = |(_, person): &(_, &'a PersonRecord)| bound(person) == Some(&account.id);
    if let Some((subject, _)) = config.people.iter().find(is_known) {
        return Ok(subject);
    }
    people::check_subject(&identity.subject).map_err(|error| refusal(error.detail().into()))?;
    let subject = unbound_subject(config, identity)?;
    if config.people.get(subject).and_then(bound).is_some() {
        return Err(refusal(format!(
            "{} signs in with another account of this provider; if that is an earlier account of \
             yours, ask an admin to remove the person and add them again",
            quote(subject)
        )));
    }
    Ok(subject)
}

/// The person with the claimed subject, or whose address is that or the verified one, or else a
/// new one.
fn unbound_subject<'a>(config: &'a Config, identity: &'a Identity) -> Result<&'a str> {
    // Not by Unicode's cases, in which a Kelvin sign would pass for somebody's `k`.
    let is_same = |one: &str, other: &str| one.eq_ignore_ascii_case(other);
    let named = identity.subject.as_str();
    if let Some(subject) = config.people.keys().find(|it| is_same(it, named)) {
        return Ok(subject);
    }
    let has_address = |person: &PersonRecord| {
        let mut proven = identity.email.iter().chain([&identity.subject]);
        proven.any(|it| {
            person
                .email
                .as_ref()
                .is_some_and(|email| is_same(email, it))
        })
    };
    let mut addressed = config.people.iter().filter(|(_, it)| has_address(it));
    match (addressed.next(), addressed.next()) {
        (Some((subject, _)), None) => Ok(subject),
        (Some(_), Some(_)) => Err(refusal(
            "several of the tenant's people have your mail address; ask an admin to leave it to \
             one of them"
                .into(),
        )),
        (None, _) => {
            let mut holders = config.tokens.values().map(|token| token.subject.as_str());
            Ok(holders.find(|it| is_same(it, named)).unwrap_or(named))
        }
    }
}

/// Those that give a role, and as many others as a person can have.
fn kept_groups(reported: &BTreeSet<String>, mapping: &Mapping) -> BTreeSet<String> {
    let mapped = reported.iter().filter(|it| mapping.contains_key(*it));
    let others = reported.iter().filter(|it| !mapping.contains_key(*it));
    let kept = mapped.chain(others.filter(|it| is_group_name(it)));
    kept.take(MOST_GROUPS).cloned().collect()
}

fn is_group_name(group: &str) -> bool {
    people::group_name(group).is_ok_and(|name| name == group)
}

/// The admin's part of `person` with the provider's part, and the account that tells them apart.
fn merge(
    person: Option<&PersonRecord>,
    mut account: Account,
    email: Option<&str>,
    mapping: &Mapping,
) -> (GivenPerson, Account) {
    let old = person.and_then(|it| it.account.clone()).unwrap_or_default();
    let groups = person.iter().flat_map(|it| it.membership.groups.keys());
    let own_groups = BTreeSet::from_iter(groups.filter(|it| !old.groups.contains(*it)).cloned());
    let own_roles = person.map(|it| &it.roles - &old.roles).unwrap_or_default();
    let old_email = person.and_then(|it| it.email.as_deref());
    let own_email = old_email.filter(|_| !old.gave_email);

    let mapped = account.reported.iter().filter_map(|it| mapping.get(it));
    account.roles = &BTreeSet::from_iter(mapped.flatten().copied()) - &own_roles;
    let added = account.reported.difference(&own_groups);
    let room = MOST_GROUPS.saturating_sub(own_groups.len());
    let added = added.filter(|it| is_group_name(it)).take(room);
    account.groups = added.cloned().collect();
    let email = own_email.or(email).or(old_email);
    account.gave_email = own_email.is_none() && email.is_some();

    let given = GivenPerson {
        email: email.map(str::to_owned),
        groups: own_groups.union(&account.groups).cloned().collect(),
        roles: Some(own_roles.union(&account.roles).copied().collect()),
    };
    (given, account)
}
