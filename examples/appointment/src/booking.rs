//! Requesting, confirming and moving the appointment. A new confirmed time is a new revision, so
//! the host cancels whatever was planned for the old one.

use stateward_sdk::prelude::*;

use crate::{
    State::{self, Confirmed, Requested},
    Step,
    buyer::Account,
    callback::{self, Callback},
    reminder::{self, Reminder},
};

pub fn request(step: &mut Step, request: Request) -> Result<State> {
    step.data.requested_at = Some(upcoming(step, request.at)?);
    step.data.buyer = request.buyer;
    Ok(Requested)
}

pub fn confirm(step: &mut Step, confirm: Confirm) -> Result<State> {
    let at = confirm
        .at
        .or(step.data.confirmed_at)
        .or(step.data.requested_at);
    book(
        step,
        at.ok_or_else(|| refuse("there is no time to confirm; give `at`"))?,
    )
}

pub fn reschedule(step: &mut Step, reschedule: Reschedule) -> Result<State> {
    book(step, reschedule.at)
}

/// The new revision withdraws the task, but the buyer is still owed a call.
pub fn reschedule_during_callback(
    step: &mut Step,
    Reschedule { at }: Reschedule,
    accounts: MayRead<Account>,
    people: Emit<Handoff<Callback>>,
) -> Result<State> {
    if !set_time(step, at)? {
        return Ok(step.state());
    }
    callback::hand_off_again(step, &accounts, people)
}

fn book(step: &mut Step, at: Timestamp) -> Result<State> {
    if !set_time(step, at)? {
        return Ok(step.state());
    }
    reminder::schedule(step);
    Ok(Confirmed)
}

/// Says whether the time changed.
fn set_time(step: &mut Step, at: Timestamp) -> Result<bool> {
    let changed = step.data.confirmed_at != Some(upcoming(step, at)?);
    if changed {
        step.data.confirmed_at = Some(at);
        step.data.reminder = Reminder::default();
    }
    Ok(changed)
}

pub fn upcoming(step: &Step, at: Timestamp) -> Result<Timestamp> {
    if at > step.now() {
        Ok(at)
    } else {
        Err(refuse(format_args!("{at} has passed; give a later time")))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Request {
    #[schemars(length(min = 1, max = 128))]
    buyer: String,
    at: Timestamp,
}
impl Event for Request {
    const TYPE: &str = "request";
    const STARTS: bool = true;
}

#[derive(Deserialize, JsonSchema)]
pub struct Confirm {
    /// By default, the time that was requested.
    at: Option<Timestamp>,
}
impl Event for Confirm {
    const TYPE: &str = "confirm";
}

#[derive(Deserialize, JsonSchema)]
pub struct Reschedule {
    at: Timestamp,
}
impl Event for Reschedule {
    const TYPE: &str = "reschedule";
}

#[derive(Deserialize, JsonSchema)]
pub struct Attend {}
impl Event for Attend {
    const TYPE: &str = "attend";
}

#[derive(Deserialize, JsonSchema)]
pub struct Cancel {}
impl Event for Cancel {
    const TYPE: &str = "cancel";
}
