//! What people do with jobs: try one out, start it, read it and stop it.

use std::time::Duration;

use secrecy::ExposeSecret;
use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::{Cause, Json, json, name::quote};
use stateward_store::{
    Fetched,
    bulk::{Created, Item, NewJob},
    encode,
};

use super::{
    action::Action,
    describe::{describe, without_values},
    filter::Filter,
    listing::{Listing, Selected},
    record::{Ending, Job, Progress, Record, Start, Work, path, vault_name},
    request::JobRequest,
    turn::LEASE,
};
use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    operations::{
        repair,
        subjects::{self, Erasure, Inventory},
    },
};

const MOST_RUNNING: u64 = 100;
const LONGEST_ID: usize = 64;
const STOP_POLL: Duration = Duration::from_millis(20);

/// What a job would act on.
pub enum Preview {
    Selection { total: u64, sample: Vec<Selected> },
    Subject(Box<Inventory>),
}

pub async fn preview(
    engine: &Engine,
    config: &Config,
    request: &JobRequest,
    sample: usize,
) -> Result<Preview> {
    let (_, action) = request.action()?;
    check_id(request)?;
    if let Action::EraseSubject(value) = action {
        let inventory = subjects::inventory(engine, config, value).await?;
        return Ok(Preview::Subject(inventory.into()));
    }
    let filter = Filter::new(config, request, &action, None)?;
    let listing = Listing {
        store: engine.store(),
        config,
        filter: &filter,
        start: now(engine, config, request).await?,
    };
    listing.check_names().await?;
    Ok(Preview::Selection {
        total: listing.count().await?,
        sample: listing.sample(sample).await?,
    })
}

/// Starts a job, unless the same request has started one under its `id`.
pub async fn create(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    request: &JobRequest,
) -> Result<Job> {
    let tenant = &*config.tenant;
    let (name, action) = request.action()?;
    check_id(request)?;
    let random = || format!("job_{:016x}", engine.services.system.random());
    let id = request.id.clone().unwrap_or_else(random);
    if engine.store().bulk_job(tenant, &id).await?.is_some() {
        return repeated(engine, tenant, &id, request).await;
    }
    if let Action::Terminate { reason } = action {
        repair::intervention(engine, caller, reason.cloned())?;
    }
    let start = now(engine, config, request).await?;
    let (work, progress, items) = begin(engine, config, request, &action, start).await?;
    let vault = engine.vault();
    let record = Record {
        action: name.to_owned(),
        description: describe(&action, request.select.as_ref()),
        select: request.select.as_ref().map(without_values),
        role: request.role()?,
        by: caller.subject().to_owned(),
        token: caller.token_in(tenant).map(str::to_owned),
        session: caller.session_in(tenant).cloned(),
        start,
        restore: engine.restores.loss().map_or(0, |loss| loss.number),
        digest: (vault.lasting()).seal(tenant, &vault_name(&id), &digest(request)),
    };
    let detail = format!("{}; {} selected", record.description, progress.total);
    let job = NewJob {
        id: &id,
        record: encode(&record),
        progress: encode(&progress),
        work: work.seal(vault, tenant, &id),
        items: &items,
        audit: engine.audit_entry(caller, "start", path(&id), detail),
    };
    match (engine.store().create_bulk_job(tenant, job, MOST_RUNNING)).await? {
        Created::New => {
            engine.bulk_alarm.notify_one();
            find(engine, tenant, &id).await
        }
        Created::Exists => repeated(engine, tenant, &id, request).await,
        Created::TooMany => Err(Error::overloaded(format!(
            "the tenant has {MOST_RUNNING} jobs running; start this one when some have ended"
        ))),
    }
}

pub async fn find(engine: &Engine, tenant: &str, id: &str) -> Result<Job> {
    let stored = engine.store().bulk_job(tenant, id).await?;
    Job::read(&stored.ok_or_else(|| Error::not_found("job", id))?)
}

/// Newest first.
pub async fn list(engine: &Engine, tenant: &str, before: u64, limit: u64) -> Result<Fetched<Job>> {
    let Fetched { items, is_cut } = engine.store().bulk_jobs(tenant, before, limit).await?;
    let items = items.iter().map(Job::read).collect::<Result<_>>()?;
    Ok(Fetched { items, is_cut })
}

