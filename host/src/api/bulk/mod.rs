//! Jobs: one action on a whole selection, in the background.

mod views;

use stateward_engine::operations::bulk::{self, Job};
pub use stateward_engine::operations::bulk::{
    JobEvent, JobRequest, JobSelection, JobTermination, Settlement,
};
pub use views::{BulkJobView, JobFailure, JobPreview, JobSample, JobStop, ReasonCount};

use crate::{Page, PageRequest, Result, Tenant};

/// A handle on a tenant's jobs.
///
/// ```no_run
/// # async fn example(acme: stateward::Tenant) -> stateward::Result<()> {
/// use stateward::{JobEvent, JobRequest, JobSelection, Json};
///
/// let mut overdue = JobSelection::workflow("invoice");
/// overdue.state = Some("overdue".into());
/// let mut request = JobRequest::on(overdue);
/// request.send = Some(JobEvent::new("remind", Json::null()));
/// let job = acme.jobs().start(&request).await?;
/// println!("{} of {} done", job.done, job.total);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Jobs {
    tenant: Tenant,
}

impl Tenant {
    /// Its jobs.
    pub fn jobs(&self) -> Jobs {
        Jobs {
            tenant: self.clone(),
        }
    }
}

impl Jobs {
    /// Starts a job as this handle's caller, and returns once it is stored. If the same request has
    /// started one under its `id`, it returns that job.
    pub async fn start(&self, request: &JobRequest) -> Result<BulkJobView> {
        let Tenant { engine, caller, .. } = &self.tenant;
        let config = self.tenant.config().await?;
        let job = bulk::create(engine, &config, caller, request).await?;
        self.with_failures(job).await
    }

    /// What the job would act on. It stores nothing.
    pub async fn dry_run(&self, request: &JobRequest) -> Result<JobPreview> {
        let config = self.tenant.config().await?;
        let preview = bulk::preview(&self.tenant.engine, &config, request, JobPreview::SAMPLE);
        preview.await.map(JobPreview::of)
    }

    /// One job, with its first failures.
    pub async fn get(&self, id: &str) -> Result<BulkJobView> {
        self.with_failures(self.find(id).await?).await
    }

    /// The jobs that run or have ended in the last 30 days, newest first.
    pub async fn list(&self, page: &PageRequest) -> Result<Page<BulkJobView>> {
        let Tenant { engine, name, .. } = &self.tenant;
        self.tenant.config().await?;
        let jobs = bulk::list(engine, name, page.before_number()?, page.to_fetch()?).await?;
        Ok(page
            .by_number(jobs, |job| job.position)
            .map(BulkJobView::of))
    }

    /// Stops a job for good, and returns it as it then is. One that has ended stays as it is.
    pub async fn stop(&self, id: &str) -> Result<BulkJobView> {
        let Tenant {
            engine,
            name,
            caller,
            ..
        } = &self.tenant;
        self.tenant.config().await?;
        let job = bulk::stop(engine, name, caller, id).await?;
        self.with_failures(job).await
    }

    pub(crate) async fn find(&self, id: &str) -> Result<Job> {
        self.tenant.config().await?;
        bulk::find(&self.tenant.engine, &self.tenant.name, id).await
    }

    async fn with_failures(&self, job: Job) -> Result<BulkJobView> {
        let store = self.tenant.engine.store();
        let stored = store.bulk_failures(&self.tenant.name, job.position).await?;
        let report = job.progress.report.iter();
        let held_back = report.flat_map(|report| &report.held_back);
        let failures = (stored.into_iter().map(JobFailure::of))
            .chain(held_back.map(JobFailure::held_back))
            .collect();
        Ok(BulkJobView {
            failures: Some(failures),
            ..BulkJobView::of(job)
        })
    }
}
