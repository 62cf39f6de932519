//! A person of a tenant, as they are stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use stateward_rules::Membership;

use crate::access::{Caller, Role};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PersonRecord {
    pub email: Option<String>,
    pub roles: BTreeSet<Role>,
    pub membership: Membership,
}

impl PersonRecord {
    /// Them, once a link or a sign-in has shown who they are.
    pub fn caller(&self, tenant: &str, subject: &str) -> Caller {
        Caller::member(tenant, subject, self.roles.iter().copied())
    }

    pub fn may_operate(&self) -> bool {
        self.roles.contains(&Role::Operate) || self.roles.contains(&Role::Admin)
    }
}
