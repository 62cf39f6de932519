//! Moves a manual clock from one due time to the next, and waits at each until what came due has
//! run. It asks the database, so the work may be any host's.

use std::time::Duration;

use stateward_base::{Error, Result};
use stateward_rules::{Moment, Span, Time};
use tokio::time::Instant;

use super::waiting::LONGEST_WAIT;
use crate::{Engine, clock::only_forward};

/// A queue that moves this soon is waiting for real time, as behind a limit for each second.
const LIMIT_MOVES_BY_ITSELF: Span = Span::seconds(2);
const POLL: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(50));

#[derive(Clone, Copy)]
pub enum Target {
    By(Span),
    To(Time),
    /// The first time at which something is due.
    Next,
}

pub struct Progress {
    /// At how many due times it has stopped.
    pub stops: u64,
    /// What it was waiting for, if its time ran out.
    pub unfinished: Option<&'static str>,
}

enum Outlook {
    Busy(&'static str),
    /// Nothing happens before this time, or at all.
    Idle(Option<Time>),
}

/// Gives up after `wait`, and never leaves a time whose work has not run.
pub async fn step(engine: &Engine, target: Target, wait: Span) -> Result<Progress> {
    if wait > LONGEST_WAIT {
        return Err(Error::invalid(format!(
            "`wait` is at most {LONGEST_WAIT}; to go further, repeat the request"
        )));
    }
    let deadline = Instant::now() + Duration::from(wait);
    let move_to = |time: Time| {
        engine
            .clock()
            .advance(engine.store(), move |now| now.max(time))
    };
    let start = move_to(Time::default()).await?;
    let mut end = match target {
        Target::By(span) => Some(start + span),
        Target::To(time) if time < start => return Err(only_forward(start)),
        Target::To(time) => Some(time),
        Target::Next => None,
    };
    let mut stops = 0;
    let unfinished = loop {
        let next = match wait_until_idle(engine, deadline).await? {
            Outlook::Busy(work) => break Some(work),
            Outlook::Idle(next) => next,
        };
        end = end.or(next);
        let Some(end) = end.filter(|end| *end > engine.clock().now()) else {
            break None;
        };
        match next.filter(|next| *next <= end) {
            Some(_) if stops > 0 && Instant::now() >= deadline => {
                break Some("more comes due on the way");
            }
            Some(next) => {
                move_to(next).await?;
                stops += 1;
            }
            None => drop(move_to(end).await?),
        }
    };
    Ok(Progress { stops, unfinished })
}

async fn wait_until_idle(engine: &Engine, deadline: Instant) -> Result<Outlook> {
    let spawner = &engine.services.spawner;
    let began = Instant::now();
    loop {
        if spawner.is_stopping() {
            return Err(Error::stopping());
        }
        match outlook(engine).await? {
            Outlook::Busy(_) if Instant::now() < deadline => {
                let pause = (began.elapsed() / 4).clamp(POLL.0, POLL.1);
                spawner.pause(pause).await;
            }
            outlook => return Ok(outlook),
        }
    }
}

async fn outlook(engine: &Engine) -> Result<Outlook> {
    let clock = engine.clock();
    let moment = Moment {
        real: clock.real_now(),
        manual: clock.manual_time(),
    };
    let now = moment.workflow();
    let upcoming = engine.store().upcoming(moment).await?;
    let limit_in = upcoming.limit.map(|at| at.since(moment.combined()));
    let is_due = |time: Option<Time>| time.is_some_and(|time| time <= now);
    Ok(if upcoming.has_attempt_in_flight {
        Outlook::Busy("a provider has not answered")
    } else if is_due(upcoming.agenda) || upcoming.has_other_work {
        Outlook::Busy("timers or effects that are due have not run")
    } else if is_due(upcoming.schedule) {
        Outlook::Busy("a schedule that is due has not run")
    } else if limit_in.is_some_and(|span| span <= LIMIT_MOVES_BY_ITSELF) {
        Outlook::Busy("requests wait for a limit")
    } else {
        let limit = limit_in.map(|span| now + span);
        Outlook::Idle(
            [upcoming.agenda, upcoming.schedule, limit]
                .into_iter()
                .flatten()
                .min(),
        )
    })
}
