//! The secrets that one workflow may use for one request. They are opened here, at the moment of use.

use std::{collections::BTreeSet, time::Duration};

use reqwest::{Request, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use stateward_rules::{Cause, Limits, Reason, name::quote};

use super::Scrubber;
use crate::{
    catalog::Config,
    egress::{Access, Answer, NoAnswer, OAuth, Unfilled},
    engine::Engine,
};

/// A source's or connector's reference to a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretUse {
    pub name: String,
    /// Where the value would be sent, as scheme, host and port.
    pub origin: String,
}

pub struct Keyring<'a> {
    engine: &'a Engine,
    /// Whose secrets they are.
    config: &'a Config,
    limits: &'a Limits,
    workflow: &'a str,
    /// The access token in use, and whether it had been kept from before.
    access: Option<(OAuth, Access, bool)>,
    /// The names of those opened, for the audit trail.
    pub opened: BTreeSet<String>,
    /// Knows every value that was opened.
    pub scrubber: Scrubber,
}

impl<'a> Keyring<'a> {
    pub fn new(engine: &'a Engine, config: &'a Config, workflow: &'a str) -> Self {
        Self {
            engine,
            config,
            limits: &config.limits,
            workflow,
            access: None,
            opened: BTreeSet::new(),
            scrubber: Scrubber::default(),
        }
    }

    /// With the secrets of `owner`, in place of the tenant's own.
    pub fn of(self, owner: &'a Config) -> Self {
        Self { config: owner, ..self }
    }

    pub fn open(&mut self, wanted: &SecretUse) -> Result<SecretString, Reason> {
        let sealed = self.config.granted(self.workflow, wanted)?;
        let damaged = || {
            self.config.lacks(format!("the secret {} cannot be opened with this host's vault key", quote(&wanted.name)))
        };
        let value = self.engine.vault.open(&self.config.tenant, &wanted.name, sealed).ok_or_else(damaged)?;
        self.opened.insert(wanted.name.clone());
        self.scrubber.learn(value.expose_secret());
        Ok(value)
    }

    /// A bearer token for `origin`. The workflow must be granted every secret behind it.
    pub async fn access_token(&mut self, oauth: &OAuth, origin: &str) -> Result<String, Unfilled> {
        oauth
            .secrets(origin)
            .iter()
            .try_for_each(|wanted| self.open(wanted).map(drop))
            .map_err(Unfilled::Unavailable)?;
        let asked_at = self.engine.clock.real_now();
        let access = oauth.access(self.engine, self.config, self.workflow).await?;
        self.scrubber.learn(&access.token);
        self.access = Some((oauth.clone(), access.clone(), access.obtained_at <= asked_at));
        Ok(access.token)
    }

    /// Sends a request that was made with this keyring, whose secrets are scrubbed from the answer.
    pub async fn send(&self, request: Request, timeout: Duration) -> Result<Answer, NoAnswer> {
        let mut answer = self.engine.egress.send(request, timeout, self.limits, self.scrubber.clone()).await?;
        if answer.status == StatusCode::UNAUTHORIZED {
            answer.token_was_stale = self.discard_access_token().await;
        }
        Ok(answer)
    }

    /// Drops the access token in use, which was refused. True if it had been kept, so that a new one may work.
    pub async fn discard_access_token(&self) -> bool {
        let Some((oauth, access, was_kept)) = &self.access else { return false };
        oauth.discard(self.engine, self.config, access).await;
        *was_kept
    }
}

impl Config {
    /// The sealed value, if `workflow` may send it there. Without the grant, a secret is one that does not exist.
    pub fn granted(&self, workflow: &str, wanted: &SecretUse) -> Result<&str, Reason> {
        let name = quote(&wanted.name);
        match self
            .secrets
            .get(&wanted.name)
            .filter(|secret| secret.workflows.contains(workflow) || secret.workflows.contains("*"))
        {
            None => {
                Err(self.lacks(format!("this workflow has no secret {name}; set it, and grant it to the workflow")))
            }
            Some(secret) if secret.origins.contains(&wanted.origin) => Ok(&secret.sealed),
            Some(_) => Err(self.lacks(wanted.misdirected())),
        }
    }

    /// Tenants read these reasons, and learn not even the names of the operator's secrets.
    fn lacks(&self, detail: String) -> Reason {
        Cause::NotConfigured.because(if self.is_common() {
            "it needs a secret that the host's operator must set"
        } else {
            &detail
        })
    }
}

impl SecretUse {
    pub fn misdirected(&self) -> String {
        format!(
            "the secret {} was given for another origin; set its value again to use it with {}",
            quote(&self.name),
            self.origin
        )
    }
}
