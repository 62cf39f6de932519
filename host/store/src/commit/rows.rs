//! The rows that a commit is made of, each with the statements that write it.

use stateward_base::Hash;
use stateward_rules::{EventOutcome, InstanceStatus, Status, Task, Time};

use super::{
    entries::{EntriesKey, EntryKey, EntryRow},
    limits::{NoticeRow, WaiterKey, WaiterRow},
};
use crate::sql::{PerRow, Value, codes, encode, row_type};

/// What follows once an instance has been created or set, in the order that it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Write {
    Reindex,
    ClearEntries,
    RemoveEntry,
    AddEntry,
    DedupRecord,
    Journal,
    Enqueue,
    Dequeue,
    NewEffect,
    EffectKeepingPayload,
    EffectDroppingPayload,
    ForgetPriorOutcomes,
    PriorOutcome,
    Task,
    Schedule,
    Unschedule,
    LeaveQueues,
    JoinQueue,
    LimitNotice,
    Audit,
    Count,
    Usage,
}

impl Write {
    pub fn statement(self) -> PerRow {
        match self {
            Self::Reindex => IndexRow::UPDATE,
            Self::ClearEntries => EntriesKey::DELETE,
            Self::RemoveEntry => EntryKey::DELETE,
            Self::AddEntry => EntryRow::INSERT,
            Self::DedupRecord => DedupRow::UPSERT,
            Self::Journal => JournalRow::INSERT,
            Self::Enqueue => WaitingRow::UPSERT,
            Self::Dequeue => WaitingKey::DELETE,
            Self::NewEffect => EffectRow::NEW,
            Self::EffectKeepingPayload => EffectRow::KEEP_PAYLOAD,
            Self::EffectDroppingPayload => EffectRow::DROP_PAYLOAD,
            Self::ForgetPriorOutcomes => PriorOutcomesKey::DELETE,
            Self::PriorOutcome => PriorOutcomeRow::UPSERT,
            Self::Task => TaskRow::UPSERT,
            Self::Schedule => SlotRow::UPSERT,
            Self::Unschedule => AgendaKey::DELETE,
            Self::LeaveQueues => WaiterKey::DELETE,
            Self::JoinQueue => WaiterRow::INSERT,
            Self::LimitNotice => NoticeRow::INSERT,
            Self::Audit => AuditRow::INSERT,
            Self::Count => CountRow::ADD,
            Self::Usage => UsageRow::ADD,
        }
    }
}

row_type! {
    pub struct NewInstanceRow<'a> {
        tenant: &'a str,
        instance: Hash,
        stamp: i64,
        workflow: &'a str,
        key: &'a str,
        state: &'a str,
        status: InstanceStatus,
        data_version: u32,
        remove_at: Option<Time>,
        record: String,
    }
    const INSERT = "INSERT INTO @instances
        (tenant, instance, stamp, workflow, key, state, status, data_version, remove_at, record)
        {values} ON CONFLICT DO NOTHING";
}

row_type! {
    pub struct InstanceRow<'a> {
        tenant: &'a str,
        instance: Hash,
        stamp: i64,
        old_stamp: i64,
        record: String,
    }
    const COMPARE_AND_SET = "UPDATE @instances SET stamp = $3, record = $5 {from}
        WHERE tenant = $1 AND instance = $2 AND stamp = $4";
}

row_type! {
    pub struct IndexRow<'a> {
        tenant: &'a str,
        instance: Hash,
        state: &'a str,
        status: InstanceStatus,
        data_version: u32,
        remove_at: Option<Time>,
    }
    const UPDATE = "UPDATE @instances
        SET state = $3, status = $4, data_version = $5, remove_at = $6 {from}
        WHERE tenant = $1 AND instance = $2";
}

