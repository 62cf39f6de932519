//! Routes for a tenant's admin: resources, secrets, tokens and the audit trail.

use axum::{Router, routing::get};
use serde::{Deserialize, de::DeserializeOwned};
use stateward_rules::{Json, json::Tree};

use super::{
    HttpService,
    call::Call,
    reply::{Reply, done, ok},
};
use crate::{Error, Resources, Result, Role, Time, api::MOST_RESOURCE_BYTES};

pub const ADMIN: &[Role] = &[Role::Admin];

/// The list at `path`, and the routes of each resource in it.
pub fn resources(path: &str, of: fn(&Call) -> Result<Resources>) -> Router<HttpService> {
    let list = move |call: Call| async move { ok(of(&call)?.list(&call.page()?).await?) };
    let one = move |call: Call| async move { ok(of(&call)?.get(call.path("name")).await?) };
    let delete = move |call: Call| async move { done(of(&call)?.delete(call.path("name")).await?) };
    let put = move |mut call: Call| async move {
        let (resources, dry_run) = (of(&call)?, call.switch("dry_run")?);
        let (config, name) = (call.body.json(MOST_RESOURCE_BYTES).await?, call.path("name"));
        ok(if dry_run { resources.check(name, &config).await? } else { resources.put(name, &config).await? })
    };
    Router::new().route(path, get(list)).route(&format!("{path}/{{name}}"), get(one).put(put).delete(delete))
}

pub async fn secrets(call: Call) -> Reply {
    ok(call.tenant(ADMIN)?.secrets(&call.page()?).await?)
}

pub async fn secret(call: Call) -> Reply {
    ok(call.tenant(ADMIN)?.secret(call.path("name")).await?)
}

pub async fn put_secret(mut call: Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object with `value` and `workflows`")]
    struct Secret {
        value: Option<Json>,
        workflows: Option<Vec<String>>,
    }
    let tenant = call.tenant(ADMIN)?;
    let Secret { value, workflows } = secret_body(&mut call, "`value` and `workflows`").await?;
    let value = value.map(secret_text).transpose()?;
    ok(tenant.put_secret(call.path("name"), value.as_deref(), workflows).await?)
}

/// An object with these members. Serde's error for anything else would quote it, and it may be the secret.
pub async fn secret_body<T: DeserializeOwned>(call: &mut Call, members: &str) -> Result<T> {
    call.query(&[])?;
    let body: Json = call.body.json(MOST_RESOURCE_BYTES).await?;
    if !body.as_str().starts_with('{') {
        return Err(Error::invalid(format!("the body must be an object with {members}")));
    }
    stateward_rules::json::read(&body).map_err(Error::invalid)
}

/// A value is read as any JSON, so that the error for a wrong type is ours, and does not quote it.
pub fn secret_text(value: Json) -> Result<String> {
    match value.tree() {
        Tree::String(value) => Ok(value),
        _ => Err(Error::invalid("`value` must be a string")),
    }
}

pub async fn delete_secret(call: Call) -> Reply {
    done(call.tenant(ADMIN)?.delete_secret(call.path("name")).await?)
}

pub async fn tokens(call: Call) -> Reply {
    ok(call.tenant(ADMIN)?.tokens(&call.page()?).await?)
}

pub async fn token(call: Call) -> Reply {
    ok(call.tenant(ADMIN)?.token(call.path("id")).await?)
}

pub async fn create_token(mut call: Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object with `subject` and `roles`")]
    struct NewToken {
        subject: String,
        roles: Vec<Role>,
        expires_at: Option<Time>,
    }
    let tenant = call.tenant(ADMIN)?;
    let NewToken { subject, roles, expires_at } = call.body.json(MOST_RESOURCE_BYTES).await?;
    ok(tenant.create_token(&subject, &roles, expires_at).await?)
}

pub async fn revoke_token(call: Call) -> Reply {
    done(call.tenant(ADMIN)?.revoke_token(call.path("id")).await?)
}

pub async fn audit_trail(call: Call) -> Reply {
    let (tenant, (page, query)) = (call.tenant(ADMIN)?, call.paged(&["resource", "order"])?);
    ok(tenant.audit_trail(query.text("resource"), &page).await?)
}
