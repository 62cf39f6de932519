//! `stateward clock`: shows workflow time, and moves it on a host that runs with `--clock manual`.

use clap::{Args, Subcommand};
use serde_json::{Value, json};
use stateward::{ClockView, MovedClock};
use stateward_rules::{Span, Time};

use crate::{
    client::{Answer, Client},
    failure::{Exit, Failure, Result},
    output::{Output, Report},
    route::Route,
    text::{count, when},
};

const USUAL_WAIT: &str = "30s";

#[derive(Args)]
pub struct Clock {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show the time (the default)
    Show,
    /// Move a manual clock forward by a duration
    Advance {
        /// Like 10s, 5m, 1h or 7d
        duration: Span,
        #[command(flatten)]
        stepping: Stepping,
    },
    /// Move a manual clock forward to a time
    Set {
        /// In RFC 3339, like 2030-03-01T09:00:00Z
        time: Time,
        #[command(flatten)]
        stepping: Stepping,
    },
    /// Move a manual clock to the next time at which something is due, and wait until that has run
    Next {
        /// How long to wait, up to 5m
        #[arg(long, value_name = "DURATION", default_value = USUAL_WAIT)]
        wait: Span,
    },
}

#[derive(Args)]
struct Stepping {
    /// Stop whenever something is due, until it has run; otherwise the clock jumps
    #[arg(long)]
    step: bool,
    /// How long stepping may take, up to 5m
    #[arg(long, value_name = "DURATION", default_value = USUAL_WAIT, requires = "step")]
    wait: Span,
}

impl Clock {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let action = self.action.unwrap_or(Action::Show);
        let is_next = matches!(action, Action::Next { .. });
        let Answer { json, view } = match action {
            Action::Show => client.get(&route()).await?,
            Action::Advance { duration, stepping } => {
                stepping
                    .post(client, json!({ "advance": duration }))
                    .await?
            }
            Action::Set { time, stepping } => stepping.post(client, json!({ "set": time })).await?,
            Action::Next { wait } => {
                let stepping = Stepping { step: true, wait };
                stepping.post(client, json!({ "next": true })).await?
            }
        };
        let clock = if view.clock.manual { "manual" } else { "real" };
        // A retry may be due in less than a second, and the step to it must show.
        let now = match view.stepped {
            Some(_) => view.clock.now.to_string(),
            None => when(view.clock.now),
        };
        let mut output = Output::of(format!("It is {} by the {clock} clock.", now));
        let Some(stepped) = view.stepped else {
            return Ok(Report { json, output });
        };
        if let Some(detail) = stepped.detail {
            let failure = Failure::new(Exit::NotReached, format!("the wait ran out, and {detail}"));
            let hint = "run it again to go on, give it a longer --wait, or jump without --step";
            return Err(failure.hint(hint).after(Report { json, output }));
        }
        if stepped.stops == 0 {
            output.line("Nothing came due.");
        } else if is_next {
            output.line("What came due has run; `stateward history` shows an instance's steps.");
        } else {
            output.line(format!(
                "It stopped at {} on the way.",
                count(stepped.stops, "due time")
            ));
        }
        Ok(Report { json, output })
    }
}

impl Stepping {
    async fn post(&self, client: &Client, mut body: Value) -> Result<Answer<MovedClock>> {
        let mut route = route();
        if self.step {
            body["step"] = json!(true);
            body["wait"] = json!(self.wait);
            route.wait = self.wait;
        }
        client.post(&route, &body).await
    }
}

pub async fn now(client: &Client) -> Result<Time> {
    Ok(client.get::<ClockView>(&route()).await?.view.now)
}

fn route() -> Route {
    Route::v1().at("clock")
}
