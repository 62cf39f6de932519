//! A group: effects that are counted together, so that one event tells of all their endings.

use serde::{Deserialize, Serialize};

use crate::{Json, Provenance, RunNumber, Status, is_default, macros::words};

/// The event that tells of the endings of all of a group's members.
pub const JOINED: &str = "host:joined";
/// The event that asks for a group's next members.
pub const MORE: &str = "host:more";

words! {
    GroupStatus {
        /// The workflow has said that it has more members.
        Open = "open",
        Closed = "closed",
        Joined = "joined",
    }
}

/// What an instance's record holds of a group. Its size does not depend on the members.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    /// Counts the instance's groups, and so tells apart those of one name.
    pub number: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: RunNumber,
    pub status: GroupStatus,
    /// No member has a lower number.
    pub first_effect: u64,
    pub declared: u64,
    pub ended: Endings,
    /// Its `host:more`, or once it is closed its `host:joined`, is waiting to be decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_event: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) failures: Failures,
    /// The depth that its join will have; see [`crate::Waiting::depth`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) provenance: Provenance,
    /// The `traceparent` of the step that declared it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) trace: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) paging: Paging,
}

/// How many members have ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endings {
    pub succeeded: u64,
    pub failed: u64,
    pub stale: u64,
    pub cancelled: u64,
}

/// Whether anyone has yet to hear of members that ended badly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Failures {
    #[default]
    None,
    /// Only duplicates, which matter if the instance is left with nothing to wait for.
    Duplicates,
    Unhandled,
    /// The workflow or a person has been given the counts.
    Reported,
}

/// What is kept between the steps that add to an open group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Paging {
    /// How many of its `host:more` have been decided.
    pub pages: u64,
    /// The number of the last step that added to it. Groups take turns in this order.
    pub step: u64,
    /// A hash of the kinds and labels that this step declared.
    pub labels: u64,
    /// Pages since a member last succeeded.
    pub fruitless: u32,
    /// The depth that its next `host:more` will have.
    pub depth: u32,
}

impl Group {
    /// How many may wait for their joins on one instance.
    pub const MOST: u64 = 64;

    /// How many members have not ended.
    pub fn open_members(&self) -> u64 {
        let Endings {
            succeeded,
            failed,
            stale,
            cancelled,
        } = self.ended;
        self.declared - succeeded - failed - stale - cancelled
    }

    /// The type of the event that it gets next.
    pub(crate) fn event_type(&self) -> &'static str {
        match self.status {
            GroupStatus::Open => MORE,
            GroupStatus::Closed | GroupStatus::Joined => JOINED,
        }
    }

    /// The data of that event.
    pub(crate) fn event_data(&self) -> Json {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Data<'a> {
            More {
                group: &'a str,
                declared: u64,
            },
            Joined {
                group: &'a str,
                #[serde(flatten)]
                ended: Endings,
            },
        }
        let group = &self.name;
        Json::of(&match self.status {
            GroupStatus::Open => Data::More {
                group,
                declared: self.declared,
            },
            GroupStatus::Closed | GroupStatus::Joined => Data::Joined {
                group,
                ended: self.ended,
            },
        })
    }

    /// How it stands, as a part of a sentence.
    pub(crate) fn summary(&self) -> String {
        let Endings {
            succeeded,
            failed,
            stale,
            cancelled,
        } = self.ended;
        format!("{succeeded} succeeded, {failed} failed, {stale} stale and {cancelled} cancelled")
    }
}

impl Endings {
    /// Counts a member that ends. One that succeeds late has been counted `before`.
    pub(crate) fn count(&mut self, before: Status, after: Status) {
        if let Some(count) = self.of(before) {
            *count -= 1;
        }
        if let Some(count) = self.of(after) {
            *count += 1;
        }
    }

    fn of(&mut self, status: Status) -> Option<&mut u64> {
        match status {
            Status::Succeeded => Some(&mut self.succeeded),
            Status::Failed => Some(&mut self.failed),
            Status::Stale => Some(&mut self.stale),
            Status::Cancelled => Some(&mut self.cancelled),
            _ => None,
        }
    }
}
