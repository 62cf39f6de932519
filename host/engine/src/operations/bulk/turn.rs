//! One turn at one job: it lists some of the selection, or acts on a few items, and stores how far
//! it has come.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use futures_util::{StreamExt, future::join, stream};
use stateward_base::{Error, ErrorClass, ErrorKind, Result};
use stateward_rules::{Span, name::clip};
use stateward_store::{
    bulk::{Checkpoint, Claim, Failure, PendingItem},
    encode,
};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    acting::{Acting, Outcome},
    action::Action,
    filter::Filter,
    listing::Listing,
    record::{Ending, Job, Work},
};
use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    operations::{
        sessions,
        subjects::{self, Erasure},
    },
};

/// How long other hosts leave a job alone after its holder's last sign of life.
pub const LEASE: Span = Span::seconds(5);
/// How often a long turn renews its lease, and so learns that it was stopped.
const HEARTBEAT: Duration = Duration::from_millis(250);
const ITEMS: u64 = 128;
/// Enough to share commits, and few enough to leave the sandbox and the database to live traffic.
const AT_ONCE: u64 = 16;
const LONGEST_REST: Duration = Duration::from_secs(1);
const INDEX_WAIT: Duration = Duration::from_millis(200);
const FAILURES_KEPT: u64 = 100;
const DETAIL_BYTES: usize = 500;

/// Returns how long to rest before the tenant's next turn, or `None` if the job could not go on.
pub async fn take(engine: &Engine, tenant: &str, job: u64) -> Result<Option<Duration>> {
    let store = engine.store();
    let config = engine.catalog.current(tenant).await?;
    let now = engine.clock().real_now();
    let Some(claim) = store.claim_bulk_job(tenant, job, now, now + LEASE).await? else {
        return Ok(None);
    };
    let started = Instant::now();
    let halt = AtomicBool::new(false);
    let mut turn = Turn {
        engine,
        config: &config,
        claim: &claim,
        halt: &halt,
        job: Job::read(&claim.job)?,
        checkpoint: Checkpoint::default(),
        lasts_at_least: Duration::ZERO,
    };
    let is_over = CancellationToken::new();
    let advance = async {
        let advanced = turn.advance().await;
        is_over.cancel();
        advanced
    };
    let (advanced, ()) = join(advance, keep_lease(engine, tenant, &claim, &halt, &is_over)).await;
    let lasts_at_least = turn.lasts_at_least;
    let can_go_on = turn.finish(advanced).await?;
    // As long as the turn took, which leaves live traffic at least half of the host's time.
    let took = started.elapsed();
    let rest = (took.min(LONGEST_REST)).max(lasts_at_least.saturating_sub(took));
    Ok(can_go_on.then_some(rest))
}

async fn keep_lease(
    engine: &Engine,
    tenant: &str,
    claim: &Claim,
    halt: &AtomicBool,
    is_over: &CancellationToken,
) {
    while timeout(HEARTBEAT, is_over.cancelled()).await.is_err() {
        let until = engine.clock().real_now() + LEASE;
        let renewed = engine.store().renew_bulk_job(tenant, claim, until).await;
        if !renewed.unwrap_or(false) {
            halt.store(true, SeqCst);
        }
    }
}

struct Turn<'a> {
    engine: &'a Engine,
    config: &'a Config,
    claim: &'a Claim,
    halt: &'a AtomicBool,
    job: Job,
    checkpoint: Checkpoint,
    /// With the rest that follows it.
    lasts_at_least: Duration,
}

