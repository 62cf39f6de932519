//! One search for whatever a text may be: a key, an indexed value, or an id.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    Address, ErrorKind,
    word::{self, Word},
};
use stateward_engine::operations::events;
use stateward_rules::{Active, Condition, EffectId, IndexValue, TaskId, name};
use stateward_store::{
    Store,
    find::{Listed, Position, Selection},
};

use crate::{Error, PageRequest, Result, Tenant};

const USUAL_HITS: u64 = 20;
/// Up to this many events, looking through all their ids is quick enough for every search.
const FEW_EVENTS: u64 = 100_000;

/// What to search for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchQuery {
    /// A key or its beginning, an indexed value, or the id of an effect, an event or a task.
    pub text: String,
    /// The most hits, from 1 to 1,000. The default is 20.
    pub limit: Option<u64>,
    /// Looks through the ids of events even if there are many and something else was found.
    pub events: bool,
}

/// What a search has found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchResult {
    /// The exact hits, and then the keys that only begin with the text.
    pub items: Vec<SearchHit>,
    /// Whether the limit has left some out.
    pub more: bool,
    /// The workflows with an index that was not searched, since it is still being filled.
    pub indexing: Vec<String>,
    /// Whether the ids of events were not searched, since there are many and something else was
    /// found.
    pub skipped_events: bool,
}

/// Something that a search has found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchHit {
    /// What the text is: a `key`, a `value`, or the id of an `effect`, an `event` or a `task`.
    #[serde(rename = "type", deserialize_with = "word::one")]
    pub hit_type: Word,
    /// False for a key that only begins with the text.
    pub exact: bool,
    /// The instance's workflow. It is empty for a task that belongs to no instance.
    pub workflow: String,
    /// The instance's key, or empty likewise.
    pub key: String,
    /// For a value, the index that has it.
    pub index: Option<String>,
    /// The id of the effect, event or task.
    pub id: Option<String>,
    /// For a key or a value, the instance's state.
    pub state: Option<String>,
    /// The status of the instance, effect or task, or the outcome of the event.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
}

impl SearchQuery {
    /// A search for `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

impl SearchHit {
    fn by_id(hit_type: Word, id: &str, address: &Address, status: Word) -> Self {
        Self {
            hit_type,
            exact: true,
            workflow: address.workflow.to_string(),
            key: address.key.to_string(),
            index: None,
            id: Some(id.to_owned()),
            state: None,
            status,
        }
    }
}

impl Tenant {
    /// Searches all its workflows.
    pub async fn search(&self, query: &SearchQuery) -> Result<SearchResult> {
        let id = query.text.trim();
        let value = IndexValue::of_text(id).ok_or_else(|| {
            Error::invalid("give something to search for: a key, an indexed value or an id")
        })?;
        let limit = PageRequest::new(query.limit.unwrap_or(USUAL_HITS), None).limit()?;
        let config = self.config().await?;
        let mut search = Search {
            store: self.engine.store(),
            tenant: &self.name,
            limit,
            result: SearchResult::default(),
        };
        // What is pasted often brings space with it, but a key may have that too.
        let mut prefixes = BTreeSet::from([id, &query.text]);
        prefixes.retain(|prefix| name::check_key("key", prefix).is_ok());
        search.ids(id).await?;
        for (workflow, deployed) in &config.workflows {
            for prefix in &prefixes {
                search.keys(workflow, &deployed.active, prefix).await?;
            }
            search.values(workflow, &deployed.active, &value).await?;
        }
        if name::check_key("id", id).is_ok() {
            self.search_events(&mut search, id, query.events).await?;
        }
        Ok(search.result)
    }

    async fn search_events(&self, search: &mut Search<'_>, id: &str, always: bool) -> Result<()> {
        let store = search.store;
        let is_needed = always || search.result.items.is_empty();
        if !is_needed && store.event_count(&self.name).await? > FEW_EVENTS {
            search.result.skipped_events = true;
            return Ok(());
        }
        let wanted = search.limit + 1;
        for address in store.instances_with_event(&self.name, id, wanted).await? {
            match events::outcome(&self.engine, &address, id).await {
                Ok(sent) => search.add(SearchHit::by_id("event", id, &address, sent.outcome)),
                // It has been forgotten since.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

struct Search<'a> {
    store: &'a Store,
    tenant: &'a str,
    limit: u64,
    result: SearchResult,
}

impl Search<'_> {
    async fn ids(&mut self, id: &str) -> Result<()> {
        let effect = EffectId(id.to_owned());
        if let Some((address, effect, _)) = self.store.effect(self.tenant, &effect).await? {
            let status = effect.status().as_str();
            self.add(SearchHit::by_id("effect", id, &address, status));
        }
        let task = TaskId(id.to_owned());
        if let Some((address, task)) = self.store.task(self.tenant, &task).await? {
            self.add(SearchHit::by_id("task", id, &address, task.status.as_str()));
        }
        Ok(())
    }

    async fn keys(&mut self, workflow: &str, active: &Active, prefix: &str) -> Result<()> {
        for hit in self.instances(workflow, active, Some(prefix), &[]).await? {
            let exact = hit.key == prefix;
            self.add(SearchHit { exact, ..hit });
        }
        Ok(())
    }

    async fn values(&mut self, workflow: &str, active: &Active, value: &IndexValue) -> Result<()> {
        let mut is_indexing = false;
        for index in active.definition.indexed.keys() {
            let conditions = [Condition::equal(index, value)];
            let hits = match self.instances(workflow, active, None, &conditions).await {
                Err(error) if error.kind() == ErrorKind::Indexing => {
                    is_indexing = true;
                    continue;
                }
                hits => hits?,
            };
            for hit in hits {
                self.add(SearchHit {
                    hit_type: "value",
                    index: Some(index.clone()),
                    ..hit
                });
            }
        }
        let indexing = is_indexing.then(|| workflow.to_owned());
        self.result.indexing.extend(indexing);
        Ok(())
    }

    /// The first of them, each as an exact hit on its key.
    async fn instances(
        &mut self,
        workflow: &str,
        active: &Active,
        prefix: Option<&str>,
        conditions: &[Condition],
    ) -> Result<Vec<SearchHit>> {
        let selection = Selection {
            tenant: self.tenant,
            workflow,
            active,
            state: None,
            status: None,
            prefix,
            conditions,
        };
        let hit = |Listed { key, instance }| SearchHit {
            hit_type: "key",
            exact: true,
            workflow: workflow.to_owned(),
            key,
            index: None,
            id: None,
            state: Some(active.state_of(&instance).to_owned()),
            status: instance.status().as_str(),
        };
        let page = self
            .store
            .list_instances(selection, Position::default(), self.limit, hit)
            .await?;
        self.result.more |= page.next.is_some();
        Ok(page.items)
    }

    /// An instance is listed once, as its first exact hit if it has one.
    fn add(&mut self, hit: SearchHit) {
        let items = &mut self.result.items;
        let is_same = |other: &SearchHit| {
            (&other.workflow, &other.key) == (&hit.workflow, &hit.key)
                && other.id.is_none()
                && hit.id.is_none()
        };
        if items.iter().any(|other| other.exact && is_same(other)) {
            return;
        }
        items.retain(|other| !is_same(other));
        let place = items.partition_point(|other| other.exact || !hit.exact);
        items.insert(place, hit);
        self.result.more |= items.len() as u64 > self.limit;
        items.truncate(self.limit as usize);
    }
}
