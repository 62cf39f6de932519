//! A notification's settings, as they are written and stored.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use stateward_rules::{
    Cause, Span, TaskType, group_named,
    name::{self, quote, suggest},
};

const MOST_NAMES: usize = 100;
const MOST_SINGLES: u32 = 100;
const SHORTEST: Span = Span::seconds(1);

/// A notification as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notification {
    /// Random, and new with each change of connector. What was told under another is told again.
    pub id: u32,
    pub settings: Settings,
}

/// Which tasks to tell of, whom, and through what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `on` and `connector`")]
#[schemars(rename = "NotificationSettings")]
pub struct Settings {
    /// The types of task to tell of, and `overdue` for any task that becomes overdue.
    pub on: Vec<Trigger>,
    /// The connector that sends the messages.
    pub connector: String,
    /// Only tasks of these workflows.
    #[serde(default, deserialize_with = "names")]
    pub workflow: Vec<String>,
    /// Only tasks about effects of these kinds.
    #[serde(default, deserialize_with = "names")]
    pub kind: Vec<String>,
    /// Only tasks with these reasons.
    #[serde(default, deserialize_with = "names")]
    pub reason: Vec<String>,
    /// People, `group:NAME`s and addresses to mail, besides those whom the task names.
    #[serde(default, deserialize_with = "names")]
    pub to: Vec<String>,
    /// The Slack channel.
    pub channel: Option<String>,
    /// Whether to tell again of a task that still waits.
    pub remind: Option<Reminders>,
    /// Whom else to tell of a task that has waited too long.
    pub escalate: Option<Escalation>,
    /// When tasks are gathered into one message.
    #[serde(default)]
    pub digest: DigestSettings,
}

/// What a notification tells of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Approval,
    Handoff,
    Exception,
    Overdue,
}

impl Trigger {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Handoff => "handoff",
            Self::Exception => "exception",
            Self::Overdue => "overdue",
        }
    }
}

impl From<TaskType> for Trigger {
    fn from(task_type: TaskType) -> Self {
        match task_type {
            TaskType::Approval => Self::Approval,
            TaskType::Handoff => Self::Handoff,
            TaskType::Exception => Self::Exception,
        }
    }
}

/// How a notification tells again of a task that still waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `every`")]
#[non_exhaustive]
pub struct Reminders {
    /// The time between reminders, and before the first.
    pub every: Span,
    /// The most reminders that a recipient gets of one task. Without it there is no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u64>,
}

/// Whom else a notification tells of a task that has waited too long.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `after` and `to`")]
#[non_exhaustive]
pub struct Escalation {
    /// How long the task must have waited.
    pub after: Span,
    /// People, `group:NAME`s and addresses. It does not make them approvers.
    #[serde(deserialize_with = "names")]
    pub to: Vec<String>,
}

/// When a notification gathers tasks into one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct DigestSettings {
    /// How many single messages a recipient gets in one period. By default 5.
    pub after: u32,
    /// The length of that period. By default `1m`.
    pub every: Span,
}

impl Default for DigestSettings {
    fn default() -> Self {
        Self {
            after: 5,
            every: Span::minutes(1),
        }
    }
}

fn names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a name or a list of names")]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::deserialize(from)? {
        None => Vec::new(),
        Some(Names::One(one)) => vec![one],
        Some(Names::Many(many)) => many,
    })
}

impl Settings {
    pub fn check(&self) -> Result<(), String> {
        if self.on.is_empty() {
            return Err(
                "`on` is empty; list any of `approval`, `handoff`, `exception` and `overdue`"
                    .into(),
            );
        }
        name::check("connector", &self.connector)?;
        check_each("workflow", &self.workflow, |it| name::check("workflow", it))?;
        check_each("kind", &self.kind, |it| name::check("effect kind", it))?;
        check_each("reason", &self.reason, check_reason)?;
        check_each("to", &self.to, check_recipient)?;
        if let Some(channel) = &self.channel {
            name::check_key("`channel`", channel)?;
        }
        if let Some(Reminders { every, times }) = self.remind {
            check_span("remind.every", every)?;
            if times == Some(0) {
                return Err("`remind.times` is 0; for no reminders, leave `remind` out".into());
            }
        }
        if let Some(Escalation { after, to }) = &self.escalate {
            check_span("escalate.after", *after)?;
            check_each("escalate.to", to, check_recipient)?;
            if to.is_empty() {
                return Err("`escalate.to` is empty; name a group, as in `group:leads`".into());
            }
        }
        if self.digest.after > MOST_SINGLES {
            return Err(format!("`digest.after` must be from 0 to {MOST_SINGLES}"));
        }
        check_span("digest.every", self.digest.every)
    }

    /// All whom the settings themselves name.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        let escalation = self.escalate.iter().flat_map(|it| &it.to);
        self.to.iter().chain(escalation)
    }
}

fn check_each(
    member: &str,
    names: &[String],
    check: impl Fn(&str) -> Result<(), String>,
) -> Result<(), String> {
    if names.len() > MOST_NAMES {
        return Err(format!("`{member}` has more than {MOST_NAMES} names"));
    }
    let checked = names.iter().try_for_each(|name| check(name));
    checked.map_err(|problem| format!("in `{member}`, {problem}"))
}

fn check_span(member: &str, span: Span) -> Result<(), String> {
    match span < SHORTEST {
        true => Err(format!("`{member}` must be at least {SHORTEST}")),
        false => Ok(()),
    }
}

fn check_reason(reason: &str) -> Result<(), String> {
    let known = || Cause::ALL.iter().map(|cause| cause.as_str());
    if known().any(|known| known == reason) {
        return Ok(());
    }
    let hint = suggest(reason, known());
    Err(format!("there is no reason {}; {hint}", quote(reason)))
}

fn check_recipient(recipient: &str) -> Result<(), String> {
    match group_named(recipient) {
        Some(group) => name::check("group", group),
        None if recipient.contains('@') && !is_address(recipient) => Err(format!(
            "{} is not one bare address like `ops@shop.example`",
            quote(recipient)
        )),
        None => name::check_key("recipient", recipient),
    }
}

/// Whether it has the shape of one bare address. The connector checks the rest.
pub fn is_address(text: &str) -> bool {
    let is_plain = |part: &str| {
        let is_special = |c: char| c.is_whitespace() || c.is_control() || "@<>(),;:\"".contains(c);
        !part.is_empty() && !part.contains(is_special)
    };
    (text.split_once('@')).is_some_and(|(user, domain)| is_plain(user) && is_plain(domain))
}
