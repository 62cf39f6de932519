//! Starting and stopping a host, and what belongs to no tenant.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretString};
use stateward_base::data_dir;
use stateward_connect::egress::{Egress, Policy};
use stateward_engine::{
    Engine, EngineSettings, MARK_FILE,
    access::{hash_token, same_hash},
    catalog::known_limits,
    operations::authentication::authenticate,
    vault::Vault,
};
use stateward_rules::{Span, Time};
use stateward_sandbox::Sandbox;
use stateward_store::Store;
use url::Url;

use crate::{
    Caller, Connector, Error, Page, PageRequest, Result, Source, Tenant, TenantView,
    embed::Registry,
};

/// A running host. Cloning it is cheap; call [`Host::shutdown`] when done with it.
#[derive(Clone)]
pub struct Host {
    pub(crate) engine: Arc<Engine>,
    root_token_hash: Arc<str>,
}

/// The settings of a [`Host`].
#[must_use]
pub struct HostBuilder {
    data_dir: PathBuf,
    artifact_dir: Option<PathBuf>,
    database_url: Option<SecretString>,
    root_token: Option<SecretString>,
    vault_key: Option<SecretString>,
    old_vault_keys: Vec<SecretString>,
    allowed_egress: Vec<String>,
    manual_clock: bool,
    workers: bool,
    public_url: Option<String>,
    registry: Registry,
}

impl HostBuilder {
    /// Stores everything in this PostgreSQL database, rather than in SQLite.
    pub fn database_url(self, url: impl Into<String>) -> Self {
        Self {
            database_url: Some(url.into().into()),
            ..self
        }
    }

    /// Keeps compiled components here, rather than in the data directory. They are run as native
    /// code.
    pub fn artifact_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self {
            artifact_dir: Some(dir.into()),
            ..self
        }
    }

    /// The token that may do everything. By default one is made, and saved in the data directory.
    pub fn root_token(self, token: impl Into<String>) -> Self {
        Self {
            root_token: Some(token.into().into()),
            ..self
        }
    }

    /// The key that seals secrets: 32 bytes in base64. By default one is made, and saved in the
    /// data directory.
    pub fn vault_key(self, key: impl Into<String>) -> Self {
        Self {
            vault_key: Some(key.into().into()),
            ..self
        }
    }

    /// A key that secrets may still be sealed with. They are moved to the current one at start.
    pub fn old_vault_key(mut self, key: impl Into<String>) -> Self {
        self.old_vault_keys.push(key.into().into());
        self
    }

    /// Lets sources and connectors reach a range that is not public, such as `10.1.0.0/16`.
    pub fn allow_egress(mut self, range: impl Into<String>) -> Self {
        self.allowed_egress.push(range.into());
        self
    }

    /// Stops workflow time, which then moves only through [`Host::advance_clock`] and
    /// [`Host::set_clock`].
    pub fn manual_clock(self, manual_clock: bool) -> Self {
        Self {
            manual_clock,
            ..self
        }
    }

    /// Whether this host fires timers and sends effects, as it does by default. If not, another
    /// must.
    pub fn workers(self, workers: bool) -> Self {
        Self { workers, ..self }
    }

    /// Where people reach the HTTP API, with any prefix that it is mounted under, such as
    /// `https://app.example.com/workflows`. Links to tasks and single sign-on need it.
    pub fn public_url(self, url: impl Into<String>) -> Self {
        Self {
            public_url: Some(url.into()),
            ..self
        }
    }

    /// Offers a source to every tenant, in place of any other of that name. All hosts of one
    /// database must register the same.
    pub fn source(mut self, name: &str, source: impl Source) -> Self {
        self.registry.source(name, source);
        self
    }

    /// Offers a connector to every tenant, in place of any other of that name. All hosts of one
    /// database must register the same, also those without workers.
    pub fn connector(mut self, name: &str, connector: impl Connector) -> Self {
        self.registry.connector(name, connector);
        self
    }

    /// Opens the database, migrating it if need be, and starts the host on the current Tokio
    /// runtime.
    pub async fn start(self) -> Result<Host> {
        let policy = Policy::allowing(&self.allowed_egress).map_err(Error::invalid)?;
        let public_url = self.public_url.as_deref().map(base_url).transpose()?;
        let registered = self.registry.finish()?;
        data_dir::create(&self.data_dir)?;
        let store = Store::open(
            &self.data_dir,
            self.database_url.as_ref().map(ExposeSecret::expose_secret),
        )
        .await?;
        let root_token = given_or_saved(self.root_token, &self.data_dir, "root-token", || {
            format!("sw.root.{}", hex::encode(rand::random::<[u8; 32]>()))
        })?;
        if root_token.expose_secret().trim().is_empty() {
            return Err(Error::invalid(
                "the root token is empty; give a long random one, or none to have one made",
            ));
        }
        let sandbox = Sandbox::new(
            self.artifact_dir
                .unwrap_or_else(|| self.data_dir.join("artifacts")),
        )?;
        let key_file = self.data_dir.join("vault-key");
        let was_used = key_file.exists() || self.data_dir.join(MARK_FILE).exists();
        if was_used && store.setting("salt").await?.is_none() {
            tracing::warn!(
                "the database is new and empty, although a host has used {} before; if it should \
                 hold data, stop this host and check the restore or the database URL",
                self.data_dir.display()
            );
        }
        if self.vault_key.is_none() && self.old_vault_keys.is_empty() {
            Vault::require_saved_key(&store, &key_file).await?;
        }
        let vault_key = given_or_saved(self.vault_key, &self.data_dir, "vault-key", || {
            BASE64_STANDARD.encode(rand::random::<[u8; 32]>())
        })?;
        let vault = Vault::unlock(&store, &[vec![vault_key], self.old_vault_keys].concat()).await?;
        let engine = Engine::start(EngineSettings {
            store,
            vault,
            guests: Arc::new(sandbox),
            egress: Egress::new(policy),
            registered,
            data_dir: self.data_dir,
            manual_clock: self.manual_clock,
            workers: self.workers,
            public_url,
        })
        .await?;
        stateward_engine::operations::bulk::start(&engine);
        stateward_engine::operations::people::start(&engine);
        Ok(Host {
            engine,
            root_token_hash: hash_token(root_token.expose_secret().trim()).into(),
        })
    }
}

