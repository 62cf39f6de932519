//! The routes and handlers of jobs.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    budget::SMALL_BODY,
    call::Call,
    operation::{Access::Roles, Operation, on, require},
    query::DRY_RUN,
};
use crate::{BulkJobView, JobPreview, JobRequest, Page, Result, Role};

/// The job's action decides which of these it takes.
const ACTING: &[Role] = &[Role::Send, Role::Operate];
const READ: &[Role] = &[Role::Read];

pub fn operations() -> Vec<Operation> {
    vec![
        on("POST T/jobs", "start_job", Roles(ACTING), start)
            .query(&[DRY_RUN])
            .about(
                "Acts once on each instance, task or failed effect of a selection, or erases a \
                 person. `send` takes the role `send`, `retry` and `settle` take `operate`, and \
                 the other actions take `admin`. A dry run or a `where` also takes `read`.",
            ),
        on("GET T/jobs", "list_jobs", Roles(READ), list)
            .paged()
            .about("Newest first. A job is kept for 30 days after it has ended."),
        on("GET T/jobs/{id}", "get_job", Roles(READ), get),
        on("POST T/jobs/{id}/stop", "stop_job", Roles(ACTING), stop)
            .about("The role `send` can stop only a job that sends. What is done stays done."),
    ]
}

/// A job, or with `dry_run` what it would act on.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Started {
    Job(Box<BulkJobView>),
    DryRun(Box<JobPreview>),
}

async fn start(mut call: Call<JobRequest>) -> Result<Started> {
    let tenant = call.tenant();
    let limits = &tenant.config().await?.limits;
    let most = limits.event_bytes.max(limits.payload_bytes) + SMALL_BODY;
    let request = call.read(most).await?;
    require(&call.caller, &[request.role()?])?;
    let dry_run = call.query.switch(DRY_RUN)?;
    // Even a total tells whether some instance has a value.
    let select = request.select.as_ref();
    if dry_run || select.is_some_and(|select| !select.conditions.is_empty()) {
        require(&call.caller, READ)?;
    }
    let jobs = tenant.jobs();
    if dry_run {
        return Ok(Started::DryRun(jobs.dry_run(&request).await?.into()));
    }
    let job = jobs.start(&request).await?;
    Ok(Started::Job(for_caller(&call, job).into()))
}

async fn list(call: Call) -> Result<Page<BulkJobView>> {
    call.tenant().jobs().list(&call.page()?).await
}

async fn get(call: Call) -> Result<BulkJobView> {
    call.tenant().jobs().get(call.path("id")).await
}

async fn stop(call: Call) -> Result<BulkJobView> {
    let jobs = call.tenant().jobs();
    let id = call.path("id");
    if jobs.find(id).await?.record.role != Role::Send {
        require(&call.caller, &[Role::Operate])?;
    }
    Ok(for_caller(&call, jobs.stop(id).await?))
}

/// Failures name instances, which only a reader may learn.
fn for_caller<B>(call: &Call<B>, mut job: BulkJobView) -> BulkJobView {
    job.failures.take_if(|_| !call.caller.may(Role::Read));
    job
}
