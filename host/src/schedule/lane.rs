//! One lane's task: it takes due items from the agenda as it has room for them, and runs each.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use stateward_rules::{Due, Json, Span, Time};
use tokio::{
    sync::Notify,
    task::{self, JoinError, JoinSet},
};

use crate::{
    Result,
    connector::DEFAULT_CONCURRENCY,
    dispatch::Dispatch,
    engine::Engine,
    step::Needs,
    store::{Item, LaneKey},
};

/// Instances of one tenant that are woken at once.
const WAKINGS: usize = 64;
/// How long other hosts leave an item alone. Its first commit ends the lease.
const LEASE: Span = Span::seconds(8);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// Sleeping is measured on a clock that stops when the machine does, so a long sleep is cut into parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// When a lane should next look at the agenda: by workflow time, and by real time.
#[derive(Default)]
pub struct Alarm {
    times: Mutex<[Option<Time>; 2]>,
    moved: Notify,
}

impl Alarm {
    pub fn set(&self, due: Due) {
        let (clock, at) = match due {
            Due::At(at) => (0, at),
            Due::Real(at) => (1, at),
        };
        let time = &mut self.times.lock()[clock];
        if time.is_none_or(|time| at < time) {
            *time = Some(at);
            self.moved.notify_one();
        }
    }

    fn ring(&self) {
        self.set(Due::At(Time::default()));
    }

    pub fn is_clear(&self) -> bool {
        *self.times.lock() == [None, None]
    }

    /// How long until it rings, as far as that depends on real time passing.
    fn remaining(&self, engine: &Engine) -> Duration {
        let ([workflow, real], clock) = (*self.times.lock(), &engine.clock);
        let workflow =
            workflow.map(|at| at.since(clock.now())).filter(|left| *left == Span::ZERO || !clock.is_manual());
        workflow
            .into_iter()
            .chain(real.map(|at| at.since(clock.real_now())))
            .map(Duration::from)
            .fold(LONGEST_SLEEP, Duration::min)
    }
}

pub struct Lane {
    engine: Arc<Engine>,
    key: LaneKey,
    alarm: Arc<Alarm>,
    jobs: JoinSet<()>,
    running: HashMap<task::Id, Item>,
    /// A due item was passed over because it was running. It may be due again when it ends.
    passed_over: bool,
}

impl Lane {
    pub fn new(engine: Arc<Engine>, key: LaneKey, alarm: Arc<Alarm>) -> Self {
        Self { engine, key, alarm, jobs: JoinSet::new(), running: HashMap::new(), passed_over: false }
    }

    pub async fn run(mut self) {
        let mut clock_moves = self.engine.clock.moves();
        while !self.engine.stopping.is_cancelled() {
            while let Some(ended) = self.jobs.try_join_next_with_id() {
                self.ended(ended);
            }
            let (room, remaining) =
                (self.capacity().await.saturating_sub(self.running.len()), self.alarm.remaining(&self.engine));
            if room > 0 && remaining.is_zero() {
                if self.start_due(room).await.is_err() {
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    self.alarm.ring();
                }
                continue;
            }
            if self.jobs.is_empty() && self.engine.lanes.retire(&self.key, &self.alarm) {
                return;
            }
            tokio::select! {
                Some(ended) = self.jobs.join_next_with_id() => self.ended(ended),
                () = self.alarm.moved.notified(), if room > 0 => {}
                () = tokio::time::sleep(remaining), if room > 0 => {}
                _ = clock_moves.changed() => {}
                () = self.engine.stopping.cancelled() => {}
            }
        }
        // An attempt in flight gets its answer recorded.
        self.jobs.join_all().await;
    }

    async fn capacity(&self) -> usize {
        if self.key.lane.is_empty() {
            return WAKINGS;
        }
        let config = self.engine.catalog.recent(&self.engine.store, &self.key.tenant).await.ok();
        config
            .and_then(|config| config.connector(&self.key.lane).ok())
            .map_or(DEFAULT_CONCURRENCY, |courier| courier.max_concurrent())
    }

    async fn start_due(&mut self, room: usize) -> Result<()> {
        let (store, clock) = (&self.engine.store, &self.engine.clock);
        // Cleared before the read, so that whatever commits after it sets the alarm again.
        *self.alarm.times.lock() = [None, None];
        let (limit, now, real_now) = (room + self.running.len(), clock.now(), clock.real_now());
        let mut front = store.front(&self.key, now, real_now, limit as u64).await?;
        front.upcoming.into_iter().for_each(|due| self.alarm.set(due));
        let found = front.due.len();
        front.due.retain(|(item, _)| !self.running.values().any(|running| running == item));
        self.passed_over = front.due.len() < found;
        if found >= limit || front.due.len() > room {
            self.alarm.ring();
        }
        front.due.truncate(room);
        for (item, payload) in store.lease(front.due, now, real_now, real_now + LEASE).await? {
            let job = self.jobs.spawn(work(self.engine.clone(), self.key.clone(), item.clone(), payload));
            self.running.insert(job.id(), item);
        }
        Ok(())
    }

    fn ended(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        self.running.remove(&ended.map_or_else(|panicked| panicked.id(), |(id, ())| id));
        if self.passed_over {
            self.alarm.ring();
        }
    }
}

async fn work(engine: Arc<Engine>, key: LaneKey, Item { address, effect }: Item, payload: Option<Json>) {
    let worked = match effect {
        None => engine.transition(&address, Needs::Waking, |_| ()).await,
        Some(id) => {
            Dispatch {
                engine: engine.clone(),
                address: address.clone(),
                id,
                connector: key.lane.clone(),
                payload: payload.unwrap_or_default(),
            }
            .run()
            .await
        }
    };
    if let Err(error) = worked {
        if error.code() != "not_found" {
            tracing::warn!(
                tenant = &*address.tenant,
                workflow = &*address.workflow,
                "due work failed, and will be tried again: {error}"
            );
        }
        // It keeps its place while it pauses, so that a failing database is not hammered.
        engine.stopping.run_until_cancelled(tokio::time::sleep(PAUSE_AFTER_FAILURE)).await;
        engine.lanes.expect(key, Due::At(Time::default()));
    }
}
