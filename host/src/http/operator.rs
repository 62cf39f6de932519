//! Routes about the host and about tenants as a whole.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;

use super::{
    HttpService,
    call::Call,
    reply::{Reply, done, ok},
};
use crate::{Error, Host, Limits, Role, Span, Time};

pub const SMALL_BODY: u64 = 16 * 1024;

pub async fn health() -> Reply {
    ok(json!({"status": "ok"}))
}

pub async fn readiness(State(service): State<HttpService>) -> Reply {
    service
        .host
        .ready()
        .await
        .map_err(|_| Error::unavailable("the host is shutting down, or its database does not answer"))?;
    health().await
}

pub async fn whoami(Call { caller, .. }: Call) -> Reply {
    let roles = [Role::Admin, Role::Deploy, Role::Send, Role::Operate, Role::Read];
    let roles = Vec::from_iter(roles.into_iter().filter(|role| caller.may(*role)));
    ok(json!({"subject": caller.subject, "tenant": caller.tenant, "roles": roles}))
}

pub async fn clock(call: Call) -> Reply {
    show_clock(call.host())
}

pub async fn move_clock(mut call: Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object with `advance` or `set`")]
    struct Move {
        advance: Option<Span>,
        set: Option<Time>,
    }
    let host = call.host_as_operator()?.clone();
    match call.body.json(SMALL_BODY).await? {
        Move { advance: Some(span), set: None } => host.advance_clock(span).await?,
        Move { advance: None, set: Some(time) } => host.set_clock(time).await?,
        _ => return Err(Error::invalid("give either `advance` or `set`")),
    };
    show_clock(&host)
}

fn show_clock(host: &Host) -> Reply {
    ok(json!({"now": host.now(), "manual": host.engine.clock.is_manual()}))
}

pub async fn feed(call: Call) -> Reply {
    ok(call.host_as_operator()?.feed(&call.page()?).await?)
}

pub async fn tenants(call: Call) -> Reply {
    ok(call.host_as_operator()?.tenants(&call.page()?).await?)
}

pub async fn tenant(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.get().await?)
}

pub async fn put_tenant(mut call: Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct Settings {
        limits: Option<Limits>,
    }
    let tenant = call.tenant_as_operator()?;
    ok(tenant.put(call.body.json::<Settings>(SMALL_BODY).await?.limits).await?)
}

pub async fn erase_tenant(call: Call) -> Reply {
    done(call.tenant_as_operator()?.erase(call.switch("force")?).await?)
}

pub async fn usage(call: Call) -> Reply {
    ok(call.tenant(&[Role::Read])?.usage().await?)
}
