//! The checks on what a proposal says of groups.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    Definition, Group, GroupStatus, Instance, MORE, Origin, PlannedEffect, Waiting,
    name::{self, quote},
};

/// The `options` of a proposal.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an options object")]
pub(super) struct ProposalOptions {
    /// The groups that stay open.
    more: Option<Vec<String>>,
    /// Groups that the step declares, even if it gives them no member.
    groups: Option<Vec<String>>,
}

impl ProposalOptions {
    /// Each group that the step names or gives a member, and whether it stays open.
    pub fn groups(self, effects: &[PlannedEffect]) -> Result<BTreeMap<String, bool>, String> {
        let joined = effects
            .iter()
            .filter_map(|effect| effect.options.group.clone());
        let closed = joined.chain(self.groups.into_iter().flatten());
        let mut groups = BTreeMap::from_iter(closed.map(|name| (name, false)));
        groups.extend(self.more.into_iter().flatten().map(|name| (name, true)));
        for name in groups.keys() {
            name::check("group", name)?;
        }
        Ok(groups)
    }
}

/// A group that stays open needs an edge on `host:more` in `state`, where the step ends.
pub(super) fn check_more(
    groups: &BTreeMap<String, bool>,
    definition: &Definition,
    state: &str,
) -> Result<(), String> {
    let Some((name, _)) = groups.iter().find(|(_, has_more)| **has_more) else {
        return Ok(());
    };
    let is_held = definition.holds_early(MORE) && !definition.is_final(state);
    if is_held || definition.edge(state, MORE).is_some() {
        return Ok(());
    }
    Err(format!(
        "`more` keeps the group {} open, but no edge takes `{MORE}` in {}, where this step ends; \
         add one, or leave the group out of `more`",
        quote(name),
        quote(state)
    ))
}

/// Checks how many groups have yet to join after the step on `event`.
pub(super) fn check_count(
    groups: &BTreeMap<String, bool>,
    instance: &Instance,
    event: &Waiting,
) -> Result<(), String> {
    let joins_now = |group: &Group| {
        group.status == GroupStatus::Closed
            && matches!(event.origin, Origin::Group { number, .. } if number == group.number)
    };
    let is_named = |group: &Group| group.run == instance.run && groups.contains_key(&group.name);
    let others = instance
        .groups
        .iter()
        .filter(|group| group.status != GroupStatus::Joined)
        .filter(|group| !joins_now(group) && !is_named(group));
    let count = (others.count() + groups.len()) as u64;
    if count <= Group::MOST {
        return Ok(());
    }
    Err(format!(
        "the groups that have not joined would be {count}, and the limit is {}; put more members \
         in fewer groups",
        Group::MOST
    ))
}
