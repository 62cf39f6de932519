//! The sources and connectors that stay within the host. They are registered at start, as an
//! embedder's are.

mod chains;
mod child;
mod contacts;
mod events;
mod human;
mod notes;
mod terms;

use std::sync::{Arc, Weak};

use stateward_rules::{CHILD, CONTACTS, EVENTS, HUMAN, NOTES};

use self::{child::Child, contacts::Contacts, events::Events, human::Human, notes::Notes};
use crate::{catalog::Registered, instances::Instances, services::Services};

/// `instances` is weak, since it owns the catalog that will own these.
pub fn register(registered: &mut Registered, services: &Arc<Services>, instances: Weak<Instances>) {
    let contacts = Arc::new(Contacts(services.clone()));
    registered.sources.insert(CONTACTS.into(), contacts.clone());
    registered
        .sources
        .insert(NOTES.into(), Arc::new(Notes(services.clone())));
    registered.connectors.insert(CONTACTS.into(), contacts);
    let events = Arc::new(Events::new(services.clone(), instances));
    registered.connectors.insert(EVENTS.into(), events.clone());
    let services = services.clone();
    registered
        .connectors
        .insert(CHILD.into(), Arc::new(Child { services, events }));
    registered.connectors.insert(HUMAN.into(), Arc::new(Human));
}
