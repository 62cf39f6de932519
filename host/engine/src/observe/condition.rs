//! How one resource is doing, and the same figures as metrics.

use std::{collections::BTreeMap, sync::atomic::AtomicU64, time::Duration};

use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use stateward_rules::{Span, Time};
use stateward_store::overview::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceKind {
    Connector,
    Source,
    Hook,
    Schedule,
    Workflow,
}

impl ResourceKind {
    pub const ALL: [Self; 5] = [
        Self::Connector,
        Self::Source,
        Self::Hook,
        Self::Schedule,
        Self::Workflow,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Connector => "connector",
            Self::Source => "source",
            Self::Hook => "hook",
            Self::Schedule => "schedule",
            Self::Workflow => "workflow",
        }
    }

    /// What one of this kind does.
    pub fn work(self) -> &'static str {
        match self {
            Self::Connector => "effects",
            Self::Source => "reads",
            Self::Hook => "deliveries",
            Self::Schedule => "runs",
            Self::Workflow => "steps",
        }
    }

    /// As tasks and the audit trail name one.
    pub fn path(self, name: &str) -> String {
        format!("{}s/{name}", self.as_str())
    }

    pub fn name_in(self, path: &str) -> Option<&str> {
        path.strip_prefix(self.as_str())?.strip_prefix("s/")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ok,
    Failing,
    Paused,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failing => "failing",
            Self::Paused => "paused",
        }
    }
}

pub struct Condition {
    pub kind: ResourceKind,
    pub name: String,
    pub state: State,
    pub waiting: u64,
    /// How much of `waiting` is effects in doubt that only a person can resolve.
    pub needs_human: u64,
    /// When it began to fail or was paused. Otherwise, since when the oldest work has waited.
    pub since: Option<Time>,
    pub error: Option<Failure>,
}

impl Condition {
    pub fn ok(kind: ResourceKind, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            state: State::Ok,
            waiting: 0,
            needs_human: 0,
            since: None,
            error: None,
        }
    }

    pub fn path(&self) -> String {
        self.kind.path(&self.name)
    }
}

/// The figures of any number of resources.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    failing: i64,
    paused: i64,
    waiting: i64,
    longest_failing: Span,
}

impl Totals {
    pub fn add(&mut self, condition: &Condition, now: Time) {
        let is_failing = condition.state == State::Failing;
        self.failing += i64::from(is_failing);
        self.paused += i64::from(condition.state == State::Paused);
        self.waiting = self.waiting.saturating_add_unsigned(condition.waiting);
        if let Some(since) = condition.since.filter(|_| is_failing) {
            self.longest_failing = self.longest_failing.max(now.since(since));
        }
    }
}

/// What this host found when it last looked at every tenant.
#[derive(Default)]
pub struct Census {
    pub totals: BTreeMap<ResourceKind, Totals>,
    /// The counts that are too large for a request to make, by tenant and path.
    pub large: BTreeMap<(String, String), u64>,
}

pub type Labels = Vec<(&'static str, String)>;

/// Adds the gauges whose names begin with `prefix`, with a series for each of `all`.
pub fn register(
    registry: &mut Registry,
    prefix: &str,
    all: impl Iterator<Item = (Labels, Totals)>,
) {
    let [failing, paused, waiting] = [(); 3].map(|()| Family::<Labels, Gauge>::default());
    let seconds = Family::<Labels, Gauge<f64, AtomicU64>>::default();
    for (labels, totals) in all {
        failing.get_or_create(&labels).set(totals.failing);
        paused.get_or_create(&labels).set(totals.paused);
        waiting.get_or_create(&labels).set(totals.waiting);
        let longest = Duration::from(totals.longest_failing).as_secs_f64();
        seconds.get_or_create(&labels).set(longest);
    }
    let registry = registry.sub_registry_with_prefix(prefix);
    registry.register("failing", "Resources that are failing", failing);
    registry.register("paused", "Resources that are paused", paused);
    registry.register("waiting", "Work that waits for them", waiting);
    let help = "How long the oldest failure has lasted";
    registry.register("failing_seconds", help, seconds);
}
