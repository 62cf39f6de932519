//! Reading a tenant's health, now and over the last hours.

mod try_now;

use std::collections::BTreeMap;

use stateward_base::Result;
use stateward_rules::Time;
pub use stateward_store::overview::Sample;
pub use try_now::{Tried, try_now};

pub use crate::observe::{
    activity::PERIOD,
    condition::{Condition, ResourceKind},
};
use crate::{
    catalog::Config,
    engine::Engine,
    health::{self, HISTORY, MOST_COUNTED},
    observe::{activity::period_of, tenant_metrics},
};

/// A sample for each [`PERIOD`] from `from`, by the path of each resource that has any.
pub struct History {
    pub from: Time,
    pub periods: usize,
    pub samples: BTreeMap<String, Vec<Sample>>,
}

/// Ordered by kind and name.
pub async fn conditions(engine: &Engine, config: &Config) -> Result<Vec<Condition>> {
    write_counts(engine, config).await;
    let mut conditions = health::survey(&engine.services, config, MOST_COUNTED).await?;
    let census = engine.metrics().census.borrow();
    for condition in conditions
        .iter_mut()
        .filter(|it| it.waiting >= MOST_COUNTED)
    {
        let key = (config.tenant.to_string(), condition.path());
        let counted = census.as_ref().and_then(|census| census.large.get(&key));
        condition.waiting = condition.waiting.max(counted.copied().unwrap_or_default());
    }
    Ok(conditions)
}

/// The same, in the OpenMetrics text format.
pub async fn metrics(engine: &Engine, config: &Config) -> Result<String> {
    let conditions = conditions(engine, config).await?;
    let now = engine.clock().now();
    Ok(tenant_metrics(&config.tenant, &conditions, now))
}

pub async fn history(engine: &Engine, config: &Config) -> Result<History> {
    write_counts(engine, config).await;
    let from = period_of(engine.clock().now()).before(HISTORY) + PERIOD;
    let periods = (HISTORY.millis() / PERIOD.millis()) as usize;
    let mut samples = BTreeMap::<String, Vec<Sample>>::new();
    for (at, path, sample) in engine.store().samples(&config.tenant, from).await? {
        let empty = || vec![Sample::default(); periods];
        let position = (at.since(from).millis() / PERIOD.millis()) as usize;
        if position < periods {
            samples.entry(path).or_insert_with(empty)[position] = sample;
        }
    }
    Ok(History {
        from,
        periods,
        samples,
    })
}

/// So that an answer has all that this host has seen. A database that takes no writes can still be
/// read.
async fn write_counts(engine: &Engine, config: &Config) {
    let tenant = &config.tenant;
    engine.delivery_counts.write(tenant).await.ok();
    let activity = &engine.metrics().activity;
    let now = engine.clock().now();
    activity.write(engine.store(), Some(tenant), now).await.ok();
}
