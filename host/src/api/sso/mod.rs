//! A tenant's settings for single sign-on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use stateward_engine::operations::sessions::SsoSettings;
use stateward_engine::{
    catalog::Config,
    operations::{
        people::{self, Changes},
        sessions::{self, SSO, SsoRecord, is_protected},
    },
};
use stateward_rules::{Json, name::quote};
use stateward_store::{Edit, Kind, encode};
use url::Url;

use super::etags::{Tagged, tag_of};
use crate::{Error, Result, Tenant};

/// How a tenant's people sign in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SsoView {
    /// The settings, with their defaults filled in.
    #[serde(flatten)]
    pub settings: SsoSettings,
    /// What to register with the provider. Null if the host has no public URL.
    pub redirect_url: Option<String>,
    /// What keeps people from signing in, or makes it unsafe.
    pub warnings: Vec<String>,
}

impl Tagged for SsoView {
    fn etag(&self) -> String {
        tag_of(&self.settings)
    }
}

impl Tenant {
    /// The settings for single sign-on.
    pub async fn sso(&self) -> Result<SsoView> {
        let config = self.config().await?;
        let sso = SsoRecord::of(&config)?.ok_or_else(missing)?;
        let warnings = self.secret_warnings(&config, &sso);
        Ok(self.sso_view(&config, sso.settings, warnings))
    }

    /// Sets up single sign-on. Any change ends every session of the tenant, and gives each person
    /// the roles that their last known groups now have.
    pub async fn put_sso(&self, settings: SsoSettings) -> Result<SsoView> {
        self.config().await?;
        let new = SsoRecord::new(&self.engine, settings)?;
        let plan = |config: &Config, changes: &mut Changes| {
            self.precondition
                .check("setting", SSO, current_tag(config))?;
            let warnings = self.bind_secret(config, &new, changes);
            let old = SsoRecord::of(config).ok().flatten();
            if old.is_none_or(|old| old.settings != new.settings) {
                changes.edits.extend([
                    Edit::Put(Kind::Setting, SSO.to_owned(), encode(&new)),
                    self.audit("put", Kind::Setting.path(SSO), describe(&new.settings)),
                ]);
                let settings = Some(&new.settings);
                sessions::remap(&self.engine, config, &self.caller, settings, changes)?;
            }
            Ok(self.sso_view(config, new.settings.clone(), warnings))
        };
        Ok(people::configure(&self.engine, &self.name, plan).await?.0)
    }

    /// Turns single sign-on off. That ends every session, and withdraws the roles that the
    /// provider's groups gave.
    pub async fn delete_sso(&self) -> Result<()> {
        self.config().await?;
        let plan = |config: &Config, changes: &mut Changes| {
            let tag = current_tag(config).ok_or_else(missing)?;
            self.precondition.check("setting", SSO, Some(tag))?;
            changes.edits.extend([
                Edit::Delete(Kind::Setting, SSO.to_owned()),
                self.audit("delete", Kind::Setting.path(SSO), String::new()),
            ]);
            sessions::remap(&self.engine, config, &self.caller, None, changes)
        };
        people::configure(&self.engine, &self.name, plan).await?;
        Ok(())
    }

    /// Gives a secret that nothing has referred to yet to this issuer. Returns any warning.
    fn bind_secret(&self, config: &Config, sso: &SsoRecord, changes: &mut Changes) -> Vec<String> {
        if let Some(used) = sso.secret_use()
            && let Some(secret) = config.secrets.get(&used.name)
            && secret.origins.is_empty()
        {
            let mut secret = secret.clone();
            secret.origins.insert(used.origin);
            let put = Edit::Put(Kind::Secret, used.name, encode(&secret));
            changes.edits.push(put);
            return Vec::new();
        }
        self.secret_warnings(config, sso)
    }

    fn secret_warnings(&self, config: &Config, sso: &SsoRecord) -> Vec<String> {
        let secret = sso.client_secret(&self.engine, config);
        Vec::from_iter(secret.err().map(|error| error.detail().to_owned()))
    }

    fn sso_view(&self, config: &Config, settings: SsoSettings, given: Vec<String>) -> SsoView {
        let mut warnings = given;
        let public_url = self.engine.public_url();
        match public_url {
            None => warnings.push(NO_PUBLIC_URL.into()),
            Some(url) if !is_protected(url) => warnings.push(
                "the host's public URL is http://, so anyone on the network can take over a \
                 session; use https://"
                    .into(),
            ),
            Some(_) => {}
        }
        if settings.roles.values().all(|roles| roles.is_empty()) && config.people.is_empty() {
            warnings.push("nobody can get in yet; give a group `roles`, or add people".into());
        }
        SsoView {
            settings,
            redirect_url: public_url.map(|base| sso_route(base, &self.name, CALLBACK).into()),
            warnings,
        }
    }
}

pub(crate) const CALLBACK: &str = "callback";
pub(crate) const NO_PUBLIC_URL: &str =
    "nobody can sign in until the host's operator gives it its address, with `--public-url`";

/// The address of a route under `T/sso`. Each tenant has a callback of its own, so that one tenant's
/// provider cannot be handed a code that another's has issued.
pub(crate) fn sso_route(base: &Url, tenant: &str, route: &str) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty();
        path.extend(["v1", "tenants", tenant, SSO, route]);
    }
    url
}

fn current_tag(config: &Config) -> Option<String> {
    let record = config.record(Kind::Setting, SSO)?;
    Some(match SsoRecord::of(config) {
        Ok(Some(sso)) => tag_of(&sso.settings),
        // It exists, although this host cannot read it.
        _ => tag_of(record),
    })
}

fn describe(settings: &SsoSettings) -> String {
    format!(
        "through {} as the client {}, with the subject from {} and the roles {}",
        settings.issuer,
        quote(&settings.client_id),
        quote(&settings.subject_claim),
        Json::of(&settings.roles)
    )
}

fn missing() -> Error {
    Error::not_found("setting", SSO)
}
