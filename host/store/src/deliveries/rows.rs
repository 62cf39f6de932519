//! A delivery's row, as it is written and as it is read.

use serde::{Deserialize, Serialize};
use stateward_base::{Address, Error, Hash, Result};
use stateward_rules::{Reason, Span, Time};

use crate::sql::{Row, Value, encode};

/// Few enough that commits get their turns in between.
pub const BATCH: u64 = 1000;
/// How long the first lease lasts. Each one that runs out doubles it.
pub const FIRST_PAUSE: Span = Span::seconds(4);
/// What [`StoredDelivery::read`] takes.
pub const COLUMNS: &str = "position, hook, stamp, status, cause, record";

/// It displays as its number, since a partial index is used only for a literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeliveryStatus {
    Queued = 0,
    /// It was refused, and waits for a person.
    Kept = 1,
    Taken = 2,
    /// The workflow takes no event of its type, or its instance had no run to take it.
    Ignored = 3,
    Discarded = 4,
    Erased = 5,
}

impl DeliveryStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Kept => "kept",
            Self::Taken => "taken",
            Self::Ignored => "ignored",
            Self::Discarded => "discarded",
            Self::Erased => "erased",
        }
    }

    pub(super) fn read(row: &Row, column: usize) -> Result<Self> {
        use DeliveryStatus::*;
        let code: i64 = row.get(column)?;
        let mut all = [Queued, Kept, Taken, Ignored, Discarded, Erased].into_iter();
        let status = all.find(|status| *status as i64 == code);
        status.ok_or_else(|| Error::internal(format!("no delivery has the status {code}")))
    }
}

impl std::fmt::Display for DeliveryStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (*self as i64).fmt(formatter)
    }
}

/// What is listed of a delivery.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliveryRecord {
    pub received_at: Time,
    pub workflow: String,
    /// Empty if the hook found none. No instance has that key.
    pub key: String,
    pub id: Option<String>,
    pub event_type: Option<String>,
    /// Why it was not taken when it was last tried.
    pub reason: Option<Reason>,
    /// The last restore that had been released when it came. After a later one it may have been
    /// taken already, in the history that was lost.
    pub restore: u32,
    /// Its instance had the event already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_duplicate: bool,
}

impl DeliveryRecord {
    pub fn address(&self, tenant: &str) -> Address {
        Address::new(tenant, &*self.workflow, &*self.key)
    }
}

/// Where a delivery goes, by the hook's settings of the moment.
#[derive(Clone)]
pub struct Routed {
    pub record: DeliveryRecord,
    /// Tells an event that is sent again from another one under its id.
    pub content: Hash,
    /// It is ignored because its instance had no run, so a repeat must not reach a later one.
    pub had_no_run: bool,
}

impl Routed {
    /// `workflow`, `instance`, `content` and `record`. Of a delivery that is ignored, only what
    /// recognises a repeat is kept, and only if that matters.
    pub(super) fn columns(&self, tenant: &str, status: DeliveryStatus) -> [Value; 4] {
        let listed = Some(self).filter(|_| status != DeliveryStatus::Ignored);
        let kept = listed.or(self.had_no_run.then_some(self));
        [
            kept.map(|it| &it.record.workflow).into(),
            kept.map(|it| it.record.address(tenant).hash).into(),
            kept.map(|it| it.content).into(),
            listed.map(|it| encode(&it.record)).into(),
        ]
    }
}

pub struct NewDelivery {
    /// Random, and new each time that the same delivery comes.
    pub stamp: i64,
    /// A hash of the tenant, the hook and the signed bytes.
    pub digest: Hash,
    /// Hashes of the unsigned parts that first came with the signed bytes.
    pub variant: Vec<u8>,
    pub status: DeliveryStatus,
    pub routed: Routed,
    /// Until then, in real time, it is left to the host that received it.
    pub due_at: Time,
    pub expires_at: Time,
    /// Its signature never expires, so its digest must not either.
    pub is_lasting: bool,
    pub request: String,
}

impl NewDelivery {
    pub(super) const COLUMNS: &str = "tenant, hook, stamp, digest, variant, status, cause,
        workflow, instance, content, due_at, pause, expires_at, is_lasting, record, request";

    pub(super) fn values(&self, tenant: &str, hook: &str) -> Vec<Value> {
        let [workflow, instance, content, record] = self.routed.columns(tenant, self.status);
        let reason = self.routed.record.reason.as_ref();
        let request = Some(&self.request).filter(|_| self.status != DeliveryStatus::Ignored);
        vec![
            tenant.into(),
            hook.into(),
            self.stamp.into(),
            self.digest.into(),
            self.variant.clone().into(),
            (self.status as i64).into(),
            reason.map(|reason| reason.code.as_str()).into(),
            workflow,
            instance,
            content,
            self.due_at.into(),
            FIRST_PAUSE.millis().into(),
            self.expires_at.into(),
            self.is_lasting.into(),
            record,
            request.into(),
        ]
    }
}

/// What is stored under a digest.
pub struct KnownDelivery {
    pub digest: Hash,
    pub variant: Vec<u8>,
    /// While it is queued or kept.
    pub request: Option<String>,
}

impl KnownDelivery {
    pub(super) const COLUMNS: &str = "digest, variant, request";

    pub(super) fn read(row: &Row, first_column: usize) -> Result<Self> {
        Ok(Self {
            digest: row.hash(first_column)?,
            variant: row.get(first_column + 1)?,
            request: row.get(first_column + 2)?,
        })
    }
}

pub struct StoredDelivery {
    pub position: u64,
    pub hook: String,
    pub stamp: i64,
    pub status: DeliveryStatus,
    /// Whether a task may be open for its sake.
    pub has_cause: bool,
    pub record: DeliveryRecord,
}

impl StoredDelivery {
    pub(super) fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            position: row.count(0)?,
            hook: row.get(1)?,
            stamp: row.get(2)?,
            status: DeliveryStatus::read(row, 3)?,
            has_cause: row.get::<Option<&str>>(4)?.is_some(),
            record: row.record(5)?,
        })
    }
}
