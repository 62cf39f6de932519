//! `host:child`: sends an event as `host:events` does, which also links its target to the effect.
//! That link serves as the lookup. What follows the start is in [`crate::links`].

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;
use stateward_base::{Address, Result};
use stateward_connect::connector::{AttemptContext, ConnectorDriver, Prepared, SendOptions};
use stateward_rules::{Cause, CheckResult, ConnectorTerms, LinkStage, Lookup, Outcome};
use stateward_store::Store;

use super::{
    events::{Events, target},
    terms::DATABASE_WRITE,
};
use crate::{instances::Needs, services::Services};

const CYCLE: &str = "the child is this instance or waits for it, so neither could finish first";

/// How many of an instance's ancestors are searched for a cycle.
const MOST_ANCESTORS: usize = 1000;

pub struct Child {
    pub services: Arc<Services>,
    pub events: Arc<Events>,
}

#[async_trait]
impl ConnectorDriver for Child {
    fn terms(&self) -> &ConnectorTerms {
        &DATABASE_WRITE
    }

    async fn prepare<'a>(
        &'a self,
        context: AttemptContext<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        let route = self.events.route(context).await?;
        let child = route.address.clone();
        let store = &self.services.store;
        let unreadable = |error: stateward_base::Error| {
            CheckResult::Unavailable(Cause::SourceUnavailable.because(error.detail()))
        };
        // An instance that does not exist waits for nobody, which spares a fan-out the search.
        let found = store.statuses(&child.tenant, &[child.hash]).await;
        let exists = !found.map_err(unreadable)?.is_empty();
        if exists
            && waits_for(store, &child, context.address)
                .await
                .map_err(unreadable)?
        {
            return Err(CheckResult::Unsendable(CYCLE.into()));
        }
        Ok(Prepared::new(
            move |SendOptions { timeout, .. }| async move {
                let parent = Some(context.address.workflow.to_string());
                let outcome = self.events.send(route, parent, timeout).await;
                if !exists || !matches!(outcome, Outcome::Applied { .. }) {
                    return outcome;
                }
                match self.break_cycle(context, &child).await {
                    Ok(()) => outcome,
                    Err(error) => Outcome::Unknown {
                        detail: error.detail().to_owned(),
                        after: None,
                    },
                }
            },
        ))
    }

    async fn look_up(&self, context: AttemptContext<'_>) -> Lookup {
        let Ok((child, _)) = target(context) else {
            return Lookup::Absent;
        };
        self.find_link(context, &child)
            .await
            .unwrap_or_else(|error| {
                Lookup::Unavailable(Cause::LookupUnavailable.because(error.detail()))
            })
    }
}

impl Child {
    async fn find_link(&self, context: AttemptContext<'_>, child: &Address) -> Result<Lookup> {
        // Through the child's mailbox, so that a start still queued there comes first.
        let instances = self.events.instances()?;
        instances.handled(child, &context.id.0).await?;
        let record = self.services.store.instance_record(child).await?;
        let stage = record
            .as_ref()
            .and_then(|record| record.parents.stage(context.id));
        Ok(match stage {
            None | Some(LinkStage::Settled) => Lookup::Absent,
            Some(_) => {
                self.break_cycle(context, child).await?;
                Lookup::Found(None)
            }
        })
    }

    /// Two instances that start each other at once both pass the first search. So each searches
    /// again when its link is stored, and cancels its child if that closes a cycle.
    async fn break_cycle(&self, context: AttemptContext<'_>, child: &Address) -> Result<()> {
        if !waits_for(&self.services.store, child, context.address).await? {
            return Ok(());
        }
        let id = context.id.clone();
        let instances = self.events.instances()?;
        instances
            .transition(context.address, Needs::Nothing, move |mut context| {
                context.machine.break_cycle(&id)
            })
            .await
    }
}

/// Whether `ancestor` is `instance`, or waits for it by way of any number of children.
async fn waits_for(store: &Store, ancestor: &Address, instance: &Address) -> Result<bool> {
    let mut seen = HashSet::from([instance.hash]);
    let mut pending = Vec::from_iter(store.instance_record(instance).await?);
    while !seen.contains(&ancestor.hash)
        && seen.len() <= MOST_ANCESTORS
        && let Some(record) = pending.pop()
    {
        let running = record
            .parents
            .unsettled()
            .filter(|link| matches!(link.stage, LinkStage::Queued | LinkStage::Running));
        let effects = Vec::from_iter(running.map(|link| &link.effect));
        let parents = store.parents(&instance.tenant, &effects).await?;
        for parent in parents.into_values() {
            if !parent.is_waiting || seen.contains(&parent.address.hash) {
                continue;
            }
            // A run that is over waits for nothing, although its effects may still be open.
            let record = store.instance_record(&parent.address).await?;
            if let Some(record) = record.filter(|it| it.is_running() && it.run == parent.run) {
                seen.insert(parent.address.hash);
                pending.push(record);
            }
        }
    }
    Ok(seen.contains(&ancestor.hash))
}
