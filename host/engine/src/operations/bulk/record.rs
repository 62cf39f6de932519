//! What is stored about a job. Only its [`Work`] can name a person, and that is sealed while the job
//! runs and dropped when it ends.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_base::{Error, Result};
use stateward_rules::Time;
use stateward_store::{
    AuditEntry,
    bulk::{JobEnd, StoredJob},
    decode, encode,
};

use super::request::{JobRequest, JobSelection};
use crate::{
    access::{Role, Session},
    engine::Engine,
    operations::subjects::{Erasure, Report},
    vault::Vault,
};

pub struct Job {
    pub position: u64,
    pub id: String,
    pub record: Record,
    pub progress: Progress,
    pub finished_at: Option<Time>,
    pub ending: Option<Ending>,
}

/// What never changes.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub action: String,
    pub description: String,
    /// Without the values of its conditions.
    pub select: Option<JobSelection>,
    pub role: Role,
    pub by: String,
    /// The id of the token that started it, if that is one of the tenant's.
    pub token: Option<String>,
    /// The session that started it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    pub start: Start,
    /// The number of the last restore before it began.
    pub restore: u32,
    /// Of the request, to tell a repeat from another use of the id. It is sealed, so that it
    /// confirms no guess at a person.
    pub digest: String,
}

/// The moment at which a job began.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Start {
    pub at: Time,
    /// The journal's last position, which still moves while a manual clock stands.
    pub journal: u64,
    /// The activation of the workflow whose state the selection names.
    pub generation: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub total: u64,
    pub done: u64,
    pub failed: u64,
    pub skipped: u64,
    /// How many failed for each reason.
    pub reasons: BTreeMap<String, u64>,
    /// Why the last turn could do nothing.
    pub waiting: Option<String>,
    /// Of an erasure of a person.
    pub report: Option<Report>,
    /// The number of its last item.
    pub listed: u64,
    /// No item up to this number is left to act on.
    pub through: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Stopped { reason: String, detail: String },
}

/// What a job needs in order to go on.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub request: JobRequest,
    /// Where its listing goes on, until that is complete.
    pub cursor: Option<String>,
    pub erasure: Option<Erasure>,
}

impl Job {
    pub(super) fn read(stored: &StoredJob) -> Result<Self> {
        Ok(Self {
            position: stored.position,
            id: stored.id.clone(),
            record: decode(&stored.record)?,
            progress: decode(&stored.progress)?,
            finished_at: stored.finished_at,
            ending: stored.ending.as_deref().map(decode).transpose()?,
        })
    }

    pub(super) fn erases(&self) -> bool {
        matches!(&*self.record.action, "erase" | "erase_subject")
    }

    /// `ending` as it is stored and audited, with `actor` as the one who brought it about.
    pub(super) fn end(&self, engine: &Engine, actor: &str, ending: &Ending) -> JobEnd {
        let Progress {
            done,
            failed,
            skipped,
            ..
        } = self.progress;
        let (action, detail) = match ending {
            Ending::Done => (
                "finish",
                format!("{done} done, {failed} failed, {skipped} skipped"),
            ),
            Ending::Stopped { detail, .. } => ("stop", detail.clone()),
        };
        let now = engine.clock().real_now();
        JobEnd {
            at: engine.clock().now(),
            ending: encode(ending),
            audit: AuditEntry::new(now, actor, action, path(&self.id), detail),
        }
    }
}

impl Ending {
    pub(super) fn stopped(reason: &str, detail: impl Into<String>) -> Self {
        Self::Stopped {
            reason: reason.to_owned(),
            detail: detail.into(),
        }
    }
}

impl Work {
    pub fn seal(&self, vault: &Vault, tenant: &str, job: &str) -> String {
        vault
            .lasting()
            .seal(tenant, &vault_name(job), &encode(self))
    }

    pub fn open(vault: &Vault, tenant: &str, job: &str, sealed: &str) -> Result<Self> {
        let text = vault.lasting().open(tenant, &vault_name(job), sealed);
        let text = text.ok_or_else(|| Error::internal("a job's request cannot be unsealed"))?;
        decode(text.expose_secret())
    }
}

/// Its resource in the audit trail.
pub fn path(job: &str) -> String {
    format!("jobs/{job}")
}

/// No secret can have this name.
pub fn vault_name(job: &str) -> String {
    format!("job:{job}")
}
