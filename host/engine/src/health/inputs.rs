//! The condition of what brings a tenant its events: hooks and schedules.

use std::collections::BTreeMap;

use stateward_base::Result;
use stateward_rules::{EventOutcome, Span, schedule::Schedule};
use stateward_store::{
    Incident, Kind,
    overview::{Failure, LastCalls, LastRequests},
};

use crate::{
    catalog::Config,
    observe::condition::{Condition, ResourceKind, State},
    services::Services,
};

/// Anyone can send a request that is rejected, so one counts only for this long.
pub const REJECTION_COUNTS: Span = Span::hours(1);
const SCHEDULES_AT_ONCE: u64 = 500;
/// How far back in a schedule's log its last refusal is looked for.
const RECENT_RUNS: u64 = 20;

pub async fn hooks(
    services: &Services,
    config: &Config,
    calls: &BTreeMap<String, LastCalls>,
    most: u64,
) -> Result<Vec<Condition>> {
    let Some(hooks) = config.records.get(&Kind::Hook) else {
        return Ok(Vec::new());
    };
    let store = &services.store;
    let with_backlog = store.hooks_with_backlog(&config.tenant).await?;
    let mut requests = store.last_requests(&config.tenant).await?;
    let mut conditions = Vec::new();
    for name in hooks.keys() {
        let mut condition = Condition::ok(ResourceKind::Hook, name);
        if with_backlog.contains(name) {
            let backlog = store.hook_backlog(&config.tenant, name, most).await?;
            condition.waiting = backlog.count;
            condition.since = backlog.since;
            condition.error = backlog.error;
        }
        if let Some(requests) = requests.remove(name).filter(|_| condition.error.is_none()) {
            let noted = calls.get(&condition.path()).copied().unwrap_or_default();
            add_rejections(services, config, &mut condition, requests, noted);
        }
        if condition.error.is_some() {
            condition.state = State::Failing;
        }
        conditions.push(condition);
    }
    Ok(conditions)
}

/// Only the last rejection is stored. So `noted` has the first that was seen here, and when
/// somebody last had the hook tried again.
fn add_rejections(
    services: &Services,
    config: &Config,
    condition: &mut Condition,
    requests: LastRequests,
    noted: LastCalls,
) {
    let fine_at = requests.verified_at.max(noted.answered_at);
    let counts_after = fine_at.max(services.clock.real_now().before(REJECTION_COUNTS));
    let Some(last) = requests.rejected.filter(|last| last.at > counts_after) else {
        return;
    };
    let mut first_at = noted.failed_at;
    if first_at <= fine_at {
        first_at = last.at;
        let activity = &services.metrics.activity;
        activity.note(&config.tenant, condition.path(), |tally| {
            tally.calls.failed_at = first_at;
        });
    }
    condition.since = Some(first_at);
    condition.error = Some(last);
}

pub async fn schedules(services: &Services, config: &Config) -> Result<Vec<Condition>> {
    let mut conditions = Vec::<Condition>::new();
    loop {
        let after = conditions.last().map_or("", |last| &last.name);
        let store = &services.store;
        let page = store.schedules(&config.tenant, after, SCHEDULES_AT_ONCE);
        let page = page.await?;
        for stored in &page.items {
            conditions.push(schedule(services, &config.tenant, &stored.schedule).await?);
        }
        if !page.is_cut && (page.items.len() as u64) < SCHEDULES_AT_ONCE {
            return Ok(conditions);
        }
    }
}

async fn schedule(services: &Services, tenant: &str, schedule: &Schedule) -> Result<Condition> {
    let progress = &schedule.progress;
    let owed = || progress.refused.iter().chain(&progress.queue);
    let mut condition = Condition {
        waiting: owed().count() as u64,
        since: owed().map(|run| run.due).min(),
        ..Condition::ok(ResourceKind::Schedule, &schedule.name)
    };
    if let Some((why, _)) = &progress.obstacle {
        condition.error = Some(Failure {
            at: services.clock.now(),
            reason: "unavailable".into(),
            detail: why.clone(),
        });
    } else if !progress.refused.is_empty() {
        condition.error = last_refusal(services, tenant, &condition).await?;
    }
    if schedule.settings().paused {
        condition.state = State::Paused;
        let path = condition.path();
        condition.since = services.store.last_changed_at(tenant, &path).await?;
    } else if progress.obstacle.is_some() || !progress.refused.is_empty() {
        condition.state = State::Failing;
    }
    Ok(condition)
}

async fn last_refusal(
    Services { store, .. }: &Services,
    tenant: &str,
    schedule: &Condition,
) -> Result<Option<Failure>> {
    let runs = store.schedule_runs(tenant, &schedule.name, u64::MAX, RECENT_RUNS);
    let mut runs = runs.await?.items.into_iter();
    if let Some(run) = runs.find(|run| run.outcome == EventOutcome::Refused) {
        let at = run.at;
        return Ok(run
            .reason
            .map(|(reason, detail)| Failure { at, reason, detail }));
    }
    let incident = Incident::of_resource(tenant, schedule.path());
    let task = store.incident(&incident).await?;
    Ok(task.as_ref().and_then(Failure::of_task))
}
