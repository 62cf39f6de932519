//! `stateward send`: sends one event, or shows what it would do.

use clap::Args;
use stateward::{DryRun, Proposal, Sent};
use stateward_rules::{
    Event, Json,
    name::{self, quote},
};

use crate::{
    client::{Client, read},
    failure::{Exit, Failure, Result},
    input,
    output::{Output, Report},
    text::{compact, join, reads, timer},
    waiting::WaitFor,
};

#[derive(Args)]
pub struct SendEvent {
    /// The instance's workflow
    workflow: String,
    /// The instance's key; its first event creates it
    key: String,
    /// The event's type
    #[arg(value_name = "TYPE")]
    event_type: String,
    /// The event's data: JSON, @FILE, or - for standard input
    #[arg(allow_negative_numbers = true)]
    data: Option<String>,
    /// The event's id, under which it is handled once [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// Run the workflow on live facts, show its proposal and commit nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    #[command(flatten)]
    wait_for: WaitFor,
}

impl SendEvent {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client
            .instance(&self.workflow, &self.key)?
            .at("events")
            .flag("dry_run", self.dry_run);
        let route = self.wait_for.add_to(route);
        let data = self
            .data
            .map(|data| input::json("event's data", &data))
            .transpose()?
            .unwrap_or_default();
        let may_be_lost = self.id.is_none() && !self.dry_run;
        let id = self
            .id
            .unwrap_or_else(|| format!("cli-{}", hex::encode(rand::random::<[u8; 8]>())));
        name::check_path_key("event's id", &id).map_err(Failure::usage)?;
        let event = Event {
            id: id.clone(),
            event_type: self.event_type,
            data,
        };

        let explain = |failure: Failure| {
            if failure.exit == Exit::Unavailable && may_be_lost {
                let hint = format!("send it again with --id {id}, so that it counts once");
                failure.hint(hint).with_member("id", &id)
            } else {
                failure
            }
        };
        let answer = client.post::<Json>(&route, &event).await.map_err(explain)?;
        let mut output = if self.dry_run {
            describe_dry_run(read(&answer.json)?, &quote(&id))?
        } else {
            describe_sent(read(&answer.json).map_err(explain)?, &quote(&id))
        };
        let mut tree = answer.json.tree();
        tree.set("/id", Json::of(&id).tree()).ok();
        let data = tree.at("/data").map(|data| data.json());
        let data = data.filter(|data| !data.is_null());
        output.fields(data.map(|data| ("data", compact(&data))));
        let json = tree.json();
        let concluded = self
            .wait_for
            .conclude(&answer.json, Report { json, output });
        concluded.map_err(|failure| match failure.exit {
            Exit::NotReached | Exit::Unavailable => {
                failure.hint(format!("to go on waiting, send it again with --id {id}"))
            }
            _ => failure,
        })
    }
}

fn describe_sent(sent: Sent, id: &str) -> Output {
    let Some(position) = position(sent.state, sent.revision) else {
        return describe_removed(id);
    };
    let outcome = sent.outcome;
    let mut output = Output::of(if sent.duplicate {
        format!("Duplicate: the event {id} was already {outcome}: {position}.")
    } else {
        format!("The event {id} was {outcome}: {position}.")
    });
    output.fields([because(sent.detail, sent.reason)]);
    output
}

fn describe_dry_run(run: DryRun, id: &str) -> Result<Output> {
    let Some(position) = position(run.state, run.revision) else {
        return Ok(describe_removed(id));
    };
    let mut output = Output::of(if run.duplicate {
        format!("Dry run: the event {id} would be a duplicate; it led to {position}.")
    } else {
        format!("Dry run: the event would be {}: {position}.", run.would)
    });
    let proposal = match &run.proposal {
        Some(proposal) => read(proposal)?,
        None => Proposal::default(),
    };
    let data = proposal.data.as_ref().map(compact);
    let timers = proposal
        .timers
        .iter()
        .map(|it| timer(&it.name, it.at, it.cron.as_deref()));
    let withdrawn = proposal.withdraw.iter().map(|id| compact(&Json::of(id)));
    let groups = proposal.groups.iter().map(|name| {
        if proposal.more.contains(name) {
            format!("{name} (more to come)")
        } else {
            name.clone()
        }
    });
    output.fields([
        because(run.detail, run.reason),
        ("read", reads(&run.evidence)),
        ("data", data.unwrap_or_default()),
        ("timers", join(timers)),
        ("withdraws", join(withdrawn)),
        ("groups", join(groups)),
    ]);
    let effects = proposal.effects.into_iter().map(|effect| {
        let options = Some(compact(&effect.options)).filter(|options| options != "{}");
        [
            effect.kind,
            effect.label,
            options.unwrap_or_default(),
            compact(&effect.payload),
        ]
    });
    output
        .table(["EFFECT", "LABEL", "OPTIONS", "PAYLOAD"], effects)
        .log("Log", &run.log);
    Ok(output)
}

fn describe_removed(id: &str) -> Output {
    Output::of(format!(
        "Duplicate: the event {id} was handled by an instance that has been removed since."
    ))
}

/// `None` once the instance is gone.
fn position(state: Option<String>, revision: Option<u64>) -> Option<String> {
    Some(format!("state {}, revision {}", quote(&state?), revision?))
}

fn because(detail: Option<String>, reason: Option<&str>) -> (&'static str, String) {
    let why = detail.or(reason.map(str::to_owned));
    ("because", why.unwrap_or_default())
}
