//! The job that goes through a tenant's unfinished tasks and then its open effects, after a person
//! has lost something.
//!
//! They change through their instances' mailboxes, so the engine runs its batches, and the store
//! only keeps its place. A tenant has at most one: a new review covers all that an earlier one had
//! left.

use serde::{Deserialize, Serialize};
use stateward_base::{Hash, Result};
use stateward_rules::{Effect, Time};

use crate::{
    db::Tx,
    lock::TxLock,
    page::Fetched,
    sql::{Row, encode, sql},
    store::Store,
};

/// No workflow has this name.
pub(super) const QUEUE: &str = "host:tasks";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskReview {
    /// That of the change which began it. It tells it from the review that it replaced.
    pub epoch: i64,
    /// The subjects of the people who are gone. A task from before they were people knows them by
    /// nothing else.
    pub removed: Vec<String>,
    pub cursor: ReviewCursor,
    /// Whether something could not be reviewed, so that it takes another pass.
    pub has_missed: bool,
    /// Other hosts leave it alone until this real time.
    pub leased_until: Option<Time>,
}

impl TaskReview {
    /// Stores it in the place of the tenant's unfinished one.
    pub(crate) async fn begin(&self, tx: &mut Tx, tenant: &str) -> Result<()> {
        let upsert = "INSERT INTO @jobs (tenant, workflow, number, kind, done, record)
            VALUES (?, ?, 1, 'task_review', 0, ?)
            ON CONFLICT (tenant, workflow, number) DO UPDATE SET record = excluded.record";
        let upsert = sql!(upsert, tenant, QUEUE, encode(self));
        tx.run(upsert).await.map(drop)
    }
}

/// What a review has looked at last.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewCursor {
    Task(String),
    /// Its instance, and its id.
    Effect(Hash, String),
}

impl Default for ReviewCursor {
    fn default() -> Self {
        Self::Task(String::new())
    }
}

impl Store {
    /// A page of the tenant's open effects, by their instances and their ids.
    pub async fn open_effects_after(
        &self,
        tenant: &str,
        instance: Hash,
        id: &str,
        limit: u64,
    ) -> Result<Fetched<(Hash, Effect)>> {
        // Left alone, SQLite may also read the effects that have ended.
        let index = match self.db.is_postgres() {
            true => "",
            false => "INDEXED BY effects_open",
        };
        let select = format!(
            "SELECT instance, record FROM @effects {index}
             WHERE tenant = ? AND is_open = 1 AND instance >= ? AND (instance > ? OR id > ?)
             ORDER BY instance, id"
        );
        let select = sql!(select, tenant, instance, instance, id);
        let read = |row: &Row| Ok((row.hash(0)?, row.record(1)?));
        self.page(select, "record", limit, read).await
    }

    pub async fn task_review(&self, tenant: &str) -> Result<Option<TaskReview>> {
        let select = "SELECT record FROM @jobs WHERE tenant = ? AND workflow = ?";
        let row = self.db.row(sql!(select, tenant, QUEUE)).await?;
        row.map(|row| row.record(0)).transpose()
    }

    /// Every unfinished review, with its tenant.
    pub async fn task_reviews(&self) -> Result<Vec<(String, TaskReview)>> {
        let select = "SELECT tenant, record FROM @jobs WHERE workflow = ? ORDER BY tenant";
        let rows = self.db.rows(sql!(select, QUEUE)).await?;
        let read = |row: &Row| Ok((row.get(0)?, row.record(1)?));
        rows.iter().map(read).collect()
    }

    /// Stores how far a review has come, or with `None` ends it. False if it is no longer `old`.
    pub async fn replace_task_review(
        &self,
        tenant: &str,
        old: &TaskReview,
        new: Option<&TaskReview>,
    ) -> Result<bool> {
        let change = match new {
            Some(new) => sql!("UPDATE @jobs SET record = ?", encode(new)),
            None => sql!("DELETE FROM @jobs"),
        };
        let unchanged = "WHERE tenant = ? AND workflow = ? AND record = ?";
        let change = change.then(sql!(unchanged, tenant, QUEUE, encode(old)));
        Ok(self.db.write(TxLock::Shared(tenant), change).await? == 1)
    }
}
