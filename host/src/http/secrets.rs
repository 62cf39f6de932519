//! Handlers for a tenant's secrets and the operator's. No error of theirs quotes a value.

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use stateward_rules::json::{self, Tree};

use super::{
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
};
use crate::{Error, Json, Page, Result, SecretView, api::MOST_RESOURCE_BYTES};

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `value` and `workflows`"
)]
pub struct Secret {
    /// Leave it out to change only the grants.
    #[schemars(with = "Option<String>")]
    value: Option<Json>,
    /// The workflows that may use it; `*` for all.
    workflows: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommonSecret {
    #[schemars(with = "String")]
    value: Json,
}

pub async fn list(call: Call) -> Result<Page<Listed<SecretView>>> {
    call.tenant().secrets(&call.page()?).await.map(listed)
}

pub async fn get(call: Call) -> Result<WithTag<SecretView>> {
    call.tenant()
        .secret(call.path("name"))
        .await
        .map(WithTag::of)
}

pub async fn put(mut call: Call<Secret>) -> Result<WithTag<SecretView>> {
    let Secret { value, workflows } = object(&mut call, "`value` and `workflows`").await?;
    let value = value.map(text).transpose()?;
    call.tenant()
        .put_secret(call.path("name"), value.as_deref(), workflows)
        .await
        .map(WithTag::of)
}

pub async fn delete(call: Call) -> Result<Deleted> {
    call.tenant()
        .delete_secret(call.path("name"))
        .await
        .map(|()| Deleted)
}

pub async fn list_common(call: Call) -> Result<Page<Listed<SecretView>>> {
    call.common().secrets(&call.page()?).await.map(listed)
}

pub async fn get_common(call: Call) -> Result<WithTag<SecretView>> {
    call.common()
        .secret(call.path("name"))
        .await
        .map(WithTag::of)
}

pub async fn put_common(mut call: Call<CommonSecret>) -> Result<WithTag<SecretView>> {
    let CommonSecret { value } = object(&mut call, "`value`").await?;
    call.common()
        .put_secret(call.path("name"), &text(value)?)
        .await
        .map(WithTag::of)
}

pub async fn delete_common(call: Call) -> Result<Deleted> {
    call.common()
        .delete_secret(call.path("name"))
        .await
        .map(|()| Deleted)
}

/// A body with these members. Serde's error for anything but an object would quote it, and it may
/// be the secret.
async fn object<T: DeserializeOwned>(call: &mut Call<T>, members: &str) -> Result<T> {
    let body: Json = call.body.json(MOST_RESOURCE_BYTES).await?;
    if !body.as_str().starts_with('{') {
        return Err(Error::invalid(format!(
            "the body must be an object with {members}"
        )));
    }
    json::read(&body).map_err(Error::invalid)
}

/// A value is read as any JSON, so that the error for a wrong type is ours, and does not quote it.
fn text(value: Json) -> Result<String> {
    match value.tree() {
        Tree::String(value) => Ok(value),
        _ => Err(Error::invalid("`value` must be a string")),
    }
}
