//! Sending an event, trying one out, and asking what became of one.

use stateward_base::{Address, Error, Result};
use stateward_rules::{
    Changes, Decision, Event, EventOutcome, Machine, Provenance, Snapshot, name,
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{catalog::Config, engine::Engine, sent::Sent};

/// Returns once what became of the event is durable. `permit` is from the tenant's quota.
pub async fn send(
    engine: &Engine,
    address: &Address,
    event: Event,
    sender: &str,
    permit: OwnedSemaphorePermit,
) -> Result<Sent> {
    name::check_instance_key(&address.key).map_err(Error::invalid)?;
    if engine.services.spawner.is_stopping() {
        return Err(Error::stopping());
    }
    let config = engine.catalog.recent(&address.tenant).await?;
    // A repeat stores nothing, and its sender must learn that the event was taken.
    if let Err(full) = engine.check_storage(&config, 0).await
        && !Box::pin(was_taken(engine, address, &event.id)).await
    {
        return Err(full);
    }
    engine
        .instances
        .deliver(address, event, Provenance::sent_by(sender), Some(permit))
        .await
}

async fn was_taken(engine: &Engine, address: &Address, id: &str) -> bool {
    outcome(engine, address, id)
        .await
        .is_ok_and(|sent| sent.outcome != EventOutcome::Refused.as_str())
}

/// Runs the guest on an event with live facts, and commits nothing. The decision is there if the
/// guest ran.
pub async fn dry_run(
    engine: &Engine,
    config: &Config,
    address: &Address,
    event: Event,
) -> Result<(Sent, Option<Decision>)> {
    let _permit = config.quota.admit_event()?;
    engine.instances.dry_run(config, address, event).await
}

/// What became of the event with this id.
pub async fn outcome(engine: &Engine, address: &Address, id: &str) -> Result<Sent> {
    let loaded = engine.store().load(address, &[id], None).await?;
    let sent = loaded.handled(id).map(Sent::handled);
    sent.ok_or_else(|| Error::not_found("event", id))
}

/// Brings a stored instance up to the active version, as its next event will find it.
pub fn upgrade_snapshot(
    engine: &Engine,
    config: &Config,
    workflow: &str,
    snapshot: &mut Snapshot,
) -> Result<()> {
    let context = config.rules_context(config.workflow(workflow)?, &engine.services);
    Machine::new(snapshot, &mut Changes::default(), context);
    Ok(())
}
