//! The feed: every tenant's steps, endings and tasks, for a control plane to follow.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_rules::{JournalRecord, Time};
use stateward_store::{FeedPosition, FeedRow};

use crate::{Error, Host, PageRequest, Result};

/// A part of the feed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Feed {
    /// What has happened since the cursor; empty if nothing has.
    pub items: Vec<FeedItem>,
    /// The cursor to ask with next, also when there were no items.
    pub next: String,
}

/// One thing that happened to an instance.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FeedItem {
    /// The instance's tenant.
    pub tenant: String,
    /// Its workflow.
    pub workflow: String,
    /// Its key.
    pub key: String,
    /// Rises within the instance. A step has the same one in its history.
    pub number: u64,
    /// When, in workflow time.
    pub at: Time,
    /// What it was.
    #[serde(flatten)]
    pub change: Change,
}

/// What the feed reports. It holds no event's data, no payload and no log.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// An event was dealt with.
    #[non_exhaustive]
    Step {
        /// The event's id.
        event: String,
        /// The event's type.
        event_type: String,
        /// `applied`, `refused` or `skipped`.
        outcome: &'static str,
        /// The state before.
        from: String,
        /// The state after.
        to: String,
        /// The run that it belongs to.
        run: u64,
        /// The revision after.
        revision: u64,
        /// The workflow's version.
        version: u32,
        /// The code of why it was not applied.
        reason: Option<&'static str>,
    },
    /// An effect ended.
    #[non_exhaustive]
    Ending {
        /// The effect's id.
        effect: String,
        /// Its kind.
        kind: String,
        /// Its label.
        label: String,
        /// The status that it ended with.
        status: &'static str,
        /// The code of why it did not succeed.
        reason: Option<&'static str>,
    },
    /// A task was opened, changed hands or finished.
    #[non_exhaustive]
    Task {
        /// The task's id.
        task: String,
        /// `approval`, `handoff` or `exception`.
        task_type: &'static str,
        /// The status that it then had.
        status: &'static str,
        /// Who it was then assigned to.
        owner: Option<String>,
    },
}

impl Host {
    /// What has happened since `page.cursor`, or since the start. Following `next` gives each item
    /// once, and those of one instance in their order. An instance's items are erased with it.
    ///
    /// ```no_run
    /// # async fn example(host: stateward::Host, saved: Option<String>) -> stateward::Result<()> {
    /// let feed = host.feed(&stateward::PageRequest::new(500, saved)).await?;
    /// for item in &feed.items {
    ///     if let stateward::Change::Ending { kind, status, .. } = &item.change {
    ///         println!("{}: {kind} {status}", item.tenant);
    ///     }
    /// }
    /// let saved = Some(feed.next);
    /// # Ok(()) }
    /// ```
    pub async fn feed(&self, page: &PageRequest) -> Result<Feed> {
        let foreign = || {
            Error::invalid(
                "that `cursor` is not from this database's feed; pass its last `next`, or none to \
                 start over",
            )
        };
        let after = page
            .cursor
            .as_deref()
            .map_or(Some(FeedPosition::default()), mark)
            .ok_or_else(foreign)?;
        let rows = self
            .engine
            .store()
            .feed(after, page.limit()?)
            .await?
            .ok_or_else(foreign)?;
        let FeedPosition {
            transaction,
            position,
        } = rows.last().map_or(after, |row| row.position);
        Ok(Feed {
            items: rows.into_iter().map(item).collect(),
            next: format!("{transaction}-{position}"),
        })
    }
}

fn mark(cursor: &str) -> Option<FeedPosition> {
    let (transaction, position) = cursor.split_once('-')?;
    Some(FeedPosition {
        transaction: transaction.parse().ok()?,
        position: position.parse().ok()?,
    })
}

pub(super) fn change(record: JournalRecord) -> Change {
    match record {
        JournalRecord::Step(step) => Change::Step {
            event: step.event_id,
            event_type: step.event_type,
            outcome: step.outcome.as_str(),
            from: step.from,
            to: step.to,
            run: step.run.0,
            revision: step.revision,
            version: step.version,
            reason: step.reason.map(|reason| reason.code.as_str()),
        },
        JournalRecord::Ending {
            effect,
            identity,
            status,
            reason,
        } => Change::Ending {
            effect: effect.0,
            kind: identity.kind,
            label: identity.label,
            status: status.as_str(),
            reason: reason.map(|reason| reason.code.as_str()),
        },
        JournalRecord::Task {
            task,
            task_type,
            status,
            owner,
        } => Change::Task {
            task: task.0,
            task_type: task_type.as_str(),
            status: status.as_str(),
            owner,
        },
    }
}

fn item(FeedRow { address, entry, .. }: FeedRow) -> FeedItem {
    FeedItem {
        tenant: address.tenant.to_string(),
        workflow: address.workflow.to_string(),
        key: address.key.to_string(),
        number: entry.number,
        at: entry.at,
        change: change(entry.record),
    }
}
