//! Whether anything is wrong in a tenant, and trying it again.

mod history;

pub use history::{HealthHistory, ResourceHistory};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    ErrorKind,
    word::{self, Word},
};
use stateward_engine::operations::health::{self, Condition, ResourceKind};
use stateward_rules::{Time, name};

use crate::{Error, Result, Tenant};

/// How each of a tenant's resources is doing. Each list is ordered by name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HealthView {
    /// `failing` if any resource is, or else `paused` if any is or sending is held, or else `ok`.
    #[serde(deserialize_with = "word::one")]
    pub state: Word,
    /// Whether the host holds all effects after a restore.
    pub sending_held: bool,
    /// Its own and the common ones, and any other that effects wait for.
    pub connectors: Vec<ResourceHealth>,
    /// Likewise.
    pub sources: Vec<ResourceHealth>,
    /// Its hooks.
    pub hooks: Vec<ResourceHealth>,
    /// Its schedules.
    pub schedules: Vec<ResourceHealth>,
    /// Its workflows.
    pub workflows: Vec<ResourceHealth>,
}

/// How one connector, source, hook, schedule or workflow is doing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ResourceHealth {
    /// Its name.
    pub name: String,
    /// `ok`, `failing` or `paused`.
    #[serde(deserialize_with = "word::one")]
    pub state: Word,
    /// How many effects, instances, deliveries or runs wait for it. A wait for an approval, a
    /// window, a later time or a limit does not count.
    pub waiting: u64,
    /// How many of those are effects in doubt that only a person can resolve.
    pub needs_human: u64,
    /// When it began to fail or was paused. Otherwise, since when the oldest work has waited.
    pub since: Option<Time>,
    /// The latest error of the work that waits.
    pub last_error: Option<LastError>,
}

/// Why work waits.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LastError {
    /// When it happened.
    pub at: Time,
    /// Its code, such as `connector_unavailable`.
    pub reason: String,
    /// The same, as a sentence.
    pub detail: String,
}

/// What came of trying a resource now. Its health shows how that goes on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tried {
    /// How much was waiting.
    pub waiting: u64,
    /// Whether there was more than one request takes on. Ask again for the rest.
    pub more: bool,
}

impl Tenant {
    /// How its connectors, sources, hooks, schedules and workflows are doing, over all hosts.
    pub async fn health(&self) -> Result<HealthView> {
        let conditions = health::conditions(&self.engine, &*self.config().await?).await?;
        let of_kind = |kind| {
            let found = conditions.iter().filter(|it| it.kind == kind);
            found.map(view).collect()
        };
        let any_is = |state| conditions.iter().any(|it| it.state.as_str() == state);
        let sending_held = self.engine.restores.loss().is_some_and(|it| it.is_held());
        Ok(HealthView {
            state: if any_is("failing") {
                "failing"
            } else if any_is("paused") || sending_held {
                "paused"
            } else {
                "ok"
            },
            sending_held,
            connectors: of_kind(ResourceKind::Connector),
            sources: of_kind(ResourceKind::Source),
            hooks: of_kind(ResourceKind::Hook),
            schedules: of_kind(ResourceKind::Schedule),
            workflows: of_kind(ResourceKind::Workflow),
        })
    }

    /// The same figures in the OpenMetrics text format, with a series for each resource.
    pub async fn health_metrics(&self) -> Result<String> {
        health::metrics(&self.engine, &*self.config().await?).await
    }

    /// Has what waits for a resource go on at once. `resource` is its path, such as
    /// `connectors/pay`. Effects pass the gate as always, and none in doubt is resolved.
    pub async fn try_now(&self, resource: &str) -> Result<Tried> {
        let config = self.config().await?;
        let (kind, name) = parse(resource)?;
        let tried = health::try_now(&self.engine, &config, &self.caller, kind, name).await?;
        Ok(Tried {
            waiting: tried.waiting,
            more: tried.more,
        })
    }
}

fn parse(resource: &str) -> Result<(ResourceKind, &str)> {
    let mut kinds = ResourceKind::ALL.into_iter();
    let found = kinds.find_map(|kind| Some((kind, kind.name_in(resource)?)));
    found.ok_or_else(|| {
        let paths = ResourceKind::ALL.map(|kind| kind.path("NAME"));
        let detail = format!(
            "{} cannot be tried; name one of {}",
            name::quote(resource),
            name::list(paths)
        );
        Error::new(ErrorKind::NotFound, detail)
    })
}

fn view(condition: &Condition) -> ResourceHealth {
    ResourceHealth {
        name: condition.name.clone(),
        state: condition.state.as_str(),
        waiting: condition.waiting,
        needs_human: condition.needs_human,
        since: condition.since,
        last_error: condition.error.clone().map(|error| LastError {
            at: error.at,
            reason: error.reason,
            detail: error.detail,
        }),
    }
}
