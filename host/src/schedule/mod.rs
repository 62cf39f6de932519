//! Runs what is due. Each lane with work on the agenda has a task of its own, which sleeps until then.
//!
//! Commits tell lanes what they scheduled, so nothing on the hot path polls. A sweep finds what was
//! scheduled before a restart or by another host.

mod alarm;
mod lane;
mod retention;
mod seats;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use parking_lot::Mutex;
pub use seats::Seat;
use stateward_rules::Due;

use self::{alarm::Alarm, lane::Lane};
use crate::{Result, engine::Engine, store::LaneKey};

/// Only a shared database can change without this host's knowing. On its own, a sweep is a safety net.
const SHARED_SWEEP: Duration = Duration::from_millis(500);
const OWN_SWEEP: Duration = Duration::from_secs(30);
const TIDYING: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Lanes {
    /// Set where this host runs workers.
    engine: OnceLock<Weak<Engine>>,
    alarms: Mutex<HashMap<LaneKey, Arc<Alarm>>>,
}

impl Lanes {
    /// Tells a lane that something in it comes due, and starts the lane if need be.
    pub fn expect(&self, key: LaneKey, due: Due) {
        let Some(engine) = self.engine.get().and_then(Weak::upgrade).filter(|engine| !engine.stopping.is_cancelled())
        else {
            return;
        };
        let mut alarms = self.alarms.lock();
        let start = |key: &LaneKey| {
            let alarm = Arc::<Alarm>::default();
            engine.tasks.spawn(Lane::new(engine.clone(), key.clone(), alarm.clone()).run());
            alarm
        };
        alarms.entry(key).or_insert_with_key(start).set(due);
    }

    /// Removes a lane, unless something has been expected of it meanwhile.
    fn retire(&self, key: &LaneKey, alarm: &Alarm) -> bool {
        let mut alarms = self.alarms.lock();
        alarm.is_clear() && alarms.remove(key).is_some()
    }
}

impl Engine {
    /// Starts the host's background work. Without `workers`, timers and effects are left to other hosts.
    pub fn start(self: &Arc<Self>, workers: bool) {
        let shared = self.store.is_shared();
        if shared {
            let period = if self.clock.is_manual() { Duration::from_millis(100) } else { Duration::from_secs(10) };
            self.every(period, |engine| async move { engine.clock.synchronise(&engine.store).await });
        }
        self.every(Duration::from_secs(1), |engine| async move { engine.watch_for_restores().await });
        if workers {
            self.lanes.engine.get_or_init(|| Arc::downgrade(self));
            self.every(
                if shared { SHARED_SWEEP } else { OWN_SWEEP },
                |engine| async move { engine.find_work(None).await },
            );
            self.every(Duration::from_secs(1), |engine| async move { engine.run_jobs().await });
            self.every(TIDYING, |engine| async move { engine.store.prune_uses(engine.clock.now()).await });
            self.every(TIDYING, |engine| async move { engine.enforce_retention().await });
        }
    }

    /// Looks for one tenant's work now. A failure is mended by the next regular sweep.
    pub async fn sweep(&self, tenant: Option<&str>) {
        self.find_work(tenant).await.ok();
    }

    async fn find_work(&self, tenant: Option<&str>) -> Result<()> {
        if self.lanes.engine.get().is_some() {
            self.store.lanes(tenant).await?.into_iter().for_each(|(lane, due)| self.lanes.expect(lane, due));
        }
        Ok(())
    }

    /// Runs `chore` now and then once a `period`, or sooner if a manual clock moves, until the host stops.
    fn every<F: Future<Output = Result<()>> + Send>(
        self: &Arc<Self>,
        period: Duration,
        chore: impl Fn(Arc<Self>) -> F + Send + Sync + 'static,
    ) {
        let engine = self.clone();
        let repeat = async move {
            let (mut failing, mut clock_moves) = (false, engine.clock.moves());
            loop {
                let failure = chore(engine.clone()).await.err();
                if let Some(error) = failure.as_ref().filter(|_| !failing) {
                    tracing::warn!("background work failed, and will be tried again: {error}");
                }
                failing = failure.is_some();
                let pause = if failing { period.min(Duration::from_secs(1)) } else { period };
                tokio::time::timeout(pause, clock_moves.changed()).await.ok();
            }
        };
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(repeat));
    }
}
