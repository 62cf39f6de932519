//! OAuth 2 access tokens for sources and connectors, by client credentials or by a refresh token.
//!
//! An access token is sealed in the database, so that all hosts share it.

mod renewal;

use std::sync::Arc;

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_rules::{Cause, Json, Time, json, name};
use url::Url;

use self::renewal::Renewal;
use super::{Endpoint, Unfilled};
use crate::{
    Error, Result, catalog::Config, engine::Engine, error::joined, store::decode, template::Template, vault::SecretUse,
};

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
    pub async fn access(&self, engine: &Engine, config: &Config, workflow: &str) -> Result<Access, Unfilled> {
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
            joined(engine.tasks.spawn(renewal.run())).await?
        };
        let access = engine.egress.accesses.try_get_with(key, Box::pin(renew)).await;
        access.map_err(|error: Arc<Error>| {
            // It is the same for every workflow, so it counts towards the breaker.
            let reason = Cause::ConnectorUnavailable.because(format!("no OAuth access token could be had: {error}"));
            if error.status() == 401 { Unfilled::Unauthorized(reason) } else { Unfilled::Unavailable(reason) }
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

async fn stored(engine: &Engine, tenant: &str, key: &str) -> Result<Option<(String, Access)>> {
    let Some(sealed) = engine.store.access_token(tenant, key).await? else { return Ok(None) };
    let access =
        engine.vault.open(tenant, &vault_name(key), &sealed).map(|text| decode(text.expose_secret())).transpose()?;
    Ok(access.map(|access| (sealed, access)))
}

/// No secret can have this name, so neither can be passed off as the other.
fn vault_name(key: &str) -> String {
    format!("oauth:{key}")
}
