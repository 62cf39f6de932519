//! Handlers for the host's clock.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{budget::SMALL_BODY, call::Call};
use crate::{ClockView, Error, Host, Result, Span, Time};

/// One of the two.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `advance` or `set`")]
pub struct ClockMove {
    advance: Option<Span>,
    set: Option<Time>,
}

pub async fn clock(call: Call) -> Result<ClockView> {
    Ok(clock_of(&call.host))
}

pub async fn move_clock(mut call: Call<ClockMove>) -> Result<ClockView> {
    match call.read(SMALL_BODY).await? {
        ClockMove {
            advance: Some(span),
            set: None,
        } => call.host.advance_clock(span).await?,
        ClockMove {
            advance: None,
            set: Some(time),
        } => call.host.set_clock(time).await?,
        _ => return Err(Error::invalid("give either `advance` or `set`")),
    };
    Ok(clock_of(&call.host))
}

fn clock_of(host: &Host) -> ClockView {
    ClockView {
        now: host.now(),
        manual: host.engine.clock().is_manual(),
    }
}
