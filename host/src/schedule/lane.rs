//! One lane's task: it takes due items from the agenda as it has room for them, and runs each.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use stateward_rules::{Json, Span};
use tokio::task::{self, JoinError, JoinSet};

use super::{
    alarm::Alarm,
    seats::{Seat, Seats},
};
use crate::{
    Result,
    connector::DEFAULT_CONCURRENCY,
    dispatch::Dispatch,
    engine::Engine,
    step::Needs,
    store::{Item, LaneKey},
};

/// Instances of one workflow that are woken at once.
const WAKINGS: usize = 64;
/// How many more items than are running one look at the agenda finds.
const READ_AHEAD: usize = 64;
/// How long other hosts leave an item alone. Its first commit ends the lease.
const LEASE: Span = Span::seconds(8);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub struct Lane {
    engine: Arc<Engine>,
    key: LaneKey,
    alarm: Arc<Alarm>,
    /// What was due at the last look, with each effect's payload. The rules pass over what no longer is.
    ahead: VecDeque<(Item, Option<Json>)>,
    seats: Arc<Seats>,
    /// Each tells whether it went well.
    jobs: JoinSet<bool>,
    running: HashMap<task::Id, Item>,
    /// A due item was passed over because it was running. It may be due again when it ends.
    passed_over: bool,
}

impl Lane {
    pub fn new(engine: Arc<Engine>, key: LaneKey, alarm: Arc<Alarm>) -> Self {
        let (ahead, seats, jobs, running) = Default::default();
        Self { engine, key, alarm, ahead, seats, jobs, running, passed_over: false }
    }

    pub async fn run(mut self) {
        let mut clock_moves = self.engine.clock.moves();
        while !self.engine.stopping.is_cancelled() {
            while let Some(ended) = self.jobs.try_join_next_with_id() {
                self.ended(ended);
            }
            let room = self.capacity().await.saturating_sub(self.seats.taken());
            let remaining = self.alarm.remaining(&self.engine.clock);
            if room > 0 && (remaining.is_zero() || !self.ahead.is_empty()) {
                if self.start_due(room).await.is_err() {
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    self.alarm.ring();
                }
                continue;
            }
            if room > 0 && self.jobs.is_empty() && self.engine.lanes.retire(&self.key, &self.alarm) {
                return;
            }
            tokio::select! {
                Some(ended) = self.jobs.join_next_with_id() => self.ended(ended),
                () = self.seats.vacated(), if room == 0 => {}
                () = self.alarm.brought_forward(), if room > 0 => {}
                () = tokio::time::sleep(remaining), if room > 0 => {}
                _ = clock_moves.changed() => {}
                () = self.engine.stopping.cancelled() => {}
            }
        }
        // An attempt in flight gets its answer recorded.
        self.jobs.join_all().await;
    }

    async fn capacity(&self) -> usize {
        if self.key.is_for_wakings() {
            return WAKINGS;
        }
        let config = self.engine.catalog.recent(&self.engine.store, &self.key.tenant).await.ok();
        config
            .and_then(|config| config.connector(&self.key.lane).ok())
            .map_or(DEFAULT_CONCURRENCY, |courier| courier.max_concurrent())
    }

    async fn start_due(&mut self, room: usize) -> Result<()> {
        if self.ahead.is_empty() {
            self.look().await?;
        }
        let (due, clock) = (self.ahead.drain(..room.min(self.ahead.len())).collect(), &self.engine.clock);
        let (now, real_now) = (clock.now(), clock.real_now());
        for (item, payload) in self.engine.store.lease(due, now, real_now, real_now + LEASE).await? {
            let job = work(self.engine.clone(), self.key.clone(), item.clone(), payload, self.seats.take());
            self.running.insert(self.jobs.spawn(job).id(), item);
        }
        Ok(())
    }

    async fn look(&mut self) -> Result<()> {
        let (store, clock, limit) = (&self.engine.store, &self.engine.clock, self.running.len() + READ_AHEAD);
        // Cleared before the read, so that whatever commits after it sets the alarm again.
        self.alarm.clear();
        let front = store.front(&self.key, clock.now(), clock.real_now(), limit as u64).await?;
        front.upcoming.into_iter().for_each(|due| self.alarm.set(due));
        let (found, running) = (front.due.len(), HashSet::<&Item>::from_iter(self.running.values()));
        self.ahead.extend(front.due.into_iter().filter(|(item, _)| !running.contains(item)));
        self.passed_over = self.ahead.len() < found;
        if found >= limit {
            self.alarm.ring();
        }
        Ok(())
    }

    fn ended(&mut self, ended: Result<(task::Id, bool), JoinError>) {
        // A job that panicked has not paused, so it must not be tried again at once.
        let (job, went_well) = ended.unwrap_or_else(|panicked| (panicked.id(), true));
        self.running.remove(&job);
        // Its instance may have been erased, and with it what was read ahead. Each of those would fail and pause.
        if !went_well {
            self.ahead.clear();
        }
        if self.passed_over || !went_well {
            self.alarm.ring();
        }
    }
}

async fn work(
    engine: Arc<Engine>,
    key: LaneKey,
    Item { address, effect }: Item,
    payload: Option<Json>,
    seat: Seat,
) -> bool {
    let worked = match effect {
        None => engine.transition(&address, Needs::Waking, |_| ()).await,
        Some(id) => {
            let payload = payload.unwrap_or_default();
            Dispatch { engine: &engine, address: &address, id, connector: &key.lane, payload, seat: &seat }.run().await
        }
    };
    if let Err(error) = &worked {
        if error.code() != "not_found" {
            tracing::warn!(
                tenant = &*address.tenant,
                workflow = &*address.workflow,
                "due work failed, and will be tried again: {error}"
            );
        }
        // It keeps its seat while it pauses, so that a failing database is not hammered.
        engine.stopping.run_until_cancelled(tokio::time::sleep(PAUSE_AFTER_FAILURE)).await;
    }
    worked.is_ok()
}
