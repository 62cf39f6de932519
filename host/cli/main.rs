//! The command line. `new`, `build`, `check` and `dev` are for a workflow's author, `serve` runs a
//! host, `backup` and `copy` work on its files, and the rest are clients of the API. A command
//! returns a report or a failure, and this module prints it.

#![forbid(unsafe_code)]

mod apply;
mod audit;
mod check;
mod client;
mod clock;
mod deploy;
mod dev;
mod erase;
mod erased;
mod export;
mod failure;
mod find;
mod graph;
mod health;
mod history;
mod input;
mod instance_text;
mod jobs;
mod limits;
mod members;
mod new;
mod notifications;
mod output;
mod pause;
mod people;
mod project;
mod repair;
mod route;
mod runtime;
mod schedule;
mod secret;
mod send;
mod sending;
mod serve;
mod settings;
mod shadow;
mod show;
mod sso;
mod storage;
mod tasks;
mod telemetry;
mod terminal;
mod text;
mod token;
mod trial;
mod waiting;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use client::Client;
use failure::{Exit, Failure, Result};
use output::{Output, Report};
use settings::Settings;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EPILOGUE: &str = "\
The token is read from STATEWARD_TOKEN. For a host on this machine, STATEWARD_ROOT_TOKEN and then
stateward-data/root-token stand in for it.

Exit codes: 0 done, 1 refused, 2 bad usage or input, 3 not found, 4 conflict, 5 not allowed, 6 \
                        unavailable,
7 not reached in time.";

/// A WebAssembly plugin host for user-defined workflows
#[derive(Parser)]
#[command(name = "stateward", version, after_help = EPILOGUE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Make a project with a small workflow, its tests and its configuration
    New(new::New),
    /// Build the project in this folder into build/NAME.wasm
    Build,
    /// Find what would go wrong with a workflow, and run its scenarios; needs no host
    Check(check::Check),
    /// Build, check and run the project in this folder on a throw-away host, again on each save
    Dev(dev::Dev),
    Serve(serve::Serve),
    Backup(storage::Backup),
    Copy(storage::CopyToPostgres),
    /// Show, set or release the hold on effects that follows a restore
    Sending(sending::Sending),
    #[command(flatten)]
    Client(ClientCommand),
    /// Print a script that completes commands and options in a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
enum ClientCommand {
    /// Upload a workflow and make it the active version
    Deploy(deploy::Deploy),
    /// Show how a workflow's shadow decides, or promote or end it
    Shadow(shadow::Shadow),
    /// Hold back a workflow's steps and effects, or a connector's; alone, list what is paused
    Pause(pause::Pause),
    /// End the pause of a workflow or a connector
    Resume(pause::Resume),
    /// Store the sources, connectors, hooks, notes and schedules of a TOML file
    Apply(apply::Apply),
    /// Try a connector without sending anything
    #[command(subcommand)]
    Connector(trial::Connector),
    /// Try a source
    #[command(subcommand)]
    Source(trial::Source),
    /// Show what each limit of a connector or source has spent, and how much waits for it
    Limits(limits::Limits),
    /// Send an event to an instance
    Send(send::SendEvent),
    /// Show the workflows, a workflow's instances, an instance or an effect
    Show(show::Show),
    /// List the steps of an instance
    History(history::History),
    /// Set an instance's state, data or timers
    Repair(repair::Repair),
    /// Fire an instance's timer now
    Fire(repair::Fire),
    /// Send a failed effect again, through the gate
    Resend(repair::Resend),
    /// End an instance where it stands
    Terminate(repair::Terminate),
    /// List the members of an instance's group, with their outcomes
    Members(members::Members),
    /// Draw a workflow as a Mermaid state diagram
    Graph(graph::Graph),
    /// Show what is failing, paused or waiting, or try it again now
    Health(health::Health),
    /// Find instances, effects, events and tasks
    Find(find::Find),
    /// Act on many instances at once, and follow or stop such a job
    Jobs(jobs::Jobs),
    /// Erase all that is held about a person, or one instance
    Erase(erase::Erase),
    /// Write a blocked instance as a scenario that fails the same way
    Export(export::Export),
    /// Read the audit trail
    Audit(audit::Audit),
    /// List and act on what waits for a person
    Tasks(tasks::Tasks),
    /// List, add and remove the people who approve and operate
    People(people::People),
    /// List the notifications, and what each has sent
    Notifications(notifications::Notifications),
    /// Show, run, backfill and pause schedules
    #[command(subcommand)]
    Schedule(schedule::Schedule),
    /// Store secrets and grant them to workflows
    #[command(subcommand)]
    Secret(secret::Secret),
    /// Create, list and revoke tokens
    #[command(subcommand)]
    Token(token::Token),
    /// Show, set up, test or turn off single sign-on
    Sso(sso::Sso),
    /// Show the host's clock, or move a manual one
    Clock(clock::Clock),
}

