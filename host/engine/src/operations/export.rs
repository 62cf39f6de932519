//! All that a guest was given when it blocked its instance.

use std::sync::Arc;

use stateward_base::{Address, Error, Result, guest::FetchedFacts};
use stateward_rules::{Cause, Evidence, Json, Snapshot, Stall, Time, Waiting};

pub use crate::failed_call::ReadRecord;
use crate::{catalog::Config, engine::Engine, failed_call};

pub struct Export {
    /// As the guest found it.
    pub snapshot: Snapshot,
    pub stall: Stall,
    pub event: Waiting,
    pub data: Json,
    pub now: Time,
    pub seed: [u8; 32],
    pub records: Vec<ReadRecord>,
    /// Reads that were not kept, and give something else now.
    pub changed: Vec<Evidence>,
}

/// `snapshot` has caught up with the active version.
pub async fn export(
    engine: &Engine,
    config: &Config,
    address: &Address,
    snapshot: &Snapshot,
) -> Result<Export> {
    let not_blocked = || {
        Error::conflict(
            "the instance is not blocked by a fault of its guest, so no step has failed",
        )
    };
    let instance = &snapshot.instance;
    let stall = instance.stall.as_deref();
    let stall = stall.filter(|it| instance.is_blocked() && it.reason.code != Cause::Loop);
    let (stall, event) = stall.zip(snapshot.inbox.front()).ok_or_else(not_blocked)?;
    let data = match snapshot.instance.group_event_data(event) {
        Some(data) => Some(data),
        None => engine.store().event_data(address, event.number).await?,
    };
    let now = stall.call.as_ref().map_or(stall.since, |call| call.now);
    let kept = stall.call.as_ref();
    let kept = kept.and_then(|call| failed_call::open(engine.vault(), address, call));
    let evidence = stall.task.as_ref().map_or(&[][..], |task| &task.evidence);
    let (records, changed) = match kept {
        Some(records) => (records, Vec::new()),
        None => read_again(engine, config, &address.workflow, evidence).await?,
    };
    let active = &config.workflow(&address.workflow)?.active;
    Ok(Export {
        snapshot: snapshot.for_step(active, now).into_owned(),
        stall: stall.clone(),
        event: event.clone(),
        data: data.ok_or_else(not_blocked)?,
        now,
        seed: engine.services.seed(address, &event.id),
        records,
        changed,
    })
}

async fn read_again(
    engine: &Engine,
    config: &Config,
    workflow: &str,
    evidence: &[Evidence],
) -> Result<(Vec<ReadRecord>, Vec<Evidence>)> {
    let mut facts = FetchedFacts::new();
    let mut changed = Vec::new();
    for read in evidence {
        let Evidence { source, key, .. } = read;
        let fact = engine.sources.fetch(config, workflow, source, key).await?;
        changed.extend((!read.holds(&fact)).then(|| read.clone()));
        facts.insert((source.clone(), key.clone()), Arc::new(fact));
    }
    Ok((failed_call::read_records(evidence, &facts), changed))
}
