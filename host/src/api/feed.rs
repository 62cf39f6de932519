//! The feed: every tenant's steps, endings, tasks and erasures, for a control plane to follow.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_rules::{JournalRecord, Time};
use stateward_store::{
    FeedPosition, FeedRow,
    subjects::{Erased, FeedRecord},
};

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
    /// Its key, which is empty for an erasure.
    pub key: String,
    /// A keyed hash that stands for the instance, or for whatever was erased. Store it with what you
    /// copy, since an erasure gives nothing else.
    pub pseudonym: Option<String>,
    /// Rises within the instance. A step has the same one in its history, and an erasure has zero.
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
    /// Something was erased, and copies of it should be too. The item's `pseudonym` says which.
    #[non_exhaustive]
    Erasure {
        /// `instance`, `contact`, or `subject` for a person.
        of: &'static str,
    },
}

impl Host {
    /// What has happened since `page.cursor`, or since the start. Following `next` gives each item
    /// once, and those of one instance in their order. An instance's items are erased with it, and
    /// a [`Change::Erasure`] follows them.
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

fn item(row: FeedRow) -> FeedItem {
    let item = |change| FeedItem {
        tenant: row.address.tenant.to_string(),
        workflow: row.address.workflow.to_string(),
        key: row.address.key.to_string(),
        pseudonym: row.pseudonym.map(hex::encode),
        number: row.number,
        at: row.at,
        change,
    };
    let (of, workflow, pseudonym) = match row.record {
        FeedRecord::Entry(record) => return item(change(record)),
        FeedRecord::Erasure(erased) => match erased {
            Erased::Instance {
                workflow,
                pseudonym,
            } => ("instance", workflow, pseudonym),
            Erased::Contact { pseudonym } => ("contact", String::new(), pseudonym),
            Erased::Subject { pseudonym } => ("subject", String::new(), pseudonym),
        },
    };
    FeedItem {
        workflow,
        pseudonym: Some(pseudonym),
        number: 0,
        ..item(Change::Erasure { of })
    }
}
