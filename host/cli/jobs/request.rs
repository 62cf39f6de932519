//! The arguments that describe a new job.

use clap::{Args, Subcommand};
use stateward::{JobEvent, JobRequest, JobSelection, JobTermination, Settlement};
use stateward_rules::{Json, name::quote};

use crate::{
    failure::{Failure, Result},
    input,
};

#[derive(Subcommand)]
pub enum NewJob {
    /// Send an event to each selected instance
    Send {
        workflow: String,
        /// The event's type
        #[arg(value_name = "TYPE")]
        event_type: String,
        /// The event's data: JSON, @FILE, or - for standard input
        #[arg(allow_negative_numbers = true)]
        data: Option<String>,
        /// The event's id; an instance that has had it is skipped [default: job:ID]
        #[arg(long)]
        event_id: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Erase each selected instance
    Erase {
        workflow: String,
        /// Even if an effect may have been applied
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Terminate each selected instance that is not final
    Terminate {
        workflow: String,
        /// Why, for the instances' histories
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Retry each selected exception
    Retry(Parts),
    /// Send each selected failed effect again, through the gate
    Resend(Parts),
    /// Act on each selected task that the action fits
    Settle {
        /// assign, complete, deny, resolve, retry or skip
        action: String,
        /// For assign, who gets the tasks
        #[arg(long)]
        owner: Option<String>,
        /// For resolve, whether the effects were applied
        #[arg(long, value_name = "BOOL")]
        applied: Option<bool>,
        /// For complete, the answer: JSON, @FILE, or - for standard input
        #[arg(long)]
        answer: Option<String>,
        /// Only tasks of this type: approval, handoff or exception
        #[arg(long = "type", value_name = "TYPE")]
        task_type: Option<String>,
        #[command(flatten)]
        parts: Parts,
    },
}

/// A selection of tasks or effects.
#[derive(Args)]
pub struct Parts {
    /// Only this workflow's [default: every workflow's]
    workflow: Option<String>,
    /// Only those with this reason
    #[arg(long)]
    reason: Option<String>,
    /// Only those of this connector
    #[arg(long)]
    connector: Option<String>,
    /// Only those of this kind of effect
    #[arg(long)]
    kind: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Options {
    /// Only instances in this state
    #[arg(long)]
    state: Option<String>,
    /// Only instances that are active, blocked or final
    #[arg(long)]
    status: Option<String>,
    /// Only instances with this indexed value, such as plan=free or total.gte=100
    #[arg(long = "where", value_name = "NAME=VALUE")]
    conditions: Vec<String>,
    /// The job's id, under which it is started once [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// Show how many are selected and the first of them, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Start the job without being asked
    #[arg(long, short)]
    pub yes: bool,
    /// Do not wait for the job to end
    #[arg(long)]
    pub detach: bool,
}

impl NewJob {
    pub fn request(self) -> Result<(JobRequest, Options)> {
        let json = |what, given: Option<String>| given.map(|it| input::json(what, &it)).transpose();
        let mut request = JobRequest::default();
        let (select, options) = match self {
            Self::Send {
                workflow,
                event_type,
                data,
                event_id,
                options,
            } => {
                let data = json("event's data", data)?.unwrap_or_default();
                request.send.insert(JobEvent::new(event_type, data)).id = event_id;
                (JobSelection::workflow(workflow), options)
            }
            Self::Erase {
                workflow,
                force,
                options,
            } => {
                request.erase = true;
                request.force = force;
                (JobSelection::workflow(workflow), options)
            }
            Self::Terminate {
                workflow,
                reason,
                options,
            } => {
                request.terminate.insert(JobTermination::default()).reason = reason;
                (JobSelection::workflow(workflow), options)
            }
            Self::Retry(parts) => {
                request.retry = true;
                parts.select(None)
            }
            Self::Resend(parts) => {
                request.resend = true;
                parts.select(None)
            }
            Self::Settle {
                action,
                owner,
                applied,
                answer,
                task_type,
                parts,
            } => {
                let settle = request.settle.insert(Settlement::new(action));
                settle.owner = owner;
                settle.applied = applied;
                settle.answer = json("answer", answer)?;
                parts.select(task_type)
            }
        };
        request.select = Some(options.narrow(select)?);
        request.id.clone_from(&options.id);
        Ok((request, options))
    }
}

impl Parts {
    fn select(self, task_type: Option<String>) -> (JobSelection, Options) {
        let mut select = JobSelection::default();
        select.workflow = self.workflow;
        select.task_type = task_type;
        select.reason = self.reason;
        select.connector = self.connector;
        select.kind = self.kind;
        (select, self.options)
    }
}

impl Options {
    fn narrow(&self, mut select: JobSelection) -> Result<JobSelection> {
        select.state.clone_from(&self.state);
        select.status.clone_from(&self.status);
        for condition in &self.conditions {
            let malformed = || Failure::usage("--where takes NAME=VALUE, such as plan=free");
            let (name, value) = condition.split_once('=').ok_or_else(malformed)?;
            let earlier = select.conditions.insert(name.to_owned(), Json::of(&value));
            if earlier.is_some() {
                return Err(Failure::usage(format!(
                    "--where gives {} twice",
                    quote(name)
                )));
            }
        }
        Ok(select)
    }
}
