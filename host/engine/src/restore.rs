//! Holds sending on a database that is a backup, a copy, or older than it was, until an operator
//! releases it.
//!
//! The database's mark rises while effects are sent, and the host saves it in its data directory. A
//! database whose mark is lower than the saved mark has forgotten attempts.

use std::{
    io::Write,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::RwLock;
use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::{Cause, Moment, Restore, Time, json};
use stateward_store::{Incident, Lineage, Loss, Place, file_identity};
use tokio::time::Instant;

use crate::services::Services;

/// In the data directory.
pub const MARK_FILE: &str = "last-mark";
/// No attempt is made on a database that was last checked longer ago.
const CHECK_LASTS: Duration = Duration::from_secs(2);
/// An idle database is marked this often, so that a copy of it knows roughly when it was taken.
const IDLE_MARK: Duration = Duration::from_secs(600);
/// How often a held host looks for tenants that have no task about it.
const ANNOUNCING: Duration = Duration::from_secs(60);
const INCIDENT: &str = "restore";

pub struct RestoreGuard {
    services: Arc<Services>,
    data_dir: PathBuf,
    /// The same in every copy of this database, and in no other.
    database: String,
    /// The saved mark was written over by an older one, and so was the rest of the data directory.
    was_written_over: AtomicBool,
    known: RwLock<Known>,
    /// Held during a check.
    checking: tokio::sync::Mutex<()>,
    /// How many attempts this host has committed, and how many of them the mark is past.
    attempts: AtomicU64,
    marked_attempts: AtomicU64,
    announced: tokio::sync::Mutex<Announced>,
}

#[derive(Default)]
struct Known {
    loss: Option<Loss>,
    /// The highest mark that this data directory has seen on this database.
    mark: Option<u64>,
    marked_at: Option<Instant>,
}

/// What the tenants have been told.
#[derive(Clone, Copy, Default, PartialEq)]
enum Announced {
    #[default]
    Nothing,
    Held(Instant),
    /// What waited has been woken this many times. A wait that was still being stored is missed by
    /// the first.
    Released(u8),
}

impl RestoreGuard {
    pub(crate) fn new(services: Arc<Services>, data_dir: PathBuf) -> Self {
        let database = json::digest(&[MARK_FILE, &services.salt]);
        let text = std::fs::read_to_string(data_dir.join(MARK_FILE)).unwrap_or_default();
        let (mark, written_to) = text
            .strip_prefix(&database)
            .and_then(|rest| rest.trim().split_once(' '))
            .unzip();
        let mark = mark.and_then(|mark| mark.parse().ok());
        // Each saved mark is a new file, and names that file.
        let now_in = data_dir
            .join(MARK_FILE)
            .metadata()
            .ok()
            .map(|file| file_identity(&file));
        let was_written_over = written_to
            .is_some_and(|file| Some(file) != now_in.as_deref())
            .into();
        Self {
            services,
            data_dir,
            database,
            was_written_over,
            known: Known {
                mark,
                ..Known::default()
            }
            .into(),
            checking: Default::default(),
            attempts: AtomicU64::new(0),
            marked_attempts: AtomicU64::new(0),
            announced: Default::default(),
        }
    }

    /// The last loss of history, if there has been one.
    pub fn loss(&self) -> Option<Loss> {
        self.known.read().loss.clone()
    }

    fn was_marked_within(&self, span: Duration) -> bool {
        self.known
            .read()
            .marked_at
            .is_some_and(|at| at.elapsed() < span)
    }

    /// It is not synced: a saved mark that a power cut takes back is only lower than it might be.
    fn save_mark(&self, mark: u64) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.data_dir)?;
        let identity = file_identity(&file.as_file().metadata()?);
        writeln!(file, "{} {mark} {identity}", self.database)?;
        file.persist(self.data_dir.join(MARK_FILE))?;
        Ok(())
    }

    /// The last restore, as the rules take it.
    pub fn last_restore(&self) -> Option<Restore> {
        self.known.read().loss.as_ref().map(
            |&Loss {
                 number,
                 since,
                 released_at,
                 ..
             }| {
                let workflow_since = if self.services.clock.is_manual() {
                    Time::MAX
                } else {
                    since
                };
                Restore {
                    number,
                    since,
                    workflow_since,
                    released_at,
                }
            },
        )
    }

    /// When sending was released after the last restore.
    pub fn released(&self) -> Option<Moment> {
        let known = self.known.read();
        let loss = known.loss.as_ref()?;
        Some(Moment {
            real: loss.released_at?,
            manual: loss.manual_at_release,
        })
    }

    /// Holds sending if history is missing, and learns of a hold or a release by another host.
    pub async fn check_lineage(&self, raise_mark: bool) -> Result<()> {
        let _turn = self.checking.lock().await;
        self.check_lineage_locked(raise_mark).await
    }

    async fn check_lineage_locked(&self, raise_mark: bool) -> Result<()> {
        let here = self.services.store.place(&self.data_dir).await?;
        let now = self.services.clock.real_now();
        let saved = self.known.read().mark;
        // PostgreSQL is not in the data directory, which may be copied freely.
        let was_written_over =
            self.was_written_over.swap(false, SeqCst) && !self.services.store.is_shared();
        let change = |lineage: &mut Lineage| {
            let written_over =
                was_written_over.then_some("the data directory was written over by an older copy");
            if let Some(cause) = lost_history(lineage, &here, saved).or(written_over) {
                lineage.mark = lineage.mark.max(saved.unwrap_or(0));
                lineage.hold(cause);
            }
            lineage.place.clone_from(&here);
            if raise_mark {
                lineage.mark += 1;
                lineage.marked_at = now;
            }
        };
        let lineage = self.services.store.change_lineage(change).await?;
        let is_news = lineage.loss != self.loss();
        if let Some(Loss { cause, .. }) = lineage.held().filter(|_| is_news) {
            tracing::warn!(
                "sending is held, since {cause}; when it is safe, run `stateward sending release`"
            );
        }
        if saved != Some(lineage.mark)
            && let Err(error) = self.save_mark(lineage.mark)
        {
            tracing::warn!(
                "cannot write {MARK_FILE} in the data directory, so a restore in place may go \
                 unnoticed: {error}"
            );
        }
        let known = &mut *self.known.write();
        known.loss = lineage.loss;
        known.mark = Some(lineage.mark);
        if raise_mark {
            known.marked_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Call it before the gate's last pass, which then knows of a hold.
    pub async fn before_attempt(&self) -> Result<()> {
        if !self.was_marked_within(CHECK_LASTS) {
            let _turn = self.checking.lock().await;
            if !self.was_marked_within(CHECK_LASTS) {
                self.check_lineage_locked(true).await?;
            }
        }
        Ok(())
    }

    /// Call it once an attempt has committed, so that a database without that commit will have a
    /// lower mark.
    pub fn after_attempt(&self) {
        self.attempts.fetch_add(1, SeqCst);
    }

    /// Raises the mark if an attempt has been made since it was last raised.
    pub async fn mark_attempts(&self) -> Result<()> {
        let attempts = self.attempts.load(SeqCst);
        // Noted only afterwards, since a shutdown may cut this short and then calls it again.
        if attempts > self.marked_attempts.load(SeqCst) {
            self.check_lineage(true).await?;
            self.marked_attempts.fetch_max(attempts, SeqCst);
        }
        Ok(())
    }

    /// Runs once a second.
    pub async fn poll(&self) -> Result<()> {
        let is_idle = !self.was_marked_within(IDLE_MARK);
        if self.attempts.load(SeqCst) > self.marked_attempts.load(SeqCst) {
            self.mark_attempts().await?;
        } else if is_idle || self.services.store.is_shared() {
            self.check_lineage(is_idle).await?;
        }
        self.announce().await
    }

    pub async fn release_sending(&self) -> Result<()> {
        // What is released must be the hold that this host knows of, not one that is yet to be
        // found.
        self.check_lineage(false).await?;
        let held = self.loss().filter(Loss::is_held);
        let held = held.ok_or_else(|| {
            Error::conflict("sending is not held, so there is nothing to release")
        })?;
        let now = self.services.clock.real_now();
        let release = |lineage: &mut Lineage| {
            if let Some(loss) = lineage.loss.as_mut().filter(|loss| **loss == held) {
                loss.released_at = Some(now);
                loss.manual_at_release = self.services.clock.manual_time();
            }
        };
        self.services.store.change_lineage(release).await?;
        self.check_lineage(true).await?;
        tracing::info!("sending has been released");
        self.announce().await
    }

    /// Gives each tenant a task while sending is held. Afterwards, withdraws those and wakes what
    /// waited.
    async fn announce(&self) -> Result<()> {
        let announced = &mut *self.announced.lock().await;
        let Some(loss) = self.loss() else {
            return Ok(());
        };
        *announced = match (loss.released_at, *announced) {
            (None, Announced::Held(at)) if at.elapsed() < ANNOUNCING => return Ok(()),
            (None, _) => self
                .announce_hold(&loss)
                .await
                .map(|()| Announced::Held(Instant::now()))?,
            (Some(_), Announced::Released(3)) => return Ok(()),
            (Some(_), Announced::Released(times)) => self
                .announce_release()
                .await
                .map(|()| Announced::Released(times + 1))?,
            (Some(_), _) => self
                .announce_release()
                .await
                .map(|()| Announced::Released(1))?,
        };
        Ok(())
    }

    async fn announce_hold(&self, Loss { cause, since, .. }: &Loss) -> Result<()> {
        let question = Cause::Restored.because(format!(
            "Sending is held, since {cause}. The database has no record of anything after \
             {since}, so send the events since then again. After the operator's `stateward \
             sending release`, each open effect is treated as one that may have been applied, \
             and each limit on a sum as used up"
        ));
        let mut after = String::new();
        loop {
            let tenants = self.services.store.tenants(&after, 500).await?;
            for (tenant, _) in &tenants {
                let incident = Incident::about(tenant, INCIDENT);
                unless_erased(
                    self.services
                        .store
                        .open_incident(&incident, question.clone(), self.services.clock.now())
                        .await,
                )?;
            }
            let Some((last, _)) = tenants.last() else {
                return Ok(());
            };
            after.clone_from(last);
        }
    }

    async fn announce_release(&self) -> Result<()> {
        for tenant in self.services.store.tenants_with_incident(INCIDENT).await? {
            let incident = Incident::about(&tenant, INCIDENT);
            unless_erased(
                self.services
                    .store
                    .withdraw_incident(&incident, "sending was released", self.services.clock.now())
                    .await,
            )?;
        }
        for tenant in self.services.store.tenants_waiting().await? {
            unless_erased(self.services.wake_waiting(&tenant).await)?;
        }
        Ok(())
    }
}

/// Why `lineage` is not the history of the database at `here`. `saved` is the highest mark that it
/// was seen with.
fn lost_history(lineage: &Lineage, here: &Place, saved: Option<u64>) -> Option<&'static str> {
    let was_placed = lineage.place != Place::default();
    if lineage.is_backup() {
        Some("the database is a backup")
    } else if was_placed && lineage.place.home != here.home {
        Some("the database is a copy of another")
    } else if saved.is_some_and(|saved| saved > lineage.mark) {
        Some("the database has gone back in time")
    } else if was_placed && lineage.place.timeline != here.timeline && saved.is_none() {
        Some("the database was recovered or promoted, and no host has seen it carry on")
    } else {
        None
    }
}

fn unless_erased<T>(done: Result<T>) -> Result<()> {
    match done {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}
