//! One lane's task: it takes due items from the agenda as it has room for them, and runs each.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use stateward_base::{ErrorKind, Result};
use stateward_connect::connector::DEFAULT_CONCURRENCY;
use stateward_rules::{CHILD, Json, Span};
use stateward_store::{Item, LaneKey};
use tokio::task::{self, JoinError, JoinSet};

use crate::{
    dispatch::{Dispatch, Dispatcher},
    instances::Needs,
    lane_permits::{LanePermit, LanePermits},
    links::Links,
    services::Services,
    wakeups::Alarm,
};

/// Instances of one workflow that are woken at once.
const WAKINGS: usize = 64;
/// How many more items than are running one look at the agenda finds.
const READ_AHEAD: usize = 64;
/// How long other hosts leave an item alone. Its first commit ends the lease.
const LEASE: Span = Span::seconds(8);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub struct Lane {
    dispatcher: Arc<Dispatcher>,
    key: LaneKey,
    alarm: Arc<Alarm>,
    /// What was due at the last look, with each effect's payload. The rules skip what no longer is.
    ahead: VecDeque<(Item, Option<Json>)>,
    permits: Arc<LanePermits>,
    /// Each tells whether it went well.
    work: JoinSet<bool>,
    running: HashMap<task::Id, Item>,
    /// A due item was skipped because it was running. It may be due again when it ends.
    skipped_running: bool,
}

impl Lane {
    pub fn new(dispatcher: Arc<Dispatcher>, key: LaneKey, alarm: Arc<Alarm>) -> Self {
        Self {
            dispatcher,
            key,
            alarm,
            ahead: VecDeque::new(),
            permits: Arc::default(),
            work: JoinSet::new(),
            running: HashMap::new(),
            skipped_running: false,
        }
    }

    pub async fn run(mut self) {
        let services = self.dispatcher.services.clone();
        let Services {
            clock,
            spawner,
            wakeups,
            ..
        } = &*services;
        while !spawner.is_stopping() {
            let manual_time = clock.manual_time();
            while let Some(ended) = self.work.try_join_next_with_id() {
                self.ended(ended);
            }
            let room = self.capacity().await.saturating_sub(self.permits.taken());
            let remaining = self.alarm.remaining(clock);
            if room > 0 && (remaining.is_zero() || !self.ahead.is_empty()) {
                if self.start_due(room).await.is_err() {
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    self.alarm.ring();
                }
                continue;
            }
            if room > 0 && self.work.is_empty() && wakeups.retire(&self.key, &self.alarm) {
                return;
            }
            tokio::select! {
                biased;
                Some(ended) = self.work.join_next_with_id() => self.ended(ended),
                () = self.permits.released(), if room == 0 => {}
                () = self.alarm.brought_forward(), if room > 0 => {}
                () = tokio::time::sleep(remaining), if room > 0 => {}
                () = clock.moved_from(manual_time) => {}
                () = spawner.stopping() => {}
            }
        }
        // An attempt in flight gets its answer recorded.
        self.work.join_all().await;
    }

    async fn capacity(&self) -> usize {
        if self.key.is_for_wakeups() {
            return WAKINGS;
        }
        let config = self.dispatcher.catalog.recent(&self.key.tenant).await.ok();
        config
            .and_then(|config| config.connector(&self.key.lane).ok())
            .map_or(DEFAULT_CONCURRENCY, |connector| connector.max_concurrent())
    }

    async fn start_due(&mut self, room: usize) -> Result<()> {
        if self.ahead.is_empty() {
            self.read_agenda().await?;
        }
        let Services {
            store,
            clock,
            system,
            ..
        } = &*self.dispatcher.services;
        let due = self.ahead.drain(..room.min(self.ahead.len())).collect();
        let real_now = clock.real_now();
        for (item, payload) in store
            .lease(due, clock.now(), real_now, real_now + LEASE)
            .await?
        {
            let running = run_item(
                self.dispatcher.clone(),
                self.key.clone(),
                item.clone(),
                payload,
                self.permits.take(),
            );
            self.running
                .insert(self.work.spawn(system.task(running)).id(), item);
        }
        Ok(())
    }

    async fn read_agenda(&mut self) -> Result<()> {
        let Services { store, clock, .. } = &*self.dispatcher.services;
        let limit = self.running.len() + READ_AHEAD;
        // Cleared before the read, so that whatever commits after it sets the alarm again.
        self.alarm.clear();
        let items = store
            .due_items(&self.key, clock.now(), clock.real_now(), limit as u64)
            .await?;
        items
            .upcoming
            .into_iter()
            .for_each(|due| self.alarm.set(due));
        let found = items.due.len();
        let running = HashSet::<&Item>::from_iter(self.running.values());
        self.ahead.extend(
            items
                .due
                .into_iter()
                .filter(|(item, _)| !running.contains(item)),
        );
        self.skipped_running = self.ahead.len() < found;
        if found >= limit {
            self.alarm.ring();
        }
        Ok(())
    }

    fn ended(&mut self, ended: Result<(task::Id, bool), JoinError>) {
        // An item that panicked has not paused, so it must not be tried again at once.
        let (id, went_well) = ended.unwrap_or_else(|panicked| (panicked.id(), true));
        self.running.remove(&id);
        // Its instance may have been erased, and with it what was read ahead. Each of those would
        // fail and pause.
        if !went_well {
            self.ahead.clear();
        }
        if self.skipped_running || !went_well {
            self.alarm.ring();
        }
    }
}

async fn run_item(
    dispatcher: Arc<Dispatcher>,
    key: LaneKey,
    Item { address, effect }: Item,
    payload: Option<Json>,
    permit: LanePermit,
) -> bool {
    let start = effect
        .as_ref()
        .filter(|_| &*key.lane == CHILD)
        .cloned()
        .zip(payload.clone());
    let worked = match effect {
        None => {
            dispatcher
                .instances
                .transition(&address, Needs::Waking, |_| ())
                .await
        }
        Some(subject) if &*key.lane == LaneKey::LINKS => {
            let links = Links(&dispatcher.instances);
            permit
                .release_if_slow(links.carry(&address, &subject.0))
                .await
        }
        Some(id) => {
            let payload = payload.unwrap_or_default();
            Dispatch {
                dispatcher: &dispatcher,
                address: &address,
                id,
                connector: &key.lane,
                payload,
                permit: &permit,
            }
            .run()
            .await
        }
    };
    if let Err(error) = &worked {
        if error.kind() != ErrorKind::NotFound {
            tracing::warn!(
                tenant = &*address.tenant,
                workflow = &*address.workflow,
                "due work failed, and will be tried again: {error}"
            );
        } else if let Some((id, payload)) = start {
            let links = Links(&dispatcher.instances);
            links.abandon_start(&address, id, &payload).await.ok();
        }
        // It keeps its permit while it pauses, so that a failing database is not hammered.
        dispatcher.services.spawner.pause(PAUSE_AFTER_FAILURE).await;
    }
    worked.is_ok()
}
