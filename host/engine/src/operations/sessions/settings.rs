//! A tenant's settings for single sign-on.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Url;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use stateward_base::{Error, Result};
use stateward_connect::secret_use::SecretUse;
use stateward_rules::{
    Span, json,
    name::{self, quote},
};
use stateward_store::{Kind, decode};

use crate::{access::Role, catalog::Config, engine::Engine};

/// The name of the setting.
pub const SSO: &str = "sso";
const LONGEST_SESSION: Span = Span::days(30);
const MOST_SCOPES: usize = 20;
const MOST_MAPPED_GROUPS: usize = 200;

/// How a tenant's people sign in, through an OpenID Connect provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct SsoSettings {
    /// The provider's issuer URL, exactly as the provider spells it.
    pub issuer: String,
    /// What the provider calls this host.
    pub client_id: String,
    /// The name of the secret that holds the client secret. A public client has none.
    #[serde(default)]
    pub client_secret: Option<String>,
    /// What to ask for besides `openid`.
    #[serde(default = "usual_scopes")]
    pub scopes: Vec<String>,
    /// The claim that names a person, or a JSON pointer to it. `email` counts only if verified.
    #[serde(default = "usual_subject_claim")]
    pub subject_claim: String,
    /// The claim that lists their groups, or a JSON pointer to it. With null, none are read.
    #[serde(default = "usual_groups_claim")]
    pub groups_claim: Option<String>,
    /// The roles that each of the provider's groups gives.
    #[serde(default)]
    pub roles: BTreeMap<String, BTreeSet<Role>>,
    /// How long after a sign-in its session ends.
    #[serde(default = "usual_session_lifetime")]
    pub session_lifetime: Span,
}

fn usual_scopes() -> Vec<String> {
    vec!["email".into(), "profile".into()]
}

fn usual_subject_claim() -> String {
    "email".into()
}

fn usual_groups_claim() -> Option<String> {
    Some("groups".into())
}

fn usual_session_lifetime() -> Span {
    Span::hours(8)
}

impl SsoSettings {
    /// The default settings for this provider, under which only the tenant's people get in.
    pub fn new(issuer: impl Into<String>, client_id: impl Into<String>) -> Self {
        Self {
            issuer: issuer.into(),
            client_id: client_id.into(),
            client_secret: None,
            scopes: usual_scopes(),
            subject_claim: usual_subject_claim(),
            groups_claim: usual_groups_claim(),
            roles: BTreeMap::new(),
            session_lifetime: usual_session_lifetime(),
        }
    }
}

/// The settings as they are stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SsoRecord {
    /// Random, and new with every change. A session lasts only while this does.
    pub id: u64,
    pub settings: SsoSettings,
}

impl SsoRecord {
    /// Checks new settings.
    pub fn new(engine: &Engine, settings: SsoSettings) -> Result<Self> {
        let issuer = check_issuer(&settings.issuer).map_err(Error::invalid)?;
        let policy = &engine.egress().policy;
        policy.check_literal(&issuer).map_err(Error::invalid)?;
        check_members(&settings).map_err(Error::invalid)?;
        let id = engine.services.system.random();
        Ok(Self { id, settings })
    }

    pub fn of(config: &Config) -> Result<Option<Self>> {
        let record = config.record(Kind::Setting, SSO);
        record.map(|record| decode(record)).transpose()
    }

    /// The issuer chooses its token endpoint. So its secret is bound to the whole of its URL, under
    /// a label that no connector's origin can equal.
    pub fn secret_use(&self) -> Option<SecretUse> {
        Some(SecretUse {
            name: self.settings.client_secret.clone()?,
            origin: format!("sign-in at {}", self.settings.issuer),
        })
    }

    /// The value, if it was given for this issuer. No workflow needs a grant of it.
    pub fn client_secret(&self, engine: &Engine, config: &Config) -> Result<Option<SecretString>> {
        let Some(wanted) = self.secret_use() else {
            return Ok(None);
        };
        let name = quote(&wanted.name);
        let Some(secret) = config.secrets.get(&wanted.name) else {
            return Err(Error::conflict(format!("the secret {name} is not set")));
        };
        if !secret.origins.contains(&wanted.origin) {
            return Err(Error::conflict(wanted.misdirected()));
        }
        let value = (engine.vault()).open(&config.tenant, &wanted.name, &secret.sealed);
        value.map(Some).ok_or_else(|| {
            Error::unavailable(format!(
                "the secret {name} cannot be opened with this host's vault key"
            ))
        })
    }

    /// Some providers give each client its own names for the same accounts.
    pub(super) fn provider(&self) -> String {
        json::digest(&[&self.settings.issuer, &self.settings.client_id])
    }
}

/// The secret that a tenant's sign-in refers to.
pub fn secret_use(config: &Config) -> Option<SecretUse> {
    SsoRecord::of(config).ok()??.secret_use()
}

/// Whether nobody on the network can read or change what goes to `url`.
pub fn is_protected(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    let is_loopback = host == "localhost" || address.is_ok_and(|it| it.is_loopback());
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}

fn check_issuer(text: &str) -> Result<Url, String> {
    name::check_key("`issuer`", text)?;
    let is_plain = |url: &Url| {
        url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
            && !text.contains(char::is_whitespace)
    };
    match Url::parse(text).ok().filter(is_plain) {
        Some(url) if url.path().contains("/.well-known/") => {
            Err("`issuer` is the part before `/.well-known/`; leave out the rest".into())
        }
        Some(url) if is_protected(&url) => Ok(url),
        _ => Err(
            "`issuer` must be an https:// address with no user, query or fragment; http:// is \
             only for loopback"
                .into(),
        ),
    }
}

fn check_members(settings: &SsoSettings) -> Result<(), String> {
    name::check_key("`client_id`", &settings.client_id)?;
    // Not quoted, since it may be the value.
    if (settings.client_secret.iter()).any(|secret| name::check("secret", secret).is_err()) {
        return Err("`client_secret` is the name of a secret, and not its value".into());
    }
    if settings.scopes.len() > MOST_SCOPES {
        return Err(format!("`scopes` can have at most {MOST_SCOPES} scopes"));
    }
    for scope in &settings.scopes {
        name::check_key("scope", scope)?;
        if !scope.chars().all(|c| c.is_ascii_graphic()) {
            return Err(format!(
                "{} is not one scope; list each by itself",
                quote(scope)
            ));
        }
    }
    for claim in (settings.groups_claim.iter()).chain([&settings.subject_claim]) {
        name::check_key("name of a claim", claim)?;
        if claim.starts_with('/') {
            json::check_pointer(claim)?;
        }
    }
    if settings.roles.len() > MOST_MAPPED_GROUPS {
        return Err(format!(
            "`roles` can have at most {MOST_MAPPED_GROUPS} groups"
        ));
    }
    if settings.groups_claim.is_none() && !settings.roles.is_empty() {
        return Err("`roles` needs a `groups_claim`, which says who is in those groups".into());
    }
    for group in settings.roles.keys() {
        name::check_key("name of a group", group)?;
    }
    if !(Span::seconds(1)..=LONGEST_SESSION).contains(&settings.session_lifetime) {
        return Err(format!(
            "`session_lifetime` must be from 1s to {LONGEST_SESSION}"
        ));
    }
    Ok(())
}
