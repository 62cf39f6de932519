//! A schedule's runs: listing them, and asking for one now or for those of the past.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_engine::operations::schedules::{self, Wanted};
use stateward_rules::{
    Time,
    schedule::{Run, RunRecord, Schedule},
};
use stateward_store::SCHEDULE_RUNS_KEPT;

use super::schedule::Schedules;
use crate::{Page, PageRequest, Result, Tenant};

/// What became of one run of a schedule.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ScheduleRunView {
    /// Its due time, or when it was asked for.
    pub due: Time,
    /// Its event's id.
    pub event: String,
    /// The workflow that it went to.
    pub workflow: String,
    /// Its instance's key.
    pub key: String,
    /// `applied`, `queued`, `refused` or `skipped`. The answer to a request also has `pending`, or
    /// `unknown` for a run that is no longer listed.
    #[serde(deserialize_with = "word::one")]
    pub outcome: Word,
    /// When that was decided.
    pub at: Option<Time>,
    /// The code of why it was refused or skipped.
    pub reason: Option<String>,
    /// The same, as a sentence.
    pub detail: Option<String>,
}

/// What came of asking a schedule for runs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RequestedRuns {
    /// The runs, in order. One that is still `pending` after five seconds is sent later.
    pub runs: Vec<ScheduleRunView>,
    /// How many are not sent, because they had run or had been asked for before.
    pub already_ran: u64,
}

impl Schedules {
    /// Sends its event now. A repeat of the request with the same `id` sends nothing more.
    pub async fn run(&self, name: &str, id: Option<&str>) -> Result<RequestedRuns> {
        self.request(name, Wanted::Now(id.map(str::to_owned))).await
    }

    /// Sends the event of each past due time from `from` to `to` that has not run. The period may
    /// have up to 1,000 due times.
    pub async fn backfill(&self, name: &str, from: Time, to: Time) -> Result<RequestedRuns> {
        self.request(name, Wanted::Backfill { from, to }).await
    }

    /// Its last 2,000 runs, newest first.
    pub async fn runs(&self, name: &str, page: &PageRequest) -> Result<Page<ScheduleRunView>> {
        self.find(name).await?;
        let store = self.tenant.engine.store();
        let found = store
            .schedule_runs(
                &self.tenant.name,
                name,
                page.before_number()?,
                page.to_fetch()?,
            )
            .await?;
        Ok(page.by_number(found, |entry| entry.number).map(view))
    }

    async fn request(&self, name: &str, wanted: Wanted) -> Result<RequestedRuns> {
        let Tenant {
            engine,
            caller,
            name: tenant,
            ..
        } = self.checked().await?;
        let (requested, schedule) = schedules::run(engine, caller, tenant, name, wanted).await?;
        let log = engine
            .store()
            .schedule_runs(tenant, name, u64::MAX, SCHEDULE_RUNS_KEPT)
            .await?;
        // Of a run that was tried more than once, the last entry stays.
        let oldest_first = log.items.into_iter().rev();
        let mut log: HashMap<_, _> = oldest_first.map(|it| (it.event.clone(), it)).collect();
        let outcome = |run: &Run| match log.remove(&schedule.event_id(run)) {
            _ if schedule.is_pending(run) => unlisted(&schedule, run, "pending"),
            Some(entry) => view(entry),
            None => unlisted(&schedule, run, "unknown"),
        };
        Ok(RequestedRuns {
            runs: requested.runs.iter().map(outcome).collect(),
            already_ran: requested.already_ran,
        })
    }
}

fn view(entry: RunRecord) -> ScheduleRunView {
    let (reason, detail) = entry.reason.unzip();
    ScheduleRunView {
        due: entry.due,
        event: entry.event,
        workflow: entry.workflow,
        key: entry.key,
        outcome: entry.outcome.as_str(),
        at: Some(entry.at),
        reason,
        detail,
    }
}

fn unlisted(schedule: &Schedule, run: &Run, outcome: Word) -> ScheduleRunView {
    ScheduleRunView {
        due: run.due,
        event: schedule.event_id(run),
        workflow: schedule.settings().workflow.clone(),
        key: schedule.key(run),
        outcome,
        at: None,
        reason: None,
        detail: None,
    }
}
