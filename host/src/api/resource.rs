//! Sources, connectors and hooks: named pieces of JSON that are checked when they are put.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};
use stateward_connect::{connector, destinations::Destinations, preset, source, spelling};
use stateward_engine::{catalog::Config, vault::SecretRecord};
use stateward_rules::{Json, json::Tree, name::quote};
use stateward_store::{Edit, Kind, decode, encode};

use super::{
    doubt::{self, DeletionView},
    etags::{Tagged, tag_of},
    hook,
};
use crate::{Error, Page, PageRequest, Result, Tenant};

/// The largest configuration of one resource.
pub(crate) const MOST_RESOURCE_BYTES: u64 = 64 * 1024;
/// The members of an answer that are no settings. They are ignored, so that one can be put back.
const SHOWN_ONLY: [&str; 3] = ["etag", "new_tasks", "warnings"];

/// A handle on a tenant's resources of one kind.
#[derive(Clone)]
pub struct Resources {
    tenant: Tenant,
    kind: Kind,
}

/// A resource. It is written as its configuration, with the other fields among the members.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResourceView {
    /// Its name.
    pub name: String,
    /// Its configuration.
    pub config: Json,
    /// After a put, what keeps it from working yet.
    pub warnings: Option<Vec<String>>,
    /// After a put of a connector, how many effects in doubt the change leaves to people.
    pub new_tasks: u64,
}

impl Tagged for ResourceView {
    fn etag(&self) -> String {
        tag(&self.name, self.config.as_str())
    }
}

fn tag(name: &str, record: &str) -> String {
    tag_of(&(name, record))
}

impl Tenant {
    /// The places that the tenant's workflows read facts from.
    pub fn sources(&self) -> Resources {
        Resources {
            tenant: self.clone(),
            kind: Kind::Source,
        }
    }

    /// The ways that the tenant's effects reach the outside.
    pub fn connectors(&self) -> Resources {
        Resources {
            tenant: self.clone(),
            kind: Kind::Connector,
        }
    }

    /// The places that providers deliver signed webhooks to.
    pub fn hooks(&self) -> Resources {
        Resources {
            tenant: self.clone(),
            kind: Kind::Hook,
        }
    }
}

impl Resources {
    /// Makes or replaces one. Reads and effects that are waiting use it from their next try.
    pub async fn put(&self, name: &str, config: &Json) -> Result<ResourceView> {
        // Counted first, since the change starts to make tasks of them at once.
        let new_tasks = match self.kind {
            Kind::Connector => self.check(name, config).await?.new_tasks,
            _ => 0,
        };
        let plan = |current: &Config| self.plan(current, name, config);
        Ok(self.tenant.configure(plan).await?.with_new_tasks(new_tasks))
    }

    /// Answers as [`Self::put`] would, and stores nothing.
    pub async fn check(&self, name: &str, config: &Json) -> Result<ResourceView> {
        let current = self.tenant.config().await?;
        let (_, view) = self.plan(&current, name, config)?;
        if self.kind != Kind::Connector || self.current_tag(&current, name) == Some(view.etag()) {
            return Ok(view);
        }
        let new = connector::parse(&view.config).map_err(Error::invalid)?;
        let new_tasks =
            doubt::new_tasks(&self.tenant.engine, &current, name, Some(new.terms())).await?;
        Ok(view.with_new_tasks(new_tasks))
    }

    /// One, by its name.
    pub async fn get(&self, name: &str) -> Result<ResourceView> {
        let config = self.tenant.config().await?;
        view(
            name,
            config
                .record(self.kind, name)
                .ok_or_else(|| Error::not_found(self.kind.as_str(), name))?,
        )
    }

    /// All of them, by name.
    pub async fn list(&self, page: &PageRequest) -> Result<Page<ResourceView>> {
        let config = self.tenant.config().await?;
        let named = |name: &str, record: &String| (name.to_owned(), record.clone());
        let Page { items, next } = page.of_map(
            config.records.get(&self.kind).unwrap_or(&BTreeMap::new()),
            named,
        )?;
        Ok(Page {
            items: items
                .iter()
                .map(|(name, record)| view(name, record))
                .collect::<Result<_>>()?,
            next,
        })
    }

    /// Removes one. What needs it waits until there is another of that name.
    pub async fn delete(&self, name: &str) -> Result<()> {
        let tag = |current: &Config| self.current_tag(current, name);
        self.tenant.delete_record(self.kind, name, tag).await
    }

    /// Fails as [`Self::delete`] would, or tells what it would leave to people. It removes nothing.
    pub async fn check_delete(&self, name: &str) -> Result<DeletionView> {
        let current = self.tenant.config().await?;
        if current.record(self.kind, name).is_none() {
            return Err(Error::not_found(self.kind.as_str(), name));
        }
        self.check_precondition(&current, name)?;
        if self.kind != Kind::Connector || current.is_shadowed(self.kind, name) {
            return Ok(DeletionView::new(0));
        }
        let new_tasks = doubt::new_tasks(&self.tenant.engine, &current, name, None).await?;
        Ok(DeletionView::new(new_tasks))
    }

    fn current_tag(&self, current: &Config, name: &str) -> Option<String> {
        let record = current.record(self.kind, name)?;
        Some(tag(name, record))
    }

    fn check_precondition(&self, current: &Config, name: &str) -> Result<()> {
        let tag = self.current_tag(current, name);
        self.tenant
            .precondition
            .check(self.kind.as_str(), name, tag)
    }

