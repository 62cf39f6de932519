//! The live steps that wait for each shadow, within a bound on memory.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use stateward_rules::shadow::Tally;

use super::live_step::LiveStep;

const BYTES_PER_SHADOW: usize = 8 << 20;
const BYTES_IN_ALL: usize = 64 << 20;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueKey {
    pub tenant: Arc<str>,
    pub workflow: Arc<str>,
    pub shadow: u32,
}

/// A queue is there for exactly as long as it has a worker.
#[derive(Default)]
pub struct Queues(Mutex<State>);

#[derive(Default)]
struct State {
    queues: BTreeMap<QueueKey, Queue>,
    bytes: usize,
}

#[derive(Default)]
struct Queue {
    steps: VecDeque<(LiveStep, usize)>,
    bytes: usize,
    offered: u64,
    dropped: u64,
}

impl Queues {
    /// Returns the key of a new queue, which needs a worker.
    pub fn push(&self, step: LiveStep) -> Option<QueueKey> {
        let key = QueueKey {
            tenant: step.address.tenant.clone(),
            workflow: step.address.workflow.clone(),
            shadow: step.shadow,
        };
        let size = step.bytes();
        let State { queues, bytes } = &mut *self.0.lock();
        let is_new = !queues.contains_key(&key);
        let queue = queues.entry(key.clone()).or_default();
        queue.offered += 1;
        if queue.bytes < BYTES_PER_SHADOW && *bytes < BYTES_IN_ALL {
            queue.steps.push_back((step, size));
            queue.bytes += size;
            *bytes += size;
        } else {
            queue.dropped += 1;
        }
        is_new.then_some(key)
    }

    pub fn pop(&self, key: &QueueKey) -> Option<LiveStep> {
        let State { queues, bytes } = &mut *self.0.lock();
        let queue = queues.get_mut(key)?;
        let (step, size) = queue.steps.pop_front()?;
        queue.bytes -= size;
        *bytes -= size;
        Some(step)
    }

    /// Moves the counts of what was offered and dropped into `tally`.
    pub fn take_counts(&self, key: &QueueKey, tally: &mut Tally) {
        if let Some(queue) = self.0.lock().queues.get_mut(key) {
            tally.offered += std::mem::take(&mut queue.offered);
            tally.skipped += std::mem::take(&mut queue.dropped);
        }
    }

    pub fn close_if_empty(&self, key: &QueueKey) -> bool {
        let queues = &mut self.0.lock().queues;
        let is_empty = |queue: &Queue| queue.steps.is_empty() && queue.dropped == 0;
        queues.get(key).is_some_and(is_empty) && queues.remove(key).is_some()
    }
}
