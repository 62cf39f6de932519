//! The secrets that one workflow may use for one request. They are opened here, at the moment of use.

use std::collections::BTreeSet;

use secrecy::{ExposeSecret, SecretString};
use stateward_rules::{Cause, Reason, name::quote};

use super::{Scrubber, Vault};
use crate::catalog::Config;

/// A source's or connector's reference to a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretUse {
    pub name: String,
    /// Where the value would be sent, as scheme, host and port.
    pub origin: String,
}

pub struct Keyring<'a> {
    vault: &'a Vault,
    config: &'a Config,
    workflow: &'a str,
    /// The names of those opened, for the audit trail.
    pub opened: BTreeSet<String>,
    /// Knows every value that was opened.
    pub scrubber: Scrubber,
}

impl<'a> Keyring<'a> {
    pub fn new(vault: &'a Vault, config: &'a Config, workflow: &'a str) -> Self {
        Self { vault, config, workflow, opened: BTreeSet::new(), scrubber: Scrubber::default() }
    }

    pub fn open(&mut self, wanted: &SecretUse) -> Result<SecretString, Reason> {
        let sealed = self.config.granted(self.workflow, wanted)?;
        let damaged = || {
            Cause::NotConfigured
                .because(format!("the secret {} cannot be opened with this host's vault key", quote(&wanted.name)))
        };
        let value = self.vault.open(&self.config.tenant, &wanted.name, sealed).ok_or_else(damaged)?;
        self.opened.insert(wanted.name.clone());
        self.scrubber.learn(value.expose_secret());
        Ok(value)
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
            None => Err(Cause::NotConfigured
                .because(format!("this workflow has no secret {name}; set it, and grant it to the workflow"))),
            Some(secret) if secret.origins.contains(&wanted.origin) => Ok(&secret.sealed),
            Some(_) => Err(Cause::NotConfigured.because(wanted.misdirected())),
        }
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
