//! Handlers for the operator's secrets and their audit trail. Its sources and connectors are in `config`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::Call,
    config::{RESOURCE, secret_body, secret_text},
    reply::Done,
};
use crate::{AuditEntry, Json, Page, Result, SecretView};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommonSecret {
    #[schemars(with = "String")]
    value: Json,
}

pub async fn secrets(call: Call) -> Result<Page<SecretView>> {
    call.common().secrets(&call.page()?).await
}

pub async fn secret(call: Call) -> Result<SecretView> {
    call.common().secret(call.path("name")).await
}

pub async fn put_secret(mut call: Call<CommonSecret>) -> Result<SecretView> {
    let CommonSecret { value } = secret_body(&mut call, "`value`").await?;
    call.common().put_secret(call.path("name"), &secret_text(value)?).await
}

pub async fn delete_secret(call: Call) -> Result<Done> {
    call.common().delete_secret(call.path("name")).await.map(|()| Done)
}

pub async fn audit_trail(call: Call) -> Result<Page<AuditEntry>> {
    call.common().audit_trail(call.query.text(RESOURCE), &call.page()?).await
}
