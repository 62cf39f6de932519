//! Who has opened a link, and whether they may.

use std::sync::Arc;

use axum::http::{HeaderMap, request::Parts};
use stateward_engine::{
    catalog::Config,
    task_links::{Claims, settings},
};

use super::refusal::Refusal;
use crate::{
    Caller, Result, TaskView, Tenant, Time,
    http::{service::HttpService, sso},
};

/// What the signature in a signed-in person's forms is for.
const FORM: &str = "task link form";

/// A request whose link is good.
pub struct Visit {
    /// The link's last segment, and so the page's address relative to itself.
    pub token: String,
    pub claims: Claims,
    /// It acts as the link's person.
    pub tenant: Tenant,
    pub config: Arc<Config>,
    pub now: Time,
    is_signed_in: bool,
}

impl Visit {
    pub async fn admit(service: &HttpService, request: &Parts) -> Result<Self, Refusal> {
        let engine = &service.host.engine;
        let token = request.uri.path().strip_prefix("/link/");
        let token = token.unwrap_or_default();
        let claims = Claims::verify(engine.vault(), token).ok_or(Refusal::NotSigned)?;
        engine.clock().follow(engine.store()).await?;
        let now = engine.clock().now();
        if claims.expires_at <= now {
            return Err(Refusal::Expired);
        }
        let tenant = service.host.tenant(&claims.tenant);
        let config = tenant.config().await?;
        let person = claims.holder(&config).ok_or(Refusal::PersonGone)?;
        let is_signed_in = settings(&config)?.require_sign_in;
        if is_signed_in {
            let sign_in = sso::can_sign_in(service, &config)
                .then(|| sso::sign_in_url(service, &claims.tenant, &format!("link/{token}")));
            let caller = signed_in(service, request, &claims.tenant).await?;
            let Some(caller) = caller else {
                return Err(Refusal::NotSignedIn(sign_in));
            };
            if (caller.tenant(), caller.subject()) != (person.tenant(), person.subject()) {
                return Err(Refusal::SomebodyElse(sign_in));
            }
        }
        Ok(Self {
            token: token.to_owned(),
            tenant: tenant.acting_as(person),
            claims,
            config,
            now,
            is_signed_in,
        })
    }

    pub fn subject(&self) -> &str {
        self.tenant.caller.subject()
    }

    pub fn task_id(&self) -> &str {
        &self.claims.task.0
    }

    /// Whether the task is assigned to them, or to a group of theirs.
    pub fn owns(&self, task: &TaskView) -> bool {
        let is_theirs = |owner| self.config.directory.includes(owner, self.subject());
        task.owner.as_deref().is_some_and(is_theirs)
    }

    /// What a form must carry where a session counts. Whoever has only the link never sees it, so
    /// cannot make a signed-in person's browser post, even one that names no origin.
    pub fn form_key(&self) -> Option<String> {
        let vault = self.tenant.engine.vault();
        self.is_signed_in.then(|| vault.sign(&[FORM, &self.token]))
    }

    pub fn check_form_key(&self, given: &str) -> Result<(), Refusal> {
        let vault = self.tenant.engine.vault();
        match !self.is_signed_in || vault.has_signed(&[FORM, &self.token], given) {
            true => Ok(()),
            false => Err(Refusal::AnotherSite),
        }
    }
}

/// By the host's own session, or by the word of the embedding program.
async fn signed_in(service: &HttpService, request: &Parts, tenant: &str) -> Result<Option<Caller>> {
    let Some(authenticate) = &service.authenticate else {
        return sso::signed_in(service, &request.headers, tenant).await;
    };
    match authenticate(request.clone()).await {
        Err(error) if error.status() < 500 => Ok(None),
        caller => caller.map(Some),
    }
}

/// Whether the browser says so. Under `no-referrer` the page's own forms have the origin `null`.
pub fn is_from_another_site(service: &HttpService, headers: &HeaderMap) -> bool {
    let header = |name| (headers.get(name)).map(|value| value.to_str().unwrap_or_default());
    let public = service.host.engine.public_url();
    let is_ours = |origin: &str| {
        public.is_some_and(|url| url.origin().ascii_serialization() == origin)
            || (origin.split_once("://")).is_some_and(|(_, host)| Some(host) == header("host"))
    };
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin != "null" && !is_ours(origin),
        (None, None) => false,
    }
}
