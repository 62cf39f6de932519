//! The host's clock, and stepping a manual one through what comes due.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::operations::stepping::{self, Target};
use stateward_rules::{Span, Time};

use super::host::Host;
use crate::Result;

/// As the HTTP API gives it. It is public only for the command.
#[doc(hidden)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ClockView {
    /// Workflow time.
    pub now: Time,
    pub manual: bool,
}

/// The answer to a move. It too is public only for the command.
#[doc(hidden)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MovedClock {
    #[serde(flatten)]
    pub clock: ClockView,
    /// Only after a move with `step` or `next`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stepped: Option<Stepped>,
}

/// How far a manual clock has stepped.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Stepped {
    /// At how many due times it has stopped.
    pub stops: u64,
    /// Whether it has arrived, and all that came due has run. If not, the time to wait ran out, and
    /// the clock stays at its last stop.
    pub finished: bool,
    /// Why it has not finished.
    pub detail: Option<String>,
}

impl Host {
    /// Moves a manual clock forward, stopping whenever a timer, an effect, a schedule or a limit of
    /// any tenant is due, until that has run. It gives up after `wait` of real time, which may be up
    /// to 5 minutes.
    pub async fn step_clock(&self, by: Span, wait: Span) -> Result<Stepped> {
        self.step(Target::By(by), wait).await
    }

    /// Like [`step_clock`](Self::step_clock), up to a time.
    pub async fn step_clock_to(&self, time: Time, wait: Span) -> Result<Stepped> {
        self.step(Target::To(time), wait).await
    }

    /// Like [`step_clock`](Self::step_clock), for one stop. If nothing will come due, the clock
    /// stays where it is.
    pub async fn step_clock_to_next(&self, wait: Span) -> Result<Stepped> {
        self.step(Target::Next, wait).await
    }

    async fn step(&self, target: Target, wait: Span) -> Result<Stepped> {
        let progress = stepping::step(&self.engine, target, wait).await?;
        Ok(Stepped {
            stops: progress.stops,
            finished: progress.unfinished.is_none(),
            detail: progress.unfinished.map(str::to_owned),
        })
    }
}
