//! Prometheus metrics. In the host's, every label's values are its own words, so no tenant can add
//! a series.

use std::{sync::Arc, time::Duration};

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};
use stateward_rules::{Changes, EventOutcome, JournalRecord, Over, Span, Status, Time};
use stateward_store::{Backlog, Store};
use tokio::{sync::watch, time::Instant};

use super::{
    activity::Activity,
    condition::{self, Census, Condition, ResourceKind, Totals},
};
use crate::clock::Clock;

/// Anyone may scrape, so the database is asked no more often than this.
const BACKLOG_LASTS: Duration = Duration::from_secs(1);
const WAIT_FOR_BACKLOG: Duration = Duration::from_secs(3);

type Labelled<M, V = &'static str> = Family<[(&'static str, V); 1], M>;

/// What this host has done since it started.
pub struct Metrics {
    registry: Registry,
    steps: Labelled<Counter>,
    endings: Labelled<Counter>,
    attempts: Counter,
    limited: Labelled<Counter>,
    responses: Labelled<Counter, u16>,
    sending_held: Gauge,
    pub(crate) waiters: Gauge,
    commit_seconds: Histogram,
    guest_seconds: Histogram,
    pub(crate) activity: Arc<Activity>,
    /// `None` before the first, and after one that has failed.
    pub(crate) census: watch::Sender<Option<Census>>,
    /// The backlog's gauges as text, and when they were read.
    backlog: tokio::sync::Mutex<Option<(Instant, String)>>,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("stateward");
        let to = &mut registry;
        let seconds = |shortest| Histogram::new(exponential_buckets(shortest, 2.5, 14));
        let metrics = Self {
            steps: add(
                to,
                "steps",
                "Events dealt with, by outcome",
                Family::default(),
            ),
            endings: add(
                to,
                "effects_ended",
                "Effects that ended, by status",
                Family::default(),
            ),
            attempts: add(to, "attempts", "Attempts at effects", Counter::default()),
            limited: add(
                to,
                "limited",
                "Requests that a limit had no room for, by what followed",
                Family::default(),
            ),
            responses: add(
                to,
                "http_responses",
                "Answers of the API, by status",
                Family::default(),
            ),
            sending_held: add(
                to,
                "sending_held",
                "Whether effects are held after a restore",
                Gauge::default(),
            ),
            waiters: add(
                to,
                "waiters",
                "Waits and streams that are open",
                Gauge::default(),
            ),
            commit_seconds: add(
                to,
                "commit_seconds",
                "An instance's wait for a durable commit",
                seconds(1e-4),
            ),
            guest_seconds: add(to, "guest_seconds", "One call of a guest", seconds(2.5e-5)),
            activity: Arc::default(),
            census: watch::Sender::new(None),
            backlog: Default::default(),
            registry,
        };
        // A series that appears with its first event has no rate to alert on.
        for outcome in [
            EventOutcome::Applied,
            EventOutcome::Refused,
            EventOutcome::Skipped,
        ] {
            drop(
                metrics
                    .steps
                    .get_or_create(&[("outcome", outcome.as_str())]),
            );
        }
        for status in Status::ALL.iter().filter(|status| !status.is_open()) {
            drop(
                metrics
                    .endings
                    .get_or_create(&[("status", status.as_str())]),
            );
        }
        for over in Over::ALL {
            drop(metrics.limited.get_or_create(&[("over", over.as_str())]));
        }
        for status in [200, 500, 503] {
            drop(metrics.responses.get_or_create(&[("status", status)]));
        }
        metrics
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub(crate) fn committed(&self, changes: &Changes, attempts: u64, took: Duration) {
        self.commit_seconds.observe(took.as_secs_f64());
        self.attempts.inc_by(attempts);
        for entry in &changes.journal {
            match &entry.record {
                JournalRecord::Step(step) => self
                    .steps
                    .get_or_create(&[("outcome", step.outcome.as_str())])
                    .inc(),
                JournalRecord::Ending { status, .. } => self
                    .endings
                    .get_or_create(&[("status", status.as_str())])
                    .inc(),
                JournalRecord::Task { .. } => continue,
            };
        }
    }

    pub(crate) fn limited(&self, over: Over) {
        self.limited.get_or_create(&[("over", over.as_str())]).inc();
    }

    pub(crate) fn guest_ran(&self, took: Duration) {
        self.guest_seconds.observe(took.as_secs_f64());
    }

    pub fn answered(&self, status: u16) {
        self.responses.get_or_create(&[("status", status)]).inc();
    }

