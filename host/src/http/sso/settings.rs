//! Handlers for a tenant's sign-in settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use stateward_engine::operations::sessions::{SSO, SsoRecord};
use stateward_rules::{Json, json};

use super::provider::Provider;
use crate::{
    Error, Result, SsoSettings, SsoView,
    http::{
        call::Call,
        etags::{Deleted, WithTag},
    },
};

const MOST_BYTES: u64 = 64 * 1024;
/// What a view adds, so that what was read can be put back.
const SHOWN_ONLY: [&str; 3] = ["redirect_url", "warnings", "etag"];

/// What a provider says of itself.
#[derive(Serialize, JsonSchema)]
pub struct SsoTest {
    /// Where people are sent to sign in.
    authorization_endpoint: String,
    /// How many keys it publishes.
    keys: usize,
}

pub async fn get(call: Call) -> Result<WithTag<SsoView>> {
    call.tenant().sso().await.map(WithTag::of)
}

pub async fn put(mut call: Call<SsoSettings>) -> Result<WithTag<SsoView>> {
    let mut given: BTreeMap<String, Json> = call.body.json(MOST_BYTES).await?;
    given.retain(|member, _| !SHOWN_ONLY.contains(&member.as_str()));
    let settings = json::read(&Json::of(&given)).map_err(Error::invalid)?;
    call.tenant().put_sso(settings).await.map(WithTag::of)
}

pub async fn delete(call: Call) -> Result<Deleted> {
    call.tenant().delete_sso().await.map(|()| Deleted)
}

pub async fn test(call: Call) -> Result<SsoTest> {
    let config = call.tenant().config().await?;
    let sso = SsoRecord::of(&config)?.ok_or_else(|| Error::not_found("setting", SSO))?;
    let provider = Provider::discover(&call.host.engine, &config, &sso).await?;
    Ok(SsoTest {
        authorization_endpoint: provider.metadata.authorization_endpoint().to_string(),
        keys: provider.metadata.jwks().keys().len(),
    })
}
