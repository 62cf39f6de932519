//! Handlers for sources, connectors, hooks and tokens.

use axum::response::Response;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    operation::{Access, Operation, on},
    query::DRY_RUN,
    reply::{Reply, described},
};
use crate::{
    ConnectorTest, DeletionView, Json, LimitView, Page, Resources, Result, Role, SourceTest,
    TestView, Time, TokenView, api::MOST_RESOURCE_BYTES,
};

/// For a payload and an answer together.
const MOST_TEST_BYTES: u64 = 4 << 20;

const NEW_TASKS: &str = "stateward-new-tasks";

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

/// What deleting a resource did, or would do.
struct Deletion {
    view: DeletionView,
    is_dry_run: bool,
}

impl Reply for Deletion {
    const IS_CONDITIONAL: bool = true;

    fn respond(self) -> Response {
        if self.is_dry_run {
            return self.view.respond();
        }
        let mut response = Deleted.respond();
        if self.view.new_tasks > 0 {
            let count = self.view.new_tasks.into();
            response.headers_mut().insert(NEW_TASKS, count);
        }
        response
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let mut responses = Deleted::describe(schemas);
        responses["204"]["headers"]["Stateward-New-Tasks"] = json!({
            "description": "How many effects in doubt a connector leaves to people, if any.",
            "schema": {"type": "integer"},
        });
        let view = schemas.subschema_for::<DeletionView>();
        responses["200"] = described("What a dry run found.", view);
        responses
    }
}

/// The list at `path`, and the operations on each resource in it.
pub fn resources(
    path: &str,
    noun: &str,
    access: Access,
    of: fn(&Call) -> Resources,
) -> [Operation; 4] {
    let list = move |call: Call| async move { of(&call).list(&call.page()?).await.map(listed) };
    let get =
        move |call: Call| async move { of(&call).get(call.path("name")).await.map(WithTag::of) };
    let delete = move |call: Call| async move {
        let resources = of(&call);
        let is_dry_run = call.query.switch(DRY_RUN)?;
        let view = resources.check_delete(call.path("name")).await?;
        if !is_dry_run {
            resources.delete(call.path("name")).await?;
        }
        Ok(Deletion { view, is_dry_run })
    };
    let put = move |mut call: Call<Configuration>| async move {
        let Configuration(config) = call.read(MOST_RESOURCE_BYTES).await?;
        let call = call.taking();
        let resources = of(&call);
        let name = call.path("name");
        let is_dry_run = call.query.switch(DRY_RUN)?;
        let view = match is_dry_run {
            true => resources.check(name, &config).await?,
            false => resources.put(name, &config).await?,
        };
        Ok(WithTag::unless(is_dry_run, view))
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
        on(&one("DELETE"), &format!("delete_{noun}"), access, delete).query(&[DRY_RUN]),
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

pub async fn tokens(call: Call) -> Result<Page<Listed<TokenView>>> {
    call.tenant().tokens(&call.page()?).await.map(listed)
}

pub async fn token(call: Call) -> Result<WithTag<TokenView>> {
    call.tenant().token(call.path("id")).await.map(WithTag::of)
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

pub async fn revoke_token(call: Call) -> Result<Deleted> {
    call.tenant()
        .revoke_token(call.path("id"))
        .await
        .map(|()| Deleted)
}