/// `text` as a URL that paths can be joined to.
fn base_url(text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
            // It would end the path of a cookie.
            && !url.path().contains(';')
    };
    let mut url = Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        Error::invalid(
            "the public URL must be an http:// or https:// address with no user, query or \
             fragment, like https://stateward.example.com",
        )
    })?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

fn given_or_saved(
    given: Option<SecretString>,
    data_dir: &Path,
    file: &str,
    make: impl FnOnce() -> String,
) -> Result<SecretString> {
    given.map_or_else(|| data_dir::secret(&data_dir.join(file), make), Ok)
}

impl Host {
    /// A host that keeps its files in `data_dir`: SQLite's database, compiled components and its
    /// own keys.
    pub fn builder(data_dir: impl Into<PathBuf>) -> HostBuilder {
        HostBuilder {
            data_dir: data_dir.into(),
            artifact_dir: None,
            database_url: None,
            root_token: None,
            vault_key: None,
            old_vault_keys: Vec::new(),
            allowed_egress: Vec::new(),
            manual_clock: false,
            workers: true,
            public_url: None,
            registry: Registry::default(),
        }
    }

    /// A handle on a tenant, which need not exist yet. It acts as the operator `root`.
    pub fn tenant(&self, name: &str) -> Tenant {
        Tenant::new(self.engine.clone(), name, Caller::operator("root").into())
    }

    /// The tenants, by name.
    pub async fn tenants(&self, page: &PageRequest) -> Result<Page<TenantView>> {
        let found = self
            .engine
            .store()
            .tenants(&page.after()?, page.to_fetch()?)
            .await?;
        let views = found
            .into_iter()
            .map(|(name, limits)| {
                Ok(TenantView {
                    name,
                    limits: known_limits(&limits)?,
                })
            })
            .collect::<Result<Vec<_>>>()?;
        Ok(page.by_name(views, |tenant: &TenantView| &tenant.name))
    }

    /// Who holds this token.
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        let hash = hash_token(token);
        if same_hash(&hash, &self.root_token_hash) {
            Ok(Caller::operator("root"))
        } else {
            authenticate(&self.engine, token, &hash).await
        }
    }

    /// Where people reach the HTTP API, if the host knows. It ends in a slash.
    pub fn public_url(&self) -> Option<&str> {
        self.engine.public_url().map(Url::as_str)
    }

    /// Workflow time.
    pub fn now(&self) -> Time {
        self.engine.clock().now()
    }

    /// Moves a manual clock forward, and returns the new time.
    pub async fn advance_clock(&self, by: Span) -> Result<Time> {
        self.engine
            .clock()
            .advance(self.engine.store(), |now| now + by)
            .await
    }

    /// Moves a manual clock forward to `time`.
    pub async fn set_clock(&self, time: Time) -> Result<Time> {
        self.engine
            .clock()
            .advance(self.engine.store(), |_| time)
            .await
    }

    /// Whether the database answers, the vault key is still its key, and the host is not shutting
    /// down.
    pub async fn ready(&self) -> Result<()> {
        self.engine.ready().await
    }

    /// This host's metrics and its database's backlog, in the OpenMetrics text format.
    pub async fn metrics(&self) -> String {
        self.engine.expose_metrics().await
    }

    /// Takes no new work, waits up to 15 seconds for what is in flight, and closes the database.
    pub async fn shutdown(&self) {
        self.engine.shutdown().await;
    }
}
