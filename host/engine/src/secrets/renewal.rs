//! Gets an access token that this host does not have: from the database, or else from the token
//! endpoint.

use std::{sync::Arc, time::Duration};

use secrecy::ExposeSecret;
use stateward_base::Result;
use stateward_connect::{
    oauth::OAuth,
    token_endpoint::{self, Grant, NoGrant},
};
use stateward_rules::Reason;
use stateward_store::{AuditEntry, Edit, Kind, encode};

use super::{
    lease::Lease, opening::open_secret, refusal::Refusals, scopes::Scopes,
    stored_token::StoredToken,
};
use crate::{
    catalog::{Catalog, Config},
    services::Services,
    vault::SecretRecord,
};

pub type Renewed = Result<StoredToken, Reason>;

pub struct Renewal {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub oauth: OAuth,
    /// Whose secrets they are: the tenant's, or the operator's.
    pub owner: Arc<str>,
    /// Who asked first.
    pub tenant: Arc<str>,
    pub workflow: String,
}

impl Renewal {
    /// It must run to its end even if the caller goes away, to save a new refresh token.
    pub async fn run(self) -> Renewed {
        let renewed = self.renew().await;
        renewed.unwrap_or_else(|error| Err(token_endpoint::unavailable(error)))
    }

    /// Hosts take turns, since a provider may revoke everything when a refresh token is used twice.
    async fn renew(&self) -> Result<Renewed> {
        let config = self.catalog.current(&self.owner).await?;
        if let Some(known) = self.known(&config).await? {
            return Ok(known);
        }
        let key = self.oauth.key();
        let name = self.oauth.refresh_token.as_ref().unwrap_or(&key);
        let lease = Lease::acquire(&self.services, &self.owner, name).await?;
        let renew = async {
            // Whoever had the lease may have got a token, and replaced the refresh token.
            let config = self.catalog.current(&self.owner).await?;
            match self.known(&config).await? {
                Some(known) => Ok(known),
                None => self.ask(&config).await,
            }
        };
        lease.hold_during(Box::pin(renew)).await
    }

    /// A token or a refusal that still stands.
    async fn known(&self, config: &Config) -> Result<Option<Renewed>> {
        if let Some(paused) = self.refusals(config).standing().await? {
            return Ok(Some(Err(paused)));
        }
        let joint = self.scopes(config).joint().await?;
        let oauth = joint.as_ref().unwrap_or(&self.oauth);
        let stored = StoredToken::row(&self.services, config, oauth)
            .load()
            .await?;
        let now = self.services.clock.real_now();
        Ok(stored
            .filter(|token| token.is_valid(oauth, config, now))
            .map(Ok))
    }

    async fn ask(&self, config: &Config) -> Result<Renewed> {
        let scopes = self.scopes(config);
        if let Some(joint) = scopes.joint().await? {
            match self.exchange(&joint, config).await {
                Ok(grant) => return self.keep(grant, &joint, config).await.map(Ok),
                // It may be just this set of scopes that the endpoint does not take.
                Err(NoGrant::Refused(_)) => scopes.separate().await?,
                Err(NoGrant::Unavailable(reason)) => {
                    scopes.separate().await?;
                    return Ok(Err(reason));
                }
            }
        }
        match self.exchange(&self.oauth, config).await {
            Ok(grant) => self.keep(grant, &self.oauth, config).await.map(Ok),
            Err(NoGrant::Refused(answer)) => self.refusals(config).record(answer).await.map(Err),
            Err(NoGrant::Unavailable(reason)) => Ok(Err(reason)),
        }
    }

    async fn exchange(&self, oauth: &OAuth, config: &Config) -> Result<Grant, NoGrant> {
        token_endpoint::exchange(
            oauth,
            |wanted| open_secret(&self.services.vault, config, &self.workflow, wanted),
            &self.services.egress,
            &config.limits,
        )
        .await
    }

    async fn keep(&self, grant: Grant, oauth: &OAuth, config: &Config) -> Result<StoredToken> {
        if let (Some(name), Some(replacement)) = (&oauth.refresh_token, &grant.refresh_token) {
            self.replace_refresh_token(config, name, replacement)
                .await?;
        }
        let token = StoredToken::new(grant, oauth, config, self.services.clock.real_now());
        StoredToken::row(&self.services, config, oauth)
            .save(&token)
            .await?;
        self.refusals(config).end().await?;
        Ok(token)
    }

    fn refusals<'a>(&'a self, owner: &'a Config) -> Refusals<'a> {
        Refusals {
            services: &self.services,
            owner,
            tenant: &self.tenant,
            oauth: &self.oauth,
        }
    }

    fn scopes<'a>(&'a self, owner: &'a Config) -> Scopes<'a> {
        Scopes::new(&self.services, owner, &self.oauth)
    }

    /// The old one may be void already, so this waits out a database that is away.
    async fn replace_refresh_token(
        &self,
        used: &Config,
        name: &str,
        replacement: &str,
    ) -> Result<()> {
        let Services {
            vault,
            clock,
            spawner,
            ..
        } = &*self.services;
        let tenant = &*used.tenant;
        let value = |config: &Config| {
            Some(
                vault
                    .open(tenant, name, &config.secrets.get(name)?.sealed)?
                    .expose_secret()
                    .to_owned(),
            )
        };
        let plan = |config: &Config| {
            // Not if an admin has set another meanwhile.
            let is_due =
                value(config) == value(used) && value(used).as_deref() != Some(replacement);
            let Some(secret) = config.secrets.get(name).filter(|_| is_due) else {
                return Ok((Vec::new(), ()));
            };
            let record = SecretRecord {
                sealed: vault.seal(tenant, name, replacement),
                replaced_at: Some(clock.real_now()),
                ..secret.clone()
            };
            let detail = "the provider replaced the refresh token".into();
            let entry = AuditEntry::new(
                clock.real_now(),
                "oauth",
                "set",
                Kind::Secret.path(name),
                detail,
            );
            Ok((
                vec![
                    Edit::Put(Kind::Secret, name.to_owned(), encode(&record)),
                    Edit::Audit(entry),
                ],
                (),
            ))
        };
        loop {
            match self.catalog.configure(tenant, plan).await {
                Err(error) if error.is_retryable() && !spawner.is_stopping() => {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
                saved => return saved,
            }
        }
    }
}
