//! Handlers for the host's clock.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{budget::SMALL_BODY, call::Call};
use crate::{ClockView, Error, Host, MovedClock, Result, Span, Time};

const USUAL_WAIT: Span = Span::seconds(30);

/// One of `advance`, `set` and `next`.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `advance`, `set` or `next`"
)]
pub struct ClockMove {
    advance: Option<Span>,
    set: Option<Time>,
    /// Steps to the first time at which something is due.
    #[serde(default)]
    next: bool,
    /// Stops at each due time on the way, until what came due has run. Otherwise the clock jumps.
    #[serde(default)]
    step: bool,
    /// How long stepping may take in real time: 30s by default, and at most 5m.
    wait: Option<Span>,
}

pub async fn clock(call: Call) -> Result<ClockView> {
    Ok(clock_of(&call.host))
}

pub async fn move_clock(mut call: Call<ClockMove>) -> Result<MovedClock> {
    let asked = call.read(SMALL_BODY).await?;
    if asked.wait.is_some() && !asked.step && !asked.next {
        return Err(Error::invalid(
            "`wait` goes with `step` or `next`, since a jump waits for nothing",
        ));
    }
    let wait = asked.wait.unwrap_or(USUAL_WAIT);
    let host = &call.host;
    let stepped = match (asked.advance, asked.set, asked.next) {
        (Some(span), None, false) if asked.step => Some(host.step_clock(span, wait).await?),
        (None, Some(time), false) if asked.step => Some(host.step_clock_to(time, wait).await?),
        (None, None, true) => Some(host.step_clock_to_next(wait).await?),
        (Some(span), None, false) => host.advance_clock(span).await.map(|_| None)?,
        (None, Some(time), false) => host.set_clock(time).await.map(|_| None)?,
        _ => {
            return Err(Error::invalid(
                "give either `advance` or `set`, or else `next`",
            ));
        }
    };
    let clock = clock_of(host);
    Ok(MovedClock { clock, stepped })
}

fn clock_of(host: &Host) -> ClockView {
    ClockView {
        now: host.now(),
        manual: host.engine.clock().is_manual(),
    }
}
