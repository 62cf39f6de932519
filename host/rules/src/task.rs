//! A task: something that waits for a person.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    ActionKind, ApprovalRequest, Cause, EffectId, Evidence, Json, Membership, Span, Time,
    is_default, macros::words,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TaskId(pub String);

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

words! {
    TaskType {
        Approval = "approval",
        Handoff = "handoff",
        Exception = "exception",
    }
}

words! {
    TaskStatus {
        Open = "open",
        Assigned = "assigned",
        Accepted = "accepted",
        Completed = "completed",
        /// Nobody has to do it any more.
        Withdrawn = "withdrawn",
    }
}

impl TaskStatus {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Withdrawn)
    }
}

words! {
    /// What a guest hears of its handoffs.
    TaskEvent {
        Assigned = "assigned",
        Accepted = "accepted",
        Declined = "declined",
        Overdue = "overdue",
        Completed = "completed",
    }
}

/// The payload of an effect on `host:human`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `question`")]
pub struct Handoff {
    pub question: String,
    pub requested_at: Option<Time>,
    pub owner: Option<String>,
    pub accept_within: Option<Span>,
}

/// What holds a task open, and so which action finishes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    /// The effect in [`Task::effect`].
    Effect,
    /// The first event of the inbox.
    Inbox,
    /// Nothing: it reports what has already happened.
    Notice,
    /// Trouble that is no one instance's, such as an outage. The task belongs to the tenant.
    Incident,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub task_type: TaskType,
    pub anchor: Anchor,
    pub status: TaskStatus,
    pub question: String,
    pub created_at: Time,
    /// Why an exception was opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub effect: Option<EffectId>,
    /// Whether that effect may have been applied, so that a person can resolve it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_doubt: bool,
    /// The id of the event that it is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub event: Option<String>,
    /// The source, connector, hook or schedule that an incident is about, by its path within the tenant.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resource: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub intent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvers: Option<Vec<String>>,
    /// An approval's. Format 1 stored none; see [`Task::demand`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: Option<Box<ApprovalRequest>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: Option<String>,
    /// The owner's when they got it, with the group through which they did.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner_membership: Option<Membership>,
    /// What the host has changed by itself, as a sentence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub requested_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub accept_by: Option<Time>,
    /// Whether the guest has been told that `accept_by` has passed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told_overdue: bool,
    /// Whether it has been told that `at` has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told_missed: bool,
    /// The time that its owner accepted it for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<Json>,
    /// What the guest printed before its fault.
    #[serde(default, skip_serializing_if = "is_default")]
    pub log: String,
    /// How it finished, as a sentence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resolution: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished_at: Option<Time>,
}

impl Task {
    pub fn new(
        id: TaskId,
        task_type: TaskType,
        anchor: Anchor,
        question: String,
        now: Time,
    ) -> Self {
        Self {
            id,
            task_type,
            anchor,
            status: TaskStatus::Open,
            question,
            created_at: now,
            cause: None,
            effect: None,
            in_doubt: false,
            event: None,
            resource: None,
            evidence: Vec::new(),
            intent: None,
            approvers: None,
            request: None,
            owner: None,
            owner_membership: None,
            note: None,
            told_missed: false,
            requested_at: None,
            accept_by: None,
            told_overdue: false,
            at: None,
            answer: None,
            log: String::new(),
            resolution: None,
            finished_at: None,
        }
    }

    pub fn finish(&mut self, status: TaskStatus, resolution: &str, now: Time) {
        self.status = status;
        self.resolution = Some(resolution.to_owned());
        self.finished_at = Some(now);
    }

    /// The name of the hook whose deliveries it is about.
    pub fn hook(&self) -> Option<&str> {
        self.resource.as_deref()?.strip_prefix("hooks/")
    }

    /// The name of the schedule whose refused runs it is about.
    pub fn schedule(&self) -> Option<&str> {
        self.resource.as_deref()?.strip_prefix("schedules/")
    }

    /// When it becomes overdue, if it stays as it is.
    pub fn overdue_at(&self) -> Option<Time> {
        match self.status {
            TaskStatus::Open | TaskStatus::Assigned => self.accept_by,
            // At the time itself, it is not late yet.
            TaskStatus::Accepted => self.at.map(|at| at + Span::seconds(1)),
            TaskStatus::Completed | TaskStatus::Withdrawn => None,
        }
    }

    /// Whether the guest has been told of [`Self::overdue_at`].
    pub(crate) fn told(&mut self) -> &mut bool {
        match self.status {
            TaskStatus::Accepted => &mut self.told_missed,
            _ => &mut self.told_overdue,
        }
    }

    /// The actions that fit it now.
    pub fn allowed_actions(&self) -> Vec<ActionKind> {
        use ActionKind::*;
        let ownership: &[_] = match self.status {
            TaskStatus::Open => &[Assign],
            TaskStatus::Assigned => &[Assign, Accept, Decline],
            TaskStatus::Accepted => &[Assign, Decline],
            TaskStatus::Completed | TaskStatus::Withdrawn => return Vec::new(),
        };
        let finishing: &[_] = match (self.task_type, self.anchor) {
            (TaskType::Approval, _) => &[Approve, Deny],
            (TaskType::Handoff, _) if self.status == TaskStatus::Accepted => &[Complete],
            (TaskType::Handoff, _) => &[],
            (TaskType::Exception, Anchor::Inbox) => &[Retry, Skip],
            (TaskType::Exception, Anchor::Effect) if self.cause == Some(Cause::NeedsHuman) => {
                &[Resolve]
            }
            (TaskType::Exception, Anchor::Effect) if self.in_doubt => &[Retry, Resolve],
            (TaskType::Exception, Anchor::Effect) => &[Retry],
            (TaskType::Exception, Anchor::Notice) => &[Complete],
            (TaskType::Exception, Anchor::Incident) if self.hook().is_some() => match self.cause {
                // These may be forged, so a retry of all exceptions must not take them.
                Some(Cause::Duplicate) => &[Skip],
                Some(Cause::NotConfigured | Cause::InboxFull) => &[Retry],
                _ => &[Retry, Skip],
            },
            (TaskType::Exception, Anchor::Incident) if self.schedule().is_some() => &[Retry, Skip],
            (TaskType::Exception, Anchor::Incident) => match self.cause {
                Some(Cause::Restored) => &[],
                Some(Cause::Loop) => &[Retry, Skip],
                _ => &[Retry],
            },
        };
        [finishing, ownership].concat()
    }

    pub fn allows(&self, action: ActionKind) -> bool {
        self.allowed_actions().contains(&action)
    }

    /// [`Self::allowed_actions`], as the API writes them.
    pub fn actions(&self) -> Vec<&'static str> {
        self.allowed_actions()
            .into_iter()
            .map(ActionKind::as_str)
            .collect()
    }
}
