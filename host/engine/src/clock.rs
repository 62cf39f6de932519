//! The two clocks. Real time is the database's, so that all hosts agree on leases and deadlines.
//! Workflow time is real time too, unless the clock is manual.

use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::RwLock;
use stateward_base::{Error, Result, System};
use stateward_rules::{Time, schedule::Moment};
use stateward_store::Store;
use tokio::sync::Notify;

const SETTING: &str = "manual_clock";

pub struct Clock {
    system: System,
    /// How far the database's clock is ahead of this machine's, in milliseconds.
    skew: AtomicI64,
    manual: RwLock<Option<Time>>,
    moved: Notify,
    /// Workflow time when the host started.
    started: Time,
}

impl Clock {
    pub(crate) async fn start(store: &Store, manual: bool) -> Result<Self> {
        let clock = Self {
            system: store.system().clone(),
            skew: AtomicI64::new(0),
            manual: RwLock::new(None),
            moved: Notify::new(),
            started: Time::default(),
        };
        clock.synchronise(store).await?;
        if manual {
            clock.set_manual(
                &store
                    .setting_or(SETTING, &clock.real_now().to_string())
                    .await?,
            )?;
        } else if store.setting(SETTING).await?.is_some() {
            tracing::warn!(
                "this database has run on a manual clock; its timers now follow real time"
            );
        }
        Ok(Self {
            started: clock.now(),
            ..clock
        })
    }

    pub fn now(&self) -> Time {
        self.manual_time().unwrap_or_else(|| self.real_now())
    }

    pub fn real_now(&self) -> Time {
        let skew = self.skew.load(Ordering::Relaxed);
        Time::from_millis(self.system.now().millis().saturating_add_signed(skew))
    }

    /// For waits that either clock may end. It moves with real time, and with a manual clock as
    /// well.
    pub(crate) fn elapsed(&self) -> Time {
        self.real_now() + self.manual_time().unwrap_or_default().since(self.started)
    }

    /// Now, for a schedule, which tells downtime by when this host started.
    pub fn moment(&self) -> Moment {
        Moment {
            now: self.now(),
            started: self.started,
        }
    }

    pub fn is_manual(&self) -> bool {
        self.manual_time().is_some()
    }

    pub(crate) fn manual_time(&self) -> Option<Time> {
        *self.manual.read()
    }

    /// Waits until [`Self::manual_time`] is no longer `seen`. On a real clock that is for ever.
    pub(crate) async fn moved_from(&self, seen: Option<Time>) {
        let moved = self.moved.notified();
        if self.manual_time() == seen {
            moved.await;
        }
    }

    /// Moves a manual clock to `target(now)`.
    pub async fn advance(&self, store: &Store, target: impl Fn(Time) -> Time) -> Result<Time> {
        if !self.is_manual() {
            return Err(Error::conflict(
                "the clock is real; start the host with `--clock manual` to move it",
            ));
        }
        loop {
            let stored = store.setting_or(SETTING, &self.now().to_string()).await?;
            let now = self.set_manual(&stored)?;
            let target = target(now);
            if target < now {
                return Err(only_forward(now));
            }
            if store
                .replace_setting(SETTING, &stored, &target.to_string())
                .await?
            {
                return self.set_manual(&target.to_string());
            }
        }
    }

    /// Catches up with the database's clock, and with a manual clock that another host moved.
    pub(crate) async fn synchronise(&self, store: &Store) -> Result<()> {
        let before = self.system.now().millis() as i64;
        if let Some(theirs) = store.now().await? {
            // It was read at some moment of the round trip. A slow trip says little, and so changes
            // little.
            let theirs = theirs.millis() as i64;
            let after = self.system.now().millis() as i64;
            let skew = self
                .skew
                .load(Ordering::Relaxed)
                .max(theirs - after - 1)
                .min(theirs - before + 1);
            self.skew.store(skew, Ordering::Relaxed);
        }
        self.follow(store).await
    }

    /// Catches up with a manual clock that another host moved. It costs nothing on a real one.
    pub async fn follow(&self, store: &Store) -> Result<()> {
        if self.is_manual()
            && store.is_shared()
            && let Some(stored) = store.setting(SETTING).await?
        {
            self.set_manual(&stored)?;
        }
        Ok(())
    }

    /// Moves the manual clock forward to a stored time, and returns that time.
    fn set_manual(&self, stored: &str) -> Result<Time> {
        let time: Time = stored.parse().map_err(Error::internal)?;
        let mut manual = self.manual.write();
        if Some(time) > *manual {
            *manual = Some(time);
            self.moved.notify_waiters();
        }
        Ok(time)
    }
}

pub(crate) fn only_forward(now: Time) -> Error {
    Error::invalid(format!("the clock only moves forward, and it is at {now}"))
}
