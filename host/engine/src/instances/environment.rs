//! What an instance's worker works with.

use std::sync::Arc;

use stateward_base::Address;
use stateward_rules::{Changes, Hosting, Machine, Snapshot};

use super::reads::KeptFacts;
use crate::{
    catalog::{Catalog, Config, Deployed},
    restore::RestoreGuard,
    services::Services,
    shadows::Shadows,
    sources::Sources,
    watches::Watches,
};

pub struct Environment {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub sources: Arc<Sources>,
    pub restores: Arc<RestoreGuard>,
    pub kept_facts: KeptFacts,
    pub watches: Arc<Watches>,
    pub shadows: Arc<Shadows>,
}

/// One instance, under one configuration.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub environment: &'a Environment,
    pub address: &'a Address,
    pub config: &'a Config,
    pub workflow: &'a Deployed,
}

impl<'a> Scope<'a> {
    pub fn services(self) -> &'a Services {
        &self.environment.services
    }

    /// The rules, as of now, for changes that will be committed.
    pub fn machine<'b>(self, snapshot: &'b mut Snapshot, changes: &'b mut Changes) -> Machine<'b>
    where
        'a: 'b,
    {
        let Self {
            address, config, ..
        } = self;
        let hosting = Hosting {
            scope: [
                self.services().vault.salt(),
                &config.incarnation,
                &address.workflow,
                &address.key,
            ],
            restore: self.environment.restores.last_restore(),
            workflow: &address.workflow,
            pauses: &config.pauses,
        };
        Machine::hosted(
            snapshot,
            changes,
            config.rules_context(self.workflow, self.services()),
            hosting,
        )
    }

    /// The rules, as of now, for a check or a dry run.
    pub fn unhosted_machine<'b>(
        self,
        snapshot: &'b mut Snapshot,
        changes: &'b mut Changes,
    ) -> Machine<'b>
    where
        'a: 'b,
    {
        Machine::new(
            snapshot,
            changes,
            self.config.rules_context(self.workflow, self.services()),
        )
    }
}
