//! The HTTP API: each route checks the caller's role, reads a bounded body, and calls the library.

mod body;
mod call;
mod common;
mod config;
mod console;
mod hooks;
mod instances;
mod memory;
mod operator;
mod reply;
mod server;
mod tasks;
mod workflows;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    http::request::Parts,
    routing::{get, post},
};
use futures_util::future::BoxFuture;

use self::config::ADMIN;
use crate::{Caller, Error, Host, Result};

type Authenticate = dyn Fn(Parts) -> BoxFuture<'static, Result<Caller>> + Send + Sync;

/// A host's HTTP API, to serve or to mount in another server.
///
/// ```no_run
/// # async fn example(host: stateward::Host) -> std::io::Result<()> {
/// use stateward::{Caller, Error, Role};
///
/// /// What the program's own middleware has found out.
/// #[derive(Clone)]
/// struct User { company: String, email: String }
///
/// let api = host.http().authenticate_with(|request| async move {
///     let user = request.extensions.get::<User>().ok_or_else(|| Error::unauthenticated("sign in first"))?;
///     Ok(Caller::member(&user.company, &user.email, [Role::Send, Role::Operate]))
/// });
/// let app = axum::Router::new().nest("/workflows", api.router());
/// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct HttpService {
    host: Host,
    client_timeout: Duration,
    authenticate: Option<Arc<Authenticate>>,
}

impl Host {
    /// The HTTP API of this host.
    pub fn http(&self) -> HttpService {
        HttpService { host: self.clone(), client_timeout: Duration::from_secs(30), authenticate: None }
    }
}

impl HttpService {
    /// How long a client may stay silent, within a request or between two. By default 30 seconds.
    pub fn client_timeout(self, client_timeout: Duration) -> Self {
        Self { client_timeout, ..self }
    }

    /// Has `authenticate` say who each request is from, in place of the host's tokens. The host still checks
    /// the caller's tenant and roles. To take tokens as well, call [`Host::authenticate`] from it.
    ///
    /// It is not asked about health checks, the console's files, or hook deliveries, which are signed. It may
    /// trust a cookie: a form that a page of another origin submits is refused before it is asked.
    pub fn authenticate_with<F>(self, authenticate: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Caller>> + Send + 'static,
    {
        Self { authenticate: Some(Arc::new(move |request| Box::pin(authenticate(request)))), ..self }
    }

    /// Every route, to be nested under any prefix that begins with a fixed segment.
    pub fn router(self) -> Router {
        let tenant = |path: &str| format!("/v1/tenants/{{tenant}}{path}");
        let workflow = |path: &str| tenant(&format!("/workflows/{{workflow}}{path}"));
        let instance = |path: &str| workflow(&format!("/instances/{{key}}{path}"));
        Router::new()
            .merge(console::router())
            .route("/healthz", get(operator::health))
            .route("/readyz", get(operator::readiness))
            .route("/v1/whoami", get(operator::whoami))
            .route("/v1/clock", get(operator::clock).post(operator::move_clock))
            .route("/v1/hooks/{tenant}/{name}", post(hooks::deliver))
            .route("/v1/feed", get(operator::feed))
            .route("/v1/audit", get(common::audit_trail))
            .merge(config::resources("/v1/sources", |call| Ok(call.common()?.sources())))
            .merge(config::resources("/v1/connectors", |call| Ok(call.common()?.connectors())))
            .route("/v1/secrets", get(common::secrets))
            .route("/v1/secrets/{name}", get(common::secret).put(common::put_secret).delete(common::delete_secret))
            .route("/v1/tenants", get(operator::tenants))
            .route(&tenant(""), get(operator::tenant).put(operator::put_tenant).delete(operator::erase_tenant))
            .route(&tenant("/usage"), get(operator::usage))
            .route(&tenant("/audit"), get(config::audit_trail))
            .merge(config::resources(&tenant("/sources"), |call| Ok(call.tenant(ADMIN)?.sources())))
            .merge(config::resources(&tenant("/connectors"), |call| Ok(call.tenant(ADMIN)?.connectors())))
            .merge(config::resources(&tenant("/hooks"), |call| Ok(call.tenant(ADMIN)?.hooks())))
            .route(&tenant("/secrets"), get(config::secrets))
            .route(
                &tenant("/secrets/{name}"),
                get(config::secret).put(config::put_secret).delete(config::delete_secret),
            )
            .route(&tenant("/notes"), get(memory::notes))
            .route(&tenant("/notes/{name}"), get(memory::note).put(memory::put_note).delete(memory::delete_note))
            .route(&tenant("/notes/{name}/versions"), get(memory::note_versions))
            .route(&tenant("/contacts"), get(memory::contacts))
            .route(
                &tenant("/contacts/{key}"),
                get(memory::contact).put(memory::put_contact).delete(memory::erase_contact),
            )
            .route(&tenant("/tokens"), get(config::tokens).post(config::create_token))
            .route(&tenant("/tokens/{id}"), get(config::token).delete(config::revoke_token))
            .route(&tenant("/tasks"), get(tasks::list))
            .route(&tenant("/tasks/retry"), post(tasks::retry))
            .route(&tenant("/tasks/{id}"), get(tasks::get))
            .route(&tenant("/tasks/{id}/{action}"), post(tasks::act))
            .route(&tenant("/workflows"), get(workflows::list))
            .route(&workflow(""), get(workflows::get).put(workflows::put).delete(workflows::delete))
            .route(&workflow("/versions"), get(workflows::versions))
            .route(&workflow("/counts"), get(instances::counts))
            .route(&workflow("/instances"), get(instances::list))
            .route(&instance(""), get(instances::get).delete(instances::erase))
            .route(&instance("/events"), post(instances::send))
            .route(&instance("/events/{id}"), get(instances::event))
            .route(&instance("/inbox"), get(instances::inbox))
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
