//! What is held about a person: the dry run of their erasure.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{Address, Error, Hash, Result};
use stateward_connect::connector::mail_address;
use stateward_rules::{Time, name};
use stateward_store::{
    Store,
    subjects::{Person, ScanCursor},
};

use super::{deliveries, report::MOST_LISTED};
use crate::{catalog::Config, engine::Engine};

const COUNTED_AT_ONCE: u64 = 1000;

/// What is held about a person, and would be erased.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SubjectView")]
#[non_exhaustive]
pub struct Inventory {
    /// How many instances are about them.
    pub total: u64,
    /// Up to 100 of those.
    pub instances: Vec<HeldInstance>,
    /// Their contact, under each spelling that has one.
    pub contacts: Vec<HeldContact>,
    /// The subjects of the people in the directory who have the value as subject or mail address.
    #[serde(default)]
    pub people: Vec<String>,
    /// How many queued or kept deliveries have the value.
    pub total_deliveries: u64,
    /// Up to 100 of those.
    pub deliveries: Vec<HeldDelivery>,
    /// An index is still being filled, so there may be more instances. An erasure waits for it.
    pub indexing: bool,
}

/// An instance that is about a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HeldInstance {
    /// Its workflow.
    pub workflow: String,
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    pub status: String,
    /// How many steps its history has.
    pub steps: u64,
    /// How many effects it has.
    pub effects: u64,
    /// How many tasks it has.
    pub tasks: u64,
    /// How many events are queued or held.
    pub events: u64,
    /// The id of an effect in doubt, which holds it back unless the erasure is forced.
    pub in_doubt: Option<String>,
}

/// A person's contact.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HeldContact {
    /// Its key.
    pub key: String,
    /// The names of its facts.
    pub facts: Vec<String>,
}

/// A delivery that has not been taken.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HeldDelivery {
    /// Its hook.
    pub hook: String,
    /// Its event's id, if the hook found one.
    pub event: Option<String>,
    /// `queued` or `kept`.
    pub status: String,
    /// When it came.
    pub received_at: Time,
}

/// The error does not quote the value.
pub(super) fn person(value: &str) -> Result<Person> {
    for text in [value, value.trim()] {
        name::check_key("value that names the person", text).map_err(Error::invalid)?;
    }
    Ok(Person::new(value))
}

pub(super) async fn instances_about(
    store: &Store,
    config: &Config,
    value: &str,
    after: Option<Hash>,
    limit: u64,
) -> Result<Vec<Address>> {
    let workflows = Vec::from_iter(config.workflows.keys().map(String::as_str));
    store
        .instances_about(&config.tenant, &workflows, value, after, limit)
        .await
}

/// The subjects of those in the directory whom the value names.
pub(super) fn people_named(config: &Config, person: &Person) -> Vec<String> {
    // The directory has a domain in its ASCII form.
    let address = mail_address("value", person.normal()).map(|it| Person::new(&it));
    let is_named = |text: &String| person.is(text) || address.as_ref().is_ok_and(|it| it.is(text));
    let people = config.people.iter();
    let named = people.filter(|(subject, it)| is_named(subject) || it.email.iter().any(is_named));
    named.map(|(subject, _)| subject.clone()).collect()
}

pub async fn inventory(engine: &Engine, config: &Config, value: &str) -> Result<Inventory> {
    let person = person(value)?;
    let store = engine.store();
    let tenant = &*config.tenant;
    let mut inventory = Inventory {
        indexing: store.is_indexing_subjects(tenant).await?,
        people: people_named(config, &person),
        ..Inventory::default()
    };
    for address in all_instances(store, config, value, &person).await? {
        inventory.total += 1;
        if inventory.instances.len() < MOST_LISTED {
            inventory
                .instances
                .extend(held_instance(store, &address).await?);
        }
    }
    inventory.add_deliveries(store, tenant, &person).await?;
    for key in store.contact_keys(tenant, &person).await? {
        let facts = store.contact(tenant, &key).await?.unwrap_or_default();
        let facts = facts.into_keys().collect();
        inventory.contacts.push(HeldContact { key, facts });
    }
    Ok(inventory)
}

/// By workflow and key.
async fn all_instances(
    store: &Store,
    config: &Config,
    value: &str,
    person: &Person,
) -> Result<impl Iterator<Item = Address>> {
    let tenant = config.tenant.clone();
    let names = |address: Address| (address.workflow, address.key);
    let mut all = BTreeSet::new();
    let mut after = None;
    loop {
        let found = instances_about(store, config, value, after, COUNTED_AT_ONCE).await?;
        let is_last = (found.len() as u64) < COUNTED_AT_ONCE;
        after = found.last().map(|address| address.hash);
        all.extend(found.into_iter().map(names));
        if is_last {
            break;
        }
    }
    let mut cursor = ScanCursor::default();
    while let Some((found, next)) = store.unindexed_instances(&tenant, person, &cursor).await? {
        all.extend(found.into_iter().map(names));
        cursor = next;
    }
    let address = move |(workflow, key)| Address::new(tenant.clone(), workflow, key);
    Ok(all.into_iter().map(address))
}

impl Inventory {
    async fn add_deliveries(&mut self, store: &Store, tenant: &str, person: &Person) -> Result<()> {
        let mut cursor = ScanCursor::default();
        while let Some((found, next)) =
            deliveries::next_page(store, tenant, person, &cursor).await?
        {
            self.total_deliveries += found.len() as u64;
            for delivery in found.into_iter().take(MOST_LISTED - self.deliveries.len()) {
                self.deliveries.push(HeldDelivery {
                    hook: delivery.hook,
                    event: delivery.record.id,
                    status: if delivery.is_kept { "kept" } else { "queued" }.to_owned(),
                    received_at: delivery.record.received_at,
                });
            }
            cursor = next;
        }
        Ok(())
    }
}

async fn held_instance(store: &Store, address: &Address) -> Result<Option<HeldInstance>> {
    let Some(parts) = store.parts(address).await? else {
        return Ok(None);
    };
    Ok(Some(HeldInstance {
        workflow: address.workflow.to_string(),
        key: address.key.to_string(),
        state: parts.state,
        status: parts.status,
        steps: parts.steps,
        effects: parts.effects,
        tasks: parts.tasks,
        events: parts.waiting,
        in_doubt: store.effect_in_doubt(address).await?.map(|it| it.id),
    }))
}
