//! The parts of a running host. Handles and workers share one `Engine`, and reach each other through it.

use std::sync::{Arc, Weak};

use stateward_rules::{Context, Hosting};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Error, Result,
    address::Address,
    catalog::{Catalog, Config, Deployed},
    chain::Chains,
    clock::Clock,
    egress::Egress,
    observe::{Metrics, trace::Tracer},
    restore::RestoreGuard,
    sandbox::Sandbox,
    schedule::Lanes,
    step::Mailboxes,
    store::Store,
    vault::Vault,
};

pub struct Engine {
    pub this: Weak<Self>,
    pub store: Store,
    pub clock: Clock,
    pub sandbox: Sandbox,
    pub vault: Vault,
    pub egress: Egress,
    pub catalog: Catalog,
    pub mailboxes: Mailboxes,
    pub lanes: Lanes,
    pub restores: RestoreGuard,
    pub chains: Chains,
    pub metrics: Metrics,
    pub tracer: Tracer,
    /// Goes into each step's seed, so that nobody outside can work out a guest's random numbers.
    pub salt: String,
    /// What a graceful shutdown waits for.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
}

impl Engine {
    /// For work that outlives its caller.
    pub fn shared(&self) -> Result<Arc<Self>> {
        self.this.upgrade().ok_or_else(Error::stopping)
    }

    pub fn hosting<'a>(&'a self, config: &'a Config, address: &'a Address) -> Option<Hosting<'a>> {
        let scope = [&self.salt, &*config.incarnation, &address.workflow, &address.key];
        Some(Hosting { scope, restore: self.last_restore() })
    }

    /// What the rules need around an input, as of now.
    pub fn context<'a>(&self, config: &'a Config, workflow: &'a Deployed) -> Context<'a> {
        Context {
            workflow: &workflow.active,
            limits: &config.limits,
            now: self.clock.now(),
            real_now: self.clock.real_now(),
            entropy: rand::random(),
            is_revoked: &*config.is_revoked,
        }
    }
}
