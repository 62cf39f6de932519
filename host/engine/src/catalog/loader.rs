//! Parses a tenant's stored resources into its [`Config`].

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::de::DeserializeOwned;
use stateward_base::{Error, Result};
use stateward_connect::{connector, hook::Hook, source};
use stateward_rules::{Active, Definition, Directory, Json, Limits, Pauses};
use stateward_store::{Kind, StoredTenant, decode, encode};

use super::{
    config::{Config, Deployed, Shadow, ShadowRecord, Unreadable, WorkflowRecord},
    definitions::Definitions,
    registered::Registered,
};
use crate::{
    access::{Role, TokenRecord},
    breaker::Monitor,
    person::PersonRecord,
    quota::Quota,
    services::Services,
};

pub struct Loader {
    pub services: Arc<Services>,
    pub monitor: Monitor,
    pub definitions: Definitions,
    pub registered: Arc<Registered>,
}

impl Loader {
    /// `previous` lends what has not changed, which saves compiling schemas again.
    pub async fn config(
        &self,
        tenant: &str,
        stored: StoredTenant,
        common: Option<Arc<Config>>,
        previous: Option<&Config>,
    ) -> Result<Config> {
        let mut records: BTreeMap<Kind, BTreeMap<String, String>> = BTreeMap::new();
        for (kind, name, record) in stored.resources {
            records.entry(kind).or_default().insert(name, record);
        }
        let mut workflows = BTreeMap::new();
        let mut unreadable = Unreadable::new();
        for (name, record) in records.get(&Kind::Workflow).into_iter().flatten() {
            let unchanged =
                previous.filter(|previous| previous.record(Kind::Workflow, name) == Some(record));
            let deployed = match unchanged.and_then(|previous| previous.workflows.get(name)) {
                Some(deployed) => Ok(deployed.clone()),
                None => self.workflow(record).await.map(Arc::new),
            };
            match deployed {
                Ok(deployed) => drop(workflows.insert(name.clone(), deployed)),
                Err(error) if error.is_retryable() => return Err(error),
                Err(error) => {
                    drop(unreadable.insert((Kind::Workflow, name.clone()), error.to_string()))
                }
            }
        }
        let mut shadows = BTreeMap::new();
        for (name, record) in records.get(&Kind::Shadow).into_iter().flatten() {
            let Some(live) = workflows.get(name) else {
                continue;
            };
            match self.shadow(record, &live.active).await {
                Ok(shadow) => drop(shadows.insert(name.clone(), Arc::new(shadow))),
                Err(error) if error.is_retryable() => return Err(error),
                Err(error) => {
                    drop(unreadable.insert((Kind::Shadow, name.clone()), error.to_string()))
                }
            }
        }
        let limits = known_limits(&stored.limits)?;
        let live: BTreeSet<String> = records
            .get(&Kind::Token)
            .into_iter()
            .flat_map(BTreeMap::keys)
            .cloned()
            .collect();
        let tokens = parse_each(&records, Kind::Token, &mut unreadable, Ok);
        let people = parse_each(&records, Kind::Person, &mut unreadable, Ok);
        Ok(Config {
            tenant: tenant.into(),
            epoch: stored.epoch,
            // The high half of a tenant's epoch is random, and changes only count up the low half.
            incarnation: format!("{tenant}/{}", stored.epoch >> 32),
            quota: match previous {
                Some(same) if same.limits == limits => same.quota.clone(),
                _ => Arc::new(Quota::new(
                    &self.services,
                    &self.monitor,
                    &limits,
                    previous.map(|previous| &*previous.quota),
                )),
            },
            limits,
            workflows,
            shadows,
            sources: parse_each(&records, Kind::Source, &mut unreadable, |record| {
                source::parse(&record)
            }),
            connectors: parse_each(&records, Kind::Connector, &mut unreadable, |record| {
                connector::parse(&record)
            }),
            hooks: parse_each(&records, Kind::Hook, &mut unreadable, |record| {
                Hook::parse(&record)
            }),
            secrets: parse_each(&records, Kind::Secret, &mut unreadable, Ok),
            directory: directory(&people, &tokens),
            people,
            notifications: parse_each(&records, Kind::Notification, &mut unreadable, Ok),
            tokens,
            pauses: pauses(&records)?,
            unreadable,
            is_revoked: Box::new(move |id| !live.contains(id)),
            records,
            common,
            registered: self.registered.clone(),
        })
    }

