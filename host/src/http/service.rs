//! The handle on a host's HTTP API, and its settings.

use std::{sync::Arc, time::Duration};

use axum::http::request::Parts;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::tls::TlsCertificate;
use crate::{Caller, Host, Result};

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
///     let user = request.extensions.get::<User>();
///     let user = user.ok_or_else(|| Error::unauthenticated("sign in first"))?;
///     Ok(Caller::member(&user.company, &user.email, [Role::Send, Role::Operate]))
/// });
/// let app = axum::Router::new().nest("/workflows", api.router());
/// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct HttpService {
    pub(super) host: Host,
    pub(super) client_timeout: Duration,
    pub(super) authenticate: Option<Arc<Authenticate>>,
    pub(super) tls: Option<TlsCertificate>,
    /// In an `Arc`, since each request clones it and a token's own clone takes a lock.
    pub(super) waits_ended: Arc<CancellationToken>,
}

impl Host {
    /// The HTTP API of this host.
    pub fn http(&self) -> HttpService {
        HttpService {
            host: self.clone(),
            client_timeout: Duration::from_secs(30),
            authenticate: None,
            tls: None,
            waits_ended: Arc::default(),
        }
    }
}

impl HttpService {
    /// How long a client may stay silent, within a request or between two. By default 30 seconds.
    pub fn client_timeout(self, client_timeout: Duration) -> Self {
        Self {
            client_timeout,
            ..self
        }
    }

    /// Has [`Self::serve`] speak HTTPS, and nothing else.
    pub fn tls(self, certificate: TlsCertificate) -> Self {
        Self {
            tls: Some(certificate),
            ..self
        }
    }

    /// Answers the waits and ends the streams of this service and its clones, now and from now on.
    /// If you mount the API, call it when your server begins to shut down, or they will hold that up.
    pub fn end_waits(&self) {
        self.waits_ended.cancel();
    }

    /// Has `authenticate` say who each request is from, in place of the host's tokens and its
    /// single sign-on. The host still checks the caller's tenant and roles. To take tokens as well,
    /// call [`Host::authenticate`] from it.
    ///
    /// It is not asked about health checks, the console's files, or hook deliveries, which are
    /// signed. It may trust a cookie: a form that a page of another origin submits is refused
    /// before it is asked. It is asked again before a wait is answered, and whenever a stream has
    /// news.
    pub fn authenticate_with<F>(
        self,
        authenticate: impl Fn(Parts) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Caller>> + Send + 'static,
    {
        Self {
            authenticate: Some(Arc::new(move |request| Box::pin(authenticate(request)))),
            ..self
        }
    }
}
