//! `--wait` and `--until`, and the exit code that says how a wait ended.

use clap::Args;
use serde::Deserialize;
use stateward_rules::{Json, Span, name::quote};

use crate::{
    client::read,
    failure::{Exit, Failure, Result},
    output::Report,
    route::Route,
};

#[derive(Args)]
pub struct WaitFor {
    /// Wait up to this long for --until; the exit code is 7 if the time runs out
    #[arg(long, value_name = "DURATION", requires = "until")]
    wait: Option<Span>,
    /// What to wait for, separated by commas: states, `final` or `settled`
    #[arg(long, value_name = "STATES", requires = "wait")]
    until: Option<String>,
}

/// The members that a wait adds to an answer.
#[derive(Deserialize)]
struct Waited {
    reached: bool,
    met: Option<String>,
    stopped: Option<String>,
}

impl WaitFor {
    pub fn add_to(&self, route: Route) -> Route {
        route.waiting(self.wait).query("until", self.until.as_ref())
    }

    /// `report` if the wait has reached its goal, and otherwise a failure that prints it first.
    pub fn conclude(&self, answer: &Json, mut report: Report) -> Result<Report> {
        let Some(until) = &self.until else {
            return Ok(report);
        };
        let waited: Waited = read(answer)?;
        if waited.reached {
            let met = quote(waited.met.as_ref().unwrap_or(until));
            report.output.line(format!("Reached {met}."));
            return Ok(report);
        }
        let (exit, why) = match waited.stopped.as_deref() {
            Some("timeout") => (Exit::NotReached, "the time ran out"),
            Some("final") => (Exit::Conflict, "the instance became final without that"),
            Some("blocked") => (Exit::Conflict, "the instance is blocked; see its task"),
            Some("skipped") => (Exit::Conflict, "the event was skipped"),
            Some("pruned") => (Exit::Conflict, "the event's history is no longer kept"),
            Some("erased") => (Exit::NotFound, "the instance has been erased"),
            Some("unauthenticated") => (Exit::NotAllowed, "the token is no longer valid"),
            Some("unavailable") => (Exit::Unavailable, "the host could not go on waiting"),
            Some(other) => (Exit::NotReached, other),
            None => (
                Exit::NotReached,
                "only a token with the role `read` is told why",
            ),
        };
        let detail = format!("did not reach {}: {why}", quote(until));
        Err(Failure::new(exit, detail).after(report))
    }
}
