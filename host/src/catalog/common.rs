//! The sources and connectors that every tenant has: those that the embedding program registered, and those
//! that the operator configured. Either kind comes before a tenant's own, so no tenant can stand in for one.

use std::{collections::BTreeMap, sync::Arc};

use super::Config;
use crate::{
    connector::Courier,
    source::Reader,
    store::{COMMON, Kind},
};

/// What the embedding program has implemented itself.
#[derive(Default)]
pub struct Registered {
    pub sources: BTreeMap<String, Arc<dyn Reader>>,
    pub connectors: BTreeMap<String, Arc<dyn Courier>>,
}

impl Config {
    /// Whether this is the operator's configuration, and no tenant's.
    pub fn is_common(&self) -> bool {
        &*self.tenant == COMMON
    }

    /// Whose source or connector of this name is in force, and so whose secrets it opens.
    pub fn owner(&self, kind: Kind, name: &str) -> &Self {
        self.common.as_deref().filter(|common| common.record(kind, name).is_some()).unwrap_or(self)
    }

    /// Whether one of this name would never be used.
    pub(super) fn is_outranked(&self, kind: Kind, name: &str) -> bool {
        let is_registered = match kind {
            Kind::Source => self.registered.sources.contains_key(name),
            Kind::Connector => self.registered.connectors.contains_key(name),
            _ => return false,
        };
        is_registered || self.owner(kind, name).tenant != self.tenant
    }
}
