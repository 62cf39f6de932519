//! Whether anything is wrong. `survey` answers that for one tenant. In the background each host
//! surveys all that have anything to report, for the metrics and the charts.

mod inputs;
mod survey;

use std::{sync::Arc, time::Duration};

use stateward_base::{ErrorKind, Result};
use stateward_rules::Span;
pub use survey::survey;
use tokio::time::Instant;

use crate::{
    instances::{Environment, Instances},
    observe::{activity::PERIOD, condition::Census},
    services::Services,
};

/// How far back the charts go.
pub const HISTORY: Span = Span::hours(6);
/// A request counts no further than this. It takes larger counts from the census.
pub const MOST_COUNTED: u64 = 10_000;
const INTERVAL: Duration = Duration::from_secs(5);
/// A census is followed by a rest this many times as long, so a huge backlog makes it rarer, and
/// not the database slower.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(30);

pub fn start(instances: Arc<Instances>) {
    let environment = instances.environment.clone();
    let services = environment.services.clone();
    let spawner = &services.spawner;
    spawner.spawn_until_stopped(keep_census(environment));
    spawner.spawn_until_stopped(keep_pruning(services.clone()));
    spawner.spawn(keep_writing(services.clone()));
}

async fn keep_census(environment: Arc<Environment>) {
    loop {
        let started = Instant::now();
        let census = take_census(&environment).await;
        let census = census.inspect_err(|error| tracing::debug!("health is not known: {error}"));
        let metrics = &environment.services.metrics;
        metrics.census.send_replace(census.ok());
        tokio::time::sleep((started.elapsed() * REST).clamp(INTERVAL, LONGEST_REST)).await;
    }
}

async fn take_census(environment: &Environment) -> Result<Census> {
    let services = &*environment.services;
    let now = services.clock.now();
    let rejected_after = services.clock.real_now().before(inputs::REJECTION_COUNTS);
    let mut census = Census::default();
    for tenant in services
        .store
        .tenants_to_survey(now, rejected_after)
        .await?
    {
        let config = match environment.catalog.current(&tenant).await {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            config => config?,
        };
        for condition in survey(services, &config, u64::MAX).await? {
            let totals = census.totals.entry(condition.kind).or_default();
            totals.add(&condition, now);
            let waiting = condition.waiting;
            if waiting > 0 {
                let activity = &services.metrics.activity;
                activity.note(&config.tenant, condition.path(), |tally| {
                    tally.sample.waiting = tally.sample.waiting.max(waiting);
                });
            }
            if waiting >= MOST_COUNTED {
                census
                    .large
                    .insert((tenant.clone(), condition.path()), waiting);
            }
        }
    }
    Ok(census)
}

/// Writes once more as the host stops.
async fn keep_writing(services: Arc<Services>) {
    let Services { spawner, store, .. } = &*services;
    while !spawner.is_stopping() {
        spawner.pause(INTERVAL).await;
        let write = services
            .metrics
            .activity
            .write(store, None, services.clock.now());
        let give_up = async {
            spawner.stopping().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        tokio::select! {
            biased;
            written = write => if let Err(error) = written {
                tracing::debug!("a few seconds are missing from the charts: {error}");
            },
            () = give_up => {}
        }
    }
}

async fn keep_pruning(services: Arc<Services>) {
    loop {
        let before = services.clock.now().before(HISTORY);
        let real_now = services.clock.real_now();
        if let Err(error) = services.store.prune_samples(before, real_now).await {
            tracing::debug!("old samples will be removed later: {error}");
        }
        tokio::time::sleep(PERIOD.into()).await;
    }
}
