//! `stateward repair`, `fire`, `resend` and `terminate`: what an admin does to one instance.

use clap::Args;
use serde::Serialize;
use serde_json::json;
use stateward::{EffectView, InstanceView};
use stateward_rules::{Span, Time, name::quote};

use crate::{
    client::{Answer, Client},
    failure::{Failure, Result},
    input,
    instance_text::{describe_effect, describe_instance},
    output::Report,
    route::{IfMatch, Route},
};

#[derive(Args)]
struct Target {
    /// The instance's workflow
    workflow: String,
    /// The instance's key
    key: String,
}

#[derive(Args)]
pub struct Repair {
    #[command(flatten)]
    target: Target,
    /// Any state of the definition, whether or not an edge leads there
    #[arg(long)]
    state: Option<String>,
    /// All of its data: JSON, @FILE, or - for standard input
    #[arg(long, allow_negative_numbers = true)]
    data: Option<String>,
    /// Set a timer for a time, or for a duration from now, as in remind=2h
    #[arg(long, value_name = "NAME=WHEN")]
    timer: Vec<String>,
    /// Clear a timer
    #[arg(long, value_name = "NAME")]
    clear_timer: Vec<String>,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    if_match: IfMatch,
}

#[derive(Args)]
pub struct Fire {
    #[command(flatten)]
    target: Target,
    /// The timer's name
    timer: String,
    #[command(flatten)]
    if_match: IfMatch,
}

#[derive(Args)]
pub struct Resend {
    #[command(flatten)]
    target: Target,
    /// The failed effect's id
    effect: String,
}

#[derive(Args)]
pub struct Terminate {
    #[command(flatten)]
    target: Target,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    if_match: IfMatch,
}

impl Target {
    fn route(&self, client: &Client) -> Result<Route> {
        client.instance(&self.workflow, &self.key)
    }
}

impl Repair {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let mut repair = stateward::Repair::default();
        repair.state = self.state;
        repair.reason = self.reason;
        repair.data = (self.data.map(|data| input::json("data", &data))).transpose()?;
        (repair.timers).extend(self.clear_timer.into_iter().map(|name| (name, None)));
        for timer in &self.timer {
            let (name, at) = read_timer(client, timer).await?;
            if repair.timers.insert(name.to_owned(), Some(at)).is_some() {
                let detail = format!("the timer {} is named twice", quote(name));
                return Err(Failure::usage(detail).hint("either set it once, or clear it"));
            }
        }
        let route = self.target.route(client)?.at("repair");
        change(client, route.if_match(self.if_match.tag()), &repair).await
    }
}

/// A duration counts from the host's clock, which may be a manual one.
async fn read_timer<'a>(client: &Client, argument: &'a str) -> Result<(&'a str, Time)> {
    let wrong = || {
        Failure::usage(format!("--timer {argument} gives no time"))
            .hint("write it like remind=2h or remind=2027-03-01T09:00:00Z")
    };
    let (name, when) = argument.rsplit_once('=').ok_or_else(wrong)?;
    let Ok(delay) = when.parse::<Span>() else {
        return Ok((name, when.parse().map_err(|_| wrong())?));
    };
    let clock = Route::v1().at("clock");
    let now = client.get::<stateward::ClockView>(&clock).await?.view.now;
    Ok((name, now + delay))
}

impl Fire {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let timers = self.target.route(client)?.at("timers");
        let route = timers.name("timer", &self.timer)?.at("fire");
        change(client, route.if_match(self.if_match.tag()), &json!({})).await
    }
}

impl Resend {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let effects = self.target.route(client)?.at("effects");
        let route = effects.key("effect id", &self.effect)?.at("resend");
        let Answer::<EffectView> { json, view } = client.post(&route, &json!({})).await?;
        let id = view.id.clone();
        let mut output = describe_effect(view);
        output.gap().line(format!("The new effect is {id}."));
        Ok(Report { json, output })
    }
}

impl Terminate {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = self.target.route(client)?.at("terminate");
        let route = route.if_match(self.if_match.tag());
        change(client, route, &json!({"reason": self.reason})).await
    }
}

async fn change(client: &Client, route: Route, body: &impl Serialize) -> Result<Report> {
    let Answer::<InstanceView> { json, view } = client.post(&route, body).await?;
    let output = describe_instance(&view);
    Ok(Report { json, output })
}
