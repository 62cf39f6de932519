//! What is allowed of a person, and probably not meant.

use std::collections::BTreeSet;

use stateward_rules::name::quote;

use super::given::is_same_in_any_case;
use crate::{catalog::Config, person::PersonRecord};

pub(super) fn warnings(config: &Config, subject: &str, record: &PersonRecord) -> Vec<String> {
    let others = || config.people.iter().filter(|(other, _)| *other != subject);
    let mut warnings = Vec::new();
    let known = BTreeSet::from_iter(others().flat_map(|(_, it)| it.membership.groups.keys()));
    let groups = record.membership.groups.keys();
    for group in groups.filter(|group| !known.contains(group)) {
        if let Some(similar) = known.iter().find(|it| is_same_in_any_case(it, group)) {
            warnings.push(format!(
                "the group {} is not the group {}, which others are in; letter case counts",
                quote(group),
                quote(similar)
            ));
        }
    }
    let has_same_address = |other: &PersonRecord| {
        let both = other.email.as_ref().zip(record.email.as_ref());
        both.is_some_and(|(one, other)| is_same_in_any_case(one, other))
    };
    if let Some((other, _)) = others().find(|(_, other)| has_same_address(other)) {
        warnings.push(format!(
            "{} has the same mail address, so whoever reads that mail can approve as both",
            quote(other)
        ));
    }
    if config.directory.token_holders.contains(subject) && !record.may_operate() {
        warnings.push(format!(
            "{} can still act on tasks with a token, which has roles of its own; revoke it to end \
             that",
            quote(subject)
        ));
    }
    warnings
}
