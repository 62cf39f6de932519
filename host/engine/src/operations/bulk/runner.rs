//! Runs the jobs. On each host a tenant has one worker, which takes turns at its jobs in order, so
//! that many jobs weigh no more on live traffic than one.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use stateward_base::Result;
use stateward_rules::Span;
use tokio::{task::JoinHandle, time::timeout};

use super::turn;
use crate::engine::Engine;

/// How often a host looks for jobs that were started elsewhere, or had to wait.
const POLL: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_secs(60);
/// How long a job is kept after it has ended.
const KEPT: Span = Span::days(30);

/// A host without workers runs no job.
pub fn start(engine: &Arc<Engine>) {
    let services = &engine.services;
    if services.wakeups.has_scheduler() {
        services.spawner.spawn_until_stopped(poll(engine.clone()));
        services.spawner.spawn_until_stopped(sweep(engine.clone()));
    }
}

async fn poll(engine: Arc<Engine>) {
    let mut workers: BTreeMap<String, JoinHandle<()>> = BTreeMap::new();
    loop {
        // The host's other background work reports a database that is down.
        let tenants = engine.store().tenants_with_bulk_jobs().await;
        workers.retain(|_, worker| !worker.is_finished());
        for tenant in tenants.unwrap_or_default() {
            workers.entry(tenant).or_insert_with_key(|tenant| {
                let work = work(engine.clone(), tenant.clone());
                engine.services.spawner.spawn(Box::pin(work))
            });
        }
        timeout(POLL, engine.bulk_alarm.notified()).await.ok();
    }
}

/// Goes on until none of the tenant's jobs can. A shutdown lets the turn store its counts.
async fn work(engine: Arc<Engine>, tenant: String) {
    while round(&engine, &tenant).await.unwrap_or(false) {}
}

/// False if no job went on.
async fn round(engine: &Engine, tenant: &str) -> Result<bool> {
    let spawner = &engine.services.spawner;
    let mut has_advanced = false;
    for job in engine.store().running_bulk_jobs(tenant).await? {
        if spawner.is_stopping() {
            return Ok(false);
        }
        match turn::take(engine, tenant, job).await {
            Ok(Some(rest)) => {
                has_advanced = true;
                spawner.pause(rest).await;
            }
            Ok(None) => {}
            Err(error) => tracing::warn!("a job's turn failed, and will be taken again: {error}"),
        }
    }
    Ok(has_advanced)
}

async fn sweep(engine: Arc<Engine>) {
    let clock = engine.clock();
    loop {
        let manual_time = clock.manual_time();
        let horizon = clock.now().before(KEPT);
        engine.store().sweep_bulk_jobs(horizon).await.ok();
        timeout(SWEEP, clock.moved_from(manual_time)).await.ok();
    }
}
