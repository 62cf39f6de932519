//! Putting, pausing and deleting a schedule, and asking it for runs.

use std::time::Duration;

use stateward_base::{Error, Result};
use stateward_rules::{
    Action, Definition, Reason, Task, Time,
    name::{self, quote, suggest},
    schedule::{Declined, Requested, Schedule, Settings},
};
use stateward_store::{ScheduleEdit, StoredSchedule, schedule_path};
use tokio::time::Instant;

use crate::{access::Caller, catalog::Config, engine::Engine};

/// Both go into an event's id, which has room for 512 bytes.
const NAME_BYTES: usize = 256;
const REQUEST_BYTES: usize = 128;
/// How long a request waits for its runs to be sent.
const WAIT_FOR_RUNS: Duration = Duration::from_secs(5);

/// The runs that somebody asks for.
pub enum Wanted {
    /// One, under this id or a new one.
    Now(Option<String>),
    Backfill {
        from: Time,
        to: Time,
    },
}

pub async fn find(engine: &Engine, tenant: &str, name: &str) -> Result<Schedule> {
    let stored = engine.store().schedule(tenant, name).await?;
    let schedule = stored.map(|stored| stored.schedule);
    schedule.ok_or_else(|| Error::not_found("schedule", name))
}

/// Refuses settings that cannot work, and returns warnings. A paused schedule need not fit its
/// workflow, so that one which no longer does can be paused.
pub fn check(
    engine: &Engine,
    config: &Config,
    name: &str,
    settings: &Settings,
) -> Result<Vec<String>> {
    let now = engine.clock().now();
    name::check("schedule", name).map_err(Error::invalid)?;
    if name.len() > NAME_BYTES {
        return Err(refusal(
            name,
            format!("its name is longer than {NAME_BYTES} bytes"),
        ));
    }
    settings
        .check(now)
        .map_err(|problem| refusal(name, problem))?;
    let workflow = config.workflows.get(&settings.workflow);
    let definition = workflow.map(|workflow| &*workflow.active.definition);
    let fit = match definition {
        Some(definition) => settings.check_against(definition, now),
        None => Err(format!(
            "there is no workflow {}, so deploy it first; {}",
            quote(&settings.workflow),
            suggest(&settings.workflow, config.workflows.keys())
        )),
    };
    let mut warnings = settings.warnings(definition, now);
    match fit {
        Err(problem) if settings.paused => warnings.push(problem),
        fit => fit.map_err(|problem| refusal(name, problem))?,
    }
    Ok(warnings)
}

/// Why the schedules that send to `workflow` would be refused by this definition of it.
pub async fn misfits(
    engine: &Engine,
    tenant: &str,
    workflow: &str,
    definition: &Definition,
) -> Result<Vec<String>> {
    const PAGE: u64 = 500;
    let mut misfits = Vec::new();
    let mut after = String::new();
    loop {
        let page = engine.store().schedules(tenant, &after, PAGE).await?.items;
        if page.is_empty() {
            return Ok(misfits);
        }
        for StoredSchedule { schedule, .. } in page {
            let settings = schedule.settings();
            if settings.workflow == workflow
                && let Err(problem) = settings.check_against(definition, engine.clock().now())
            {
                misfits.push(format!(
                    "the schedule {} would be refused: {problem}",
                    quote(&schedule.name)
                ));
            }
            after = schedule.name;
        }
    }
}

pub fn refusal(name: &str, problem: String) -> Error {
    Error::invalid(format!(
        "the schedule {} was refused: {problem}",
        quote(name)
    ))
}

/// Makes or replaces one, and returns warnings. With the settings that it has, it stores nothing.
///
/// Here and below, `precondition` sees the schedule that is changed. The configuration is read
/// before that, so an edit in between has the write refused.
pub async fn put_if(
    engine: &Engine,
    caller: &Caller,
    tenant: &str,
    name: &str,
    settings: &Settings,
    precondition: impl Fn(Option<&Schedule>) -> Result<()>,
) -> Result<Vec<String>> {
    loop {
        let config = engine.catalog.current(tenant).await?;
        let warnings = check(engine, &config, name, settings)?;
        let stored = engine.store().schedule(tenant, name).await?;
        let old = stored.map(|stored| stored.schedule);
        precondition(old.as_ref())?;
        if old.is_some_and(|old| old.settings() == settings) {
            return Ok(warnings);
        }
        if !settings.paused {
            engine
                .check_storage(&config, settings.data.as_str().len())
                .await?;
        }
        if edit(engine, caller, &config, name, "put", Some(settings.clone())).await? {
            return Ok(warnings);
        }
    }
}

