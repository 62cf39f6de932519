//! Counts the jobs that take up a lane's room. An attempt stops doing so when its provider has answered, although
//! its job goes on until the answer is stored, and also while it waits for a slow source or a busy instance.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use tokio::sync::Notify;

const SLOW: Duration = Duration::from_millis(50);
/// Each holds its payload in memory.
const MOST_AWAY: usize = 1024;

#[derive(Default)]
pub struct Seats {
    taken: AtomicUsize,
    /// Jobs that have left their seats to wait.
    away: AtomicUsize,
    vacated: Notify,
}

/// Held until it is left or dropped.
pub struct Seat {
    seats: Arc<Seats>,
    is_taken: AtomicBool,
}

impl Seats {
    pub fn take(self: &Arc<Self>) -> Seat {
        self.taken.fetch_add(1, SeqCst);
        Seat { seats: self.clone(), is_taken: true.into() }
    }

    pub fn taken(&self) -> usize {
        self.taken.load(SeqCst)
    }

    pub async fn vacated(&self) {
        self.vacated.notified().await;
    }
}

impl Seat {
    pub fn leave(&self) {
        if self.is_taken.swap(false, SeqCst) {
            self.seats.taken.fetch_sub(1, SeqCst);
            self.seats.vacated.notify_one();
        }
    }

    /// Whether so many of the lane's jobs are waiting that no more should join a source's queue.
    pub fn is_crowded(&self) -> bool {
        self.seats.away.load(SeqCst) >= MOST_AWAY / 2
    }

    /// Lets the lane start another job while `work` is slow. The lane may be over its room when this one is back.
    pub async fn leave_if_slow<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        match tokio::time::timeout(SLOW, &mut work).await {
            Ok(done) => return done,
            Err(_) if self.seats.away.load(SeqCst) >= MOST_AWAY => return work.await,
            Err(_) => self.leave(),
        }
        self.seats.away.fetch_add(1, SeqCst);
        let done = work.await;
        self.seats.away.fetch_sub(1, SeqCst);
        self.seats.taken.fetch_add(1, SeqCst);
        self.is_taken.store(true, SeqCst);
        done
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave();
    }
}
