//! The `approval` of an effect kind or a connector, as it is written.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::one_or_many;
use crate::{
    Amount, Directory, Json, Span,
    directory::folded,
    group_named, is_default,
    json::{self, Tree},
    name::{self, list, quote},
};

const MOST_RULES: usize = 16;
const MOST_NEEDED: u32 = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an approval object")]
pub struct ApprovalRule {
    pub valid_for: Span,
    /// Subjects and `group:NAME`s. Anyone who may operate, when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvers: Option<Vec<String>>,
    /// How many different people.
    #[serde(skip_serializing_if = "is_one")]
    pub needs: u32,
    /// By JSON pointer into the payload, the largest amount that needs no approval.
    #[serde(skip_serializing_if = "is_default")]
    pub above: BTreeMap<String, Json>,
    #[serde(skip_serializing_if = "is_default")]
    pub exclude_sender: bool,
}

fn is_one(needs: &u32) -> bool {
    *needs == 1
}

impl Default for ApprovalRule {
    fn default() -> Self {
        Self {
            valid_for: Span::hours(24),
            approvers: None,
            needs: 1,
            above: BTreeMap::new(),
            exclude_sender: false,
        }
    }
}

impl ApprovalRule {
    pub fn check(&self) -> Result<(), String> {
        if self.valid_for == Span::ZERO {
            return Err("an approval that is `valid_for` no time can never be used".into());
        }
        if !(1..=MOST_NEEDED).contains(&self.needs) {
            return Err(format!(
                "an approval `needs` from 1 to {MOST_NEEDED} people, not {}",
                self.needs
            ));
        }
        for (pointer, amount) in &self.above {
            json::check_pointer(pointer).map_err(|error| format!("in `above`, {error}"))?;
            Amount::of(&amount.tree()).map_err(|what| {
                format!(
                    "in `above`, the amount for {} is {what}; write a number, like \
                     {{\"/cents\": 500000}}",
                    quote(pointer)
                )
            })?;
        }
        self.check_approvers()
    }

    fn check_approvers(&self) -> Result<(), String> {
        let approvers = self.approvers.iter().flatten();
        for group in approvers.filter_map(|name| group_named(name)) {
            name::check_key("group's name", group)?;
        }
        let fixed = self.fixed_approvers();
        match fixed.map(|fixed| BTreeSet::from_iter(fixed.into_iter().map(folded)).len()) {
            Some(0) => Err(
                "nobody could approve with empty `approvers`; leave it out to let any operator"
                    .into(),
            ),
            Some(named) if named < self.needs as usize => Err(format!(
                "the approval `needs` {} different people, and `approvers` names {named}; name \
                 more, or a group as `group:NAME`",
                self.needs
            )),
            _ => Ok(()),
        }
    }

    /// All who can ever meet it, unless that depends on a group or is anybody.
    pub(super) fn fixed_approvers(&self) -> Option<BTreeSet<&str>> {
        let approvers = self.approvers.as_ref()?;
        let has_group = approvers.iter().any(|name| group_named(name).is_some());
        (!has_group).then(|| approvers.iter().map(String::as_str).collect())
    }

    /// What keeps the people of `directory` from meeting it.
    fn warnings(&self, directory: &Directory) -> Vec<String> {
        let Some(approvers) = &self.approvers else {
            return Vec::new();
        };
        let unknown = approvers.iter().filter(|name| *name != "root");
        let unknown = unknown.filter_map(|name| directory.check_owner(name).err());
        let mut warnings = Vec::from_iter(unknown.map(|why| format!("in `approvers`, {why}")));
        let members = BTreeSet::from_iter(approvers.iter().flat_map(|it| directory.members(it)));
        if warnings.is_empty() && members.len() < self.needs as usize {
            warnings.push(format!(
                "an approval needs {} of {}, which has {} of the tenant's people; add more",
                self.needs,
                list(approvers),
                members.len()
            ));
        }
        warnings
    }

    /// Only amounts that are known to be small enough exempt a payload. A negative one is none,
    /// since it may move money the other way.
    fn applies_to(&self, payload: &Tree) -> bool {
        let is_within = |(pointer, most): (&String, &Json)| {
            let amount = payload.at(pointer).and_then(|it| Amount::of(it).ok());
            let most = Amount::of(&most.tree()).ok();
            amount.zip(most).is_some_and(|(it, most)| it <= most)
        };
        self.above.is_empty() || !self.above.iter().all(is_within)
    }
}

/// Rules that must all be met. Without any, no approval is needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ApprovalRules(#[serde(with = "one_or_many")] pub Vec<ApprovalRule>);

impl ApprovalRules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn check(&self) -> Result<(), String> {
        if self.0.len() > MOST_RULES {
            return Err(format!("`approval` can have up to {MOST_RULES} rules"));
        }
        self.0.iter().try_for_each(ApprovalRule::check)
    }

    pub fn warnings(&self, directory: &Directory) -> Vec<String> {
        let warnings = self.0.iter().flat_map(|rule| rule.warnings(directory));
        BTreeSet::from_iter(warnings).into_iter().collect()
    }

    pub fn depends_on_payload(&self) -> bool {
        self.0.iter().any(|rule| !rule.above.is_empty())
    }

    /// Those that apply to an effect with this payload.
    #[must_use]
    pub fn for_payload(&self, payload: &Json) -> Self {
        let mut rules = self.clone();
        if self.depends_on_payload() {
            let payload = payload.tree();
            rules.0.retain(|rule| rule.applies_to(&payload));
        }
        rules
    }
}

impl From<ApprovalRule> for ApprovalRules {
    fn from(rule: ApprovalRule) -> Self {
        Self(vec![rule])
    }
}