    /// Every metric, in the OpenMetrics text format.
    pub(crate) async fn expose(
        &self,
        store: &Store,
        clock: &Clock,
        is_sending_held: bool,
    ) -> String {
        self.sending_held.set(is_sending_held.into());
        let mut kept = self.backlog.lock().await;
        let backlog = match kept
            .take()
            .filter(|(read_at, _)| read_at.elapsed() < BACKLOG_LASTS)
        {
            Some(fresh) => fresh,
            None => {
                let backlog = store.backlog(clock.now(), clock.real_now());
                let backlog = tokio::time::timeout(WAIT_FOR_BACKLOG, backlog)
                    .await
                    .ok()
                    .and_then(Result::ok);
                let is_up = backlog.is_some();
                let mut registry = gauges(backlog);
                if is_up {
                    self.add_census(&mut registry).await;
                }
                (Instant::now(), encoded(&registry))
            }
        };
        format!(
            "{}{}# EOF\n",
            encoded(&self.registry),
            kept.insert(backlog).1
        )
    }

    /// A host that has just started waits for its first.
    async fn add_census(&self, registry: &mut Registry) {
        let mut census = self.census.subscribe();
        let taken = tokio::time::timeout(WAIT_FOR_BACKLOG, census.wait_for(Option::is_some));
        drop(taken.await);
        if let Some(census) = &*census.borrow() {
            let of_kind = |kind: ResourceKind| {
                let totals = census.totals.get(&kind).copied().unwrap_or_default();
                (vec![("work", kind.work().to_owned())], totals)
            };
            let all = ResourceKind::ALL.into_iter().map(of_kind);
            condition::register(registry, "resources", all);
        }
    }
}

/// A series for each of one tenant's resources, which only its own members may read.
pub fn tenant_metrics(tenant: &str, conditions: &[Condition], now: Time) -> String {
    let of_resource = |condition: &Condition| {
        let labels = vec![
            ("tenant", tenant.to_owned()),
            ("kind", condition.kind.as_str().to_owned()),
            ("name", condition.name.clone()),
        ];
        let mut totals = Totals::default();
        totals.add(condition, now);
        (labels, totals)
    };
    let mut registry = Registry::with_prefix("stateward");
    condition::register(&mut registry, "health", conditions.iter().map(of_resource));
    format!("{}# EOF\n", encoded(&registry))
}

/// What the database holds, which is the same for every host. What is not known is left out, never
/// shown as zero.
fn gauges(backlog: Option<Backlog>) -> Registry {
    let mut registry = Registry::with_prefix("stateward");
    let to = &mut registry;
    add(
        to,
        "database_up",
        "Whether the database answered this scrape",
        <Gauge>::default(),
    )
    .set(backlog.is_some().into());
    let Some(backlog) = backlog else {
        return registry;
    };

    let in_doubt = add(
        to,
        "effects_in_doubt",
        "Effects whose answer was lost",
        Labelled::<Gauge>::default(),
    );
    for (status, count) in [
        (Status::Unknown, backlog.unknown_effects),
        (Status::NeedsHuman, backlog.effects_needing_a_person),
    ] {
        in_doubt
            .get_or_create(&[("status", status.as_str())])
            .set(count);
    }
    let counts = [
        (
            "inbox_depth",
            "Events that are queued or held",
            backlog.waiting_events,
        ),
        (
            "limit_waiting",
            "Effects and steps that wait for their turn under a limit",
            backlog.waiting_for_limits,
        ),
        (
            "instances_blocked",
            "Instances that a fault has blocked",
            backlog.blocked_instances,
        ),
        (
            "tasks_open",
            "Tasks that are unfinished",
            backlog.open_tasks,
        ),
        (
            "tasks_overdue",
            "Tasks that nobody accepted in time",
            backlog.overdue_tasks,
        ),
    ];
    for (name, help, count) in counts {
        add(to, name, help, <Gauge>::default()).set(count);
    }
    let lags: [(_, _, Span); 2] = [
        (
            "timer_lag_seconds",
            "How long the most overdue timer, inbox or schedule has been due",
            backlog.timer_lag,
        ),
        (
            "effect_lag_seconds",
            "How long the most overdue effect has been due",
            backlog.effect_lag,
        ),
    ];
    for (name, help, lag) in lags {
        add(
            to,
            name,
            help,
            Gauge::<f64, std::sync::atomic::AtomicU64>::default(),
        )
        .set(Duration::from(lag).as_secs_f64());
    }
    registry
}

fn encoded(registry: &Registry) -> String {
    let mut text = String::new();
    text::encode_registry(&mut text, registry).expect("writing to a string cannot fail");
    text
}
