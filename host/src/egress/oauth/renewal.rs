//! Getting a new access token. A refresh token that the provider replaces is written back to its secret.

use std::{sync::Arc, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reqwest::{
    Method, Request,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue},
};
use secrecy::ExposeSecret;
use stateward_rules::{Span, json::Tree, name};
use url::Url;

use super::{Access, ClientAuth, OAuth, stored, vault_name};
use crate::{
    AuditEntry, Error, Result,
    catalog::Config,
    engine::Engine,
    store::{Edit, Kind, encode},
    vault::{Keyring, SecretRecord, SecretUse},
};

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long one host may be renewing before another takes over.
const TURN: Span = Span::seconds(20);
const USUAL_LIFETIME: Span = Span::hours(1);
/// The errors of RFC 6749 that new credentials mend. Some endpoints send them with a 200.
const REFUSALS: [&str; 4] = ["invalid_client", "invalid_grant", "unauthorized_client", "access_denied"];

pub struct Renewal {
    pub oauth: OAuth,
    pub engine: Arc<Engine>,
    pub tenant: Arc<str>,
    pub workflow: String,
}

impl Renewal {
    /// Hosts take turns, since a provider may revoke everything when a refresh token is used twice.
    pub async fn run(self) -> Result<Access> {
        let (Self { oauth, engine, tenant, .. }, key) = (&self, self.oauth.key());
        let turn = oauth.refresh_token.as_ref().unwrap_or(&key);
        while !engine.store.take_turn(tenant, turn, engine.clock.real_now(), TURN).await? {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let renewed = async {
            let config = engine.config(tenant).await?;
            match stored(engine, tenant, &key).await? {
                Some((_, access)) if access.is_good(engine, &oauth.basis(&config)) => Ok(access),
                _ => self.exchange(&config, &key).await,
            }
        };
        let renewed = renewed.await;
        engine.store.end_turn(tenant, turn).await.and(renewed)
    }

    async fn exchange(&self, config: &Config, key: &str) -> Result<Access> {
        let mut keyring = Keyring::new(&self.engine, config, &self.workflow);
        let request = self.request(&mut keyring)?;
        let answer = keyring.send(request, TIMEOUT).await.map_err(|lost| Error::unavailable(lost.into_detail()))?;
        let body = answer.raw_json().ok().flatten().unwrap_or_default().tree();
        let text = |pointer| body.at(pointer).and_then(Tree::scalar).filter(|text| !text.is_empty());
        let Some(token) = text("/access_token").filter(|_| answer.status.is_success()) else {
            // Only the standard error code: the rest of the answer may hold tokens that we do not know.
            let code = text("/error")
                .map(|code| format!(" and {}", name::quote(&keyring.scrubber.text(code))))
                .unwrap_or_default();
            let detail = format!("the token endpoint gave none, but HTTP {}{code}", answer.status.as_u16());
            let is_refusal = answer.status == 401 || text("/error").is_some_and(|code| REFUSALS.contains(&code));
            return Err(if is_refusal { Error::unauthenticated(detail) } else { Error::unavailable(detail) });
        };
        if let Some((name, replacement)) = self.oauth.refresh_token.as_ref().zip(text("/refresh_token")) {
            self.replace_refresh_token(config, name, replacement).await?;
        }
        let lifetime =
            text("/expires_in").and_then(|seconds| seconds.parse().ok()).map_or(USUAL_LIFETIME, Span::seconds).millis();
        let (now, margin) = (self.engine.clock.real_now(), (lifetime / 10).min(60_000));
        let access = Access {
            token: token.to_owned(),
            obtained_at: now,
            renew_at: now + Span::from_millis(lifetime - margin),
            basis: self.oauth.basis(config),
        };
        let sealed = self.engine.vault.seal(&self.tenant, &vault_name(key), &encode(&access));
        self.engine.store.put_access_token(&self.tenant, key, &sealed).await.map(|()| access)
    }

    fn request(&self, keyring: &mut Keyring<'_>) -> Result<Request> {
        let oauth = &self.oauth;
        let mut open = |name: &Option<String>| {
            name.clone().map(|name| keyring.open(&SecretUse { name, origin: oauth.token_origin() })).transpose()
        };
        let (client_secret, refresh_token) = (open(&oauth.client_secret)?, open(&oauth.refresh_token)?);
        let (client_secret, refresh_token) = (
            client_secret.as_ref().map(ExposeSecret::expose_secret),
            refresh_token.as_ref().map(ExposeSecret::expose_secret),
        );
        let basic = client_secret.filter(|_| oauth.client_auth == ClientAuth::Basic);
        let fields = [
            ("grant_type", Some(if refresh_token.is_some() { "refresh_token" } else { "client_credentials" })),
            ("refresh_token", refresh_token),
            ("scope", oauth.scope.as_deref()),
            ("audience", oauth.audience.as_deref()),
            ("client_id", basic.is_none().then_some(&oauth.client_id)),
            ("client_secret", client_secret.filter(|_| basic.is_none())),
        ];
        let mut request = Request::new(Method::POST, Url::parse(&oauth.token_url).map_err(Error::internal)?);
        let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        *request.body_mut() =
            Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into());
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
        if let Some(secret) = basic {
            let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            let credentials = BASE64_STANDARD.encode(format!("{}:{}", escaped(&oauth.client_id), escaped(secret)));
            request
                .headers_mut()
                .insert(AUTHORIZATION, HeaderValue::try_from(format!("Basic {credentials}")).map_err(Error::internal)?);
        }
        Ok(request)
    }

    /// The old one may be void already, so this waits out a database that is away.
    async fn replace_refresh_token(&self, used: &Config, name: &str, replacement: &str) -> Result<()> {
        let (engine, tenant) = (&self.engine, &*self.tenant);
        let value = |config: &Config| {
            Some(engine.vault.open(tenant, name, &config.secrets.get(name)?.sealed)?.expose_secret().to_owned())
        };
        let plan = |config: &Config| {
            // Not if an admin has set another meanwhile.
            let is_due = value(config) == value(used) && value(used).as_deref() != Some(replacement);
            let Some(secret) = config.secrets.get(name).filter(|_| is_due) else { return Ok((Vec::new(), ())) };
            let record = SecretRecord { sealed: engine.vault.seal(tenant, name, replacement), ..secret.clone() };
            let entry = AuditEntry {
                at: engine.clock.real_now(),
                actor: "oauth".into(),
                action: "set".into(),
                resource: Kind::Secret.path(name),
                detail: "the provider replaced the refresh token".into(),
            };
            Ok((vec![Edit::Put(Kind::Secret, name.to_owned(), encode(&record)), Edit::Audit(entry)], ()))
        };
        loop {
            match engine.configure(tenant, plan).await {
                Err(error) if error.is_retryable() && !engine.stopping.is_cancelled() => {
                    tokio::time::sleep(Duration::from_millis(500)).await
                }
                saved => return saved,
            }
        }
    }
}
