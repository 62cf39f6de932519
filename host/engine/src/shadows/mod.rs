//! Has a workflow's shadow decide the events that its live version has decided.
//!
//! A live step only joins a queue in memory, once it has committed. Whatever the queue has no room
//! for is counted and dropped, so a slow shadow holds up nothing.

mod live_step;
mod queues;
mod trial;

use std::{collections::VecDeque, sync::Arc, time::Duration};

pub use live_step::LiveStep;
use stateward_rules::shadow::Tally;
use stateward_store::shadows::{DIFFERENCES_KEPT, Found};
use tokio::time::{Instant, sleep};

use self::{
    queues::{QueueKey, Queues},
    trial::Trial,
};
use crate::{catalog::Catalog, sources::Sources};

/// A shadow rests this many times as long as its guest ran, so it takes a quarter of a core at most.
const REST: u32 = 3;
/// A shorter sleep would last far longer than was asked.
const SHORTEST_REST: Duration = Duration::from_millis(5);
/// Results are written this often at most, since each write is a turn at the writer.
const WRITE_EVERY: Duration = Duration::from_millis(250);

pub struct Shadows {
    catalog: Arc<Catalog>,
    sources: Arc<Sources>,
    queues: Queues,
}

/// What has not been written yet.
#[derive(Default)]
struct Results {
    tally: Tally,
    found: VecDeque<Found>,
}

impl Shadows {
    pub fn new(catalog: Arc<Catalog>, sources: Arc<Sources>) -> Self {
        Self {
            catalog,
            sources,
            queues: Queues::default(),
        }
    }

    pub fn offer(self: &Arc<Self>, step: LiveStep) {
        if let Some(key) = self.queues.push(step) {
            let work = self.clone().work(key);
            self.sources.services.spawner.spawn_until_stopped(work);
        }
    }

    /// Runs for as long as the queue has steps.
    async fn work(self: Arc<Self>, key: QueueKey) {
        let mut rest = Duration::ZERO;
        loop {
            let write_at = Instant::now() + WRITE_EVERY;
            let mut results = Results::default();
            while Instant::now() + rest < write_at
                && let Some(step) = self.queues.pop(&key)
            {
                if rest >= SHORTEST_REST {
                    sleep(std::mem::take(&mut rest)).await;
                }
                rest += REST * self.try_step(step, &mut results).await;
            }
            self.queues.take_counts(&key, &mut results.tally);
            self.write(&key, results).await;
            let until_next = write_at.saturating_duration_since(Instant::now());
            sleep(std::mem::take(&mut rest).max(until_next)).await;
            if self.queues.close_if_empty(&key) {
                return;
            }
        }
    }

    /// Returns the processor time that the guest took.
    async fn try_step(&self, step: LiveStep, results: &mut Results) -> Duration {
        let config = self.catalog.recent(&step.address.tenant).await.ok();
        let trial = (config.as_deref()).and_then(|it| Trial::new(&self.sources, it, &step));
        let Some(mut trial) = trial else {
            results.tally.skipped += 1;
            return Duration::ZERO;
        };
        match trial.run().await {
            Some(difference) => {
                let aspects = &difference.aspects;
                results
                    .tally
                    .count(&difference.live, &difference.shadow, aspects);
                if !aspects.is_empty() {
                    results.keep(step.found(difference));
                }
            }
            None => results.tally.skipped += 1,
        }
        trial.spent
    }

    async fn write(&self, key: &QueueKey, Results { tally, found }: Results) {
        if tally == Tally::default() {
            return;
        }
        let QueueKey {
            tenant,
            workflow,
            shadow,
        } = key;
        let store = &self.sources.services.store;
        let write = store.record_shadow((tenant, workflow), *shadow, tally, found.into());
        if let Err(error) = write.await {
            tracing::warn!(
                tenant = &**tenant,
                workflow = &**workflow,
                "some of a shadow's results were not stored: {error}"
            );
        }
    }
}

impl Results {
    fn keep(&mut self, found: Found) {
        if self.found.len() == DIFFERENCES_KEPT {
            self.found.pop_front();
        }
        self.found.push_back(found);
    }
}