    async fn workflow(&self, record: &str) -> Result<Deployed> {
        let record: WorkflowRecord = decode(record)?;
        let definition = self.definition(&record.digest).await?;
        let active = Active {
            definition,
            version: record.version,
            generation: record.generation,
            renames: record.renames.clone(),
        };
        Ok(Deployed {
            record,
            active: Arc::new(active),
        })
    }

    async fn shadow(&self, record: &str, live: &Active) -> Result<Shadow> {
        let record: ShadowRecord = decode(record)?;
        let definition = self.definition(&record.digest).await?;
        let generation = live.generation + 1;
        let mut renames = live.renames.clone();
        renames.insert(generation, definition.renamed.clone());
        let active = Active {
            definition,
            version: record.version,
            generation,
            renames,
        };
        Ok(Shadow {
            record,
            active: Arc::new(active),
        })
    }

    async fn definition(&self, digest: &str) -> Result<Arc<Definition>> {
        let text = self.services.store.definition(digest, None).await?;
        let text = text.ok_or_else(|| Error::unavailable("the workflow was removed just now"))?;
        let parsed = self.definitions.parse(&text).await;
        parsed.map_err(|error| match error.problems() {
            [] => error,
            problems => Error::internal(format!(
                "a stored definition cannot be read: {}",
                problems.join("; ")
            )),
        })
    }
}

fn parse_each<R: DeserializeOwned, T>(
    records: &BTreeMap<Kind, BTreeMap<String, String>>,
    kind: Kind,
    unreadable: &mut Unreadable,
    parse: impl Fn(R) -> Result<T, String>,
) -> BTreeMap<String, T> {
    let mut parsed = BTreeMap::new();
    for (name, record) in records.get(&kind).into_iter().flatten() {
        match decode(record)
            .map_err(|error| error.to_string())
            .and_then(&parse)
        {
            Ok(resource) => drop(parsed.insert(name.clone(), resource)),
            Err(why) => drop(unreadable.insert((kind, name.clone()), why)),
        }
    }
    parsed
}

fn directory(
    people: &BTreeMap<String, PersonRecord>,
    tokens: &BTreeMap<String, TokenRecord>,
) -> Directory {
    let people = people.iter();
    let operating = tokens
        .values()
        .filter(|token| token.roles.contains(&Role::Operate) || token.roles.contains(&Role::Admin));
    Directory {
        people: (people.map(|(subject, it)| (subject.clone(), it.membership.clone()))).collect(),
        token_holders: operating.map(|token| token.subject.clone()).collect(),
    }
}

/// One that cannot be read fails the whole configuration, since leaving it out would end it.
fn pauses(records: &BTreeMap<Kind, BTreeMap<String, String>>) -> Result<Pauses> {
    let mut pauses = Pauses::default();
    for (path, record) in records.get(&Kind::Pause).into_iter().flatten() {
        let kinds = [
            (Kind::Workflow, &mut pauses.workflows),
            (Kind::Connector, &mut pauses.connectors),
        ];
        for (kind, paused) in kinds {
            if let Some(name) = path.strip_prefix(&kind.path("")) {
                paused.insert(name.to_owned(), decode(record)?);
            }
        }
    }
    Ok(pauses)
}

/// Stored limits, without any that only a later release knows.
pub fn known_limits(stored: &str) -> Result<Limits> {
    let mut limits: BTreeMap<String, Json> = decode(stored)?;
    let known = Json::of(&Limits::default()).tree();
    limits.retain(|name, _| known.at(&format!("/{name}")).is_some());
    decode(&encode(&limits))
}