row_type! {
    pub struct DedupRow<'a> {
        tenant: &'a str,
        instance: Hash,
        event: Hash,
        at: Time,
        content: Option<Vec<u8>>,
        answer: String,
        outcome: DedupOutcome,
    }
    const UPSERT = "INSERT INTO @receipts (tenant, instance, event, at, content, answer, outcome)
        {values} ON CONFLICT (tenant, instance, event) DO UPDATE
        SET at = excluded.at, content = excluded.content, answer = excluded.answer,
        outcome = excluded.outcome, expires_at = NULL";
}

codes! {
    /// What retention asks of an event's answer.
    DedupOutcome {
        Final = 0,
        Queued = 1,
        /// Its id was not used up.
        Refused = 2,
    }
}

impl From<EventOutcome> for DedupOutcome {
    fn from(outcome: EventOutcome) -> Self {
        match outcome {
            EventOutcome::Applied | EventOutcome::Skipped => Self::Final,
            EventOutcome::Queued => Self::Queued,
            EventOutcome::Refused => Self::Refused,
        }
    }
}

row_type! {
    pub struct JournalRow<'a> {
        tenant: &'a str,
        instance: Hash,
        number: u64,
        at: Time,
        is_step: bool,
        record: String,
    }
    const INSERT = "INSERT INTO @journal (tenant, instance, number, at, is_step, record) {values}";
}

row_type! {
    pub struct WaitingRow<'a> {
        tenant: &'a str,
        instance: Hash,
        number: u64,
        record: String,
        data: Option<&'a str>,
    }
    const UPSERT = "INSERT INTO @waiting (tenant, instance, number, record, data) {values}
        ON CONFLICT (tenant, instance, number) DO UPDATE SET record = excluded.record";
}

row_type! {
    pub struct WaitingKey<'a> {
        tenant: &'a str,
        instance: Hash,
        number: u64,
    }
    const DELETE = "DELETE FROM @waiting {using}
        WHERE tenant = $1 AND instance = $2 AND number = $3";
}

row_type! {
    pub struct EffectRow<'a> {
        tenant: &'a str,
        id: &'a str,
        instance: Hash,
        number: u64,
        doubt: Doubt,
        is_open: bool,
        record: String,
        payload: Option<&'a str>,
        group_name: Option<&'a str>,
        ending: Option<&'a str>,
        status: &'a str,
        connector: &'a str,
        workflow: &'a str,
        kind: &'a str,
        reason: &'a str,
        declared_at: Time,
    }
    /// An event whose id has been forgotten can come again, and its effects then have their old
    /// ids.
    const NEW = "INSERT INTO @effects
        (tenant, id, instance, number, doubt, is_open, record, payload, group_name, ending,
        status, connector, workflow, kind, reason, declared_at) {values}
        ON CONFLICT (tenant, id) DO UPDATE SET doubt = excluded.doubt, is_open = excluded.is_open,
        group_name = excluded.group_name, ending = excluded.ending,
        status = excluded.status, kind = excluded.kind, reason = excluded.reason,
        connector = excluded.connector, declared_at = excluded.declared_at,
        record = excluded.record, number = excluded.number, payload = excluded.payload";
    const KEEP_PAYLOAD = "INSERT INTO @effects
        (tenant, id, instance, number, doubt, is_open, record, payload, group_name, ending,
        status, connector, workflow, kind, reason, declared_at) {values}
        ON CONFLICT (tenant, id) DO UPDATE SET doubt = excluded.doubt, is_open = excluded.is_open,
        group_name = excluded.group_name, ending = excluded.ending,
        status = excluded.status, kind = excluded.kind, reason = excluded.reason,
        record = excluded.record";
    const DROP_PAYLOAD = "INSERT INTO @effects
        (tenant, id, instance, number, doubt, is_open, record, payload, group_name, ending,
        status, connector, workflow, kind, reason, declared_at) {values}
        ON CONFLICT (tenant, id) DO UPDATE SET doubt = excluded.doubt, is_open = excluded.is_open,
        group_name = excluded.group_name, ending = excluded.ending,
        status = excluded.status, kind = excluded.kind, reason = excluded.reason,
        record = excluded.record, payload = NULL";
}