/// Returns the settings that it then has.
pub async fn set_paused_if(
    engine: &Engine,
    caller: &Caller,
    tenant: &str,
    name: &str,
    paused: bool,
    precondition: impl Fn(Option<&Schedule>) -> Result<()>,
) -> Result<Settings> {
    let action = if paused { "pause" } else { "resume" };
    loop {
        let config = engine.catalog.current(tenant).await?;
        let old = find(engine, tenant, name).await?;
        precondition(Some(&old))?;
        let mut settings = old.settings().clone();
        if std::mem::replace(&mut settings.paused, paused) == paused
            || edit(
                engine,
                caller,
                &config,
                name,
                action,
                Some(settings.clone()),
            )
            .await?
        {
            return Ok(settings);
        }
    }
}

pub async fn delete_if(
    engine: &Engine,
    caller: &Caller,
    tenant: &str,
    name: &str,
    precondition: impl Fn(Option<&Schedule>) -> Result<()>,
) -> Result<()> {
    loop {
        let config = engine.catalog.current(tenant).await?;
        precondition(Some(&find(engine, tenant, name).await?))?;
        if edit(engine, caller, &config, name, "delete", None).await? {
            return Ok(());
        }
    }
}

/// False if the tenant's configuration is no longer `config`.
async fn edit(
    engine: &Engine,
    caller: &Caller,
    config: &Config,
    name: &str,
    action: &str,
    settings: Option<Settings>,
) -> Result<bool> {
    let detail = settings.as_ref().map(Settings::summary).unwrap_or_default();
    let audit = engine.audit_entry(caller, action, schedule_path(name), detail);
    let edit = settings.map_or(ScheduleEdit::Delete, |settings| ScheduleEdit::Put {
        settings,
        most: config.limits.resources,
        restore: engine.restores.last_restore().map_or(0, |last| last.number),
    });
    let services = engine.services.clone();
    let alarm = engine.schedule_alarm.clone();
    let tenant = config.tenant.clone();
    let epoch = config.epoch;
    let name = name.to_owned();
    let write = async move {
        let moment = services.clock.moment();
        let store = &services.store;
        let edited = store
            .edit_schedule((&tenant, epoch), &name, edit, moment, audit)
            .await;
        alarm.ring();
        edited
    };
    engine.catalog.change(&config.tenant, write).await
}

/// Queues runs, and waits a while for them to be sent. Returns the schedule as it then is.
pub async fn run(
    engine: &Engine,
    caller: &Caller,
    tenant: &str,
    name: &str,
    wanted: Wanted,
) -> Result<(Requested, Schedule)> {
    let moment = engine.clock().moment();
    let request = |schedule: &mut Schedule| {
        let (requested, action, detail) = match wanted {
            Wanted::Now(id) => {
                let id = request_id(engine, id)?;
                (schedule.run_now(&id, moment), "run", id)
            }
            Wanted::Backfill { from, to } => {
                let detail = format!("from {from} to {to}");
                (schedule.backfill(from, to, moment), "backfill", detail)
            }
        };
        let requested = requested.map_err(declined)?;
        let is_repeat = action == "run" && requested.already_ran > 0;
        let audit = engine.audit_entry(caller, action, schedule_path(name), detail);
        Ok((requested, (!is_repeat).then_some(audit)))
    };
    let requested = engine
        .store()
        .request_of_schedule(tenant, name, moment.now, request)
        .await;
    engine.schedule_alarm.ring();
    let requested = requested?;
    let started = Instant::now();
    loop {
        let schedule = find(engine, tenant, name).await?;
        let is_done = !requested.runs.iter().any(|run| schedule.is_pending(run));
        if is_done || started.elapsed() > WAIT_FOR_RUNS || engine.services.spawner.is_stopping() {
            return Ok((requested, schedule));
        }
        let pause = (started.elapsed() / 4).max(Duration::from_millis(5));
        engine.services.spawner.pause(pause).await;
    }
}

fn request_id(engine: &Engine, given: Option<String>) -> Result<String> {
    let id = given.unwrap_or_else(|| format!("{:016x}", engine.services.system.random()));
    name::check_key("run's id", &id).map_err(Error::invalid)?;
    if id.len() > REQUEST_BYTES {
        return Err(Error::invalid(format!(
            "the run's id is longer than {REQUEST_BYTES} bytes"
        )));
    }
    Ok(id)
}

/// Finishes a schedule's task by `act`. A retry queues its refused runs again, and a skip drops them.
pub(super) async fn finish_task(
    engine: &Engine,
    schedule: (&str, &str),
    task: &Task,
    action: &Action,
    act: impl FnOnce(&mut Task) -> Result<(), Reason>,
) -> Result<Task> {
    let settle = |schedule: &mut Schedule| {
        match action {
            Action::Retry => schedule.retry_refused().map_err(declined)?,
            _ => schedule.skip_refused(),
        }
        Ok(())
    };
    let now = engine.clock().now();
    let task = engine
        .store()
        .finish_schedule_task(schedule, &task.id, now, act, settle)
        .await;
    engine.schedule_alarm.ring();
    task
}

fn declined(declined: Declined) -> Error {
    match declined {
        Declined::Invalid(problem) => Error::invalid(problem),
        Declined::Conflict(problem) => Error::conflict(problem),
    }
}
