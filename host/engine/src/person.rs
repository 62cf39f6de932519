//! A person of a tenant, as they are stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use stateward_rules::Membership;

use crate::access::{Caller, Role};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PersonRecord {
    pub email: Option<String>,
    pub roles: BTreeSet<Role>,
    pub membership: Membership,
    /// Random, and new whenever they need new links: for another address, or with `operate` again.
    pub link_id: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
}

/// The account at the tenant's identity provider that a person signs in with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// A digest of the issuer and the client's id.
    pub provider: String,
    /// A digest of the provider's own name for it.
    pub id: String,
    /// The groups that the provider reported at their last sign-in.
    pub reported: BTreeSet<String>,
    /// What the person has only because the provider says so. The rest is an admin's.
    pub groups: BTreeSet<String>,
    pub roles: BTreeSet<Role>,
    pub gave_email: bool,
}

impl PersonRecord {
    /// Them, once a link or a sign-in has shown who they are.
    pub fn caller(&self, tenant: &str, subject: &str) -> Caller {
        Caller::member(tenant, subject, self.roles.iter().copied())
    }

    /// Their account, once an admin has made them `new`.
    pub(crate) fn account_after(&self, new: &Self) -> Option<Account> {
        let mut account = self.account.clone()?;
        let groups = &new.membership.groups;
        account.groups.retain(|group| groups.contains_key(group));
        account.roles.retain(|role| new.roles.contains(role));
        account.gave_email &= self.email == new.email;
        Some(account)
    }

    pub fn may_operate(&self) -> bool {
        self.roles.contains(&Role::Operate) || self.roles.contains(&Role::Admin)
    }
}
