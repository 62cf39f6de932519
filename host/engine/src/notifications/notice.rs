//! One thing that a recipient is to be told. It names its task, and holds none of the task's words.

use serde::{Deserialize, Serialize};
use stateward_rules::TaskId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub task: TaskId,
    pub occasion: Occasion,
}

/// Of those that come together, a recipient is told only the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Reminder,
    Opened,
    Assigned,
    Overdue,
    Escalated,
}

impl Occasion {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reminder => "reminder",
            Self::Opened => "opened",
            Self::Assigned => "assigned",
            Self::Overdue => "overdue",
            Self::Escalated => "escalated",
        }
    }
}

/// What the label of a message's effect says of it. The label outlasts the payload.
pub struct Label<'a> {
    /// An [`Occasion`], or [`Self::DIGEST`].
    pub event: &'a str,
    pub task: Option<&'a str>,
    pub tasks: u64,
}

impl<'a> Label<'a> {
    pub const DIGEST: &'static str = "digest";

    /// `unique` tells it from other notices of the same task and occasion.
    pub(crate) fn of_notice(Notice { task, occasion }: &Notice, unique: &str) -> String {
        format!("{} {task} {unique}", occasion.as_str())
    }

    pub(crate) fn of_digest(tasks: usize, unique: u64) -> String {
        format!("{} {tasks} {unique}", Self::DIGEST)
    }

    pub fn read(label: &'a str) -> Self {
        let mut words = label.split(' ');
        let event = words.next().unwrap_or_default();
        let about = words.next();
        let count = about.and_then(|count| count.parse().ok());
        Self {
            event,
            task: about.filter(|_| event != Self::DIGEST),
            tasks: count.unwrap_or(1),
        }
    }
}
