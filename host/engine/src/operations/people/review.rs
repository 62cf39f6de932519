//! Goes through a tenant's unfinished tasks and open effects after a person has lost something.
//! Tasks that rested on it are reopened, and effects go stale.
//!
//! The request that made the change takes the first turn, which is usually the only one. Any host
//! with workers takes the rest. Reviewing a task twice is harmless, so a lease only saves work.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, TryFutureExt, stream};
use stateward_base::{ErrorKind, Hash, Result};
use stateward_rules::{EffectId, Span, Status, Time};
use stateward_store::{
    Fetched, PageCursor, TaskFilter,
    jobs::{ReviewCursor, TaskReview},
};
use tokio::time::{Instant, sleep};

use crate::{catalog::Config, engine::Engine, operations::tasks};

const PAGE: u64 = 250;
const PAGES_PER_TURN: usize = 80;
/// A turn ends with the page on which it reaches this many.
const CHANGES_PER_TURN: usize = 1000;
const CHANGES_AT_ONCE: usize = 32;
const LEASE: Span = Span::from_millis(5000);
const POLL: Duration = Duration::from_secs(1);

/// What one turn did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reviewed {
    /// The tasks that lost their owner or an approval.
    pub reopened_tasks: u64,
    pub stale_effects: u64,
    pub is_unfinished: bool,
}

/// A review of all tasks, leased to the caller, to take the place of an unfinished one.
pub(super) async fn begin(
    engine: &Engine,
    config: &Config,
    removed: Option<String>,
) -> Result<TaskReview> {
    let unfinished = engine.store().task_review(&config.tenant).await?;
    let earlier = unfinished.into_iter().flat_map(|review| review.removed);
    Ok(TaskReview {
        epoch: config.epoch,
        removed: earlier.chain(removed).collect(),
        leased_until: Some(lease_end(engine)),
        ..TaskReview::default()
    })
}

fn lease_end(engine: &Engine) -> Time {
    engine.clock().real_now() + LEASE
}

/// Goes on with a review that the caller has leased. It cannot fail: the stored review makes up for
/// whatever is left undone.
pub(super) async fn take_turn(engine: &Engine, tenant: &str, leased: &TaskReview) -> Reviewed {
    let mut turn = Turn {
        engine,
        tenant,
        review: leased.clone(),
        changes: 0,
        reviewed: Reviewed::default(),
    };
    let next = turn.run().await.unwrap_or_else(|error| {
        tracing::warn!(tenant, "a review of its tasks will be continued: {error}");
        Some(turn.review.clone())
    });
    let store = engine.store();
    let stored = store.replace_task_review(tenant, leased, next.as_ref());
    stored.await.ok();
    Reviewed {
        is_unfinished: next.is_some(),
        ..turn.reviewed
    }
}

struct Turn<'a> {
    engine: &'a Engine,
    tenant: &'a str,
    review: TaskReview,
    /// How many it has tried.
    changes: usize,
    reviewed: Reviewed,
}

