//! Finding what a filter selects, a page at a time. A job lists all of it before it acts on any, so
//! its own action cannot move anything into its selection.

use std::collections::BTreeSet;

use stateward_base::{Address, Error, Result};
use stateward_rules::{
    InstanceStatus, Status,
    name::{quote, suggest},
};
use stateward_store::{
    PageCursor, Store, TaskFilter,
    bulk::{Candidate, Item},
    find::{EffectFilter, EffectPosition, Selection},
};

use super::{
    filter::{Filter, Targets},
    record::Start,
};
use crate::catalog::Config;

const PAGE: u64 = 250;
/// How many pages one transaction stores. Up to this size, a selection is fixed before the request
/// that starts its job is answered.
const PAGES_AT_ONCE: usize = 8;

/// An instance, or one of its tasks or effects.
pub struct Selected {
    pub address: Address,
    pub state: String,
    pub status: InstanceStatus,
    pub item: Item,
}

/// Some of a selection, and the cursor of the rest.
pub struct Part<T> {
    pub found: Vec<T>,
    pub next: Option<String>,
}

pub struct Listing<'a> {
    pub store: &'a Store,
    pub config: &'a Config,
    pub filter: &'a Filter,
    pub start: Start,
}

impl Listing<'_> {
    /// Refuses a connector or a kind that no workflow declares and no effect has. A job that selects
    /// nothing would pass for one that has done its work.
    pub async fn check_names(&self) -> Result<()> {
        let mut connectors = BTreeSet::new();
        let mut kinds = BTreeSet::new();
        for deployed in self.config.workflows.values() {
            for (name, kind) in &deployed.active.definition.effects {
                kinds.insert(name.as_str());
                connectors.insert(kind.connector.as_str());
            }
        }
        let on_connector = EffectFilter {
            connector: self.filter.connector.as_deref(),
            ..EffectFilter::default()
        };
        let of_kind = EffectFilter {
            kind: self.filter.kind.as_deref(),
            ..EffectFilter::default()
        };
        for (member, given, known, effects) in [
            (
                "connector",
                on_connector.connector,
                connectors,
                on_connector,
            ),
            ("kind", of_kind.kind, kinds, of_kind),
        ] {
            let Some(name) = given.filter(|name| !known.contains(name)) else {
                continue;
            };
            let tenant = &self.config.tenant;
            let any = self.store.find_effects(tenant, effects, None, false, 1);
            if any.await?.items.is_empty() {
                return Err(Error::invalid(format!(
                    "no effect has the {member} {}; {}",
                    quote(name),
                    suggest(name, known)
                )));
            }
        }
        Ok(())
    }

    /// The next items, numbered from `listed` on. The first cursor is empty.
    pub async fn items(&self, cursor: &str, listed: u64) -> Result<Part<Item>> {
        let part = self.at_least(usize::MAX, PAGES_AT_ONCE, cursor).await?;
        let numbered = |(selected, number): (Selected, u64)| Item {
            number,
            ..selected.item
        };
        let found = part.found.into_iter().zip(listed + 1..).map(numbered);
        Ok(Part {
            found: found.collect(),
            next: part.next,
        })
    }

    pub async fn sample(&self, most: usize) -> Result<Vec<Selected>> {
        let mut sample = self.at_least(most, usize::MAX, "").await?.found;
        sample.truncate(most);
        Ok(sample)
    }

    /// Instances are counted in the index. Tasks and effects have to be read.
    pub async fn count(&self) -> Result<u64> {
        let mut count = 0;
        if self.filter.targets.are_instances() {
            for &status in InstanceStatus::ALL {
                if self.filter.admits_status(status) {
                    let selection = self.selection(Some(status))?;
                    count += self.store.count_selected(selection).await?;
                }
            }
            return Ok(count);
        }
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page = self.page(&after).await?;
            count += page.found.len() as u64;
            cursor = page.next;
        }
        Ok(count)
    }

    /// Reads until it has `wanted`, or has read `pages`, or there is no more.
    async fn at_least(&self, wanted: usize, pages: usize, cursor: &str) -> Result<Part<Selected>> {
        let mut part = self.page(cursor).await?;
        for _ in 1..pages {
            let Some(after) = part.next.as_ref().filter(|_| part.found.len() < wanted) else {
                break;
            };
            let page = self.page(after).await?;
            part.found.extend(page.found);
            part.next = page.next;
        }
        Ok(part)
    }

    async fn page(&self, after: &str) -> Result<Part<Selected>> {
        let Part { found, next } = match self.filter.targets {
            Targets::Instances | Targets::LiveInstances => self.instances(after).await?,
            Targets::Tasks { .. } => self.tasks(after).await?,
            Targets::FailedEffects => self.effects(after).await?,
        };
        let hashes = Vec::from_iter(found.iter().map(|(address, _)| address.hash));
        let tenant = &self.config.tenant;
        let candidates = self.store.bulk_candidates(tenant, &hashes).await?;
        let select = |(address, target): (Address, String)| {
            let candidate = candidates.get(&address.hash)?;
            let instance = &candidate.instance;
            if self.is_newer(candidate) || !self.filter.admits_instance(instance) {
                return None;
            }
            let workflow = self.config.workflows.get(&*address.workflow);
            let state = workflow.map_or(&*instance.state, |it| it.active.state_of(instance));
            Some(Selected {
                state: state.to_owned(),
                status: instance.status(),
                item: Item {
                    number: 0,
                    instance: address.hash,
                    target,
                    created_at: instance.created_at,
                },
                address,
            })
        };
        let found = found.into_iter().filter_map(select).collect();
        Ok(Part { found, next })
    }

    /// Whether the instance was made after the job began. Where the times cannot tell, as under a
    /// manual clock, the journal does.
    fn is_newer(&self, candidate: &Candidate) -> bool {
        let created_at = candidate.instance.created_at;
        match candidate.first_entry {
            Some(position) => created_at >= self.start.at && position > self.start.journal,
            None => created_at > self.start.at,
        }
    }

    fn selection(&self, status: Option<InstanceStatus>) -> Result<Selection<'_>> {
        let missing = || Error::internal("a selection of instances has no workflow");
        let (workflow, active) = self.filter.workflow.as_ref().ok_or_else(missing)?;
        Ok(Selection {
            tenant: &self.config.tenant,
            workflow,
            active,
            state: self.filter.state.as_deref(),
            status,
            prefix: None,
            conditions: &self.filter.conditions,
        })
    }

    async fn instances(&self, after: &str) -> Result<Part<(Address, String)>> {
        let selection = self.selection(self.filter.status)?;
        let page = self.store.select_keys(selection, after, PAGE).await?;
        let address = |key| Address::new(selection.tenant, selection.workflow, key);
        let found = page.keys.into_iter().map(address);
        Ok(Part {
            found: found.map(|address| (address, String::new())).collect(),
            next: page.next,
        })
    }

    /// A task that belongs to no instance finds no candidate, and so is left out.
    async fn tasks(&self, after: &str) -> Result<Part<(Address, String)>> {
        let Self { store, filter, .. } = self;
        let tenant = &self.config.tenant;
        let unfinished = TaskFilter {
            unfinished: true,
            task_type: filter.task_type.map(|wanted| wanted.as_str()),
            workflow: filter.workflow_name(),
            ..TaskFilter::default()
        };
        let cursor = PageCursor::After(after.to_owned());
        let page = store.tasks(tenant, unfinished, cursor, PAGE).await?;
        let has_more = page.is_cut || page.items.len() as u64 == PAGE;
        let last = page.items.last().filter(|_| has_more);
        let next = last.map(|(_, task)| task.id.0.clone());
        let mut found = Vec::new();
        for (address, task) in page.items {
            if task.created_at > self.start.at || !filter.admits_task(&task) {
                continue;
            }
            if filter.asks_about_effects() {
                let Some(id) = &task.effect else { continue };
                let effect = store.effect(tenant, id).await?;
                if !effect.is_some_and(|(_, effect, _)| filter.admits_effect_of_task(&effect)) {
                    continue;
                }
            }
            found.push((address, task.id.0));
        }
        Ok(Part { found, next })
    }

    async fn effects(&self, after: &str) -> Result<Part<(Address, String)>> {
        let failed = EffectFilter {
            status: Some(Status::Failed),
            connector: self.filter.connector.as_deref(),
            workflow: self.filter.workflow_name(),
            kind: self.filter.kind.as_deref(),
            reason: self.filter.reason,
        };
        let after = Some(after).filter(|after| !after.is_empty());
        let after = after.map(str::parse::<EffectPosition>).transpose();
        let after = after.map_err(|_| Error::internal("a job's cursor cannot be read"))?;
        let page = self
            .store
            .find_effects(&self.config.tenant, failed, after.as_ref(), false, PAGE)
            .await?;
        // An erasure drops a payload that names its person.
        let ids = Vec::from_iter(page.items.iter().map(|(_, effect)| effect.id.0.as_str()));
        let tenant = &self.config.tenant;
        let whole = self.store.effects_with_payloads(tenant, &ids).await?;
        let found = (page.items.into_iter())
            .filter(|(_, effect)| whole.contains(&effect.id.0))
            .filter(|(_, effect)| effect.declared_at <= self.start.at && effect.can_resend())
            .map(|(address, effect)| (address, effect.id.0));
        Ok(Part {
            found: found.collect(),
            next: page.next.map(|position| position.to_string()),
        })
    }
}