    fn plan(
        &self,
        current: &Config,
        name: &str,
        given: &Json,
    ) -> Result<(Vec<Edit>, ResourceView)> {
        current.admit(self.kind, name)?;
        self.check_precondition(current, name)?;
        if given.as_str().len() as u64 > MOST_RESOURCE_BYTES {
            return Err(Error::too_large("the configuration", MOST_RESOURCE_BYTES));
        }
        let invalid = |problem: String| {
            Error::invalid(format!(
                "the {} {} was refused: {problem}",
                self.kind.as_str(),
                quote(name)
            ))
        };
        let Tree::Object(mut members) = Json::parse(given.as_str(), current.limits.depth())
            .map_err(invalid)?
            .tree()
        else {
            return Err(invalid("its configuration must be an object".into()));
        };
        members.retain(|member, value| {
            let is_own_name = member == "name" && value.scalar() == Some(name);
            !is_own_name && !SHOWN_ONLY.contains(&member.as_str())
        });
        let config = self.expand(Tree::Object(members).json()).map_err(invalid)?;
        // What is stored must fit when it is put back.
        if config.as_str().len() as u64 > MOST_RESOURCE_BYTES {
            return Err(Error::too_large("the configuration", MOST_RESOURCE_BYTES));
        }
        let (destinations, missing) = self.examine(current, &config).map_err(invalid)?;
        destinations
            .urls
            .iter()
            .try_for_each(|url| self.tenant.engine.egress().policy.check_literal(url))
            .map_err(invalid)?;

        let (mut edits, warnings) = bind_secrets(current, &destinations);
        if current
            .record(self.kind, name)
            .is_none_or(|record| record != config.as_str())
        {
            let origins: BTreeSet<_> = destinations
                .urls
                .iter()
                .map(|url| url[..url::Position::BeforePath].to_owned())
                .collect();
            edits.push(Edit::Put(self.kind, name.to_owned(), config.to_string()));
            edits.push(self.tenant.audit(
                "put",
                self.kind.path(name),
                Vec::from_iter(origins).join(" "),
            ));
        }
        Ok((
            edits,
            ResourceView {
                name: name.to_owned(),
                config,
                warnings: Some([missing, warnings].concat()),
                new_tasks: 0,
            },
        ))
    }

    /// Writes out what a short form stands for, so that a later release cannot change it.
    fn expand(&self, config: Json) -> Result<Json, String> {
        match self.kind {
            Kind::Source => preset::expand_source(config),
            Kind::Connector => preset::expand_connector(config),
            _ => hook::expand(config),
        }
    }

    /// Where it would send requests, and what else it needs that is missing.
    fn examine(
        &self,
        current: &Config,
        config: &Json,
    ) -> Result<(Destinations, Vec<String>), String> {
        match self.kind {
            Kind::Source => {
                let source = source::parse(config)?;
                spelling::check_source(&config.tree())?;
                Ok((source.destinations(), Vec::new()))
            }
            Kind::Connector => {
                let connector = connector::parse(config)?;
                spelling::check_connector(&config.tree())?;
                // A common connector's groups are those of each tenant.
                let warnings = match current.is_common() {
                    true => Vec::new(),
                    false => connector.terms().approval.warnings(&current.directory),
                };
                Ok((connector.destinations(), warnings))
            }
            _ => hook::examine(current, config),
        }
    }
}

/// A secret goes only to the origins that it was given for. One that nothing has referred to yet is
/// given for these.
fn bind_secrets(config: &Config, destinations: &Destinations) -> (Vec<Edit>, Vec<String>) {
    let mut bound = BTreeMap::<&String, SecretRecord>::new();
    let mut warnings = BTreeSet::new();
    for used in &destinations.secrets {
        match config.secrets.get(&used.name) {
            None => warnings.insert(format!("the secret {} is not set", quote(&used.name))),
            Some(secret) if secret.origins.is_empty() => bound
                .entry(&used.name)
                .or_insert_with(|| secret.clone())
                .origins
                .insert(used.origin.clone()),
            Some(secret) => {
                !secret.origins.contains(&used.origin) && warnings.insert(used.misdirected())
            }
        };
    }
    (
        bound
            .into_iter()
            .map(|(name, secret)| Edit::Put(Kind::Secret, name.clone(), encode(&secret)))
            .collect(),
        Vec::from_iter(warnings),
    )
}

fn view(name: &str, record: &str) -> Result<ResourceView> {
    Ok(ResourceView {
        name: name.to_owned(),
        config: decode(record)?,
        warnings: None,
        new_tasks: 0,
    })
}

impl ResourceView {
    fn with_new_tasks(mut self, new_tasks: u64) -> Self {
        let warnings = self.warnings.get_or_insert_default();
        warnings.extend(doubt::change_warning(new_tasks));
        Self { new_tasks, ..self }
    }
}

impl Serialize for ResourceView {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tree = self.config.tree();
        if let Tree::Object(members) = &mut tree {
            members.insert("name".into(), Tree::String(self.name.clone()));
            members.extend(
                self.warnings
                    .as_ref()
                    .map(|warnings| ("warnings".into(), Json::of(warnings).tree())),
            );
            if self.new_tasks > 0 {
                members.insert("new_tasks".into(), Json::of(&self.new_tasks).tree());
            }
        }
        tree.serialize(serializer)
    }
}

impl JsonSchema for ResourceView {
    fn schema_name() -> Cow<'static, str> {
        "ResourceView".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A resource's configuration, with its name and, after a put, what \
                            keeps it from working yet.",
            "type": "object",
            "properties": {
                "name": {"type": "string"},
                "warnings": {"type": "array", "items": {"type": "string"}},
                "new_tasks": {
                    "description": "How many effects in doubt a change of a connector leaves to \
                                    people. Left out if there are none.",
                    "type": "integer",
                },
            },
            "required": ["name"],
        })
    }
}