fn main() -> ExitCode {
    let Cli { command, settings } = match Cli::try_parse() {
        Ok(cli) => cli,
        // The message quotes the arguments, which a script may have taken from anywhere.
        Err(error) if error.use_stderr() => {
            terminal::tell(Output::new().block(&error.render().to_string()));
            return Exit::Usage.into();
        }
        Err(help) => help.exit(),
    };
    // Every client of TLS in the process takes this provider.
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let runtime = runtime::start(matches!(command, Command::Serve(_)))
        .expect("the system lets a program start threads");
    runtime.block_on(execute(command, settings))
}

async fn execute(command: Command, settings: Settings) -> ExitCode {
    let print = |report: Report| {
        terminal::print(&if settings.json {
            Output::json(&report.json)
        } else {
            report.output
        })
    };
    let outcome = match command {
        Command::New(new) => new.run().and_then(print),
        Command::Build => project::build().await.and_then(print),
        Command::Dev(dev) => dev.run(&settings).await,
        Command::Serve(serve) => serve
            .run()
            .await
            .map_err(|error| Failure::refused(format!("{error:#}"))),
        Command::Check(check) => match check.run(settings.json).await {
            Ok(false) => return Exit::Refused.into(),
            checked => checked.map(drop),
        },
        Command::Backup(backup) => backup.run().await.and_then(print),
        Command::Copy(copy) => copy.run().await.and_then(print),
        Command::Sending(sending) => sending.run(&settings).await.and_then(print),
        Command::Completions { shell } => terminal::offer(&completions(shell)).map(drop),
        Command::Client(ClientCommand::History(history)) if history.follows() => {
            async {
                history
                    .follow(&Client::new(&settings)?, settings.json)
                    .await
            }
            .await
        }
        Command::Client(command) => command.run(&settings).await.and_then(print),
    };
    let Err(mut failure) = outcome else {
        return ExitCode::SUCCESS;
    };
    if let Some(report) = failure.report.take() {
        print(*report).ok();
        terminal::tell(&failure.output_as("note"));
        return failure.exit.into();
    }
    terminal::tell(&failure.output());
    if settings.json {
        terminal::print(&Output::json(&failure.json())).ok();
    }
    failure.exit.into()
}

/// Not an `Output`, which would spell out the script's tabs.
fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "stateward", &mut script);
    script
}

impl ClientCommand {
    async fn run(self, settings: &Settings) -> Result<Report> {
        let client = &Client::new(settings)?;
        match self {
            Self::Deploy(command) => command.run(client).await,
            Self::Apply(command) => command.run(client).await,
            Self::Connector(command) => command.run(client).await,
            Self::Source(command) => command.run(client).await,
            Self::Limits(command) => command.run(client).await,
            Self::Send(command) => command.run(client).await,
            Self::Show(command) => command.run(client).await,
            Self::History(command) => command.run(client).await,
            Self::Members(command) => command.run(client).await,
            Self::Graph(command) => command.run(client).await,
            Self::Tasks(command) => command.run(client).await,
            Self::People(command) => command.run(client).await,
            Self::Notifications(command) => command.run(client).await,
            Self::Schedule(command) => command.run(client).await,
            Self::Secret(command) => command.run(client).await,
            Self::Token(command) => command.run(client).await,
            Self::Health(command) => command.run(client).await,
            Self::Find(command) => command.run(client).await,
            Self::Jobs(command) => command.run(client).await,
            Self::Erase(command) => command.run(client).await,
            Self::Export(command) => command.run(client).await,
            Self::Audit(command) => command.run(client).await,
            Self::Shadow(command) => command.run(client).await,
            Self::Pause(command) => command.run(client).await,
            Self::Resume(command) => command.run(client).await,
            Self::Repair(command) => command.run(client).await,
            Self::Fire(command) => command.run(client).await,
            Self::Resend(command) => command.run(client).await,
            Self::Terminate(command) => command.run(client).await,
            Self::Sso(command) => command.run(client).await,
            Self::Clock(command) => command.run(client).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_options_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn settings_may_come_before_or_after_the_command() {
        for line in [
            "stateward --json tasks show t1",
            "stateward tasks --json show t1",
            "stateward tasks show t1 --json",
        ] {
            assert!(
                Cli::try_parse_from(line.split(' ')).unwrap().settings.json,
                "{line}"
            );
        }
    }
}
