//! A rule on who must approve an effect, which serializes as it is written in the definition.

use std::{collections::BTreeMap, ops::Not};

use serde::{Serialize, Serializer};

use crate::time::Duration;

/// Who must approve an effect, and above which amount. Add it to a kind with
/// [`Rules::approval_rule`](crate::Rules::approval_rule).
///
/// ```
/// # use stateward_sdk::prelude::*;
/// let large = ApprovalRule::needs(2).above("/cents", 500_000).by(["group:finance"]);
/// let payment = Rules::new().approval(hours(4)).approval_rule(large.exclude_sender());
/// ```
#[derive(Debug, Clone, Serialize)]
#[must_use]
pub struct ApprovalRule {
    #[serde(skip_serializing_if = "is_one")]
    needs: u32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) above: BTreeMap<&'static str, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approvers: Option<Vec<&'static str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    valid_for: Option<Duration>,
    #[serde(skip_serializing_if = "Not::not")]
    exclude_sender: bool,
}

impl ApprovalRule {
    /// This many different people must approve. By default they are any operators, the amount does
    /// not matter, and each approval lasts 24 hours.
    pub fn needs(people: u32) -> Self {
        Self {
            needs: people,
            above: BTreeMap::new(),
            approvers: None,
            valid_for: None,
            exclude_sender: false,
        }
    }

    /// The rule applies only if the payload has more than `amount` at this JSON pointer, or has no
    /// number there.
    pub fn above(mut self, pointer: &'static str, amount: u64) -> Self {
        self.above.insert(pointer, amount);
        self
    }

    /// Only these may approve. Each is a subject, or a group as `group:NAME`.
    pub fn by(self, approvers: impl IntoIterator<Item = &'static str>) -> Self {
        Self {
            approvers: Some(approvers.into_iter().collect()),
            ..self
        }
    }

    /// How long each approval lasts, from the moment that it is given.
    pub fn valid_for(self, duration: Duration) -> Self {
        Self {
            valid_for: Some(duration),
            ..self
        }
    }

    /// Whoever sent the event that led to the effect may not approve it.
    pub fn exclude_sender(self) -> Self {
        Self {
            exclude_sender: true,
            ..self
        }
    }
}

fn is_one(needs: &u32) -> bool {
    *needs == 1
}

/// One rule is written without a list, so that it also runs on a host that knows no tiers.
pub(crate) fn one_or_list<S: Serializer>(rules: &[ApprovalRule], to: S) -> Result<S::Ok, S::Error> {
    match rules {
        [rule] => rule.serialize(to),
        tiers => tiers.serialize(to),
    }
}
