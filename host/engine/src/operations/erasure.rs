//! Removing an instance, a workflow or a tenant.

use std::sync::Arc;

use stateward_base::{Address, Hash, Result};
use stateward_store::{
    Edit, Kind,
    subjects::{self, InstanceErasure},
};

use super::deploy::ConfigGuard;
use crate::{access::Caller, catalog::Config, engine::Engine, maintenance::collect_garbage};

/// Refused while an effect may have been applied, unless forced. False if there is nothing to erase.
pub async fn erase_instance(
    engine: &Engine,
    caller: &Caller,
    address: &Address,
    force: bool,
) -> Result<bool> {
    erase_unchanged(engine, caller, address, force, None).await
}

/// The same, and with a `stamp` only if the instance still has it.
pub async fn erase_unchanged(
    engine: &Engine,
    caller: &Caller,
    address: &Address,
    force: bool,
    stamp: Option<i64>,
) -> Result<bool> {
    let found = erase_one(engine, caller, address, force, stamp).await?;
    if found {
        // Its parents and children have messages on the agenda.
        engine.services.rescan(&address.tenant).await;
        engine.store().truncate_wal().await;
    }
    Ok(found)
}

/// The same for one of many. The caller rescans the agenda and truncates the WAL, once for all.
pub async fn erase_one(
    engine: &Engine,
    caller: &Caller,
    address: &Address,
    force: bool,
    stamp: Option<i64>,
) -> Result<bool> {
    erase_in_series(engine, caller, address, force, stamp, None).await
}

pub(crate) async fn erase_in_series(
    engine: &Engine,
    caller: &Caller,
    address: &Address,
    force: bool,
    stamp: Option<i64>,
    series: Option<Hash>,
) -> Result<bool> {
    let resource = format!("workflows/{}/instances", address.workflow);
    let erasure = InstanceErasure {
        force,
        stamp,
        series,
        audit: engine.audit_entry(caller, "erase", resource, named(engine, address)),
    };
    let now = engine.clock().now();
    let found = engine.store().erase_instance(address, erasure, now).await?;
    engine.instances.forget(address);
    Ok(found)
}

/// How the audit trail names an instance.
pub fn named(engine: &Engine, address: &Address) -> String {
    subjects::named(engine.store().instance_pseudonym(address))
}

/// Refused while the workflow has instances.
pub async fn delete_workflow(
    engine: &Engine,
    mut config: Arc<Config>,
    caller: &Caller,
    workflow: &str,
    guard: &ConfigGuard,
) -> Result<()> {
    let tenant = config.tenant.clone();
    loop {
        config.workflow(workflow)?;
        guard(&config)?;
        let audit = Edit::Audit(engine.audit_entry(
            caller,
            "delete",
            Kind::Workflow.path(workflow),
            String::new(),
        ));
        let hooks = Vec::from_iter(config.hooks.keys().cloned());
        let services = engine.services.clone();
        let name = workflow.to_owned();
        let delete = async move {
            services
                .store
                .delete_workflow(&config.tenant, config.epoch, &name, vec![audit])
                .await
        };
        if engine.catalog.change(&tenant, delete).await? {
            let now = engine.clock().now();
            for hook in hooks {
                engine
                    .store()
                    .withdraw_delivery_tasks(&tenant, &hook, now)
                    .await?;
            }
            return collect_garbage(&engine.services).await;
        }
        config = engine.catalog.current(&tenant).await?;
    }
}

/// Refused if `check` fails, and unless forced while an effect may have been applied.
pub async fn erase_tenant_if(
    engine: &Engine,
    tenant: &str,
    force: bool,
    check: impl Fn(&Config) -> Result<()>,
) -> Result<()> {
    loop {
        let config = engine.catalog.current(tenant).await?;
        check(&config)?;
        let services = engine.services.clone();
        let begin = async move {
            let store = &services.store;
            store
                .begin_erasing_tenant(&config.tenant, config.epoch, force)
                .await
        };
        if engine.catalog.change(tenant, begin).await? {
            break;
        }
    }
    engine.instances.forget_all();
    collect_garbage(&engine.services).await
}
