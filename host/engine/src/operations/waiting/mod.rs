//! Waiting until an instance meets a condition, by itself or after an event.

mod progress;

use std::sync::Arc;

pub use progress::{Stopped, Verdict};
use stateward_base::{Address, Error, ErrorKind, Result};
use stateward_rules::{EventOutcome, Reason, Span, Until};
use tokio::time::Instant;

use self::progress::Progress;
pub use crate::watches::Reading;
use crate::{
    access::{Caller, Role},
    catalog::Config,
    engine::Engine,
    sent::Sent,
    watches::WaiterPermit,
};

pub const LONGEST_WAIT: Span = Span::minutes(5);

/// A wait that has been checked and let in. Its time has begun to run.
pub struct Waiter {
    progress: Progress,
    deadline: Instant,
    permit: WaiterPermit,
}

/// How the wait after an event ended.
pub struct Ended {
    pub result: Verdict,
    /// The instance as it then was. `None` if the caller may learn no more of it.
    pub reading: Option<Arc<Reading>>,
}

impl Waiter {
    /// Call it before the event is sent, so that a bad request takes none.
    pub fn admit(
        engine: &Arc<Engine>,
        config: &Config,
        caller: &Arc<Caller>,
        address: &Address,
        time: Span,
        until: &[String],
    ) -> Result<Self> {
        if time > LONGEST_WAIT {
            return Err(Error::invalid(format!(
                "`wait` is at most {LONGEST_WAIT}; to wait longer, repeat the request"
            )));
        }
        let active = &config.workflow(&address.workflow)?.active;
        let until = Until::parse(until, active, caller.may(Role::Read)).map_err(Error::invalid)?;
        Ok(Self {
            permit: engine.instances.environment.watches.admit(config)?,
            deadline: Instant::now() + time.into(),
            progress: Progress::new(engine, caller, address, until),
        })
    }

    /// Waits from where the instance stands now, also for it to be created. `shutdown` ends it early.
    pub async fn wait(
        mut self,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(Verdict, Arc<Reading>)> {
        let progress = &mut self.progress;
        let subscription = self.permit.subscribe(&progress.address);
        let reading = subscription.fresh().await?;
        progress.begin_at(&reading).await?;
        let followed = progress.follow(&subscription, reading, self.deadline, shutdown);
        followed.await
    }

    /// Waits from the step of the event `id`, and brings `sent` up to date.
    ///
    /// The event has been taken, so the only error is its refusal after it was queued.
    pub async fn wait_after(
        mut self,
        id: &str,
        sent: &mut Sent,
        shutdown: impl Future<Output = ()>,
    ) -> Result<Ended> {
        let progress = &mut self.progress;
        let subscription = self.permit.subscribe(&progress.address);
        let ended = async {
            let reading = subscription.fresh().await?;
            progress.begin_after(&reading, id, sent).await?;
            let followed = progress.follow(&subscription, reading, self.deadline, shutdown);
            followed.await
        };
        let (result, reading) = match ended.await {
            Ok(ended) => ended,
            Err(error) => return Ok(Ended::by(&error)),
        };
        if let Some(step) = progress.decided.take() {
            if let (EventOutcome::Refused, Some(reason)) = (step.outcome, &step.reason) {
                return Err(Reason::clone(reason).into());
            }
            *sent = Sent::decided(step, sent.duplicate);
        }
        let reading = Some(reading);
        Ok(Ended { result, reading })
    }
}

impl Ended {
    /// The end of a wait that failed after its event was taken.
    pub fn by(error: &Error) -> Self {
        let stopped = match error.kind() {
            ErrorKind::NotFound => Stopped::Erased,
            ErrorKind::Unauthenticated | ErrorKind::Forbidden => Stopped::Unauthenticated,
            _ => Stopped::Unavailable,
        };
        Self {
            result: Err(stopped),
            reading: None,
        }
    }
}
