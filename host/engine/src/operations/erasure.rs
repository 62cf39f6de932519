//! Removing an instance, a workflow or a tenant.

use std::sync::Arc;

use stateward_base::{Address, Result};
use stateward_store::{Edit, Kind};

use crate::{access::Caller, catalog::Config, engine::Engine, maintenance::collect_garbage};

/// Refused while an effect may have been applied, unless forced. False if there is nothing to erase.
pub async fn erase_instance(
    engine: &Engine,
    caller: &Caller,
    address: &Address,
    force: bool,
) -> Result<bool> {
    // The key may be the very thing that is to be forgotten.
    let resource = format!("workflows/{}/instances", address.workflow);
    let detail = format!("the one whose hash is {}", hex::encode(address.hash));
    let audit = engine.audit_entry(caller, "erase", resource, detail);
    let found = engine
        .store()
        .erase_instance(address, force, engine.clock().now(), audit)
        .await?;
    engine.instances.forget(address);
    if found {
        // Its parents and children have messages on the agenda.
        engine.services.rescan(&address.tenant).await;
        engine.store().truncate_wal().await;
    }
    Ok(found)
}

/// Refused while the workflow has instances.
pub async fn delete_workflow(
    engine: &Engine,
    mut config: Arc<Config>,
    caller: &Caller,
    workflow: &str,
) -> Result<()> {
    let tenant = config.tenant.clone();
    loop {
        config.workflow(workflow)?;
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

/// Refused while an effect may have been applied, unless forced.
pub async fn erase_tenant(engine: &Engine, config: &Config, force: bool) -> Result<()> {
    let services = engine.services.clone();
    let tenant = config.tenant.clone();
    let begin = async move { services.store.begin_erasing_tenant(&tenant, force).await };
    engine.catalog.change(&config.tenant, begin).await?;
    engine.instances.forget_all();
    collect_garbage(&engine.services).await
}
