//! Goes through a tenant's unfinished tasks after a person has lost something, and reopens those
//! that rested on it.
//!
//! The request that made the change takes the first turn, which is usually the only one. Any host
//! with workers takes the rest. Reviewing a task twice is harmless, so a lease only saves work.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use stateward_base::{ErrorKind, Result};
use stateward_rules::{Span, Time};
use stateward_store::{PageCursor, TaskFilter, jobs::TaskReview};
use tokio::time::{Instant, sleep};

use crate::{catalog::Config, engine::Engine, operations::tasks};

const TASKS_PER_PAGE: u64 = 250;
const PAGES_PER_TURN: usize = 80;
/// A turn ends with the page on which it reaches this many.
const CHANGES_PER_TURN: u64 = 1000;
const CHANGES_AT_ONCE: usize = 32;
const LEASE: Span = Span::from_millis(5000);
const POLL: Duration = Duration::from_secs(1);

/// What one turn did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reviewed {
    /// The tasks that lost their owner or an approval.
    pub reopened: u64,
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
        reopened: 0,
    };
    let next = turn.run().await.unwrap_or_else(|error| {
        tracing::warn!(tenant, "a review of its tasks will be continued: {error}");
        Some(turn.review.clone())
    });
    let store = engine.store();
    let stored = store.replace_task_review(tenant, leased, next.as_ref());
    stored.await.ok();
    Reviewed {
        reopened: turn.reopened,
        is_unfinished: next.is_some(),
    }
}

struct Turn<'a> {
    engine: &'a Engine,
    tenant: &'a str,
    review: TaskReview,
    reopened: u64,
}

impl Turn<'_> {
    /// Returns what is left to do.
    async fn run(&mut self) -> Result<Option<TaskReview>> {
        for _ in 0..PAGES_PER_TURN {
            if !self.review_page().await? {
                return Ok(self.review.has_missed.then(|| self.another_pass()));
            }
            if self.reopened >= CHANGES_PER_TURN {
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
            after: String::new(),
            has_missed: false,
            leased_until: Some(lease_end(self.engine)),
            ..self.review.clone()
        }
    }

    /// False if it was the last.
    async fn review_page(&mut self) -> Result<bool> {
        let Self { engine, tenant, .. } = *self;
        let filter = TaskFilter {
            unfinished: true,
            ..TaskFilter::default()
        };
        let cursor = PageCursor::After(self.review.after.clone());
        let page = engine.store().tasks(tenant, filter, cursor, TASKS_PER_PAGE);
        let page = page.await?;
        // Read second, so that it knows everybody whom these tasks name.
        let config = engine.catalog.current(tenant).await?;
        let removed = self.review.removed.clone();
        let mut reviews = Vec::new();
        for (address, task) in &page.items {
            if task.is_outdated(&config.directory, &removed) {
                reviews.push(tasks::review(engine, &config, address, task, &removed));
            }
        }
        let mut outcomes = stream::iter(reviews).buffered(CHANGES_AT_ONCE);
        while let Some(outcome) = outcomes.next().await {
            self.count(outcome);
        }
        if let Some((_, last)) = page.items.last() {
            self.review.after.clone_from(&last.id.0);
        }
        Ok(page.is_cut || page.items.len() as u64 == TASKS_PER_PAGE)
    }

    /// A task that fails holds up no other.
    fn count(&mut self, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.reopened += 1,
            // It was erased just now.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) if self.review.has_missed => {}
            Err(error) => {
                let tenant = self.tenant;
                tracing::warn!(tenant, "a task will be reviewed again: {error}");
                self.review.has_missed = true;
            }
        }
    }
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
