//! One request to a hook: verify it, and store it.

use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use stateward_base::{Error, Result};
use stateward_connect::{
    hook::{Fingerprint, Hook, Request},
    signature::{Rejection, Scheme, Signed, Verified},
};
use stateward_rules::{json::Tree, name::quote};

use crate::{
    catalog::Config,
    deliveries::{Intake, Outcome, Route},
    engine::Engine,
    sent::Sent,
};

const TWILIO_MISMATCH: &str = "the signature does not match; check the secret, and the URL, which \
    Twilio signs too. The host takes that from `verify.url`, where even a trailing slash must be \
    as Twilio has it, or else from `X-Forwarded-Host` or `Host` and the request's path";

pub struct Webhook<'a> {
    pub engine: &'a Engine,
    pub config: &'a Config,
    pub name: &'a str,
    pub hook: &'a Hook,
    pub headers: &'a HeaderMap,
    /// As the request line has them, with an embedder's prefix.
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub body: &'a [u8],
    /// The body as it came, if that was compressed.
    pub packed: Option<&'a [u8]>,
}

/// What a verified request was.
pub enum Received {
    Event(Sent),
    /// Slack wants just this text back: its challenge, or nothing.
    Text(String),
}

/// Counts a request to a hook that exists, and is answered with `error`.
pub fn count_rejection(
    engine: &Engine,
    config: &Config,
    hook: &str,
    reason: &'static str,
    error: &Error,
) {
    let counts = &engine.delivery_counts;
    counts.add(
        &config.tenant,
        hook,
        Outcome::Rejected,
        reason,
        error.detail(),
    );
}

/// The answer, if Slack is only checking the URL or its certificate.
fn slack_check(request: &Request) -> Option<String> {
    let body = request.json()?.tree();
    let member = |pointer| body.at(pointer).and_then(Tree::scalar);
    if member("/ssl_check") == Some("1") {
        return Some(String::new());
    }
    let challenge = member("/challenge").filter(|_| member("/type") == Some("url_verification"));
    challenge.map(str::to_owned)
}

impl Webhook<'_> {
    /// Nothing is stored of a request that cannot be verified, since it may be anyone's.
    pub fn verify(&self) -> Result<Verified> {
        let verify = &self.hook.verify;
        let sealed = self.config.secrets.get(&verify.secret);
        let vault = self.engine.vault();
        let secret =
            sealed.and_then(|it| vault.open(&self.config.tenant, &verify.secret, &it.sealed));
        let Some(secret) = secret else {
            let detail = format!(
                "the secret of the hook {} of the tenant {} is not set, so nothing can be \
                 verified yet",
                quote(self.name),
                quote(&self.config.tenant)
            );
            return Err(self.reject("no_secret", Error::unavailable(detail)));
        };
        let urls = self.urls();
        let now = self.engine.clock().real_now();
        let check = |body| {
            let signed = Signed {
                headers: self.headers,
                body,
                header: verify.header.as_deref().unwrap_or("x-signature"),
                urls: &urls,
            };
            verify.scheme.verify(secret.expose_secret(), &signed, now)
        };
        // No scheme says whether a body is signed before it is compressed, or after.
        let verified = match (check(self.body), self.packed) {
            (Err(Rejection::Mismatch), Some(packed)) => check(packed),
            (verified, _) => verified,
        };
        verified.map_err(|why| {
            let detail = match (&why, verify.scheme) {
                (Rejection::Mismatch, Scheme::Twilio) => TWILIO_MISMATCH.to_owned(),
                _ => why.to_string(),
            };
            self.reject(why.code(), Error::unauthenticated(detail))
        })
    }

    /// Returns once the delivery is durable. Providers resend whatever is not answered 2xx, if they
    /// resend at all, so a refusal is an answer here. An error means that it may not be stored.
    pub async fn accept(&self, verified: &Verified) -> Result<Received> {
        let Self {
            config, name, hook, ..
        } = *self;
        let query = self.query.unwrap_or_default();
        let depth = config.limits.depth();
        // The digest outlives an erasure, and a short body could be guessed.
        let digest = self
            .engine
            .store()
            .keyed_hash(&[verified.digest.as_bytes()]);
        let verified = &Verified {
            digest: hex::encode(digest),
            message_id: verified.message_id.clone(),
        };
        let request = Request::new(hook, verified, self.headers, query, self.body, depth);
        let is_slack = hook.verify.scheme == Scheme::Slack;
        if is_slack && let Some(answer) = slack_check(&request) {
            return Ok(Received::Text(answer));
        }
        // Slack shows its user whatever answers a command, and reads it as an order to a view.
        let is_interaction = is_slack && request.is_form();
        let intake = Intake {
            workers: &self.engine.delivery_workers,
            route: Route { config, name, hook },
            fingerprint: Fingerprint::new(hook, verified, self.headers, query, &request),
        };
        match intake.receive(&verified.digest, request).await {
            Ok(_) if is_interaction => Ok(Received::Text(String::new())),
            Ok(sent) => Ok(Received::Event(sent)),
            Err(error) => Err(self.reject(error.code(), error)),
        }
    }

    fn reject(&self, reason: &'static str, error: Error) -> Error {
        count_rejection(self.engine, self.config, self.name, reason, &error);
        error
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Behind a proxy the scheme is not known, and senders differ on whether they sign the port.
    fn urls(&self) -> Vec<String> {
        let query = self
            .query
            .map(|query| format!("?{query}"))
            .unwrap_or_default();
        if let Some(url) = &self.hook.verify.url {
            return vec![format!("{url}{query}")];
        }
        let host = self
            .header("x-forwarded-host")
            .or_else(|| self.header("host"))
            .unwrap_or_default();
        let bare = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        let origins = [("https", 443), ("http", 80)].map(|(scheme, port)| {
            [
                format!("{scheme}://{host}"),
                format!("{scheme}://{bare}"),
                format!("{scheme}://{bare}:{port}"),
            ]
        });
        origins
            .iter()
            .flatten()
            .map(|origin| format!("{origin}{}{query}", self.path))
            .collect()
    }
}
