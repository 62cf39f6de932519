//! Making and revoking a tenant's tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use stateward_engine::access::{TokenRecord, hash_token, mint};
use stateward_rules::{Json, Time, json, name};
use stateward_store::{Edit, Kind, encode};

use super::etags::{Tagged, tag_of};
use crate::{Error, Page, PageRequest, Result, Role, Tenant};

/// A token.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TokenView {
    /// What it is revoked by.
    pub id: String,
    /// Its text, which is shown when it is made and never again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Who holds it: the name that approves and accepts.
    pub subject: String,
    /// What it may do.
    #[serde(deserialize_with = "known_roles")]
    pub roles: Vec<Role>,
    /// When it stops working, in workflow time.
    pub expires_at: Option<Time>,
    /// When it was made.
    pub created_at: Time,
}

/// A token never changes.
impl Tagged for TokenView {
    fn etag(&self) -> String {
        tag_of(&self.id)
    }
}

/// Leaves out the roles that only a later release has.
pub(super) fn known_roles<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Role>, D::Error> {
    let roles = Vec::<Json>::deserialize(from)?;
    Ok(Vec::from_iter(roles.iter().flat_map(json::read::<Role>)))
}

impl Tenant {
    /// Makes a token for `subject`.
    pub async fn create_token(
        &self,
        subject: &str,
        roles: &[Role],
        expires_at: Option<Time>,
    ) -> Result<TokenView> {
        let created_at = self.engine.clock().now();
        name::check_key("subject", subject).map_err(Error::invalid)?;
        if subject == "root" {
            return Err(Error::invalid(
                "the subject `root` is kept for the host's operator; choose another",
            ));
        } else if roles.is_empty() {
            return Err(Error::invalid(
                "`roles` is empty; give some of admin, deploy, send, operate and read",
            ));
        } else if expires_at.is_some_and(|at| at <= created_at) {
            return Err(Error::invalid(format!(
                "`expires_at` is not after the host's time, {created_at}"
            )));
        }
        let (id, text) = mint(&self.name);
        let record = TokenRecord {
            hash: hash_token(&text),
            subject: subject.to_owned(),
            roles: roles.iter().copied().collect(),
            created_at,
            expires_at,
        };
        self.configure(|config| {
            config.admit(Kind::Token, &id)?;
            let detail = format!(
                "for {}, with the roles {}",
                name::quote(subject),
                Json::of(&record.roles)
            );
            Ok((
                vec![
                    Edit::Put(Kind::Token, id.clone(), encode(&record)),
                    self.audit("create", Kind::Token.path(&id), detail),
                ],
                (),
            ))
        })
        .await?;
        Ok(TokenView {
            token: Some(text),
            ..view(&id, &record)
        })
    }

    /// One token, without its text.
    pub async fn token(&self, id: &str) -> Result<TokenView> {
        self.config()
            .await?
            .tokens
            .get(id)
            .map(|token| view(id, token))
            .ok_or_else(|| Error::not_found("token", id))
    }

    /// The tokens that are not revoked, without their texts.
    pub async fn tokens(&self, page: &PageRequest) -> Result<Page<TokenView>> {
        page.of_map(&self.config().await?.tokens, view)
    }

    /// Revokes a token, and the approvals that it gave and that no attempt has used yet.
    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        self.delete_record(Kind::Token, id, |_| Some(tag_of(&id)))
            .await
    }
}

fn view(id: &str, token: &TokenRecord) -> TokenView {
    let TokenRecord {
        subject,
        roles,
        created_at,
        expires_at,
        ..
    } = token.clone();
    TokenView {
        id: id.to_owned(),
        token: None,
        subject,
        roles: Vec::from_iter(roles),
        expires_at,
        created_at,
    }
}
