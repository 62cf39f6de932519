//! The task that reads one instance for all its waiters, whenever it may have changed.
//!
//! It does not use Tokio's `watch`, which wakes its receivers in a random order: the simulator's
//! seeds would not replay.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use stateward_base::{Address, Error, ErrorClass, Result};
use stateward_store::Stamps;
use tokio::sync::Notify;

use super::reading::{Reader, Reading};

/// After a change it pauses this long for each waiter, so that waking a crowd on a busy instance
/// takes only a small share of a core. The journal keeps what happens meanwhile.
const PAUSE_FOR_EACH: Duration = Duration::from_micros(20);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

pub(super) struct Watch {
    reader: Arc<Reader>,
    /// Changed under the registry's lock.
    pub subscribers: AtomicU32,
    state: Mutex<State>,
    is_stale: Notify,
    was_read: Notify,
    has_changed: Notify,
}

#[derive(Default)]
struct State {
    reads_begun: u64,
    reads_ended: u64,
    /// An error says that the tenant or the workflow is gone.
    latest: Option<Result<Arc<Reading>>>,
    /// Why the last read failed, if it did.
    failure: Option<Error>,
    /// The host is shutting down, and the last read has been made.
    is_closed: bool,
}

impl Watch {
    pub fn start(reader: Reader) -> Arc<Self> {
        let watch = Arc::new(Self {
            reader: Arc::new(reader),
            subscribers: AtomicU32::new(1),
            state: Mutex::default(),
            is_stale: Notify::new(),
            was_read: Notify::new(),
            has_changed: Notify::new(),
        });
        watch.reader.services.spawner.spawn(watch.clone().run());
        watch
    }

    pub fn address(&self) -> &Address {
        &self.reader.address
    }

    /// Has it read the instance again, or end if it has no subscribers left.
    pub fn wake(&self) {
        self.is_stale.notify_one();
    }

    pub fn wake_unless_at(&self, stamps: Stamps) {
        if !self.latest().is_ok_and(|reading| reading.stamps == stamps) {
            self.wake();
        }
    }

    pub fn wake_unless_past(&self, entry: u64) {
        if !self.latest().is_ok_and(|it| it.end.number >= entry) {
            self.wake();
        }
    }

    pub fn latest(&self) -> Result<Arc<Reading>> {
        let latest = self.state.lock().latest.clone();
        latest.unwrap_or_else(|| Err(Error::stopping()))
    }

    /// A reading that was made after this call began, or else the last before a shutdown.
    pub async fn fresh(&self) -> Result<Arc<Reading>> {
        let earlier = self.state.lock().reads_begun;
        self.wake();
        let is_read = |state: &State| state.reads_ended > earlier || state.is_closed;
        self.until(&self.was_read, is_read).await;
        let failure = self.state.lock().failure.clone();
        failure.map_or_else(|| self.latest(), Err)
    }

    /// Waits until `seen` is not the latest reading. False if the host is shutting down.
    pub async fn changed(&self, seen: &Arc<Reading>) -> bool {
        let is_seen =
            |state: &State| matches!(&state.latest, Some(Ok(it)) if Arc::ptr_eq(it, seen));
        let is_over = |state: &State| state.is_closed || !is_seen(state);
        self.until(&self.has_changed, is_over).await;
        !self.state.lock().is_closed
    }

    async fn until(&self, signal: &Notify, holds: impl Fn(&State) -> bool) {
        loop {
            let signalled = signal.notified();
            if holds(&self.state.lock()) {
                return;
            }
            signalled.await;
        }
    }

    async fn run(self: Arc<Self>) {
        let spawner = &self.reader.services.spawner;
        loop {
            let woken = spawner.unless_stopping(self.is_stale.notified()).await;
            let permit = self.reader.permits.acquire().await;
            if self.subscribers.load(Relaxed) == 0 {
                return;
            }
            self.state.lock().reads_begun += 1;
            let read = self.reader.read().await;
            drop(permit);
            let pause = self.publish(read);
            if woken.is_none() {
                self.state.lock().is_closed = true;
                self.was_read.notify_waiters();
                return self.has_changed.notify_waiters();
            }
            if !pause.is_zero() {
                spawner.pause(pause).await;
            }
        }
    }

    /// Returns how long to pause before the next read.
    fn publish(&self, read: Result<Reading>) -> Duration {
        let mut state = self.state.lock();
        state.reads_ended = state.reads_begun;
        state.failure = None;
        self.was_read.notify_waiters();
        match (read, &state.latest) {
            (Err(error), _) if error.kind().class() != ErrorClass::Rejected => {
                state.failure = Some(error);
                self.wake();
                PAUSE_AFTER_FAILURE
            }
            (Ok(new), Some(Ok(old))) if (new.stamps, new.end) == (old.stamps, old.end) => {
                old.forget_view();
                Duration::ZERO
            }
            (read, _) => {
                state.latest = Some(read.map(Arc::new));
                drop(state);
                self.has_changed.notify_waiters();
                PAUSE_FOR_EACH * self.subscribers.load(Relaxed)
            }
        }
    }
}
