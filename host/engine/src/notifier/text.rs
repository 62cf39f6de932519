//! A message for a person, as plain text.
//!
//! A workflow's words are quoted or follow a label, and hold no URL. So a line that is a URL is the
//! host's own.

use stateward_rules::{
    Json, Task, TaskType, Time,
    name::{clip, inert},
};

use super::context::{Context, Item};
use crate::{notifications::notice::Occasion, task_links::Link};

/// The others of a digest are only counted.
const MOST_LISTED: usize = 20;
const LINE_BYTES: usize = 200;
const QUOTE_BYTES: usize = 2000;

pub struct Text {
    pub subject: String,
    pub body: String,
}

impl Text {
    /// The payload of `chat.postMessage`. Slack reads `<…>` as a link or a mention.
    pub fn for_slack(&self, channel: Option<&str>) -> Json {
        let text = self.body.replace('&', "&amp;");
        let text = text.replace('<', "&lt;").replace('>', "&gt;");
        let mut message = serde_json::json!({"text": text, "unfurl_links": false});
        if let Some(channel) = channel {
            message["channel"] = channel.into();
        }
        Json::of(&message)
    }
}

pub struct Writer<'a> {
    pub context: &'a Context<'a>,
    /// The person who reads it, if it is for one.
    pub reader: Option<&'a str>,
    /// Gives the reader's own link to a task.
    pub link: &'a mut dyn FnMut(&Task) -> Option<Link>,
}

