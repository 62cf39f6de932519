//! Lists the stored jobs, and runs their batches.

use stateward_base::{Error, Result};

use super::{
    catch_up::CatchUp,
    indexing::Indexing,
    queue::{Batch, Job, Queue, Scope},
    task_review,
    waking::Waking,
};
use crate::{
    db::Tx,
    lock::TxLock,
    sql::{Row, decode, encode, sql},
    store::Store,
};

/// How far a workflow's job has come.
pub struct Progress {
    pub workflow: String,
    pub kind: String,
    pub done: u64,
    pub total: Option<u64>,
}

impl Store {
    /// Every queue that has a job for [`Self::advance_job`].
    pub async fn job_queues(&self) -> Result<Vec<Queue>> {
        let select = "SELECT DISTINCT tenant, workflow FROM @jobs WHERE workflow <> ?";
        let select = sql!(select, task_review::QUEUE);
        let read = |row: &Row| {
            Ok(Queue {
                tenant: row.get(0)?,
                scope: Scope::read(row.get(1)?),
            })
        };
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// The unfinished jobs of one workflow or of all, each workflow's in their order.
    pub async fn jobs(&self, tenant: &str, workflow: Option<&str>) -> Result<Vec<Progress>> {
        let select = "SELECT workflow, kind, done, total FROM @jobs
            WHERE tenant = ? AND workflow NOT IN (?, ?)";
        let select = sql!(select, tenant, &Scope::Tenant, task_review::QUEUE)
            .when("AND workflow = ?", workflow)
            .then(sql!("ORDER BY workflow, number"));
        let read = |row: &Row| {
            Ok(Progress {
                workflow: row.get(0)?,
                kind: row.get(1)?,
                done: row.count(2)?,
                total: row.get::<Option<i64>>(3)?.map(i64::unsigned_abs),
            })
        };
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// Runs a batch of the queue's first job. False if another host is doing that, or the tenant is
    /// being changed.
    pub async fn advance_job(&self, queue: &Queue) -> Result<bool> {
        let tenants = [queue.tenant.as_str().into()];
        let mut tx = self.db.begin(TxLock::TryShared(&tenants)).await?;
        if tx.missed_lock(&queue.tenant) {
            return tx.commit().await.map(|()| false);
        }
        let is_live = "AND EXISTS (SELECT 1 FROM @tenants WHERE tenant = ? AND erasing = 0)";
        let lowest = sql!("SELECT min(number) FROM @jobs").then(queue.rows());
        let first = sql!("SELECT number, kind, record FROM @jobs")
            .then(queue.rows())
            .then(sql!("AND number ="))
            .subquery(lowest)
            .then(sql!(is_live, &queue.tenant))
            .then(tx.row_lock("FOR UPDATE SKIP LOCKED"));
        let Some(job) = tx.row(first).await? else {
            return tx.commit().await.map(|()| false);
        };
        let record = job.get(2)?;
        let (batch, record) = match job.get(1)? {
            CatchUp::KIND => run_batch::<CatchUp>(&mut tx, queue, record).await?,
            Indexing::KIND => run_batch::<Indexing>(&mut tx, queue, record).await?,
            Waking::KIND => run_batch::<Waking>(&mut tx, queue, record).await?,
            kind => {
                let why = format!("a job of the kind `{kind}` needs a newer Stateward");
                return Err(Error::internal(why));
            }
        };
        let change = if batch.is_last {
            sql!("DELETE FROM @jobs")
        } else {
            let update = "UPDATE @jobs SET done = done + ?, record = ?";
            sql!(update, batch.done, record)
        };
        let this_job = queue.rows().then(sql!("AND number = ?", job.count(0)?));
        tx.run(change.then(this_job)).await?;
        tx.commit().await.map(|()| true)
    }
}

/// Also returns the job's record after the batch.
async fn run_batch<J: Job>(tx: &mut Tx, queue: &Queue, record: &str) -> Result<(Batch, String)> {
    let mut job: J = decode(record)?;
    let batch = job.batch(tx, queue).await?;
    Ok((batch, encode(&job)))
}
