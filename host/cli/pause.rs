//! `stateward pause` and `stateward resume`.

use clap::Args;
use serde_json::json;
use stateward::PauseView;
use stateward_rules::{Json, name::quote};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::{Failure, Result},
    output::{Output, Report},
    route::Route,
    text::when,
};

#[derive(Args)]
struct Target {
    /// The workflow
    workflow: Option<String>,
    /// A connector, in place of a workflow
    #[arg(long, value_name = "NAME", conflicts_with = "workflow")]
    connector: Option<String>,
}

#[derive(Args)]
pub struct Pause {
    #[command(flatten)]
    target: Target,
    /// Why, for whoever finds it paused
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Args)]
pub struct Resume {
    #[command(flatten)]
    target: Target,
}

impl Target {
    /// Its route, and what it is called in a sentence.
    fn find(&self, client: &Client) -> Result<(Route, String)> {
        let (kind, name) = match (&self.workflow, &self.connector) {
            (Some(name), _) => ("workflow", name),
            (_, Some(name)) => ("connector", name),
            _ => return Err(Failure::usage("name a workflow, or give --connector NAME")),
        };
        // A built-in connector's name has a colon.
        let route = client.tenant.at(&format!("{kind}s")).key(kind, name)?;
        Ok((route, format!("The {kind} {}", quote(name))))
    }
}

impl Pause {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let Self { target, reason } = self;
        if [&target.workflow, &target.connector, &reason] == [&None; 3] {
            return list(client).await;
        }
        let (route, subject) = target.find(client)?;
        let body = json!({ "reason": reason });
        let Answer::<PauseView> { json, view } = client.post(&route.at("pause"), &body).await?;
        let output = Output::of(format!(
            "{subject} is paused, by {} since {}.",
            view.by,
            when(view.at)
        ));
        Ok(Report { json, output })
    }
}

impl Resume {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let (route, subject) = self.target.find(client)?;
        client.post::<Json>(&route.at("resume"), &json!({})).await?;
        Ok(Report {
            json: Json::of(&json!({"paused": null})),
            output: Output::of(format!("{subject} is running.")),
        })
    }
}

async fn list(client: &Client) -> Result<Report> {
    let route = client.tenant.at("pauses");
    let Answer { json, view } = client.list(&route, ListLimit::default()).await?;
    let row = |it: PauseView| {
        [
            it.resource,
            it.by,
            when(it.at),
            it.reason.unwrap_or_default(),
        ]
    };
    let mut output = Output::new();
    output
        .table(
            ["PAUSED", "BY", "SINCE", "REASON"],
            view.into_iter().map(row),
        )
        .or_else("Nothing is paused.");
    Ok(Report { json, output })
}
