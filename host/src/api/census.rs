//! Listing and counting a workflow's instances.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_rules::{Standing, Time};

use crate::{Error, Page, PageRequest, Result, Tenant, Workflow, store::InstanceFilter};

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
}

/// An instance in a list.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceSummary {
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    pub status: &'static str,
    /// Its revision.
    pub revision: u64,
    /// When it last changed.
    pub updated_at: Time,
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

impl Workflow {
    /// The workflow's instances, by key.
    pub async fn instances(&self, query: &InstanceQuery, page: &PageRequest) -> Result<Page<InstanceSummary>> {
        self.tenant.config().await?.workflow(&self.name)?;
        let status = query.status.as_deref().map(|status| super::word("status", status, Standing::ALL)).transpose()?;
        let filter = InstanceFilter {
            state: super::searchable("state", &query.state)?,
            status,
            prefix: super::searchable("prefix", &query.prefix)?,
        };
        let Tenant { engine, name: tenant, .. } = &self.tenant;
        let found = engine.store.instances(tenant, &self.name, filter, &page.after()?, page.to_fetch()?).await?;
        Ok(page.by_name(found, |listed| &listed.key).map(|listed| InstanceSummary {
            key: listed.key,
            state: listed.state,
            status: listed.instance.standing().as_str(),
            revision: listed.instance.revision,
            updated_at: listed.instance.updated_at,
        }))
    }

    /// How many instances are in each state, exactly. The cost does not grow with their number.
    pub async fn counts(&self) -> Result<Vec<StateCount>> {
        self.tenant.config().await?.workflow(&self.name)?;
        let counts = self.tenant.engine.store.counts(&self.tenant.name, &self.name).await?;
        let view = |(state, status, count): (String, String, u64)| {
            let standing = super::word("status", &status, Standing::ALL).map_err(Error::internal)?;
            Ok(StateCount { state, status: standing.as_str(), count })
        };
        counts.into_iter().map(view).collect()
    }
}