codes! {
    /// Why an open effect may have been applied.
    Doubt {
        None = 0,
        Attempting = 1,
        Unknown = 2,
        NeedsHuman = 3,
    }
}

impl From<Status> for Doubt {
    fn from(status: Status) -> Self {
        match status {
            Status::Attempting => Self::Attempting,
            Status::Unknown => Self::Unknown,
            Status::NeedsHuman => Self::NeedsHuman,
            _ => Self::None,
        }
    }
}

row_type! {
    pub struct PriorOutcomeRow<'a> {
        tenant: &'a str,
        instance: Hash,
        identity: Hash,
        succeeded_in: SucceededIn,
        last_succeeded: bool,
    }
    const UPSERT = "INSERT INTO @precedents AS old
        (tenant, instance, identity, succeeded_in, last_succeeded) {values}
        ON CONFLICT (tenant, instance, identity) DO UPDATE
        SET last_succeeded = excluded.last_succeeded,
        succeeded_in = CASE WHEN excluded.succeeded_in > old.succeeded_in
            THEN excluded.succeeded_in ELSE old.succeeded_in END";
}

row_type! {
    pub struct PriorOutcomesKey<'a> {
        tenant: &'a str,
        instance: Hash,
    }
    const DELETE = "DELETE FROM @precedents {using} WHERE tenant = $1 AND instance = $2";
}

/// The revision of the latest success. The column takes no null, so none is stored as less than any
/// revision.
pub struct SucceededIn(pub Option<u64>);

impl SucceededIn {
    pub fn read(stored: i64) -> Self {
        Self(stored.try_into().ok())
    }
}

impl From<SucceededIn> for Value {
    fn from(SucceededIn(revision): SucceededIn) -> Self {
        revision.map_or(Self::from(-1_i64), Self::from)
    }
}

row_type! {
    pub struct TaskRow<'a> {
        tenant: &'a str,
        id: &'a str,
        instance: Hash,
        task_type: &'a str,
        status: &'a str,
        is_open: bool,
        owner: Option<&'a str>,
        overdue_at: Option<Time>,
        record: String,
    }
    /// Each write makes the task due for notifications.
    const UPSERT = "INSERT INTO @tasks AS old
        (tenant, id, instance, type, status, is_open, owner, overdue_at, record) {values}
        ON CONFLICT (tenant, id) DO UPDATE
        SET status = excluded.status, is_open = excluded.is_open, owner = excluded.owner,
        overdue_at = excluded.overdue_at, record = excluded.record,
        stamp = old.stamp + 1, notify_at = 0,
        notified = CASE WHEN excluded.is_open = 1 THEN old.notified END";
}

impl<'a> TaskRow<'a> {
    pub fn of(tenant: &'a str, instance: Hash, task: &'a Task) -> Self {
        Self {
            tenant,
            id: &task.id.0,
            instance,
            task_type: task.task_type.as_str(),
            status: task.status.as_str(),
            is_open: !task.status.is_finished(),
            owner: task.owner.as_deref(),
            overdue_at: task.overdue_at(),
            record: encode(task),
        }
    }
}

row_type! {
    pub struct AgendaRow<'a> {
        tenant: &'a str,
        instance: Hash,
        subject: Subject<'a>,
        lane: &'a str,
        is_real: bool,
        due_at: Time,
        awaits_config: bool,
    }
    const UPSERT = "INSERT INTO @agenda
        (tenant, instance, effect, lane, is_real, due_at, awaits_config) {values}
        ON CONFLICT (tenant, effect, instance) DO UPDATE SET due_at = excluded.due_at,
        is_real = excluded.is_real, awaits_config = excluded.awaits_config, leased_until = 0";
    /// Changes only the time of a row that is there.
    const WAKE = "INSERT INTO @agenda
        (tenant, instance, effect, lane, is_real, due_at, awaits_config) {values}
        ON CONFLICT (tenant, effect, instance) DO UPDATE SET due_at = excluded.due_at";
}

