//! A host's turn at a job: it takes the lease, keeps it, and gives it back with what it has done.
//!
//! A lease only saves work. The stamp keeps a late holder from counting anything twice.

use stateward_base::Result;
use stateward_rules::Time;

use super::{
    items::{self, Failure, Item},
    jobs::{COLUMNS, JobEnd, StoredJob, end},
};
use crate::{sql::sql, store::Store};

/// A job whose lease this host holds.
pub struct Claim {
    pub job: StoredJob,
    pub work: String,
    /// The turn before this one stored nothing, and may have acted on the next items.
    pub was_abandoned: bool,
    stamp: i64,
}

/// What a turn has done.
#[derive(Default)]
pub struct Checkpoint {
    pub progress: String,
    /// Only if it has changed.
    pub work: Option<String>,
    pub listed: Vec<Item>,
    /// The numbers of the items that are done with, and need not be kept.
    pub finished: Vec<u64>,
    pub failures: Vec<Failure>,
    pub end: Option<JobEnd>,
}

impl Store {
    /// `None` if the job has ended, or another host holds it. Both times are real.
    pub async fn claim_bulk_job(
        &self,
        tenant: &str,
        job: u64,
        now: Time,
        until: Time,
    ) -> Result<Option<Claim>> {
        let mut tx = self.begin_shared(tenant).await?;
        // With no other host, a lease can only be left over from before a crash.
        let select = format!(
            "SELECT {COLUMNS}, work FROM @bulk_jobs WHERE position = ? AND finished_at IS NULL"
        );
        let select = sql!(select, job)
            .when("AND leased_until <= ?", self.is_shared().then_some(now))
            .then(tx.row_lock("FOR UPDATE"));
        let Some(row) = tx.row(select).await? else {
            return Ok(None);
        };
        let stored = StoredJob::read(&row)?;
        let claim = Claim {
            was_abandoned: stored.leased_until > Time::default(),
            job: stored,
            work: row.get(7)?,
            stamp: self.system.random() as i64,
        };
        let lease = "UPDATE @bulk_jobs SET stamp = ?, leased_until = ? WHERE position = ?";
        tx.run(sql!(lease, claim.stamp, until, job)).await?;
        tx.commit().await.map(|()| Some(claim))
    }

    /// False if the turn should end, since the job was stopped or another host has taken it over.
    pub async fn renew_bulk_job(&self, tenant: &str, claim: &Claim, until: Time) -> Result<bool> {
        let mut tx = self.begin_shared(tenant).await?;
        let renew = "UPDATE @bulk_jobs SET leased_until = ? WHERE position = ? AND stamp = ?
            RETURNING finished_at";
        let renew = sql!(renew, until, claim.job.position, claim.stamp);
        let row = tx.row(renew).await?;
        tx.commit().await?;
        row.map_or(Ok(false), |row| Ok(row.get::<Option<i64>>(0)?.is_none()))
    }

    /// Stores nothing if another host has taken the job over.
    pub async fn finish_bulk_turn(
        &self,
        tenant: &str,
        claim: &Claim,
        checkpoint: Checkpoint,
    ) -> Result<()> {
        let job = claim.job.position;
        let mut tx = self.begin_shared(tenant).await?;
        let update = sql!(
            "UPDATE @bulk_jobs SET stamp = 0, leased_until = 0, progress = ?,
                work = CASE WHEN finished_at IS NULL THEN coalesce(?, work) END
             WHERE position = ? AND stamp = ?",
            checkpoint.progress,
            checkpoint.work,
            job,
            claim.stamp
        );
        if tx.run(update).await? == 0 {
            return Ok(());
        }
        items::insert(&mut tx, tenant, job, &checkpoint.listed).await?;
        items::remove(&mut tx, tenant, job, &checkpoint.finished).await?;
        for failure in &checkpoint.failures {
            items::fail(&mut tx, tenant, job, failure).await?;
        }
        if let Some(job_end) = &checkpoint.end {
            end(&mut tx, tenant, job, job_end).await?;
        }
        tx.commit().await
    }
}
