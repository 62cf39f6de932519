//! Contacts, as people see, correct and erase them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::operations::contacts;
use stateward_rules::{FactKind, Json, MOST_FACTS, Time, check_fact, json, name};
use stateward_store::{ContactFacts, StoredFact};

use super::etags::{Tagged, tag_of};
use crate::{Error, Page, PageRequest, Result, Tenant};

/// Which contacts to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ContactQuery {
    /// Only those whose key begins with this.
    pub prefix: Option<String>,
}

/// What is remembered about one person.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ContactView {
    /// Its key, such as an e-mail address.
    pub key: String,
    /// Its facts, by name.
    pub facts: BTreeMap<String, ContactFact>,
}

impl Tagged for ContactView {
    fn etag(&self) -> String {
        tag_of(self)
    }
}

/// One thing that is remembered about a person.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ContactFact {
    /// `preference`, `role`, `constraint` or `commitment`.
    pub kind: &'static str,
    /// The fact itself.
    pub value: Json,
    /// `{"workflow", "key", "step", "effect"}` if a step wrote it, or `{"by"}` if a person did.
    pub origin: Json,
    /// When that was.
    pub at: Time,
}

/// It takes all that a view has, so that an answer can be edited and put back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `facts`")]
pub struct GivenContact {
    facts: BTreeMap<String, GivenFact>,
    #[serde(rename = "key")]
    _key: Option<Json>,
    #[serde(rename = "etag")]
    _etag: Option<Json>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `kind` and `value`")]
struct GivenFact {
    kind: FactKind,
    value: Json,
    #[serde(rename = "origin")]
    _origin: Option<Json>,
    #[serde(rename = "at")]
    _at: Option<Json>,
}

impl Tenant {
    /// Contacts, by key.
    pub async fn contacts(
        &self,
        query: &ContactQuery,
        page: &PageRequest,
    ) -> Result<Page<ContactView>> {
        self.config().await?;
        let prefix = super::searchable("prefix", &query.prefix)?;
        let found = self
            .engine
            .store()
            .contacts(&self.name, prefix, &page.after()?, page.to_fetch()?)
            .await?;
        Ok(page
            .by_name(found, |(key, _)| key)
            .map(|(key, facts)| view(key, facts)))
    }

    /// One contact.
    pub async fn contact(&self, key: &str) -> Result<ContactView> {
        self.config().await?;
        let facts = if key.contains('\0') {
            None
        } else {
            self.engine.store().contact(&self.name, key).await?
        };
        facts
            .map(|facts| view(key.to_owned(), facts))
            .ok_or_else(|| Error::not_found("contact", key))
    }

    /// Replaces a contact's facts with those of `{"facts": {NAME: {"kind", "value"}}}`. One that
    /// stays the same keeps its origin, and a contact with none is removed.
    pub async fn put_contact(&self, key: &str, contact: &Json) -> Result<ContactView> {
        let config = self.config().await?;
        let given = checked(key, contact, config.limits.depth()).map_err(Error::invalid)?;
        self.engine
            .check_storage(&config, contact.as_str().len())
            .await?;
        let facts = given
            .into_iter()
            .map(|(name, fact)| (name, (fact.kind, fact.value)))
            .collect();
        let check = |old: &ContactFacts| self.precondition.check("contact", key, tag(key, old));
        let stored =
            contacts::replace_if(&self.engine, &self.name, &self.caller, key, facts, check).await?;
        Ok(view(key.to_owned(), stored))
    }

    /// Forgets all about a contact. Writes to it that were decided before and still wait will fail,
    /// even if there is no such contact yet and the answer is therefore `not_found`.
    pub async fn erase_contact(&self, key: &str) -> Result<()> {
        self.config().await?;
        let check = |old: &ContactFacts| {
            let checked = self.precondition.check("contact", key, tag(key, old));
            checked.map_err(|failure| match old.is_empty() {
                true => Error::not_found("contact", key),
                false => failure,
            })
        };
        contacts::erase_if(&self.engine, &self.name, &self.caller, key, check).await
    }
}

fn checked(key: &str, contact: &Json, depth: usize) -> Result<BTreeMap<String, GivenFact>, String> {
    name::check_path_key("contact's key", key)?;
    let GivenContact { mut facts, .. } = json::read(&Json::parse(contact.as_str(), depth)?)?;
    facts.retain(|_, fact| !fact.value.is_null());
    if facts.len() > MOST_FACTS {
        return Err(format!(
            "the contact would have {} facts, and the limit is {MOST_FACTS}",
            facts.len()
        ));
    }
    facts
        .iter()
        .try_for_each(|(name, fact)| check_fact(name, &fact.value))
        .map(|()| facts)
}

/// A contact without facts does not exist.
fn tag(key: &str, facts: &ContactFacts) -> Option<String> {
    (!facts.is_empty()).then(|| view(key.to_owned(), facts.clone()).etag())
}

fn view(key: String, facts: ContactFacts) -> ContactView {
    let fact = |StoredFact {
                    kind,
                    value,
                    origin,
                    at,
                }| ContactFact {
        kind: kind.as_str(),
        value,
        origin,
        at,
    };
    ContactView {
        key,
        facts: facts
            .into_iter()
            .map(|(name, stored)| (name, fact(stored)))
            .collect(),
    }
}
