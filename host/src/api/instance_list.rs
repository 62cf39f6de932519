//! Listing and counting a workflow's instances.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_rules::{Active, Indexes, InstanceStatus, Json, Time};
use stateward_store::find::{Listed, Position, Selection};

use super::page::bad_cursor;
use crate::{Error, Page, PageRequest, Result, Workflow};

/// Which instances to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstanceQuery {
    /// Only those in this state.
    pub state: Option<String>,
    /// Only those that are `active`, `blocked` or `final`.
    pub status: Option<String>,
    /// Only those whose key begins with this.
    pub prefix: Option<String>,
    /// Only those whose indexed values meet all of these. A name is that of an index, such as
    /// `email`, or for a range has `.gt`, `.gte`, `.lt` or `.lte` after it.
    pub conditions: BTreeMap<String, String>,
}

/// An instance in a list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceSummary {
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// Its revision.
    pub revision: u64,
    /// When it last changed.
    pub updated_at: Time,
    /// For each index in which it has values, the first eight as text, each cut at 256 bytes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub indexed: BTreeMap<String, Vec<String>>,
}

/// How many instances have one state and status.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StateCount {
    /// The state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    pub status: &'static str,
    /// How many; never zero.
    pub count: u64,
}

impl InstanceSummary {
    fn of(Listed { key, instance }: Listed, active: &Active, indexes: &Indexes) -> Self {
        Self {
            key,
            state: active.state_of(&instance).to_owned(),
            status: instance.status().as_str(),
            revision: instance.revision,
            updated_at: instance.updated_at,
            indexed: indexes.excerpts(&instance),
        }
    }
}

impl Workflow {
    /// The workflow's instances, by key. With a range among the conditions, they are by its values
    /// first. While an index that the conditions name is being filled, it fails with the code
    /// `indexing`.
    pub async fn instances(
        &self,
        query: &InstanceQuery,
        page: &PageRequest,
    ) -> Result<Page<InstanceSummary>> {
        let status = query
            .status
            .as_deref()
            .map(|status| super::filter_word("status", status, InstanceStatus::ALL))
            .transpose()?;
        let state = super::searchable("state", &query.state)?;
        let prefix = super::searchable("prefix", &query.prefix)?;
        let config = self.tenant.config().await?;
        let active = &config.workflow(&self.name)?.active;
        let members = query.conditions.iter();
        let members = members.map(|(name, value)| (name.as_str(), Json::of(value)));
        let conditions = active.definition.conditions(members);
        let conditions = conditions.map_err(Error::invalid)?;
        let selection = Selection {
            tenant: &self.tenant.name,
            workflow: &self.name,
            active,
            state,
            status,
            prefix,
            conditions: &conditions,
        };
        let has_range = conditions.iter().any(|condition| condition.is_range);
        let after = read_cursor(page, has_range)?;
        let store = self.tenant.engine.store();
        let indexes = Indexes::of(active);
        let summary = |listed| InstanceSummary::of(listed, active, &indexes);
        let found = store
            .list_instances(selection, after, page.limit()?, summary)
            .await?;
        // One may have moved on since the index was read.
        let is_selected = |summary: &InstanceSummary| {
            state.is_none_or(|state| state == summary.state)
                && status.is_none_or(|status| status.as_str() == summary.status)
        };
        Ok(Page {
            items: found.items.into_iter().filter(is_selected).collect(),
            next: found.next.map(|next| write_cursor(&next, has_range)),
        })
    }

    /// How many instances are in each state, exactly. The cost does not grow with their number.
    pub async fn counts(&self) -> Result<Vec<StateCount>> {
        self.tenant.config().await?.workflow(&self.name)?;
        let counts = self
            .tenant
            .engine
            .store()
            .counts(&self.tenant.name, &self.name)
            .await?;
        let view = |stored: stateward_store::StateCount| StateCount {
            state: stored.state,
            status: stored.status.as_str(),
            count: stored.count,
        };
        Ok(counts.into_iter().map(view).collect())
    }
}

/// No value of an index has a tab.
fn write_cursor(Position { value, key }: &Position, has_range: bool) -> String {
    match has_range {
        true => hex::encode(format!("{value}\t{key}")),
        false => hex::encode(key),
    }
}

fn read_cursor(page: &PageRequest, has_range: bool) -> Result<Position> {
    let after = page.after()?;
    let (value, key) = match has_range && !after.is_empty() {
        true => after.split_once('\t').ok_or_else(bad_cursor)?,
        false => ("", after.as_str()),
    };
    Ok(Position {
        value: value.to_owned(),
        key: key.to_owned(),
    })
}
