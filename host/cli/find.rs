//! `stateward find`: one search, a workflow's instances by their values, or a tenant's effects.

use std::collections::BTreeMap;

use clap::{ArgGroup, Args};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::IgnoredAny};
use stateward::{InstanceSummary, SearchHit, SearchResult};
use stateward_rules::name::{quote, suggest};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::{Failure, Result},
    output::{Output, Report},
    route::Route,
    terminal,
    text::{join, when},
};

#[derive(Args)]
#[command(group(
    ArgGroup::new("what").required(true).multiple(true).args(["text", "workflow", "effects"])
))]
pub struct Find {
    /// A key or its beginning, an indexed value, or the id of an effect, an event or a task
    #[arg(conflicts_with_all = ["workflow", "effects", "status", "state", "conditions"])]
    text: Option<String>,
    /// With TEXT: look through the ids of events even if there are many and something else is found
    #[arg(long, conflicts_with_all = ["workflow", "effects"])]
    events: bool,
    /// List this workflow's instances, or with --effects its effects
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Only instances with this indexed value, like email=ann@example.com or total.gte=100
    #[arg(long = "where", value_name = "NAME=VALUE", value_parser = condition)]
    conditions: Vec<(String, String)>,
    /// Only instances in this state
    #[arg(long)]
    state: Option<String>,
    /// Only instances or effects with this status, such as blocked or failed
    #[arg(long)]
    status: Option<String>,
    /// List effects across instances, newest first
    #[arg(long, conflicts_with_all = ["state", "conditions"])]
    effects: bool,
    #[command(flatten)]
    filter: EffectFilter,
    #[command(flatten)]
    list: ListLimit,
}

#[derive(Args)]
#[group(requires = "effects", multiple = true, conflicts_with = "text")]
struct EffectFilter {
    /// Only effects on this connector
    #[arg(long, value_name = "NAME")]
    connector: Option<String>,
    /// Only effects of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only effects that wait or ended for this reason, such as retrying or rejected
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Deserialize)]
struct ListedEffect {
    id: String,
    workflow: String,
    key: String,
    kind: String,
    status: String,
    explanation: String,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Defined {
    definition: States,
}

#[derive(Deserialize)]
struct States {
    states: BTreeMap<String, IgnoredAny>,
}

impl Find {
    pub async fn run(self, client: &Client) -> Result<Report> {
        match (&self.text, &self.workflow) {
            (Some(text), _) => self.search(client, text).await,
            (None, Some(workflow)) if !self.effects => self.instances(client, workflow).await,
            (None, _) => self.effects(client).await,
        }
    }

    async fn search(&self, client: &Client, text: &str) -> Result<Report> {
        let route = client.tenant.at("search").query("q", Some(text));
        let route = route
            .query("limit", self.list.limit)
            .flag("events", self.events);
        let Answer { json, view } = client.get::<SearchResult>(&route).await?;
        for note in gaps(&view) {
            terminal::tell(&Output::of(format!("note: {note}")));
        }
        let heads = ["WORKFLOW", "KEY", "FOUND AS", "STATE", "STATUS"];
        let mut output = Output::new();
        output
            .table(heads, view.items.into_iter().map(hit_row))
            .or_else(format!("Nothing was found for {}.", quote(text)));
        Ok(Report { json, output })
    }

    async fn instances(&self, client: &Client, workflow: &str) -> Result<Report> {
        let route = client
            .workflow(workflow)?
            .at("instances")
            .query("state", self.state.as_ref())
            .query("status", self.status.as_ref());
        let route = self.conditions.iter().fold(route, with_condition);
        let Answer { json, view } = client.list::<InstanceSummary>(&route, self.list).await?;
        if let Some(state) = self.state.as_ref().filter(|_| view.is_empty()) {
            let defined = client.get::<Defined>(&client.workflow(workflow)?).await?;
            require_known("state", state, defined.view.definition.states.into_keys())?;
        }
        let heads = ["KEY", "STATE", "STATUS", "CHANGED", "VALUES"];
        let mut output = Output::new();
        output
            .table(heads, view.into_iter().map(instance_row))
            .or_else("No instance matches.");
        Ok(Report { json, output })
    }

    async fn effects(&self, client: &Client) -> Result<Report> {
        let route = client
            .tenant
            .at("effects")
            .query("status", self.status.as_ref())
            .query("workflow", self.workflow.as_ref())
            .query("connector", self.filter.connector.as_ref())
            .query("kind", self.filter.kind.as_ref())
            .query("reason", self.filter.reason.as_ref())
            .query("order", Some("newest"));
        let Answer { json, view } = client.list::<ListedEffect>(&route, self.list).await?;
        if let Some(workflow) = self.workflow.as_ref().filter(|_| view.is_empty()) {
            let route = client.tenant.at("workflows");
            let all = client.list::<Named>(&route, ListLimit::default()).await?;
            require_known("workflow", workflow, all.view.into_iter().map(|it| it.name))?;
        }
        let row = |it: ListedEffect| {
            [
                it.id,
                it.workflow,
                it.key,
                it.kind,
                it.status,
                it.explanation,
            ]
        };
        let heads = ["EFFECT", "WORKFLOW", "KEY", "KIND", "STATUS", "EXPLANATION"];
        let mut output = Output::new();
        output
            .table(heads, view.into_iter().map(row))
            .or_else("No effect matches.");
        Ok(Report { json, output })
    }
}

/// The host answers such a name with an empty list, which would pass for good news.
fn require_known(noun: &str, name: &str, known: impl Iterator<Item = String>) -> Result<()> {
    let known = Vec::from_iter(known);
    if known.iter().any(|known| known == name) {
        return Ok(());
    }
    let hint = suggest(name, known);
    Err(Failure::refused(format!(
        "there is no {noun} {}; {hint}",
        quote(name)
    )))
}

fn condition(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write an index, `=` and a value, like email=ann@example.com or total.gt=100")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn with_condition(route: Route, (name, value): &(String, String)) -> Route {
    let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
    route.query(&format!("where.{name}"), Some(value))
}

/// What the search has left out.
fn gaps(result: &SearchResult) -> impl Iterator<Item = String> {
    let more = result.more.then_some("there are more; raise --limit");
    let events = result.skipped_events;
    let events = events.then_some("the ids of events were not searched; add --events");
    let indexing = result.indexing.iter().map(|workflow| {
        let workflow = quote(workflow);
        format!("an index of {workflow} is still being filled, and was not searched")
    });
    let notes = more.into_iter().chain(events).map(str::to_owned);
    notes.chain(indexing)
}

fn hit_row(hit: SearchHit) -> [String; 5] {
    let found_as = match (hit.index, hit.exact) {
        (Some(index), _) => format!("value of {index}"),
        (None, true) => hit.hit_type.to_owned(),
        (None, false) => "start of key".to_owned(),
    };
    let state = hit.state.unwrap_or_default();
    [hit.workflow, hit.key, found_as, state, hit.status.into()]
}

fn instance_row(instance: InstanceSummary) -> [String; 5] {
    let values = instance.indexed.into_iter();
    let values = values.map(|(index, values)| format!("{index}={}", values.join("|")));
    [
        instance.key,
        instance.state,
        instance.status.to_owned(),
        when(instance.updated_at),
        join(values),
    ]
}