impl Turn<'_> {
    /// Returns the job's ending, if it has come to one.
    async fn advance(&mut self) -> Result<Option<Ending>> {
        if let Some(ending) = self.obstacle() {
            return Ok(Some(ending));
        }
        if self.has_lost_its_session().await? {
            let detail = "the session that started it has ended, or its person has lost the role";
            return Ok(Some(Ending::stopped("revoked", detail)));
        }
        let tenant = &*self.config.tenant;
        let vault = self.engine.vault();
        let mut work = Work::open(vault, tenant, &self.job.id, &self.claim.work)?;
        if let Some(erasure) = &mut work.erasure {
            let ending = self.erase_subject(erasure).await?;
            self.checkpoint.work = Some(work.seal(vault, tenant, &self.job.id));
            return Ok(ending);
        }
        let (_, action) = work.request.action()?;
        let generation = Some(self.job.record.start.generation);
        let filter = Filter::new(self.config, &work.request, &action, generation)?;
        let Some(cursor) = &work.cursor else {
            return self.act(&action, filter).await;
        };
        work.cursor = self.list(&filter, cursor).await?;
        self.checkpoint.work = Some(work.seal(vault, tenant, &self.job.id));
        Ok(None)
    }

    /// Why the job may not go on.
    fn obstacle(&self) -> Option<Ending> {
        let record = &self.job.record;
        // The lost history may have stopped it, and may be why the database was restored.
        let loss = self.engine.restores.loss();
        if loss.is_some_and(|loss| loss.number > record.restore) {
            let detail = "the database was restored, and does not know how far the job had come";
            return Some(Ending::stopped("restored", detail));
        }
        let token = self.config.tokens.get(record.token.as_ref()?);
        let now = self.engine.clock().now();
        let is_valid = token.is_some_and(|token| token.expires_at.is_none_or(|at| now < at));
        let detail = "the token that started it was revoked or has expired";
        (!is_valid).then(|| Ending::stopped("revoked", detail))
    }

    async fn has_lost_its_session(&self) -> Result<bool> {
        let record = &self.job.record;
        let Some(session) = &record.session else {
            return Ok(false);
        };
        let holder = sessions::check(self.engine, self.config, &record.by, session).await?;
        Ok(!holder.is_some_and(|holder| holder.may(record.role)))
    }

    fn caller(&self) -> Caller {
        let record = &self.job.record;
        Caller::member(&*self.config.tenant, &record.by, [record.role])
    }

    /// Returns the next cursor.
    async fn list(&mut self, filter: &Filter, cursor: &str) -> Result<Option<String>> {
        let listing = Listing {
            store: self.engine.store(),
            config: self.config,
            filter,
            start: self.job.record.start,
        };
        let progress = &mut self.job.progress;
        let part = listing.items(cursor, progress.listed).await?;
        progress.listed += part.found.len() as u64;
        progress.total = match part.next {
            Some(_) => progress.total.max(progress.listed),
            None => progress.listed,
        };
        self.checkpoint.listed = part.found;
        Ok(part.next)
    }

    async fn act(&mut self, action: &Action<'_>, filter: Filter) -> Result<Option<Ending>> {
        let Self { engine, config, .. } = *self;
        let limits = &config.limits;
        let per_second = limits.events_per_second.max(1);
        let most = ITEMS.min(per_second);
        let through = self.job.progress.through;
        let items = (engine.store())
            .pending_bulk_items(&config.tenant, self.job.position, through, most)
            .await?;
        let at_once = match action {
            // Each erasure is a transaction of its own, which commits would have to queue behind.
            Action::Erase { .. } => 1,
            _ => AT_ONCE.min(limits.concurrent_events).max(1),
        };
        if matches!(action, Action::Send(_)) && !items.is_empty() {
            engine.check_storage(config, 0).await?;
        }
        let acting = Acting {
            engine,
            config,
            caller: &self.caller(),
            job: &self.job.id,
            action,
            filter: Arc::new(filter),
            may_repeat: self.claim.was_abandoned,
            halt: self.halt,
        };
        let acts = Vec::from_iter(items.iter().map(|item| acting.on(item)));
        let outcomes = stream::iter(acts).buffered(at_once as usize);
        let outcomes: Vec<_> = outcomes.collect().await;
        self.lasts_at_least = Duration::from_secs_f64(items.len() as f64 / per_second as f64);
        let is_complete = self.count(&items, outcomes) && (items.len() as u64) < most;
        if action.erases() {
            // Their parents and children have messages on the agenda.
            engine.services.rescan(&config.tenant).await;
        }
        if is_complete {
            self.count_vanished(action);
        }
        Ok(is_complete.then_some(Ending::Done))
    }

    /// False if some item is still pending.
    fn count(&mut self, items: &[PendingItem], outcomes: Vec<Outcome>) -> bool {
        let mut is_unbroken = true;
        for (PendingItem { item, .. }, outcome) in items.iter().zip(outcomes) {
            match outcome {
                Outcome::Done => {
                    self.job.progress.done += 1;
                    self.checkpoint.finished.push(item.number);
                }
                Outcome::Skipped => {
                    self.job.progress.skipped += 1;
                    self.checkpoint.finished.push(item.number);
                }
                Outcome::Failed(error) => self.count_failure(item.number, &error),
                Outcome::Pending => is_unbroken = false,
            }
            if is_unbroken {
                self.job.progress.through = item.number;
            }
        }
        is_unbroken
    }

    fn count_failure(&mut self, number: u64, error: &Error) {
        let progress = &mut self.job.progress;
        let reason = error.code().to_owned();
        progress.failed += 1;
        *progress.reasons.entry(reason.clone()).or_default() += 1;
        if progress.failed > FAILURES_KEPT {
            return self.checkpoint.finished.push(number);
        }
        self.checkpoint.failures.push(Failure {
            number,
            reason,
            detail: clip(error.detail(), DETAIL_BYTES),
        });
    }

    /// Counts the items that went with their instances, which is all that an erasure asks.
    fn count_vanished(&mut self, action: &Action<'_>) {
        let progress = &mut self.job.progress;
        let counted = progress.done + progress.failed + progress.skipped;
        let vanished = progress.total.saturating_sub(counted);
        match action.erases() {
            true => progress.done += vanished,
            false => progress.skipped += vanished,
        }
    }

    async fn erase_subject(&mut self, erasure: &mut Erasure) -> Result<Option<Ending>> {
        let Self { engine, config, .. } = *self;
        let batch = subjects::erase_batch(engine, config, &self.caller(), erasure).await?;
        let report = erasure.report();
        let progress = &mut self.job.progress;
        progress.done = report.instances;
        progress.failed = report.held;
        let held = (report.held > 0).then(|| ("in_doubt".to_owned(), report.held));
        progress.reasons = held.into_iter().collect();
        progress.total = progress.total.max(progress.done + progress.failed);
        progress.report = Some(report.clone());
        match batch {
            subjects::Progress::More => {}
            subjects::Progress::Waiting => self.lasts_at_least = INDEX_WAIT,
            subjects::Progress::Done => {
                progress.total = progress.done + progress.failed;
                return Ok(Some(Ending::Done));
            }
        }
        Ok(None)
    }

    /// Stores the turn, and gives back the lease. False if the job has to wait.
    async fn finish(mut self, advanced: Result<Option<Ending>>) -> Result<bool> {
        let (ending, waiting) = match advanced {
            Ok(ending) => (ending, None),
            Err(error) if can_pass(&error) => (None, Some(error.detail().to_owned())),
            // The error itself could quote the request.
            Err(_) => {
                let detail = "its selection or its action no longer fits the workflow; a dry run \
                              of the same request says why";
                (Some(Ending::stopped("invalid", detail)), None)
            }
        };
        let store = self.engine.store();
        if ending.is_some() && self.job.erases() {
            store.truncate_wal().await;
        }
        let can_go_on = waiting.is_none();
        self.job.progress.waiting = waiting;
        let by = &self.job.record.by;
        self.checkpoint.end = ending.map(|ending| self.job.end(self.engine, by, &ending));
        self.checkpoint.progress = encode(&self.job.progress);
        let tenant = &self.config.tenant;
        (store.finish_bulk_turn(tenant, self.claim, self.checkpoint)).await?;
        Ok(can_go_on)
    }
}

fn can_pass(error: &Error) -> bool {
    error.kind() == ErrorKind::Indexing || error.kind().class() != ErrorClass::Rejected
}
