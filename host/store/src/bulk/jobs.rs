//! A job's own row: making, reading, ending and removing it.

use stateward_base::Result;
use stateward_rules::Time;

use super::items::{self, Item};
use crate::{
    commit::AuditEntry,
    db::Tx,
    erase::ROWS_AT_ONCE,
    lock::TxLock,
    page::Fetched,
    sql::{Row, sql},
    store::Store,
};

pub(super) const COLUMNS: &str =
    "position, id, leased_until, finished_at, record, progress, ending";

/// A job, with the engine's records as text.
pub struct StoredJob {
    pub position: u64,
    pub id: String,
    /// In real time. It is in the past unless a host is taking a turn.
    pub leased_until: Time,
    pub finished_at: Option<Time>,
    pub record: String,
    pub progress: String,
    pub ending: Option<String>,
}

pub struct NewJob<'a> {
    pub id: &'a str,
    pub record: String,
    pub progress: String,
    /// Sealed by the vault.
    pub work: String,
    pub items: &'a [Item],
    pub audit: AuditEntry,
}

#[derive(PartialEq)]
pub enum Created {
    New,
    /// The tenant has a job with this id already.
    Exists,
    TooMany,
}

pub struct JobEnd {
    pub at: Time,
    pub ending: String,
    pub audit: AuditEntry,
}

impl StoredJob {
    pub(super) fn read(row: &Row) -> Result<Self> {
        let finished_at = row.get::<Option<i64>>(3)?.map(|_| row.time(3));
        Ok(Self {
            position: row.count(0)?,
            id: row.get(1)?,
            leased_until: row.time(2)?,
            finished_at: finished_at.transpose()?,
            record: row.get(4)?,
            progress: row.get(5)?,
            ending: row.get(6)?,
        })
    }
}

impl Store {
    /// Stores a job with its first items, unless the tenant has `most_running` that have not ended.
    pub async fn create_bulk_job(
        &self,
        tenant: &str,
        job: NewJob<'_>,
        most_running: u64,
    ) -> Result<Created> {
        let mut tx = self.begin_shared(tenant).await?;
        let insert = sql!(
            "INSERT INTO @bulk_jobs (tenant, id, stamp, leased_until, record, progress, work)
             VALUES (?, ?, 0, 0, ?, ?, ?) ON CONFLICT (tenant, id) DO NOTHING RETURNING position",
            tenant,
            job.id,
            job.record,
            job.progress,
            job.work
        );
        let Some(row) = tx.row(insert).await? else {
            return Ok(Created::Exists);
        };
        let running = "SELECT count(*) FROM @bulk_jobs WHERE tenant = ? AND finished_at IS NULL";
        if tx.count(sql!(running, tenant)).await? > most_running {
            return Ok(Created::TooMany);
        }
        items::insert(&mut tx, tenant, row.count(0)?, job.items).await?;
        tx.run(job.audit.insert(tenant)).await?;
        tx.commit().await.map(|()| Created::New)
    }

    pub async fn bulk_job(&self, tenant: &str, id: &str) -> Result<Option<StoredJob>> {
        let select = format!("SELECT {COLUMNS} FROM @bulk_jobs WHERE tenant = ? AND id = ?");
        let select = sql!(select, tenant, id.replace('\0', " "));
        let row = self.db.row(select).await?;
        row.as_ref().map(StoredJob::read).transpose()
    }

    /// Newest first.
    pub async fn bulk_jobs(
        &self,
        tenant: &str,
        before: u64,
        limit: u64,
    ) -> Result<Fetched<StoredJob>> {
        let select = format!(
            "SELECT {COLUMNS} FROM @bulk_jobs WHERE tenant = ? AND position < ?
             ORDER BY position DESC"
        );
        let select = sql!(select, tenant, before);
        self.page(select, "record || progress", limit, StoredJob::read)
            .await
    }

    pub async fn tenants_with_bulk_jobs(&self) -> Result<Vec<String>> {
        let select = "SELECT DISTINCT tenant FROM @bulk_jobs WHERE finished_at IS NULL";
        self.db.texts(sql!(select)).await
    }

    /// The positions of the tenant's jobs that have not ended.
    pub async fn running_bulk_jobs(&self, tenant: &str) -> Result<Vec<u64>> {
        let select = "SELECT position FROM @bulk_jobs WHERE tenant = ? AND finished_at IS NULL
            ORDER BY position";
        let rows = self.db.rows(sql!(select, tenant)).await?;
        rows.iter().map(|row| row.count(0)).collect()
    }

    /// Does nothing to a job that has ended. A turn that is under way can still store its counts.
    pub async fn end_bulk_job(&self, tenant: &str, job: u64, job_end: &JobEnd) -> Result<()> {
        let mut tx = self.begin_shared(tenant).await?;
        end(&mut tx, tenant, job, job_end).await?;
        tx.commit().await
    }

    /// Removes the items that stopped jobs have left, and the jobs that ended by `horizon`.
    pub async fn sweep_bulk_jobs(&self, horizon: Time) -> Result<()> {
        let select = "SELECT tenant, position, finished_at FROM @bulk_jobs j
            WHERE finished_at IS NOT NULL AND (finished_at <= ? OR EXISTS
                (SELECT 1 FROM @bulk_items b
                 WHERE b.tenant = j.tenant AND b.job = j.position AND b.reason IS NULL))";
        for row in self.db.rows(sql!(select, horizon)).await? {
            let tenant: &str = row.get(0)?;
            let job = row.count(1)?;
            let has_expired = row.time(2)? <= horizon;
            let lock = TxLock::Shared(tenant);
            let which = if has_expired {
                ""
            } else {
                "AND reason IS NULL"
            };
            let delete = format!(
                "DELETE FROM @bulk_items WHERE (tenant, job, number) IN
                 (SELECT tenant, job, number FROM @bulk_items
                  WHERE tenant = ? AND job = ? {which} LIMIT ?)"
            );
            let delete = sql!(delete, tenant, job, ROWS_AT_ONCE);
            self.db.write_in_batches(lock, delete).await?;
            if has_expired {
                let delete = sql!("DELETE FROM @bulk_jobs WHERE position = ?", job);
                self.db.write(lock, delete).await?;
            }
        }
        Ok(())
    }
}

pub(super) async fn end(tx: &mut Tx, tenant: &str, job: u64, job_end: &JobEnd) -> Result<()> {
    let update = "UPDATE @bulk_jobs SET finished_at = ?, ending = ?, work = NULL
        WHERE position = ? AND finished_at IS NULL";
    if tx
        .run(sql!(update, job_end.at, &job_end.ending, job))
        .await?
        == 1
    {
        tx.run(job_end.audit.insert(tenant)).await?;
    }
    Ok(())
}
