//! `stateward notifications`: shows a tenant's notifications and their messages, and stores them.

use clap::{Args, Subcommand};
use serde_json::json;
use stateward::{MessageView, NotificationView};
use stateward_rules::{Json, name::quote};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::Result,
    input,
    output::{Output, Report},
    route::IfMatch,
    terminal,
    text::{count, join, when},
};

#[derive(Args)]
pub struct Notifications {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// List the notifications; this is the default
    List,
    /// Show a notification, and whom it could not reach
    Show { name: String },
    /// List what it has sent, is sending or could not send, newest first
    Messages {
        name: String,
        #[command(flatten)]
        limit: ListLimit,
    },
    /// Make or replace one; `stateward apply` does this from a file
    Set {
        name: String,
        /// Its settings as JSON, or @FILE
        settings: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
    /// Remove it, and drop the messages that it has not sent
    Delete {
        name: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
}

impl Notifications {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let all = client.tenant.at("notifications");
        let one = |name: &str| all.name("notification", name);
        Ok(match self.command.unwrap_or(Command::List) {
            Command::List => report(client.list(&all, ListLimit::default()).await?, describe_all),
            Command::Show { name } => report(client.get(&one(&name)?).await?, describe),
            Command::Messages { name, limit } => {
                let messages = client.list(&one(&name)?.at("messages"), limit).await?;
                report(messages, describe_messages)
            }
            Command::Set {
                name,
                settings,
                if_match,
            } => {
                let settings = input::json("notification", &settings)?;
                let route = one(&name)?.if_match(if_match.tag());
                report(client.put(&route, &settings).await?, describe)
            }
            Command::Delete { name, if_match } => {
                client.delete(&one(&name)?.if_match(if_match.tag())).await?;
                Report {
                    json: Json::of(&json!({ "deleted": name })),
                    output: Output::of(format!("Deleted the notification {}.", quote(&name))),
                }
            }
        })
    }
}

fn report<T>(Answer { json, view }: Answer<T>, describe: impl Fn(T) -> Output) -> Report {
    Report {
        json,
        output: describe(view),
    }
}

fn describe_all(notifications: Vec<NotificationView>) -> Output {
    let rows = notifications.into_iter().map(|it| {
        let warnings = match it.warnings.len() {
            0 => String::new(),
            number => count(number as u64, "warning"),
        };
        let to = join(it.to.iter().chain(&it.channel));
        [it.name, join(it.on), it.connector, to, warnings]
    });
    let mut output = Output::new();
    output
        .table(["NAME", "ON", "CONNECTOR", "TO", "PROBLEMS"], rows)
        .or_else("There are no notifications.");
    output
}

fn describe(notification: NotificationView) -> Output {
    terminal::warn(&notification.warnings);
    let remind = notification.remind.map(|it| match it.times {
        Some(times) => format!("every {}, {}", it.every, count(times, "time")),
        None => format!("every {}", it.every),
    });
    let escalate = notification.escalate;
    let escalate = escalate.map(|it| format!("to {} after {}", join(it.to), it.after));
    let digest = notification.digest;
    let singles = count(digest.after.into(), "message");
    let mut output = Output::new();
    output.fields([
        ("on", join(notification.on)),
        ("connector", notification.connector),
        ("workflow", join(notification.workflow)),
        ("kind", join(notification.kind)),
        ("reason", join(notification.reason)),
        ("to", join(notification.to)),
        ("channel", notification.channel.unwrap_or_default()),
        ("remind", remind.unwrap_or_default()),
        ("escalate", escalate.unwrap_or_default()),
        ("digest", format!("after {singles} in {}", digest.every)),
    ]);
    let unreached = notification.unreached.into_iter().flatten();
    let rows = unreached.map(|it| {
        let to = it.to.unwrap_or(it.connector);
        [to, when(it.at), it.detail.unwrap_or_default()]
    });
    output.table(["NOT REACHED", "AT", "BECAUSE"], rows);
    output
}

fn describe_messages(messages: Vec<MessageView>) -> Output {
    let rows = messages.into_iter().map(|it| {
        [
            when(it.at),
            it.to.unwrap_or(it.connector),
            it.event,
            it.task.unwrap_or_else(|| count(it.tasks, "task")),
            it.status.to_owned(),
            it.detail.unwrap_or_default(),
        ]
    });
    let mut output = Output::new();
    output
        .table(["AT", "TO", "EVENT", "ABOUT", "STATUS", "BECAUSE"], rows)
        .or_else("It has had no messages.");
    output
}