/// Returns once the turn that is under way has stored its counts, or has had a lease's time to.
pub async fn stop(engine: &Engine, tenant: &str, caller: &Caller, id: &str) -> Result<Job> {
    let store = engine.store();
    let job = find(engine, tenant, id).await?;
    let ending = Ending::stopped("stopped", format!("stopped by {}", quote(caller.subject())));
    let end = job.end(engine, caller.subject(), &ending);
    store.end_bulk_job(tenant, job.position, &end).await?;
    let deadline = engine.clock().real_now() + LEASE;
    while let Some(stored) = store.bulk_job(tenant, id).await?
        && engine.clock().real_now() < stored.leased_until.min(deadline)
    {
        tokio::time::sleep(STOP_POLL).await;
    }
    if job.erases() {
        store.truncate_wal().await;
    }
    find(engine, tenant, id).await
}

async fn now(engine: &Engine, config: &Config, request: &JobRequest) -> Result<Start> {
    let select = request.select.as_ref();
    let workflow = select.and_then(|select| config.workflows.get(select.workflow.as_ref()?));
    Ok(Start {
        journal: engine.store().last_journal_position().await?,
        at: engine.clock().now(),
        generation: workflow.map_or(0, |workflow| workflow.active.generation),
    })
}

/// Checks the request, counts what it selects, and lists the first of that.
async fn begin(
    engine: &Engine,
    config: &Config,
    request: &JobRequest,
    action: &Action<'_>,
    start: Start,
) -> Result<(Work, Progress, Vec<Item>)> {
    let mut work = Work {
        request: request.clone(),
        cursor: None,
        erasure: None,
    };
    let mut progress = Progress::default();
    if let Action::EraseSubject(value) = action {
        work.erasure = Some(Erasure::new(engine, &config.tenant, value, request.force)?);
        progress.total = subjects::inventory(engine, config, value).await?.total;
        return Ok((work, progress, Vec::new()));
    }
    let filter = Filter::new(config, request, action, None)?;
    if let Action::Send(_) = action {
        engine.check_storage(config, 0).await?;
    }
    let listing = Listing {
        store: engine.store(),
        config,
        filter: &filter,
        start,
    };
    listing.check_names().await?;
    let first = listing.items("", 0).await?;
    progress.listed = first.found.len() as u64;
    progress.total = match first.next {
        Some(_) => listing.count().await?.max(progress.listed),
        None => progress.listed,
    };
    work.cursor = first.next;
    Ok((work, progress, first.found))
}

async fn repeated(engine: &Engine, tenant: &str, id: &str, request: &JobRequest) -> Result<Job> {
    let job = find(engine, tenant, id).await?;
    let first = (engine.vault().lasting()).open(tenant, &vault_name(id), &job.record.digest);
    if first.is_some_and(|first| first.expose_secret() == digest(request)) {
        return Ok(job);
    }
    Err(Error::new(
        ErrorKind::Refused(Cause::IdReused),
        format!(
            "another request has started the job {}; give this one an `id` of its own",
            quote(id)
        ),
    ))
}

fn digest(request: &JobRequest) -> String {
    json::digest(&[&Json::of(request).tree().canonical()])
}

/// An id is kept in the clear, in the job and in the audit trail.
fn check_id(request: &JobRequest) -> Result<()> {
    let Some(id) = &request.id else { return Ok(()) };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if id.is_empty() || id.len() > LONGEST_ID || !id.chars().all(is_plain) {
        return Err(Error::invalid(format!(
            "a job's `id` has 1 to {LONGEST_ID} letters, digits, hyphens and underscores"
        )));
    }
    let person = request.erase_subject.as_deref().map(str::to_lowercase);
    let words = |text: &str| format!("-{}-", text.replace('_', "-"));
    if person.is_some_and(|person| words(&id.to_lowercase()).contains(&words(&person))) {
        return Err(Error::invalid(
            "a job's `id` is kept, so it must not name the person who is erased; choose another",
        ));
    }
    Ok(())
}
