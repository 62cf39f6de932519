//! `stateward jobs`: starts a job on a selection, and lists, follows and stops jobs.

mod request;
mod view;

use std::time::Duration;

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use stateward::{BulkJobView, JobPreview, JobRequest};
use stateward_rules::name::{inert, quote};

use self::request::{NewJob, Options};
use crate::{
    client::{Answer, Client, ListLimit},
    failure::{Exit, Failure, Result},
    output::Report,
    route::Route,
    terminal,
};

const POLL: Duration = Duration::from_millis(250);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Jobs {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    limit: ListLimit,
}

#[derive(Subcommand)]
enum Command {
    /// List the jobs, newest first (the default)
    List(ListLimit),
    /// Show a job, and why what failed did
    Show { id: String },
    /// Show a job's progress until it ends
    Follow { id: String },
    /// Stop a job; what is done stays done
    Stop { id: String },
    #[command(flatten)]
    New(Box<NewJob>),
}

impl Jobs {
    pub async fn run(self, client: &Client) -> Result<Report> {
        match self.command.unwrap_or(Command::List(self.limit)) {
            Command::List(limit) => {
                let list = client.list(&client.tenant.at("jobs"), limit).await?;
                Ok(Report {
                    json: list.json,
                    output: view::list(list.view),
                })
            }
            Command::Show { id } => Ok(report(client.get(&route(client, &id)?).await?)),
            Command::Follow { id } => {
                let job = client.get(&route(client, &id)?).await?;
                judge(follow(client, job).await?)
            }
            Command::Stop { id } => {
                let stop = route(client, &id)?.at("stop");
                Ok(report(client.post(&stop, &json!({})).await?))
            }
            Command::New(job) => {
                let (request, options) = job.request()?;
                run_new(client, request, options).await
            }
        }
    }
}

async fn run_new(client: &Client, request: JobRequest, options: Options) -> Result<Report> {
    if options.dry_run || !options.yes {
        let dry_run = client.tenant.at("jobs").flag("dry_run", true);
        let Answer { json, view } = client.post::<JobPreview>(&dry_run, &request).await?;
        let output = view::preview(&view);
        if options.dry_run {
            return Ok(Report { json, output });
        }
        terminal::tell(&output);
        if !terminal::is_attended() {
            let failure = Failure::usage("the job was not started, since nobody can confirm it");
            return Err(failure.hint("pass --yes to start it"));
        }
        if !terminal::confirm("Start the job?") {
            return Err(Failure::refused("the job was not started"));
        }
    }
    let job = start(client, request).await?;
    if options.detach {
        return Ok(report(job));
    }
    judge(follow(client, job).await?)
}

/// Starts a job under an id, so that a request whose answer is lost can be repeated.
pub async fn start(client: &Client, mut request: JobRequest) -> Result<Answer<BulkJobView>> {
    let random = || format!("cli-{}", hex::encode(rand::random::<[u8; 8]>()));
    let id = request.id.get_or_insert_with(random).clone();
    let explain = |failure: Failure| match failure.exit {
        Exit::Unavailable => failure
            .hint(format!(
                "it may have started; see `stateward jobs show {id}`"
            ))
            .with_member("id", &id),
        _ => failure,
    };
    let started = client.post(&client.tenant.at("jobs"), &request).await;
    started.map_err(explain)
}

/// Waits for the job to end, with a progress bar if there is a terminal.
pub async fn follow(client: &Client, mut job: Answer<BulkJobView>) -> Result<Answer<BulkJobView>> {
    let id = job.view.id.clone();
    let route = route(client, &id)?;
    let style = ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {wide_msg}")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let explain = |failure: Failure| {
        let hint = format!("the job goes on; see `stateward jobs follow {id}`");
        failure.hint(hint).with_member("id", &id)
    };
    while job.view.status == "running" {
        bar.set_length(job.view.total);
        bar.set_position(view::handled(&job.view));
        bar.set_message(inert(job.view.waiting.as_ref().unwrap_or(&id)));
        tokio::time::sleep(POLL).await;
        job = client.get(&route).await.map_err(explain)?;
    }
    bar.finish_and_clear();
    Ok(job)
}

fn route(client: &Client, id: &str) -> Result<Route> {
    client.tenant.at("jobs").key("job's id", id)
}

fn report(Answer { json, view }: Answer<BulkJobView>) -> Report {
    Report {
        json,
        output: view::job(view),
    }
}

/// Fails unless the job has done all that it could.
fn judge(job: Answer<BulkJobView>) -> Result<Report> {
    let view = &job.view;
    let problem = match &view.stopped {
        Some(_) => format!("the job {} was stopped", quote(&view.id)),
        None if view.failed > 0 => format!("{} of {} failed", view.failed, view.total),
        None => return Ok(report(job)),
    };
    Err(Failure::refused(problem).after(report(job)))
}
