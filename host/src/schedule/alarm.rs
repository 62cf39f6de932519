//! When a lane should next look at the agenda.

use std::time::Duration;

use parking_lot::Mutex;
use stateward_rules::{Due, Span, Time};
use tokio::sync::Notify;

use crate::clock::Clock;

/// Sleeping is measured on a clock that stops when the machine does, so a long sleep is cut into parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// By workflow time, and by real time.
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

    pub fn ring(&self) {
        self.set(Due::At(Time::default()));
    }

    pub fn clear(&self) {
        *self.times.lock() = [None, None];
    }

    pub async fn brought_forward(&self) {
        self.moved.notified().await;
    }

    pub fn is_clear(&self) -> bool {
        *self.times.lock() == [None, None]
    }

    /// How long until it rings, as far as that depends on real time passing.
    pub fn remaining(&self, clock: &Clock) -> Duration {
        let [workflow, real] = *self.times.lock();
        let workflow =
            workflow.map(|at| at.since(clock.now())).filter(|left| *left == Span::ZERO || !clock.is_manual());
        workflow
            .into_iter()
            .chain(real.map(|at| at.since(clock.real_now())))
            .map(Duration::from)
            .fold(LONGEST_SLEEP, Duration::min)
    }
}
