//! Setting and granting secrets. No function here, or anywhere, returns a value.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_connect::hook::Hook;
use stateward_engine::{catalog::Config, operations::sessions, vault::SecretRecord};
use stateward_rules::{Span, Time, name};
use stateward_store::{Edit, Kind, encode};

use super::etags::{Tagged, tag_of};
use crate::{Error, Page, PageRequest, Result, Tenant};

const MOST_BYTES: u64 = 16 * 1024;

/// All that can be learnt of a secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SecretView {
    /// Its name.
    pub name: String,
    /// The workflows that may use it; `*` for all.
    pub workflows: Vec<String>,
    /// Where it may be sent; `hooks` if a hook verifies with it, and `sign-in at ISSUER` if it is
    /// the client secret for single sign-on.
    pub origins: Vec<String>,
    /// When its value or its grants were last set.
    pub updated_at: Time,
    /// When an OAuth provider last replaced its value, if one has since then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_at: Option<Time>,
}

/// It is made of what anybody who has the view can see, so it tells nothing about the value.
impl Tagged for SecretView {
    fn etag(&self) -> String {
        tag_of(self)
    }
}

impl Tenant {
    /// Sets a secret's value, its grants, or both. What is not given stays as it is.
    ///
    /// A value is given for the origins of the sources and connectors that refer to the secret now.
    pub async fn put_secret(
        &self,
        name: &str,
        value: Option<&str>,
        workflows: Option<Vec<String>>,
    ) -> Result<SecretView> {
        match value {
            Some("") => return Err(Error::invalid("the secret's value is empty")),
            Some(value) if value.len() as u64 > MOST_BYTES => {
                return Err(Error::too_large("the secret", MOST_BYTES));
            }
            _ => {}
        }
        let mut named = workflows
            .iter()
            .flatten()
            .filter(|workflow| *workflow != "*");
        named
            .try_for_each(|workflow| name::check("workflow", workflow))
            .map_err(Error::invalid)?;
        self.engine
            .vault()
            .check_before_sealing(self.engine.store())
            .await?;
        self.configure(|config| {
            config.admit(Kind::Secret, name)?;
            self.precondition
                .check("secret", name, current_tag(config, name))?;
            let old = config.secrets.get(name);
            let (sealed, origins) = match (value, old) {
                (Some(value), _) => (
                    self.engine.vault().seal(&self.name, name, value),
                    origins_using(config, name),
                ),
                (None, Some(old)) => (old.sealed.clone(), old.origins.clone()),
                (None, None) => {
                    return Err(Error::invalid(
                        "missing member `value`; a new secret needs one",
                    ));
                }
            };
            let granted = workflows
                .clone()
                .map(BTreeSet::from_iter)
                .or_else(|| old.map(|old| old.workflows.clone()))
                .unwrap_or_default();
            // It always rises, since nothing else in the tag shows that the value is new.
            let earliest = old.map(|old| old.updated_at + Span::from_millis(1));
            let now = self.engine.clock().real_now();
            let secret = SecretRecord {
                sealed,
                workflows: granted,
                origins,
                updated_at: now.max(earliest.unwrap_or(now)),
                replaced_at: None,
            };
            let mut edits = vec![Edit::Put(Kind::Secret, name.to_owned(), encode(&secret))];
            edits.extend(value.map(|_| {
                self.audit(
                    "set",
                    Kind::Secret.path(name),
                    format!("for the origins: {}", name::list(&secret.origins)),
                )
            }));
            if old.is_none_or(|old| old.workflows != secret.workflows) {
                edits.push(self.audit(
                    "grant",
                    Kind::Secret.path(name),
                    format!("to the workflows: {}", name::list(&secret.workflows)),
                ));
            }
            Ok((edits, view(name, &secret)))
        })
        .await
    }

    /// One secret's metadata.
    pub async fn secret(&self, name: &str) -> Result<SecretView> {
        self.config()
            .await?
            .secrets
            .get(name)
            .map(|secret| view(name, secret))
            .ok_or_else(|| Error::not_found("secret", name))
    }

    /// The secrets' metadata, by name.
    pub async fn secrets(&self, page: &PageRequest) -> Result<Page<SecretView>> {
        page.of_map(&self.config().await?.secrets, view)
    }

    /// Removes a secret. Effects that need it wait.
    pub async fn delete_secret(&self, name: &str) -> Result<()> {
        self.delete_record(Kind::Secret, name, |config| current_tag(config, name))
            .await
    }
}

fn current_tag(config: &Config, name: &str) -> Option<String> {
    let record = config.record(Kind::Secret, name)?;
    Some(match config.secrets.get(name) {
        Some(secret) => view(name, secret).etag(),
        // It exists, although this host cannot read it, and so no tag that it gave out matches.
        None => tag_of(record),
    })
}

fn origins_using(config: &Config, name: &str) -> BTreeSet<String> {
    let destinations = config
        .sources
        .values()
        .map(|driver| driver.destinations())
        .chain(
            config
                .connectors
                .values()
                .map(|connector| connector.destinations()),
        );
    let uses = destinations
        .flat_map(|destinations| destinations.secrets)
        .chain(config.hooks.values().map(Hook::secret_use))
        .chain(sessions::secret_use(config));
    uses.filter(|used| used.name == name)
        .map(|used| used.origin)
        .collect()
}

fn view(name: &str, secret: &SecretRecord) -> SecretView {
    let list = |set: &BTreeSet<String>| set.iter().cloned().collect();
    SecretView {
        name: name.to_owned(),
        workflows: list(&secret.workflows),
        origins: list(&secret.origins),
        updated_at: secret.updated_at,
        replaced_at: secret.replaced_at,
    }
}
