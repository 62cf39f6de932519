//! The figures of the last hours, for charts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::operations::health::{self, PERIOD, ResourceKind, Sample};
use stateward_rules::{Span, Time};

use crate::{Result, Tenant};

/// The last six hours, over all hosts. Each list has a number for each period, oldest first, and
/// the last period is still under way.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HealthHistory {
    /// When the first period began.
    pub from: Time,
    /// How long each is.
    pub period: Span,
    /// Events applied.
    pub steps: Vec<u64>,
    /// Calls to connectors and sources that failed.
    pub failed_calls: Vec<u64>,
    /// Effects that ended as `failed`.
    pub failed_effects: Vec<u64>,
    /// The sum of the most that waited for each resource.
    pub waiting: Vec<u64>,
    /// By path, such as `connectors/pay`. One that has only zeros is left out.
    pub resources: BTreeMap<String, ResourceHistory>,
}

/// One resource's part of a [`HealthHistory`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ResourceHistory {
    /// Calls that were answered, or a workflow's steps.
    pub done: Vec<u64>,
    /// Calls that failed, or a workflow's effects that did.
    pub failed: Vec<u64>,
    /// The most that was seen waiting.
    pub waiting: Vec<u64>,
}

impl Tenant {
    /// What its resources did in the last six hours, and how much waited for them.
    pub async fn health_history(&self) -> Result<HealthHistory> {
        let found = health::history(&self.engine, &*self.config().await?).await?;
        let zeros = || vec![0; found.periods];
        let mut history = HealthHistory {
            from: found.from,
            period: PERIOD,
            steps: zeros(),
            failed_calls: zeros(),
            failed_effects: zeros(),
            waiting: zeros(),
            resources: BTreeMap::new(),
        };
        for (path, samples) in found.samples {
            let series = |figure: fn(&Sample) -> u64| samples.iter().map(figure).collect();
            let resource = ResourceHistory {
                done: series(|sample| sample.done),
                failed: series(|sample| sample.failed),
                waiting: series(|sample| sample.waiting),
            };
            add(&mut history.waiting, &resource.waiting);
            if ResourceKind::Workflow.name_in(&path).is_some() {
                add(&mut history.steps, &resource.done);
                add(&mut history.failed_effects, &resource.failed);
            } else {
                add(&mut history.failed_calls, &resource.failed);
            }
            history.resources.insert(path, resource);
        }
        Ok(history)
    }
}

fn add(sums: &mut [u64], series: &[u64]) {
    for (sum, number) in sums.iter_mut().zip(series) {
        *sum += number;
    }
}
