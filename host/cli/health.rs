//! `stateward health`: what is failing, paused or waiting, and trying it again now.

use clap::{Args, Subcommand};
use serde_json::json;
use stateward::{HealthView, ResourceHealth, Tried};
use stateward_rules::name::quote;

use crate::{
    client::{Answer, Client},
    failure::{Failure, Result},
    output::{Output, Report},
    text::{count, join, when},
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Health {
    #[command(subcommand)]
    action: Option<Action>,
    /// Exit with 1 if anything is failing
    #[arg(long)]
    check: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Have what waits for a resource go on now
    Try {
        /// Its path, such as connectors/pay
        resource: String,
    },
}

impl Health {
    pub async fn run(self, client: &Client) -> Result<Report> {
        if let Some(Action::Try { resource }) = self.action {
            return try_now(client, &resource).await;
        }
        let Answer { json, view } = client.get(&client.tenant.at("health")).await?;
        let output = describe(&view);
        let report = Report { json, output };
        if self.check && view.state == "failing" {
            return Err(Failure::refused("something is failing").after(report));
        }
        Ok(report)
    }
}

async fn try_now(client: &Client, resource: &str) -> Result<Report> {
    let Some((kind, name)) = resource.split_once('/') else {
        let detail = format!("{} is not the path of a resource", quote(resource));
        return Err(Failure::usage(detail).hint("write it as `stateward health` lists it"));
    };
    let route = client.tenant.at("health").name("kind of resource", kind)?;
    let route = route.key("name", name)?.at("try");
    let Answer::<Tried> { json, view } = client.post(&route, &json!({})).await?;
    let mut output = Output::of(format!(
        "Trying {} now, with {} waiting.",
        quote(resource),
        view.waiting
    ));
    if view.more {
        output.line("That is more than one request takes on; run this again for the rest.");
    }
    Ok(Report { json, output })
}

fn describe(health: &HealthView) -> Output {
    let lists = [
        ("connectors", &health.connectors),
        ("sources", &health.sources),
        ("hooks", &health.hooks),
        ("schedules", &health.schedules),
        ("workflows", &health.workflows),
    ];
    let mut all = Vec::new();
    for (kind, list) in lists {
        all.extend(list.iter().map(|it| (format!("{kind}/{}", it.name), it)));
    }
    all.sort_by_key(|(_, it)| (it.state != "failing", it.state != "paused"));
    let paths_of = |state| {
        let found = all.iter().filter(|(_, it)| it.state == state);
        join(found.map(|(path, _)| path))
    };
    let mut output = Output::new();
    output.fields([
        ("Failing:", paths_of("failing")),
        ("Paused:", paths_of("paused")),
    ]);
    let in_doubt = all.iter().map(|(_, it)| it.needs_human).sum();
    if in_doubt > 0 {
        let effects = count(in_doubt, "effect");
        output.line(format!(
            "A person must resolve {effects}; see `stateward tasks`."
        ));
    }
    if health.sending_held {
        output.line("Sending is held after a restore; see `stateward sending`.");
    }
    output.or_else("Nothing is wrong.");
    let heads = ["RESOURCE", "STATE", "WAITING", "SINCE", "LAST ERROR"];
    output.table(heads, all.iter().map(|(path, it)| row(path, it)));
    output
}

fn row(path: &str, resource: &ResourceHealth) -> [String; 5] {
    let error = resource.last_error.as_ref();
    [
        path.to_owned(),
        resource.state.to_owned(),
        resource.waiting.to_string(),
        resource.since.map(when).unwrap_or_default(),
        error.map(|error| error.detail.clone()).unwrap_or_default(),
    ]
}
