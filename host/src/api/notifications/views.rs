//! A notification and its messages, as the API shows them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_engine::notifications::{
    DigestSettings, Escalation, Reminders, Settings, notice::Label, outbox,
};
use stateward_rules::{Effect, Time};

use crate::api::etags::{Tagged, tag_of};

/// A notification: its settings, and what keeps it from working.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NotificationView {
    /// Its name.
    pub name: String,
    /// Any of `approval`, `handoff`, `exception` and `overdue`.
    #[serde(deserialize_with = "word::list")]
    pub on: Vec<Word>,
    /// The connector that sends its messages.
    pub connector: String,
    /// The workflows whose tasks it tells of, if not all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workflow: Vec<String>,
    /// The effect kinds whose tasks it tells of, if not all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kind: Vec<String>,
    /// The reasons of the tasks that it tells of, if not all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reason: Vec<String>,
    /// The people, groups and addresses that get mail besides those whom a task names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<String>,
    /// Its Slack channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// How it tells again of a task that still waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remind: Option<Reminders>,
    /// Whom else it tells of a task that has waited too long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escalate: Option<Escalation>,
    /// When it gathers tasks into one message.
    pub digest: DigestSettings,
    /// What keeps it from working as it is probably meant to.
    pub warnings: Vec<String>,
    /// For up to 100 recipients whose last message has failed, that message. Given by
    /// [`Notifications::get`](crate::Notifications::get).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreached: Option<Vec<MessageView>>,
}

impl NotificationView {
    pub(super) fn of(name: &str, settings: Settings, warnings: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            on: settings.on.iter().map(|on| on.as_str()).collect(),
            connector: settings.connector,
            workflow: settings.workflow,
            kind: settings.kind,
            reason: settings.reason,
            to: settings.to,
            channel: settings.channel,
            remind: settings.remind,
            escalate: settings.escalate,
            digest: settings.digest,
            warnings,
            unreached: None,
        }
    }
}

/// It covers the settings, so a message does not change it.
impl Tagged for NotificationView {
    fn etag(&self) -> String {
        tag_of(&Self {
            warnings: Vec::new(),
            unreached: None,
            ..self.clone()
        })
    }
}

/// One message of a notification. Its text is not kept.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MessageView {
    /// The id of its effect.
    pub id: String,
    /// The person or the address that a mail is for.
    pub to: Option<String>,
    /// `opened`, `assigned`, `reminder`, `overdue`, `escalated` or `digest`.
    pub event: String,
    /// The id of its task, unless it is a digest.
    pub task: Option<String>,
    /// How many tasks it was for. It leaves out any that end before it is sent.
    pub tasks: u64,
    /// The connector that sends it.
    pub connector: String,
    /// Its effect's status, which is `succeeded` once it is sent.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// The code of why it waits, or was not sent.
    #[serde(deserialize_with = "word::optional")]
    pub reason: Option<Word>,
    /// The same as a sentence.
    pub detail: Option<String>,
    /// How many attempts have been made.
    pub attempts: u32,
    /// When it was declared.
    pub at: Time,
}

impl MessageView {
    pub(super) fn of((key, effect): (String, Effect)) -> Self {
        let (_, recipient) = outbox::split_key(&key);
        let label = Label::read(&effect.identity.label);
        Self {
            to: Some(recipient.to_owned()).filter(|it| !it.is_empty()),
            event: label.event.to_owned(),
            task: label.task.map(str::to_owned),
            tasks: label.tasks,
            status: effect.status().as_str(),
            reason: effect.reason.as_ref().map(|reason| reason.code.as_str()),
            detail: effect.reason.map(|reason| reason.detail),
            attempts: effect.attempts,
            at: effect.declared_at,
            connector: effect.rules.connector,
            id: effect.id.0,
        }
    }
}
