//! OAuth 2 access tokens for sources and connectors, by client credentials or by a refresh token.
//!
//! An access token is sealed in the database, so that all hosts share it. A refresh token that the provider
//! replaces is written back to its secret.

use std::{sync::Arc, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reqwest::{
    Method, Request,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue},
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_rules::{
    Cause, Json, Reason, Span, Time,
    json::{self, Tree},
    name,
};
use url::Url;

use super::Endpoint;
use crate::{
    AuditEntry, Error,
    catalog::Config,
    engine::Engine,
    store::{Edit, Kind, decode, encode},
    template::Template,
    vault::{Keyring, SecretRecord, SecretUse},
};

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long one host may be renewing before another takes over.
const TURN: Span = Span::seconds(20);
const USUAL_LIFETIME: Span = Span::hours(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    token_url: String,
    client_id: String,
    /// The names of secrets. With a refresh token that is the grant, and otherwise the client's credentials.
    client_secret: Option<String>,
    refresh_token: Option<String>,
    scope: Option<String>,
    audience: Option<String>,
    #[serde(default)]
    client_auth: ClientAuth,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ClientAuth {
    #[default]
    Basic,
    Body,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub token: String,
    pub obtained_at: Time,
    renew_at: Time,
    /// When its secrets were set. Setting one again retires the token.
    basis: Vec<Time>,
}

/// Access tokens by tenant and by a digest of their settings.
pub type Accesses = moka::future::Cache<(Arc<str>, String), Access>;

impl OAuth {
    /// Checks the settings, and returns the token endpoint's URL.
    pub fn check(&self) -> Result<Url, String> {
        self.secret_names()
            .try_for_each(|secret| name::check("secret", secret))
            .map_err(|error| format!("`oauth` takes secrets' names, and {error}"))?;
        if self.secret_names().next().is_none() {
            return Err("`oauth` needs a `client_secret` or a `refresh_token`".into());
        }
        let endpoint = Template::parse(&self.token_url).and_then(|url| Endpoint::new(url, Default::default(), &[]));
        endpoint.map(|endpoint| endpoint.base).map_err(|error| format!("at `oauth.token_url`: {error}"))
    }

    fn secret_names(&self) -> impl Iterator<Item = &String> {
        self.client_secret.iter().chain(&self.refresh_token)
    }

    /// What the secrets buy goes to `api_origin`, so they must have been given for that as well.
    pub fn secrets(&self, api_origin: &str) -> Vec<SecretUse> {
        let origins = [self.token_origin(), api_origin.to_owned()];
        self.secret_names()
            .flat_map(|name| origins.clone().map(|origin| SecretUse { name: name.clone(), origin }))
            .collect()
    }

    fn token_origin(&self) -> String {
        Url::parse(&self.token_url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    fn key(&self) -> String {
        json::digest(&[Json::of(self).as_str()])
    }

    fn basis(&self, config: &Config) -> Vec<Time> {
        self.secret_names().filter_map(|name| config.secrets.get(name)).map(|secret| secret.updated_at).collect()
    }

    /// A token that is good now. The caller has checked that `workflow` is granted the secrets.
    pub async fn access(&self, engine: &Engine, config: &Config, workflow: &str) -> Result<Access, Reason> {
        let (key, basis) = ((config.tenant.clone(), self.key()), self.basis(config));
        match engine.egress.accesses.get(&key).await {
            Some(access) if access.is_good(engine, &basis) => return Ok(access),
            Some(_) => engine.egress.accesses.invalidate(&key).await,
            None => {}
        }
        // On a task of its own: a new refresh token must be saved even if the caller goes away.
        let renew = async {
            let renewal = Renewal {
                oauth: self.clone(),
                engine: engine.shared()?,
                tenant: config.tenant.clone(),
                workflow: workflow.to_owned(),
            };
            crate::error::joined(engine.tasks.spawn(renewal.run())).await?
        };
        let access = engine.egress.accesses.try_get_with(key, Box::pin(renew)).await;
        access.map_err(|error: Arc<Error>| {
            Cause::NotConfigured.because(format!("no OAuth access token could be had: {error}"))
        })
    }

    /// Drops a token that the provider has refused.
    pub async fn discard(&self, engine: &Engine, config: &Config, refused: &Access) {
        let key = self.key();
        if let Ok(Some((sealed, stored))) = stored(engine, &config.tenant, &key).await
            && stored.token == refused.token
        {
            engine.store.drop_access_token(&config.tenant, &key, &sealed).await.ok();
        }
        engine.egress.accesses.invalidate(&(config.tenant.clone(), key)).await;
    }
}

impl Access {
    fn is_good(&self, engine: &Engine, basis: &[Time]) -> bool {
        self.basis == basis && engine.clock.real_now() < self.renew_at
    }
}

async fn stored(engine: &Engine, tenant: &str, key: &str) -> crate::Result<Option<(String, Access)>> {
    let Some(sealed) = engine.store.access_token(tenant, key).await? else { return Ok(None) };
    let access =
        engine.vault.open(tenant, &vault_name(key), &sealed).map(|text| decode(text.expose_secret())).transpose()?;
    Ok(access.map(|access| (sealed, access)))
}

/// No secret can have this name, so neither can be passed off as the other.
fn vault_name(key: &str) -> String {
    format!("oauth:{key}")
}

struct Renewal {
    oauth: OAuth,
    engine: Arc<Engine>,
    tenant: Arc<str>,
    workflow: String,
}

impl Renewal {
    /// Hosts take turns, since a provider may revoke everything when a refresh token is used twice.
    async fn run(self) -> crate::Result<Access> {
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

    async fn exchange(&self, config: &Config, key: &str) -> crate::Result<Access> {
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
            return Err(Error::unavailable(format!(
                "the token endpoint gave none, but HTTP {}{code}",
                answer.status.as_u16()
            )));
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

    fn request(&self, keyring: &mut Keyring<'_>) -> crate::Result<Request> {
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
    async fn replace_refresh_token(&self, used: &Config, name: &str, replacement: &str) -> crate::Result<()> {
        let (engine, tenant) = (&self.engine, &*self.tenant);
        let value = |config: &Config| {
            Some(engine.vault.open(tenant, name, &config.secrets.get(name)?.sealed)?.expose_secret().to_owned())
        };
        let plan = |config: &Config| {
            // Not if an admin has set another meanwhile.
            let secret = config
                .secrets
                .get(name)
                .filter(|_| value(config) == value(used) && value(used).as_deref() != Some(replacement));
            let edits = secret.into_iter().flat_map(|secret| {
                let record = SecretRecord { sealed: engine.vault.seal(tenant, name, replacement), ..secret.clone() };
                let (at, resource, detail) = (
                    engine.clock.real_now(),
                    Kind::Secret.path(name),
                    "the provider replaced the refresh token".into(),
                );
                [
                    Edit::Put(Kind::Secret, name.to_owned(), encode(&record)),
                    Edit::Audit(AuditEntry { at, actor: "oauth".into(), action: "set".into(), resource, detail }),
                ]
            });
            Ok((edits.collect(), ()))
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
