//! Counts the jobs that take up a lane's room. An attempt stops doing so when its provider has answered, although
//! its job goes on until the answer is stored.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Seats {
    taken: AtomicUsize,
    vacated: Notify,
}

/// Held until it is left or dropped.
pub struct Seat(Mutex<Option<Arc<Seats>>>);

impl Seats {
    pub fn take(self: &Arc<Self>) -> Seat {
        self.taken.fetch_add(1, SeqCst);
        Seat(Some(self.clone()).into())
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
        if let Some(seats) = self.0.lock().take() {
            seats.taken.fetch_sub(1, SeqCst);
            seats.vacated.notify_one();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave();
    }
}
