//! Listing effects across instances.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_engine::catalog::Config;
use stateward_rules::{
    Cause, Status,
    name::{nearest, quote},
};
use stateward_store::find::{EffectFilter, EffectPosition};

use crate::{
    EffectView, Error, Page, PageRequest, Result, Tenant,
    api::{effect, filter_word, page::bad_cursor, searchable},
};

/// Which of a tenant's effects to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EffectQuery {
    /// Only those with this status, such as `pending` or `failed`.
    pub status: Option<String>,
    /// Only those on this connector.
    pub connector: Option<String>,
    /// Only those of this workflow.
    pub workflow: Option<String>,
    /// Only those of this kind.
    pub kind: Option<String>,
    /// Only those that wait or have ended for this reason, such as `retrying` or `rejected`.
    pub reason: Option<String>,
}

/// An effect, and the instance that it belongs to.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct EffectSummary {
    /// The instance's workflow.
    pub workflow: String,
    /// The instance's key.
    pub key: String,
    /// The effect, without its payload.
    #[serde(flatten)]
    pub effect: EffectView,
}

impl Tenant {
    /// The effects of all its instances, oldest first.
    pub async fn effects(
        &self,
        query: &EffectQuery,
        page: &PageRequest,
    ) -> Result<Page<EffectSummary>> {
        let status = query.status.as_deref();
        let status = status.map(|status| filter_word("status", status, Status::ALL));
        let reason = query.reason.as_deref();
        let reason = reason.map(|reason| filter_word("reason", reason, Cause::ALL));
        let filter = EffectFilter {
            status: status.transpose()?,
            connector: searchable("connector", &query.connector)?,
            workflow: searchable("workflow", &query.workflow)?,
            kind: searchable("kind", &query.kind)?,
            reason: reason.transpose()?,
        };
        let after = page.cursor.as_deref().map(str::parse::<EffectPosition>);
        let after = after.transpose().map_err(|()| bad_cursor())?;
        let limit = page.limit()?;
        let config = self.config().await?;
        let store = self.engine.store();
        let found = store
            .find_effects(&self.name, filter, after.as_ref(), page.newest_first, limit)
            .await?;
        if found.items.is_empty() {
            self.refuse_slips(&config, filter).await?;
        }
        let items = found.items.into_iter();
        let items = items.map(|(address, effect)| EffectSummary {
            workflow: address.workflow.to_string(),
            key: address.key.to_string(),
            effect: effect::view(effect, None),
        });
        Ok(Page {
            items: items.collect(),
            next: found.next.map(|next| next.to_string()),
        })
    }

    /// An empty list for a misspelt name would pass for good news. A name that is like no other may
    /// be that of something yet to be deployed, and one that effects have is of something gone.
    async fn refuse_slips(&self, config: &Config, filter: EffectFilter<'_>) -> Result<()> {
        let mut kinds = Vec::new();
        let mut connectors = Vec::from_iter(config.connectors.keys());
        for deployed in config.workflows.values() {
            for (name, kind) in &deployed.active.definition.effects {
                kinds.push(name);
                connectors.push(&kind.connector);
            }
        }
        let workflows = Vec::from_iter(config.workflows.keys());
        let mut alone = [EffectFilter::default(); 3];
        alone[0].connector = filter.connector;
        alone[1].workflow = filter.workflow;
        alone[2].kind = filter.kind;
        let names = [
            ("connector", filter.connector, connectors, alone[0]),
            ("workflow", filter.workflow, workflows, alone[1]),
            ("effect kind", filter.kind, kinds, alone[2]),
        ];
        for (noun, name, known, alone) in names {
            let Some(name) = name.filter(|name| known.iter().all(|it| it.as_str() != *name)) else {
                continue;
            };
            let Some(meant) = nearest(name, &known) else {
                continue;
            };
            let store = self.engine.store();
            let any = store
                .find_effects(&self.name, alone, None, false, 1)
                .await?;
            if any.items.is_empty() {
                return Err(Error::invalid(format!(
                    "there is no {noun} {}; did you mean {}?",
                    quote(name),
                    quote(meant)
                )));
            }
        }
        Ok(())
    }
}
