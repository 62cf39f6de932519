//! Who is asking, and what they may do. A token is stored only as a hash.

use std::collections::BTreeSet;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_rules::{Actor, Time, json};
use subtle::ConstantTimeEq;

/// What a tenant's token may do.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Everything within the tenant.
    Admin,
    /// Upload and activate workflows.
    Deploy,
    /// Send events.
    Send,
    /// Act on tasks, and read.
    Operate,
    /// Look at workflows, instances and tasks.
    Read,
}

/// Someone whose identity has been established.
#[derive(Clone, Debug)]
pub struct Caller {
    subject: String,
    /// `None` for the operator, who is above all tenants.
    tenant: Option<String>,
    roles: BTreeSet<Role>,
    token: Option<String>,
    session: Option<Session>,
}

impl Caller {
    /// The operator of the host, who may do everything. `subject` names them in tasks and the audit
    /// trail.
    pub fn operator(subject: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            tenant: None,
            roles: [Role::Admin].into(),
            token: None,
            session: None,
        }
    }

    /// Someone who belongs to one tenant.
    pub fn member(
        tenant: impl Into<String>,
        subject: impl Into<String>,
        roles: impl IntoIterator<Item = Role>,
    ) -> Self {
        Self {
            subject: subject.into(),
            tenant: Some(tenant.into()),
            roles: roles.into_iter().collect(),
            token: None,
            session: None,
        }
    }

    /// The name that they approve, accept and appear in the audit trail under.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// The tenant that they belong to; `None` for the operator.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// Whether they have `role`, or one that includes it.
    pub fn may(&self, role: Role) -> bool {
        self.roles.contains(&role)
            || self.roles.contains(&Role::Admin)
            || (role == Role::Read && self.roles.contains(&Role::Operate))
    }

    /// When their session ends at the latest, if they have come by single sign-on.
    pub fn session_expires_at(&self) -> Option<Time> {
        Some(self.session.as_ref()?.terms.expires_at)
    }

    /// The holder of one of a tenant's tokens.
    pub(crate) fn holding(tenant: String, id: &str, token: &TokenRecord) -> Self {
        Self {
            subject: token.subject.clone(),
            tenant: Some(tenant),
            roles: token.roles.clone(),
            token: Some(id.to_owned()),
            session: None,
        }
    }

    /// The same person, for as long as `session` lasts.
    pub(crate) fn during(self, session: Session) -> Self {
        let session = Some(session);
        Self { session, ..self }
    }

    /// Their session, if that is one of this tenant's.
    pub(crate) fn session_in(&self, tenant: &str) -> Option<&Session> {
        (self.session.as_ref()).filter(|_| self.tenant() == Some(tenant))
    }

    /// The id of their token, if that is one of this tenant's.
    pub(crate) fn token_in(&self, tenant: &str) -> Option<&str> {
        self.token
            .as_deref()
            .filter(|_| self.tenant() == Some(tenant))
    }

    pub(crate) fn actor(&self) -> Actor {
        Actor {
            subject: self.subject.clone(),
            token: self.token.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenRecord {
    /// A token has 256 random bits, so a fast hash is enough.
    pub hash: String,
    pub subject: String,
    pub roles: BTreeSet<Role>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

/// A sign-in through a tenant's identity provider. Knowing this is not enough to use it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub terms: SessionTerms,
}

/// What must still hold for a session to last.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SessionTerms {
    /// The id of its person's membership.
    pub person: u32,
    /// The id of the sign-in settings.
    pub settings: u64,
    /// The number of the last restore before it began.
    pub restore: u32,
    pub expires_at: Time,
    /// So that a manual clock which stands still does not keep it for ever.
    pub real_expires_at: Time,
}

/// A new token's id and text. The text names its tenant and id, so that checking it takes no
/// search.
pub fn mint(tenant: &str) -> (String, String) {
    let id = format!("tok_{:016x}", rand::random::<u64>());
    let text = format!(
        "sw.{}.{id}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(tenant),
        BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
    );
    (id, text)
}

/// The tenant and the id that a token's text names.
pub(crate) fn parse_token(text: &str) -> Option<(String, &str)> {
    let ["sw", tenant, id, _] = text.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    let tenant = BASE64_URL_SAFE_NO_PAD.decode(tenant).ok()?;
    Some((String::from_utf8(tenant).ok()?, id))
}

pub fn hash_token(text: &str) -> String {
    json::digest(&[text])
}

/// Compares in constant time.
pub fn same_hash(one: &str, other: &str) -> bool {
    one.as_bytes().ct_eq(other.as_bytes()).into()
}
