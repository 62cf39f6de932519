//! `stateward schedule`: shows a tenant's schedules, pauses them, and asks them for runs.

use clap::Subcommand;
use serde_json::json;
use stateward::{RequestedRuns, ScheduleRunView, ScheduleView};
use stateward_rules::{Json, Time, name::quote};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::{Exit, Failure, Result},
    output::{Output, Report},
    route::{IfMatch, Route},
    text::{compact, count, join, when},
};

#[derive(Subcommand)]
pub enum Schedule {
    /// List the schedules; `stateward apply` stores them
    List,
    /// Show a schedule, its coming times and what it has passed over
    Show { name: String },
    /// List its latest runs, newest first
    Runs {
        name: String,
        #[command(flatten)]
        limit: ListLimit,
    },
    /// Send its event now
    Run {
        name: String,
        /// The run's id, under which it is sent once [default: a new one]
        #[arg(long)]
        id: Option<String>,
    },
    /// Send the events of past due times that have not run
    Backfill {
        name: String,
        /// The start of the period, in RFC 3339
        #[arg(long, value_name = "TIME")]
        from: Time,
        /// Its end, which is included
        #[arg(long, value_name = "TIME")]
        to: Time,
    },
    /// Stop its events; what comes due meanwhile is passed over
    Pause {
        name: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
    /// Have it go on from its next due time
    Resume {
        name: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
    /// Remove it
    Delete {
        name: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
}

impl Schedule {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let schedules = client.tenant.at("schedules");
        let one = |name: &str| schedules.name("schedule", name);
        match self {
            Self::List => {
                let list = client.list(&schedules, ListLimit::default()).await?;
                Ok(report(list, describe_all))
            }
            Self::Show { name } => Ok(report(client.get(&one(&name)?).await?, describe)),
            Self::Runs { name, limit } => {
                let runs = client.list(&one(&name)?.at("runs"), limit).await?;
                Ok(report(runs, |runs| {
                    describe_runs(runs, "It has had no runs.")
                }))
            }
            Self::Run { name, id } => run_now(client, &one(&name)?, id).await,
            Self::Backfill { name, from, to } => {
                let period = json!({ "from": from, "to": to });
                let answer = client.post(&one(&name)?.at("run"), &period).await?;
                requested(answer, "No due time of that period is left to run.")
            }
            Self::Pause { name, if_match } => {
                let route = one(&name)?.at("pause").if_match(if_match.tag());
                let answer = client.post(&route, &json!({})).await?;
                Ok(report(answer, describe))
            }
            Self::Resume { name, if_match } => {
                let route = one(&name)?.at("resume").if_match(if_match.tag());
                let answer = client.post(&route, &json!({})).await?;
                Ok(report(answer, describe))
            }
            Self::Delete { name, if_match } => {
                client.delete(&one(&name)?.if_match(if_match.tag())).await?;
                Ok(Report {
                    json: Json::of(&json!({ "deleted": name })),
                    output: Output::of(format!("Deleted the schedule {}.", quote(&name))),
                })
            }
        }
    }
}

fn report<T>(Answer { json, view }: Answer<T>, describe: impl Fn(T) -> Output) -> Report {
    Report {
        json,
        output: describe(view),
    }
}

async fn run_now(client: &Client, schedule: &Route, id: Option<String>) -> Result<Report> {
    let id = id.unwrap_or_else(|| format!("cli-{}", hex::encode(rand::random::<[u8; 8]>())));
    let explain = |failure: Failure| match failure.exit {
        Exit::Unavailable => failure
            .hint(format!("ask again with --id {id}, so that it counts once"))
            .with_member("id", &id),
        _ => failure,
    };
    let answer = client.post(&schedule.at("run"), &json!({ "id": id })).await;
    requested(answer.map_err(explain)?, "")
}

/// Fails if a run was refused, as `send` does.
fn requested(answer: Answer<RequestedRuns>, if_none: &str) -> Result<Report> {
    let runs = &answer.view.runs;
    let refused = runs.iter().filter(|run| run.outcome == "refused");
    let problem = |run: &ScheduleRunView| {
        format!(
            "{}: {}",
            quote(&run.key),
            run.detail.as_deref().unwrap_or_default()
        )
    };
    let problems = Vec::from_iter(refused.map(problem));
    if !problems.is_empty() {
        let detail = format!(
            "the workflow refused {} of {}",
            problems.len(),
            count(runs.len() as u64, "run")
        );
        let failure = Failure::refused(detail).with_problems(problems);
        return Err(
            failure.hint("the schedule's task can retry or skip them; see `stateward tasks`")
        );
    }
    Ok(report(
        answer,
        |RequestedRuns {
             runs, already_ran, ..
         }| {
            let mut output = describe_runs(runs, if_none);
            if already_ran > 0 {
                output
                    .gap()
                    .line(format!("Not sent again: {}.", count(already_ran, "run")));
            }
            output
        },
    ))
}

fn times(schedule: &ScheduleView) -> String {
    let every = schedule.every.map(|every| format!("every {every}"));
    let times = schedule.cron.clone().or(every).unwrap_or_default();
    format!("{times} ({})", schedule.zone.as_deref().unwrap_or("UTC"))
}

fn coming(schedule: &ScheduleView, most: usize) -> String {
    match schedule.next.as_slice() {
        _ if schedule.paused => "paused".to_owned(),
        [] => "never".to_owned(),
        next => join(next.iter().take(most).map(|due| when(*due))),
    }
}

fn runs_if_any(number: u64) -> String {
    match number {
        0 => String::new(),
        _ => count(number, "run"),
    }
}

fn describe_all(schedules: Vec<ScheduleView>) -> Output {
    let rows = schedules.into_iter().map(|schedule| {
        [
            schedule.name.clone(),
            times(&schedule),
            coming(&schedule, 1),
            runs_if_any(schedule.refused),
            schedule.workflow,
            schedule.key,
        ]
    });
    let mut output = Output::new();
    output
        .table(
            ["NAME", "TIMES", "NEXT", "REFUSED", "WORKFLOW", "KEY"],
            rows,
        )
        .or_else("There are no schedules.");
    output
}

fn describe(schedule: ScheduleView) -> Output {
    let data = Some(&schedule.data).filter(|data| !data.is_null());
    let mut output = Output::new();
    output.fields([
        ("times", times(&schedule)),
        ("next", coming(&schedule, usize::MAX)),
        ("workflow", schedule.workflow.clone()),
        ("key", schedule.key.clone()),
        ("event", schedule.event_type.clone()),
        ("data", data.map(compact).unwrap_or_default()),
        ("missed", schedule.missed.to_owned()),
        ("overlap", schedule.overlap.to_owned()),
        ("pending", runs_if_any(schedule.pending)),
        ("because", schedule.waiting.unwrap_or_default()),
        ("refused", runs_if_any(schedule.refused)),
    ]);
    let skipped = schedule.skipped.into_iter().map(|skipped| {
        [
            when(skipped.from),
            when(skipped.to),
            skipped.count.to_string(),
            skipped.reason.to_owned(),
        ]
    });
    output.table(["PASSED OVER FROM", "TO", "COUNT", "REASON"], skipped);
    output
}

fn describe_runs(runs: Vec<ScheduleRunView>, if_none: &str) -> Output {
    let rows = runs.into_iter().map(|run| {
        [
            when(run.due),
            run.key,
            run.outcome.to_owned(),
            run.detail.unwrap_or_default(),
        ]
    });
    let mut output = Output::new();
    output
        .table(["DUE", "KEY", "OUTCOME", "BECAUSE"], rows)
        .or_else(if_none);
    output
}