impl Turn<'_> {
    /// Returns what is left to do.
    async fn run(&mut self) -> Result<Option<TaskReview>> {
        for _ in 0..PAGES_PER_TURN {
            if !self.review_page().await? {
                return Ok(self.review.has_missed.then(|| self.another_pass()));
            }
            if self.changes >= CHANGES_PER_TURN {
                break;
            }
        }
        Ok(Some(TaskReview {
            leased_until: None,
            ..self.review.clone()
        }))
    }

    /// It begins once its lease has run out, which paces a failure that lasts.
    fn another_pass(&self) -> TaskReview {
        TaskReview {
            cursor: ReviewCursor::default(),
            has_missed: false,
            leased_until: Some(lease_end(self.engine)),
            ..self.review.clone()
        }
    }

    /// False if it was the last.
    async fn review_page(&mut self) -> Result<bool> {
        let next = match self.review.cursor.clone() {
            ReviewCursor::Task(id) => Some(self.review_tasks(id).await?),
            ReviewCursor::Effect(instance, id) => self.review_effects(instance, &id).await?,
        };
        let Some(next) = next else {
            return Ok(false);
        };
        self.review.cursor = next;
        Ok(true)
    }

    async fn review_tasks(&mut self, after: String) -> Result<ReviewCursor> {
        let Self { engine, tenant, .. } = *self;
        let filter = TaskFilter {
            unfinished: true,
            ..TaskFilter::default()
        };
        let cursor = PageCursor::After(after);
        let page = engine.store().tasks(tenant, filter, cursor, PAGE).await?;
        // Read second, so that it knows everybody whom the page names.
        let config = engine.catalog.current(tenant).await?;
        let removed = self.review.removed.clone();
        let mut reviews = Vec::new();
        for (address, task) in &page.items {
            if task.is_outdated(&config.directory, &removed) {
                let review = tasks::review(engine, &config, address, task, &removed);
                reviews.push(review.map_ok(|()| true));
            }
        }
        self.reviewed.reopened_tasks += self.run_all(reviews).await;
        Ok(match last_if_full(&page) {
            Some((_, last)) => ReviewCursor::Task(last.id.0.clone()),
            None => ReviewCursor::Effect(Hash::default(), String::new()),
        })
    }

    async fn review_effects(&mut self, instance: Hash, id: &str) -> Result<Option<ReviewCursor>> {
        let Self { engine, tenant, .. } = *self;
        let store = engine.store();
        let page = store.open_effects_after(tenant, instance, id, PAGE).await?;
        let config = engine.catalog.current(tenant).await?;
        let removed = self.review.removed.clone();
        let mut reviews = Vec::new();
        for (_, effect) in &page.items {
            if effect.has_outdated_approval(&config.directory, &removed) {
                reviews.push(review_effect(engine, tenant, &effect.id, &removed));
            }
        }
        self.reviewed.stale_effects += self.run_all(reviews).await;
        let last = last_if_full(&page);
        Ok(last.map(|(instance, effect)| ReviewCursor::Effect(*instance, effect.id.0.clone())))
    }

    /// Returns how many changed something. One that fails holds up no other.
    async fn run_all(&mut self, reviews: Vec<impl Future<Output = Result<bool>>>) -> u64 {
        self.changes += reviews.len();
        let mut changed = 0;
        let mut outcomes = stream::iter(reviews).buffered(CHANGES_AT_ONCE);
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(is_changed) => changed += u64::from(is_changed),
                // It was erased just now.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) if self.review.has_missed => {}
                Err(error) => {
                    let tenant = self.tenant;
                    tracing::warn!(tenant, "its tasks will be reviewed again: {error}");
                    self.review.has_missed = true;
                }
            }
        }
        changed
    }
}

fn last_if_full<T>(page: &Fetched<T>) -> Option<&T> {
    let is_full = page.is_cut || page.items.len() as u64 == PAGE;
    page.items.last().filter(|_| is_full)
}

/// Whether it has gone stale. An approver who has left a group may still count by their name.
async fn review_effect(
    engine: &Engine,
    tenant: &str,
    id: &EffectId,
    removed: &[String],
) -> Result<bool> {
    tasks::review_approvals(engine, tenant, id, removed).await?;
    let found = engine.store().effect(tenant, id).await?;
    Ok(found.is_some_and(|(_, effect, _)| effect.status() == Status::Stale))
}

/// Continues the reviews that their requests left unfinished. A host without workers does not.
pub fn start(engine: &Arc<Engine>) {
    let services = &engine.services;
    if services.wakeups.has_scheduler() {
        services.spawner.spawn_until_stopped(poll(engine.clone()));
    }
}

async fn poll(engine: Arc<Engine>) {
    loop {
        // The host's other background work reports a database that is down.
        if !round(&engine).await.unwrap_or(false) {
            sleep(POLL).await;
        }
    }
}

/// Takes a turn at each review that nobody has leased. False if there was none.
async fn round(engine: &Engine) -> Result<bool> {
    let store = engine.store();
    let mut has_advanced = false;
    for (tenant, stored) in store.task_reviews().await? {
        let now = engine.clock().real_now();
        if stored.leased_until.is_some_and(|until| now < until) {
            continue;
        }
        let leased = TaskReview {
            leased_until: Some(lease_end(engine)),
            ..stored.clone()
        };
        let lease = store.replace_task_review(&tenant, &stored, Some(&leased));
        if lease.await? {
            has_advanced = true;
            let started = Instant::now();
            take_turn(engine, &tenant, &leased).await;
            // As long as the turn took, which leaves live traffic its turns at the writer.
            sleep(started.elapsed()).await;
        }
    }
    Ok(has_advanced)
}