// An `AgendaRow` as a commit writes it, with the failure or pause that it waits for.
row_type! {
    pub struct SlotRow<'a> {
        tenant: &'a str,
        instance: Hash,
        subject: Subject<'a>,
        lane: &'a str,
        is_real: bool,
        due_at: Time,
        awaits_config: bool,
        trouble: Option<&'a str>,
        trouble_since: Option<Time>,
        failed_at: Option<Time>,
    }
    const UPSERT = "INSERT INTO @agenda
        (tenant, instance, effect, lane, is_real, due_at, awaits_config,
        trouble, trouble_since, failed_at) {values}
        ON CONFLICT (tenant, effect, instance) DO UPDATE SET due_at = excluded.due_at,
        is_real = excluded.is_real, awaits_config = excluded.awaits_config, leased_until = 0,
        trouble = excluded.trouble, trouble_since = excluded.trouble_since,
        failed_at = excluded.failed_at";
}

row_type! {
    pub struct AgendaKey<'a> {
        tenant: &'a str,
        subject: Subject<'a>,
        instance: Hash,
    }
    const DELETE = "DELETE FROM @agenda {using}
        WHERE tenant = $1 AND effect = $2 AND instance = $3";
    const MAKE_DUE = "UPDATE @agenda SET due_at = 0 {from}
        WHERE tenant = $1 AND effect = $2 AND instance = $3";
}

/// What a row of the agenda is for. Its column, `effect`, is part of the key and takes no null.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject<'a> {
    Instance,
    Effect(&'a str),
}

impl<'a> Subject<'a> {
    pub fn read(stored: &'a str) -> Self {
        match stored {
            "" => Self::Instance,
            id => Self::Effect(id),
        }
    }
}

impl From<Subject<'_>> for Value {
    fn from(subject: Subject<'_>) -> Self {
        match subject {
            Subject::Instance => "".into(),
            Subject::Effect(id) => id.into(),
        }
    }
}

row_type! {
    pub struct AuditRow<'a> {
        tenant: &'a str,
        resource: &'a str,
        at: Time,
        actor: String,
        action: &'a str,
        record: String,
    }
    const INSERT = "INSERT INTO @audit (tenant, resource, at, actor, action, record) {values}";
}

row_type! {
    pub struct CountRow<'a> {
        tenant: &'a str,
        workflow: &'a str,
        status: InstanceStatus,
        state: &'a str,
        shard: Shard,
        instances: i64,
    }
    const ADD = "INSERT INTO @shelves AS old (tenant, workflow, status, state, shard, instances)
        {values} ON CONFLICT (tenant, workflow, status, state, shard) DO UPDATE
        SET instances = old.instances + excluded.instances";
}

row_type! {
    pub struct UsageRow<'a> {
        tenant: &'a str,
        shard: Shard,
        steps: u64,
        fuel: u64,
        effects: u64,
        attempts: u64,
        input_tokens: u64,
        output_tokens: u64,
    }
    const ADD = "INSERT INTO @usage AS old
        (tenant, shard, steps, fuel, effects, attempts, input_tokens, output_tokens) {values}
        ON CONFLICT (tenant, shard) DO UPDATE
        SET steps = old.steps + excluded.steps, fuel = old.fuel + excluded.fuel,
        effects = old.effects + excluded.effects, attempts = old.attempts + excluded.attempts,
        input_tokens = old.input_tokens + excluded.input_tokens,
        output_tokens = old.output_tokens + excluded.output_tokens";
}

/// Each writer adds to a total in a row of its own, so that hosts do not queue on one.
#[derive(Clone, Copy)]
pub enum Shard {
    Writer(u8),
    /// For removals and renames, which no writer makes.
    Maintenance,
}

impl From<Shard> for Value {
    fn from(shard: Shard) -> Self {
        match shard {
            Shard::Writer(number) => i64::from(number).into(),
            Shard::Maintenance => (-1_i64).into(),
        }
    }
}
