//! Handlers for the host and for tenants as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget::SMALL_BODY,
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    query::FORCE,
    reply::OpenMetrics,
};
use crate::{Feed, Limits, Page, Result, Role, SendingView, TenantView, Time, UsageView};

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
    /// `held` after a restore, until an operator releases it. Left out otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    sending: Option<&'static str>,
    /// Why it is held.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

/// Who holds a token or a session.
#[derive(Serialize, JsonSchema)]
pub struct CallerView {
    subject: String,
    /// Null for the operator.
    tenant: Option<String>,
    /// With the roles that others include.
    roles: Vec<Role>,
    /// When the session ends, if they have come by single sign-on.
    #[serde(skip_serializing_if = "Option::is_none")]
    session_expires_at: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct TenantSettings {
    /// Without it they stay as they are. Within it, one that is left out returns to its default.
    limits: Option<Limits>,
}

pub async fn health(_: Call) -> Result<Health> {
    Ok(Health {
        status: "ok",
        sending: None,
        detail: None,
    })
}

pub async fn readiness(call: Call) -> Result<Health> {
    call.host.ready().await?;
    let SendingView { held, cause, .. } = call.host.sending();
    let detail = cause
        .filter(|_| held)
        .map(|cause| format!("sending is held, since {cause}"));
    Ok(Health {
        status: "ok",
        sending: held.then_some("held"),
        detail,
    })
}

pub async fn sending(call: Call) -> Result<SendingView> {
    Ok(call.host.sending())
}

pub async fn release_sending(call: Call) -> Result<SendingView> {
    call.host.release_sending().await
}

pub async fn metrics(call: Call) -> Result<OpenMetrics> {
    Ok(OpenMetrics(call.host.metrics().await))
}

pub async fn whoami(Call { caller, .. }: Call) -> Result<CallerView> {
    let roles = [
        Role::Admin,
        Role::Deploy,
        Role::Send,
        Role::Operate,
        Role::Read,
    ];
    let roles = roles.into_iter().filter(|role| caller.may(*role)).collect();
    Ok(CallerView {
        subject: caller.subject().to_owned(),
        tenant: caller.tenant().map(str::to_owned),
        roles,
        session_expires_at: caller.session_expires_at(),
    })
}

pub async fn feed(call: Call) -> Result<Feed> {
    call.host.feed(&call.page()?).await
}

pub async fn tenants(call: Call) -> Result<Page<Listed<TenantView>>> {
    call.host.tenants(&call.page()?).await.map(listed)
}

pub async fn tenant(call: Call) -> Result<WithTag<TenantView>> {
    call.tenant().get().await.map(WithTag::of)
}

pub async fn put_tenant(mut call: Call<TenantSettings>) -> Result<WithTag<TenantView>> {
    let TenantSettings { limits } = call.read(SMALL_BODY).await?;
    call.tenant().put(limits).await.map(WithTag::of)
}

pub async fn erase_tenant(call: Call) -> Result<Deleted> {
    call.tenant().erase(call.query.switch(FORCE)?).await?;
    Ok(Deleted)
}

pub async fn usage(call: Call) -> Result<UsageView> {
    call.tenant().usage().await
}
