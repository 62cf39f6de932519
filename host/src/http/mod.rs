//! The HTTP API: each route checks the caller's role, reads a bounded body, and calls the library.

mod body;
mod call;
mod config;
mod hooks;
mod instances;
mod operator;
mod reply;
mod server;
mod tasks;
mod workflows;

use std::time::Duration;

use axum::{
    Router,
    routing::{get, post},
};

use crate::{Error, Host, Tenant};

/// A host's HTTP API, to serve or to mount in another server.
#[derive(Clone)]
#[must_use]
pub struct HttpService {
    host: Host,
    client_timeout: Duration,
}

impl Host {
    /// The HTTP API of this host.
    pub fn http(&self) -> HttpService {
        HttpService { host: self.clone(), client_timeout: Duration::from_secs(30) }
    }
}

impl HttpService {
    /// How long a client may stay silent, within a request or between two. By default 30 seconds.
    pub fn client_timeout(self, client_timeout: Duration) -> Self {
        Self { client_timeout, ..self }
    }

    /// Every route, to be nested under any prefix.
    pub fn router(self) -> Router {
        let tenant = |path: &str| format!("/v1/tenants/{{tenant}}{path}");
        let workflow = |path: &str| tenant(&format!("/workflows/{{workflow}}{path}"));
        let instance = |path: &str| workflow(&format!("/instances/{{key}}{path}"));
        Router::new()
            .route("/healthz", get(operator::health))
            .route("/readyz", get(operator::readiness))
            .route("/v1/clock", get(operator::clock).post(operator::move_clock))
            .route("/v1/hooks/{tenant}/{name}", post(hooks::deliver))
            .route("/v1/tenants", get(operator::tenants))
            .route(&tenant(""), get(operator::tenant).put(operator::put_tenant).delete(operator::erase_tenant))
            .route(&tenant("/usage"), get(operator::usage))
            .route(&tenant("/audit"), get(config::audit_trail))
            .merge(config::resources(&tenant("/sources"), Tenant::sources))
            .merge(config::resources(&tenant("/connectors"), Tenant::connectors))
            .merge(config::resources(&tenant("/hooks"), Tenant::hooks))
            .route(&tenant("/secrets"), get(config::secrets))
            .route(
                &tenant("/secrets/{name}"),
                get(config::secret).put(config::put_secret).delete(config::delete_secret),
            )
            .route(&tenant("/tokens"), get(config::tokens).post(config::create_token))
            .route(&tenant("/tokens/{id}"), get(config::token).delete(config::revoke_token))
            .route(&tenant("/tasks"), get(tasks::list))
            .route(&tenant("/tasks/{id}"), get(tasks::get))
            .route(&tenant("/tasks/{id}/{action}"), post(tasks::act))
            .route(&tenant("/workflows"), get(workflows::list))
            .route(&workflow(""), get(workflows::get).put(workflows::put).delete(workflows::delete))
            .route(&workflow("/versions"), get(workflows::versions))
            .route(&workflow("/instances"), get(instances::list))
            .route(&instance(""), get(instances::get).delete(instances::erase))
            .route(&instance("/events"), post(instances::send))
            .route(&instance("/events/{id}"), get(instances::event))
            .route(&instance("/history"), get(instances::history))
            .route(&instance("/effects"), get(instances::effects))
            .route(&instance("/effects/{id}"), get(instances::effect))
            .fallback(async || Error::new(404, "not_found", "there is no such route; the API is under /v1"))
            .method_not_allowed_fallback(async || {
                Error::new(405, "method_not_allowed", "this route does not take that method; see the Allow header")
            })
            .with_state(self)
    }
}