impl Writer<'_> {
    pub fn write(mut self, items: &[Item<'_>]) -> Text {
        let (subject, mut paragraphs) = match items {
            [only] => self.single(only),
            _ => self.digest(items),
        };
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs.push(format!(
            "Sent by the notification \"{}\" of {}.",
            line(self.context.name),
            line(&self.context.config.tenant)
        ));
        Text {
            subject,
            body: paragraphs.join("\n\n"),
        }
    }

    fn single(&mut self, item: &Item<'_>) -> (String, Vec<String>) {
        let task = &item.open.task;
        let place = match ((self.link)(task), self.context.console_url(task)) {
            (Some(Link { url, expires_at }), _) => {
                format!(
                    "Open it:\n{url}\n\n{}",
                    warning("This link acts", expires_at)
                )
            }
            (None, Some(url)) => format!("Open it in the console:\n{url}"),
            (None, None) => format!("To see it, run: stateward tasks show {}", task.id),
        };
        let payload = item.payload.as_ref().map(|payload| {
            let pretty = serde_json::to_string_pretty(&payload.tree()).unwrap_or_default();
            format!("What will be sent:\n{}", quoted(&pretty))
        });
        let paragraphs = vec![
            self.opening(item),
            quoted(&task.question),
            place,
            self.details(item),
            payload.unwrap_or_default(),
        ];
        (title(item), paragraphs)
    }

    fn digest(&mut self, items: &[Item<'_>]) -> (String, Vec<String>) {
        let subject = format!("{} tasks are waiting", items.len());
        let count = |task_type: &TaskType| {
            let of_type = items
                .iter()
                .filter(|it| it.open.task.task_type == *task_type);
            match of_type.count() {
                0 => None,
                1 => Some(format!("1 {task_type}")),
                count => Some(format!("{count} {task_type}s")),
            }
        };
        let counts = Vec::from_iter(TaskType::ALL.iter().filter_map(count));
        let mut paragraphs = vec![format!("{subject}: {}.", counts.join(", "))];
        let mut expiry = None;
        for item in items.iter().take(MOST_LISTED) {
            let task = &item.open.task;
            let link = (self.link)(task);
            expiry = expiry.or(link.as_ref().map(|link| link.expires_at));
            let url = link.map(|link| link.url);
            let place = url.or_else(|| self.context.console_url(task));
            let place = place.unwrap_or_else(|| task.id.to_string());
            paragraphs.push(format!("> {}\n{place}", title(item)));
        }
        if let Some(first) = items.get(MOST_LISTED) {
            let list = self.context.list_url(&first.open.task);
            paragraphs.push(format!(
                "And {} more. To see them all:\n{}",
                items.len() - MOST_LISTED,
                list.as_deref().unwrap_or("stateward tasks")
            ));
        }
        paragraphs.extend(expiry.map(|at| warning("These links act", at)));
        (subject, paragraphs)
    }

    fn opening(&self, item: &Item<'_>) -> String {
        let task = &item.open.task;
        let Context { config, now, .. } = self.context;
        let is_theirs = (self.reader).is_some_and(|it| task.is_for(it, &config.directory, *now));
        let what = match task.task_type {
            TaskType::Approval => "An approval",
            TaskType::Handoff => "A handoff",
            TaskType::Exception => "An exception",
        };
        let whom = if is_theirs { " for you" } else { "" };
        let news = match item.occasion {
            Occasion::Opened | Occasion::Assigned => format!("{what} is waiting{whom}."),
            Occasion::Reminder => format!("{what} is still waiting{whom}."),
            Occasion::Overdue => format!("{what} is overdue."),
            Occasion::Escalated => format!("{what} has waited too long."),
        };
        match self.reader {
            Some(_) if !is_theirs && task.task_type == TaskType::Approval => {
                format!("{news} Someone else must approve it.")
            }
            _ => news,
        }
    }

    fn details(&self, item: &Item<'_>) -> String {
        let open = item.open;
        let task = &open.task;
        let given = task.request.iter().flat_map(|request| &request.given);
        let given = Vec::from_iter(given.map(|approval| approval.by.as_str()));
        let is_handoff = task.task_type == TaskType::Handoff;
        let names = |names: &[String]| names.join(", ");
        let details = [
            ("Workflow", Some(open.address.workflow.to_string())),
            ("Key", Some(open.address.key.to_string())),
            ("About", task.resource.clone()),
            ("Connector", open.connector.clone().filter(|_| !is_handoff)),
            ("Reason", task.cause.map(|cause| cause.to_string())),
            ("Approvers", task.approvers.as_deref().map(names)),
            ("Approved by", Some(given.join(", "))),
            (
                "Approvals still needed",
                self.context.needs(task).map(|it| it.to_string()),
            ),
            ("Owner", task.owner.clone()),
            ("Escalated to", self.context.escalated_to(item).map(names)),
            ("Opened", Some(moment(task.created_at))),
            ("Asked for", task.requested_at.map(moment)),
            ("Due", task.overdue_at().map(moment)),
            ("Task", Some(task.id.to_string())),
        ];
        let lines = details.into_iter().filter_map(|(label, value)| {
            let value = value.filter(|value| !value.is_empty())?;
            Some(format!("{label}: {}", line(&value)))
        });
        Vec::from_iter(lines).join("\n")
    }
}

fn title(item: &Item<'_>) -> String {
    let prefix = match item.occasion {
        Occasion::Opened | Occasion::Assigned => "",
        Occasion::Reminder => "Reminder: ",
        Occasion::Overdue => "Overdue: ",
        Occasion::Escalated => "Escalated: ",
    };
    format!("{prefix}{}", line(&item.open.task.question))
}

fn warning(subject: &str, expires_at: Time) -> String {
    let until = moment(expires_at);
    format!("{subject} in your name until {until}, so do not forward this mail.")
}

/// To the minute, as in `2030-03-04 14:00 UTC`.
fn moment(time: Time) -> String {
    format!("{} UTC", time.to_string()[..16].replace('T', " "))
}

/// A workflow's words on one short line. A mail program would decode `=?…?=` in a subject.
fn line(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace().take(LINE_BYTES));
    clip(&harmless(&words.join(" ")).replace("=?", "= ?"), LINE_BYTES)
}

/// A workflow's words, with each line marked as a quotation.
fn quoted(text: &str) -> String {
    let text = clip(text, QUOTE_BYTES);
    let lines = text.lines().map(|line| format!("> {}", harmless(line)));
    Vec::from_iter(lines).join("\n")
}

/// Without what would steer a terminal, or be shown as a link.
fn harmless(text: &str) -> String {
    inert(text)
        .replace("://", "[://]")
        .replace("www.", "www[.]")
}
