//! Handlers for sources, connectors, hooks, tokens and the audit trails.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::Call,
    operation::{Access, Operation, on},
    query::{DRY_RUN, Parameter},
    reply::Done,
};
use crate::{
    AuditEntry, AuditQuery, ConnectorTest, Json, LimitView, Page, Resources, Result, Role,
    SourceTest, TestView, Time, TokenView, api::MOST_RESOURCE_BYTES,
};

/// For a payload and an answer together.
const MOST_TEST_BYTES: u64 = 4 << 20;

pub const RESOURCE: Parameter = Parameter::text(
    "resource",
    "Only what concerns this one, such as `secrets/pay`.",
);

/// The members depend on its `kind`. The manual's pages on connectors, sources and hooks list them.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Configuration(#[schemars(with = "serde_json::Map<String, serde_json::Value>")] Json);

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `subject` and `roles`"
)]
pub struct NewToken {
    /// The name that its holder approves and accepts under.
    subject: String,
    roles: Vec<Role>,
    expires_at: Option<Time>,
}

/// The list at `path`, and the operations on each resource in it.
pub fn resources(
    path: &str,
    noun: &str,
    access: Access,
    of: fn(&Call) -> Resources,
) -> [Operation; 4] {
    let list = move |call: Call| async move { of(&call).list(&call.page()?).await };
    let get = move |call: Call| async move { of(&call).get(call.path("name")).await };
    let delete =
        move |call: Call| async move { of(&call).delete(call.path("name")).await.map(|()| Done) };
    let put = move |mut call: Call<Configuration>| async move {
        let Configuration(config) = call.read(MOST_RESOURCE_BYTES).await?;
        let call = call.taking();
        let resources = of(&call);
        let name = call.path("name");
        if call.query.switch(DRY_RUN)? {
            resources.check(name, &config).await
        } else {
            resources.put(name, &config).await
        }
    };
    let one = |method: &str| format!("{method} {path}/{{name}}");
    [
        on(
            &format!("GET {path}"),
            &format!("list_{noun}s"),
            access,
            list,
        )
        .paged(),
        on(&one("GET"), &format!("get_{noun}"), access, get),
        on(&one("PUT"), &format!("put_{noun}"), access, put).query(&[DRY_RUN]),
        on(&one("DELETE"), &format!("delete_{noun}"), access, delete),
    ]
}

pub async fn test_source(mut call: Call<SourceTest>) -> Result<TestView> {
    let test = call.read(MOST_TEST_BYTES).await?;
    call.tenant().test_source(call.path("name"), &test).await
}

pub async fn test_connector(mut call: Call<ConnectorTest>) -> Result<TestView> {
    let test = call.read(MOST_TEST_BYTES).await?;
    call.tenant().test_connector(call.path("name"), &test).await
}

pub async fn limits(call: Call) -> Result<Page<LimitView>> {
    call.tenant().rate_limits(&call.page()?).await
}

pub async fn common_limits(call: Call) -> Result<Page<LimitView>> {
    call.common().rate_limits(&call.page()?).await
}

pub async fn tokens(call: Call) -> Result<Page<TokenView>> {
    call.tenant().tokens(&call.page()?).await
}

pub async fn token(call: Call) -> Result<TokenView> {
    call.tenant().token(call.path("id")).await
}

pub async fn create_token(mut call: Call<NewToken>) -> Result<TokenView> {
    let NewToken {
        subject,
        roles,
        expires_at,
    } = call.read(MOST_RESOURCE_BYTES).await?;
    call.tenant()
        .create_token(&subject, &roles, expires_at)
        .await
}

pub async fn revoke_token(call: Call) -> Result<Done> {
    call.tenant()
        .revoke_token(call.path("id"))
        .await
        .map(|()| Done)
}

pub async fn audit_trail(call: Call) -> Result<Page<AuditEntry>> {
    call.tenant()
        .audit_trail(
            &AuditQuery {
                resource: call.query.text(RESOURCE),
            },
            &call.page()?,
        )
        .await
}

pub async fn common_audit_trail(call: Call) -> Result<Page<AuditEntry>> {
    call.common()
        .audit_trail(
            &AuditQuery {
                resource: call.query.text(RESOURCE),
            },
            &call.page()?,
        )
        .await
}
