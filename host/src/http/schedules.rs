//! Handlers for schedules.

use schemars::JsonSchema;
use serde::Deserialize;
use stateward_rules::schedule::Settings;

use super::{
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    query::DRY_RUN,
};
use crate::{
    Error, Json, Page, RequestedRuns, Result, ScheduleRunView, ScheduleView, Time,
    api::MOST_RESOURCE_BYTES,
};

/// When to send which event, and to whom.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct GivenSchedule(#[schemars(with = "Settings")] Json);

/// Without `from` and `to`, it asks for one run now.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `id`, or with `from` and `to`"
)]
pub struct RunRequest {
    /// Makes the request for a run now safe to repeat.
    id: Option<String>,
    /// The first due time that a backfill may send.
    from: Option<Time>,
    /// The last.
    to: Option<Time>,
}

pub async fn list(call: Call) -> Result<Page<Listed<ScheduleView>>> {
    call.tenant()
        .schedules()
        .list(&call.page()?)
        .await
        .map(listed)
}

pub async fn get(call: Call) -> Result<WithTag<ScheduleView>> {
    let schedules = call.tenant().schedules();
    schedules.get(call.path("name")).await.map(WithTag::of)
}

pub async fn put(mut call: Call<GivenSchedule>) -> Result<WithTag<ScheduleView>> {
    let GivenSchedule(settings) = call.read(MOST_RESOURCE_BYTES).await?;
    let schedules = call.tenant().schedules();
    let is_dry_run = call.query.switch(DRY_RUN)?;
    let view = match is_dry_run {
        true => schedules.check(call.path("name"), &settings).await?,
        false => schedules.put(call.path("name"), &settings).await?,
    };
    Ok(WithTag::unless(is_dry_run, view))
}

pub async fn delete(call: Call) -> Result<Deleted> {
    call.tenant().schedules().delete(call.path("name")).await?;
    Ok(Deleted)
}

pub async fn pause(call: Call) -> Result<WithTag<ScheduleView>> {
    let schedules = call.tenant().schedules();
    schedules.pause(call.path("name")).await.map(WithTag::of)
}

pub async fn resume(call: Call) -> Result<WithTag<ScheduleView>> {
    let schedules = call.tenant().schedules();
    schedules.resume(call.path("name")).await.map(WithTag::of)
}

pub async fn runs(call: Call) -> Result<Page<ScheduleRunView>> {
    call.tenant()
        .schedules()
        .runs(call.path("name"), &call.page()?)
        .await
}

pub async fn run(mut call: Call<RunRequest>) -> Result<RequestedRuns> {
    let RunRequest { id, from, to } = call.read(MOST_RESOURCE_BYTES).await?;
    let schedules = call.tenant().schedules();
    let name = call.path("name");
    match (id, from, to) {
        (id, None, None) => schedules.run(name, id.as_deref()).await,
        (None, Some(from), Some(to)) => schedules.backfill(name, from, to).await,
        (None, ..) => Err(Error::invalid("a backfill takes both `from` and `to`")),
        (Some(_), ..) => Err(Error::invalid(
            "a backfill takes no `id`; it is safe to repeat without one",
        )),
    }
}
