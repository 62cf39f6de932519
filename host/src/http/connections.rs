//! Bounds the number of open connections. At the bound, those that have been idle longest give way
//! to new ones.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::waiting_room::{Seat, WaitingRoom};
use crate::Result;

const MOST_CONNECTIONS: u64 = 10_000;
/// A connection has this long to send its first request, or its next.
const IDLE_GIVES_WAY: Duration = Duration::from_secs(1);
/// Where most connections are in mid-request, one that has been so for this long gives way too.
const SLOW_GIVES_WAY: Duration = Duration::from_secs(10);
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

pub struct Connections {
    most: usize,
    room: Arc<Semaphore>,
    waiting_room: Arc<WaitingRoom>,
    open: Vec<Weak<Connection>>,
    last_warning: Option<Instant>,
}

/// One connection's place, which is free again on drop.
pub struct Connection {
    activity: Mutex<Activity>,
    pub must_close: CancellationToken,
    /// Its latest answer is a stream.
    is_streaming: AtomicBool,
    is_waiting: AtomicBool,
    waiting_room: Arc<WaitingRoom>,
    _place: OwnedSemaphorePermit,
}

/// Until it is dropped, its connection carries a wait or a stream, and does not give way.
pub struct Waiting {
    connection: Arc<Connection>,
    _seat: Seat,
}

impl Waiting {
    pub fn for_stream(self) -> Self {
        self.connection.is_streaming.store(true, Relaxed);
        self
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        // However long it has waited, its answer gets the time to go out.
        self.connection.end_request();
        self.connection.is_waiting.store(false, Relaxed);
    }
}

/// In the order in which they give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    IdleSince(Instant),
    BusySince(Instant),
}

impl Connection {
    pub fn begin_request(&self) {
        self.is_streaming.store(false, Relaxed);
        *self.activity.lock() = Activity::BusySince(Instant::now());
    }

    pub fn begin_waiting(self: &Arc<Self>, tenant: &str) -> Result<Waiting> {
        let seat = self.waiting_room.seat(tenant)?;
        self.is_waiting.store(true, Relaxed);
        Ok(Waiting {
            connection: self.clone(),
            _seat: seat,
        })
    }

    pub fn is_streaming(&self) -> bool {
        self.is_streaming.load(Relaxed)
    }

    pub fn end_request(&self) {
        *self.activity.lock() = Activity::IdleSince(Instant::now());
    }
}

impl Default for Connections {
    /// They take at most half of the files that the process may open. The database and providers
    /// need some too.
    fn default() -> Self {
        let most =
            most_files().map_or(MOST_CONNECTIONS, |files| MOST_CONNECTIONS.min(files / 2)) as usize;
        Self {
            most,
            room: Arc::new(Semaphore::new(most)),
            waiting_room: Arc::new(WaitingRoom::among(most)),
            open: Vec::new(),
            last_warning: None,
        }
    }
}

impl Connections {
    /// A place for a connection that has been accepted.
    pub async fn admit(&mut self) -> Arc<Connection> {
        let place = loop {
            if self.room.available_permits() == 0 {
                self.warn();
                self.make_way();
            }
            if let Ok(Ok(place)) = timeout(LOOK_AGAIN, self.room.clone().acquire_owned()).await {
                break place;
            }
        };
        if self.open.len() >= 2 * self.most {
            self.open.retain(|connection| connection.strong_count() > 0);
        }
        let activity = Activity::IdleSince(Instant::now()).into();
        let connection = Arc::new(Connection {
            activity,
            must_close: CancellationToken::new(),
            is_streaming: AtomicBool::new(false),
            is_waiting: AtomicBool::new(false),
            waiting_room: self.waiting_room.clone(),
            _place: place,
        });
        self.open.push(Arc::downgrade(&connection));
        connection
    }

    /// Closes a hundredth of the connections at most, so that they need not be looked through for
    /// each new one.
    pub fn make_way(&self) {
        let open = self
            .open
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|connection| !connection.is_waiting.load(Relaxed))
            .map(|connection| {
                let activity = *connection.activity.lock();
                (activity, connection)
            });
        let mut open = Vec::from_iter(open);
        let busy = open
            .iter()
            .filter(|(activity, _)| matches!(activity, Activity::BusySince(_)))
            .count();
        let most_are_busy = busy > open.len() / 2;
        open.retain(|(activity, _)| match activity {
            Activity::IdleSince(since) => since.elapsed() >= IDLE_GIVES_WAY,
            Activity::BusySince(since) => most_are_busy && since.elapsed() >= SLOW_GIVES_WAY,
        });
        open.sort_unstable_by_key(|(activity, _)| *activity);
        open.iter()
            .take(self.most.div_ceil(100))
            .for_each(|(_, connection)| connection.must_close.cancel());
    }

    fn warn(&mut self) {
        if self
            .last_warning
            .is_none_or(|at| at.elapsed() >= BETWEEN_WARNINGS)
        {
            self.last_warning = Some(Instant::now());
            tracing::warn!(
                "{} connections are open, which is the limit; those that have been idle longest \
                 are closed",
                self.most
            );
        }
    }
}

#[cfg(unix)]
fn most_files() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current
}

#[cfg(not(unix))]
fn most_files() -> Option<u64> {
    None
}
