//! `stateward tasks`: lists what waits for a person, and acts on it.

mod approval;
mod view;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use stateward::{Retried, TaskView};
use stateward_rules::{Json, Time};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::{Failure, Result},
    input,
    output::{Output, Report},
    route::Route,
    terminal,
};

#[derive(Args)]
pub struct Tasks {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args, Default, PartialEq)]
struct Filter {
    /// Only those that wait for this person, who may approve them or is to do them
    #[arg(long = "for", value_name = "SUBJECT")]
    waits_for: Option<String>,
    /// Only this status: open, assigned, accepted, completed, withdrawn or all [default: the
    /// unfinished ones]
    #[arg(long)]
    status: Option<String>,
    /// Only this type: approval, handoff or exception
    #[arg(long = "type", value_name = "TYPE")]
    task_type: Option<String>,
    /// Only those that nobody accepted, or completed, in time
    #[arg(long)]
    overdue: bool,
    /// Only those assigned to this person, or to group:NAME
    #[arg(long)]
    owner: Option<String>,
    /// Only this workflow's
    #[arg(long)]
    workflow: Option<String>,
    /// Only those of instances with this key
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    list_limit: ListLimit,
}

#[derive(Subcommand)]
enum Action {
    /// List tasks, oldest first (the default)
    List(Filter),
    /// List the tasks that have TEXT as a part of their key, question, workflow or owner
    Search {
        text: String,
        #[command(flatten)]
        filter: Filter,
    },
    /// Show a task with its payload and the facts as they are now
    Show { id: String },
    /// Approve an effect, after seeing its payload and the facts
    Approve {
        id: String,
        /// The intent that `tasks show` gave; the approval is refused for any other
        #[arg(long)]
        intent: Option<String>,
        /// Approve what is shown without being asked
        #[arg(long, short, conflicts_with = "intent")]
        yes: bool,
    },
    /// Deny an approval, which fails its effect
    Deny {
        id: String,
        /// Why, for the workflow and for whoever reads the task
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Give a task to a person or to group:NAME, also one that someone has accepted
    Assign { id: String, owner: String },
    /// Accept a task that is assigned to you
    Accept {
        id: String,
        /// When you will do it, in RFC 3339 [default: the requested time]
        #[arg(long, value_name = "TIME")]
        at: Option<Time>,
    },
    /// Give back a task that is assigned to you
    Decline { id: String },
    /// Finish a handoff that you accepted, or an exception that only reports
    Complete {
        id: String,
        /// The answer for the workflow: JSON, @FILE, or - for standard input
        #[arg(allow_negative_numbers = true)]
        answer: Option<String>,
    },
    /// Say whether an effect in doubt reached its provider
    Resolve {
        id: String,
        #[command(flatten)]
        resolution: Resolution,
    },
    /// Try a blocked event or a waiting effect again; exits with 1 if it fails again
    Retry(Retry),
    /// Drop the event that blocks an instance
    Skip { id: String },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Resolution {
    /// The provider has it, so it succeeds
    #[arg(long)]
    applied: bool,
    /// The provider does not have it, so it may be sent again
    #[arg(long)]
    not_applied: bool,
}

#[derive(Args, Serialize)]
struct Retry {
    #[arg(required_unless_present = "all")]
    #[arg(conflicts_with_all = ["all", "workflow", "key", "reason"])]
    #[serde(skip)]
    id: Option<String>,
    /// Retry every exception that can be
    #[arg(long)]
    #[serde(skip)]
    all: bool,
    /// With --all, only this workflow's
    #[arg(long)]
    workflow: Option<String>,
    /// With --all, only those of instances with this key
    #[arg(long)]
    key: Option<String>,
    /// With --all, only those with this cause, such as guest_fault
    #[arg(long, value_name = "CAUSE")]
    reason: Option<String>,
}

#[derive(Serialize)]
struct Completion {
    answer: Json,
}

impl Tasks {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let Some(action) = self.action else {
            return self.filter.list(client, None).await;
        };
        if self.filter != Filter::default() {
            return Err(Failure::usage(
                "filters go after `tasks list` or `tasks search`, and no other action takes them",
            ));
        }
        let nothing = || Json::of(&json!({}));
        let (id, name, body) = match action {
            Action::List(filter) => return filter.list(client, None).await,
            Action::Search { text, filter } => return filter.list(client, Some(text)).await,
            Action::Show { id } => {
                let Answer { json, view } = client.get::<TaskView>(&route(client, &id)?).await?;
                return Ok(Report {
                    json,
                    output: view::describe(&view),
                });
            }
            Action::Approve { id, intent, yes } => {
                let intent = review(client, &id, intent, yes).await?;
                (id, "approve", Json::of(&json!({ "intent": intent })))
            }
            Action::Deny { id, reason } => (
                id,
                "deny",
                reason.map_or_else(nothing, |reason| Json::of(&json!({ "reason": reason }))),
            ),
            Action::Assign { id, owner } => (id, "assign", Json::of(&json!({ "owner": owner }))),
            Action::Accept { id, at } => (
                id,
                "accept",
                at.map_or_else(nothing, |at| Json::of(&json!({ "at": at }))),
            ),
            Action::Decline { id } => (id, "decline", nothing()),
            Action::Complete { id, answer } => {
                let answer = answer
                    .map(|answer| input::json("answer", &answer))
                    .transpose()?
                    .unwrap_or_default();
                (id, "complete", Json::of(&Completion { answer }))
            }
            Action::Resolve { id, resolution } => (
                id,
                "resolve",
                Json::of(&json!({ "applied": resolution.applied })),
            ),
            Action::Retry(Retry { id: Some(id), .. }) => return retry(client, &id).await,
            Action::Retry(filters) => return retry_all(client, &filters).await,
            Action::Skip { id } => (id, "skip", nothing()),
        };
        let Answer { json, view } = client
            .post::<TaskView>(&route(client, &id)?.at(name), &body)
            .await?;
        let mut output = Output::of(view::summary(&view));
        output.block(&view::what_follows(&view, name));
        Ok(Report { json, output })
    }
}

fn route(client: &Client, id: &str) -> Result<Route> {
    client.tenant.at("tasks").key("task id", id)
}

async fn retry(client: &Client, id: &str) -> Result<Report> {
    let route = route(client, id)?.at("retry");
    let Answer { json, view } = client.post::<TaskView>(&route, &json!({})).await?;
    let outcome = view.retried.as_ref().map(|it| (it.outcome, &it.detail));
    let said = match outcome {
        Some(("worked", detail)) => format!("The retry worked: {detail}."),
        Some(("failed", _)) | None => view::summary(&view),
        Some((_, detail)) => format!("The retry has no outcome yet: {detail}."),
    };
    let output = Output::of(said);
    let report = Report { json, output };
    let Some(("failed", detail)) = outcome else {
        return Ok(report);
    };
    let failure = Failure::refused(format!("it failed again: {detail}")).after(report);
    Err(match &view.replaced_by {
        Some(next) => failure.hint(format!(
            "mend the cause, and then `stateward tasks retry {next}`"
        )),
        None => failure,
    })
}

async fn retry_all(client: &Client, filters: &Retry) -> Result<Report> {
    let Answer { json, view } = client
        .post::<Retried>(&client.tenant.at("tasks").at("retry"), filters)
        .await?;
    let said = match (view.retried, view.left) {
        (0, 0) => "No exception matches.".to_owned(),
        (retried, 0) => format!("Retried {retried}."),
        (retried, left) => format!("Retried {retried}, and left {left} that `retry` does not fit."),
    };
    let output = Output::of(said);
    if view.retried > 0 {
        terminal::tell(&Output::of(
            "Any that fails again is a new task in `stateward tasks --type exception`.",
        ));
    }
    Ok(Report { json, output })
}

/// Shows the approver what they approve, and returns the intent that they agreed to.
async fn review(client: &Client, id: &str, given: Option<String>, yes: bool) -> Result<String> {
    let task = client.get::<TaskView>(&route(client, id)?).await?.view;
    // The host says best why a task cannot be approved, so there is nothing to show or ask.
    let Some(shown) = view::intent_to_approve(&task) else {
        return Ok(given.unwrap_or_default());
    };
    terminal::tell(view::describe(&task).gap());
    match given {
        Some(intent) => Ok(intent),
        None if yes => Ok(shown),
        None if !terminal::is_attended() => Err(Failure::usage(
            "there is no terminal to confirm the approval on",
        )
        .hint(format!(
            "to approve what is shown above, add --intent {shown}"
        ))),
        None if terminal::confirm("Approve this?") => Ok(shown),
        None => Err(Failure::refused("not approved; the task is as it was")),
    }
}

impl Filter {
    async fn list(self, client: &Client, text: Option<String>) -> Result<Report> {
        let is_filtered = text.is_some()
            || Self {
                list_limit: self.list_limit,
                ..Self::default()
            } != self;
        let route = (client.tenant.at("tasks"))
            .query("q", text)
            .query("for", self.waits_for)
            .query("status", self.status)
            .query("type", self.task_type)
            .flag("overdue", self.overdue)
            .query("owner", self.owner)
            .query("workflow", self.workflow)
            .query("key", self.key);
        let Answer { json, view } = client.list::<TaskView>(&route, self.list_limit).await?;
        let nothing = if is_filtered {
            "No task matches."
        } else {
            "Nothing waits for a person."
        };
        let mut output = Output::new();
        output
            .table(view::COLUMNS, view.into_iter().map(view::row))
            .or_else(nothing);
        Ok(Report { json, output })
    }
}
