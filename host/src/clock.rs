//! The two clocks. Real time is the database's, so that all hosts agree on leases and deadlines.
//! Workflow time is real time too, unless the clock is manual.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

use stateward_rules::Time;
use tokio::sync::watch;

use crate::{Error, Result, store::Store};

const SETTING: &str = "manual_clock";

pub struct Clock {
    /// How far the database's clock is ahead of this machine's, in milliseconds.
    skew: AtomicI64,
    manual: watch::Sender<Option<Time>>,
    /// Workflow time when the host started.
    started: Time,
}

impl Clock {
    pub async fn start(store: &Store, manual: bool) -> Result<Self> {
        let clock = Self { skew: AtomicI64::new(0), manual: watch::Sender::new(None), started: Time::default() };
        clock.synchronise(store).await?;
        if manual {
            clock.show(&store.setting_or(SETTING, &clock.real_now().to_string()).await?)?;
        } else if store.setting(SETTING).await?.is_some() {
            tracing::warn!("this database has run on a manual clock; its timers now follow real time");
        }
        Ok(Self { started: clock.now(), ..clock })
    }

    pub fn now(&self) -> Time {
        self.manual.borrow().unwrap_or_else(|| self.real_now())
    }

    pub fn real_now(&self) -> Time {
        Time::from_millis(local_millis().saturating_add_signed(self.skew.load(Ordering::Relaxed)))
    }

    /// For waits that either clock may end. It moves with real time, and with a manual clock as well.
    pub fn elapsed(&self) -> Time {
        let manual = self.manual.borrow().unwrap_or_default();
        Time::from_millis(self.real_now().millis() + manual.since(self.started).millis())
    }

    pub fn is_manual(&self) -> bool {
        self.manual.borrow().is_some()
    }

    /// Changes whenever a manual clock is moved.
    pub fn moves(&self) -> watch::Receiver<Option<Time>> {
        self.manual.subscribe()
    }

    /// Moves a manual clock to `target(now)`.
    pub async fn advance(&self, store: &Store, target: impl Fn(Time) -> Time) -> Result<Time> {
        if !self.is_manual() {
            return Err(Error::conflict("the clock is real; start the host with `--clock manual` to move it"));
        }
        loop {
            let stored = store.setting_or(SETTING, &self.now().to_string()).await?;
            let now = self.show(&stored)?;
            let target = target(now);
            if target < now {
                return Err(Error::invalid(format!("the clock only moves forward, and it is at {now}")));
            }
            if store.replace_setting(SETTING, &stored, &target.to_string()).await? {
                return self.show(&target.to_string());
            }
        }
    }

    /// Catches up with the database's clock, and with a manual clock that another host moved.
    pub async fn synchronise(&self, store: &Store) -> Result<()> {
        let before = local_millis() as i64;
        if let Some(theirs) = store.now().await? {
            // It was read at some moment of the trip. A slow trip says little, and so changes little.
            let (theirs, after) = (theirs.millis() as i64, local_millis() as i64);
            let skew = self.skew.load(Ordering::Relaxed).max(theirs - after - 1).min(theirs - before + 1);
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
            self.show(&stored)?;
        }
        Ok(())
    }

    fn show(&self, stored: &str) -> Result<Time> {
        let time: Time = stored.parse().map_err(Error::internal)?;
        self.manual.send_if_modified(|shown| Some(time) > *shown && shown.replace(time) != Some(time));
        Ok(time)
    }
}

fn local_millis() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
