//! Turns an instance's changes into rows.

use stateward_base::{Address, short_hash};
use stateward_rules::{
    Active, Changes, Due, Effect, EventOutcome, Indexes, JournalRecord, Json, Time,
};

use super::{
    audit::AuditEntry,
    bloom::IdBloomFilter,
    counts::StateCountKey,
    entries::{entries_key, entry_key, entry_row},
    index::{StoredIndex, wakes_in_time},
    limits::LimitRows,
    loaded::Loaded,
    rows::{
        AgendaKey, DedupRow, EffectRow, IndexRow, InstanceRow, JournalRow, NewInstanceRow,
        PriorOutcomeRow, PriorOutcomesKey, SlotRow, Subject, SucceededIn, TaskRow, WaitingKey,
        WaitingRow, Write,
    },
    trouble::Trouble,
    usage::Usage,
};
use crate::{
    lane::LaneKey,
    sql::{Value, encode},
};

/// Everything that one instance stores at once.
pub struct Commit {
    pub(super) address: Address,
    pub(super) epoch: i64,
    pub(super) is_new: bool,
    /// The row that creates the instance, or the one that is compared and set.
    pub(super) instance: Vec<Value>,
    pub(super) rows: Vec<(Write, Vec<Value>)>,
    /// The state counts that the instance leaves and joins.
    pub(super) left: Option<StateCountKey>,
    pub(super) joined: Option<StateCountKey>,
    pub usage: Usage,
    /// How the instance is indexed once this has committed.
    pub index: StoredIndex,
    pub seen: IdBloomFilter,
    /// What becomes due, for the scheduler.
    pub scheduled: Vec<(LaneKey, Due)>,
}

/// A place on the agenda.
struct Slot<'a> {
    lane: &'a str,
    due: Due,
    awaits_config: bool,
    trouble: Option<Trouble>,
}

impl Commit {
    /// `epoch` is that of the configuration that the changes were made under, and they have been
    /// applied to `loaded`. With `woken`, its place on the agenda is written even if it seems
    /// unchanged. `stamp` is random.
    pub fn new(
        address: &Address,
        epoch: i64,
        active: &Active,
        loaded: &Loaded,
        changes: &Changes,
        woken: bool,
        stamp: u64,
    ) -> Self {
        let before = loaded.index.as_ref();
        let instance = &loaded.snapshot.instance;
        let index = StoredIndex::of(&loaded.snapshot, stamp as i64);
        let keep_for = active.definition.keep_for;
        let remove_at = instance.finished_at.map(|at| at + keep_for);
        let row = match before {
            Some(before) => InstanceRow {
                tenant: &address.tenant,
                instance: address.hash,
                stamp: index.stamp,
                old_stamp: before.stamp,
                record: encode(instance),
            }
            .values(),
            None => NewInstanceRow {
                tenant: &address.tenant,
                instance: address.hash,
                stamp: index.stamp,
                workflow: &address.workflow,
                key: &address.key,
                state: &index.columns.state,
                status: index.columns.status,
                data_version: index.columns.data_version,
                remove_at,
                record: encode(instance),
            }
            .values(),
        };
        let mut commit = Self {
            address: address.clone(),
            epoch,
            is_new: before.is_none(),
            instance: row,
            rows: Vec::new(),
            left: None,
            joined: None,
            usage: Usage::default(),
            index,
            seen: loaded.seen,
            scheduled: Vec::new(),
        };

        // An activation's job writes to the index and the agenda without changing the stamp.
        let upgraded = before.is_some_and(|before| before.generation != commit.index.generation);
        if upgraded || before.is_none_or(|before| before.columns != commit.index.columns) {
            commit.reindex(before, active, remove_at);
        }
        commit.update_entries(before, active);
        let now = instance.updated_at;
        let old_wakeup = before.and_then(|before| before.wakeup);
        if woken || upgraded || !wakes_in_time(old_wakeup, commit.index.wakeup, now) {
            let lane = LaneKey::wakeups_of(&address.workflow);
            let slot = commit.index.wakeup.map(|wakeup| Slot {
                lane: &lane,
                due: Due::At(wakeup.at),
                awaits_config: wakeup.awaits_config,
                trouble: Trouble::of_inbox(instance),
            });
            commit.schedule(Subject::Instance, slot);
        }
        commit.add_events(changes, now);
        for effect in changes.effects.values() {
            commit.add_effect(effect, changes.payloads.get(&effect.id));
        }
        commit.add_link_messages(changes, now);
        commit.add_records(changes);
        commit.add_limits(LimitRows::of(address, changes));
        commit
    }

    pub fn audit(&mut self, entry: &AuditEntry) {
        let row = entry.row(&self.address.tenant);
        self.rows.push((Write::Audit, row));
    }

    /// No less than it adds to what is stored.
    pub fn bytes(&self) -> u64 {
        let size = |value: &Value| match value {
            Value::Text(Some(text)) => text.len() as u64,
            _ => 16,
        };
        let values = self.rows.iter().flat_map(|(_, row)| row);
        values.chain(&self.instance).map(size).sum()
    }

    fn reindex(&mut self, before: Option<&StoredIndex>, active: &Active, remove_at: Option<Time>) {
        let columns = &self.index.columns;
        let count = |status, state: &str| StateCountKey {
            tenant: self.address.tenant.clone(),
            workflow: self.address.workflow.clone(),
            status,
            state: state.to_owned(),
        };
        self.joined = Some(count(columns.status, &columns.state));
        let Some(before) = before else { return };
        self.left = Some(count(before.columns.status, before.state_under(active)));
        let row = IndexRow {
            tenant: &self.address.tenant,
            instance: self.address.hash,
            state: &columns.state,
            status: columns.status,
            data_version: columns.data_version,
            remove_at,
        };
        self.rows.push((Write::Reindex, row.values()));
    }

    /// Writes only what differs. But an instance that catches up with a change of the indexes has
    /// all its entries written anew, since the job for that change passes it over from now on.
    fn update_entries(&mut self, before: Option<&StoredIndex>, active: &Active) {
        let address = &self.address;
        let is_outdated =
            |before: &StoredIndex| active.has_changed_indexes_since(before.generation);
        if before.is_some_and(is_outdated) {
            self.rows.push((Write::ClearEntries, entries_key(address)));
        }
        let before = before.filter(|before| !is_outdated(before));
        if !active.has_indexes() || before.is_some_and(|before| before.has_data_of(&self.index)) {
            return;
        }
        let indexes = Indexes::of(active);
        let entries = |stored: &StoredIndex| {
            indexes.entries(&address.key, &stored.data, stored.columns.data_version)
        };
        let old = before.map(entries).unwrap_or_default();
        let new = entries(&self.index);
        for entry in old.difference(&new) {
            self.rows
                .push((Write::RemoveEntry, entry_key(address, entry)));
        }
        for entry in new.difference(&old) {
            self.rows.push((Write::AddEntry, entry_row(address, entry)));
        }
    }

    fn add_events(&mut self, changes: &Changes, now: Time) {
        let tenant = &self.address.tenant;
        let instance = self.address.hash;
        for (id, record) in &changes.dedup_records {
            let row = DedupRow {
                tenant,
                instance,
                event: short_hash(&[id]),
                at: now,
                content: hex::decode(&record.content).ok(),
                answer: encode(&record.answer),
                outcome: record.answer.outcome.into(),
            };
            self.seen.add(row.event);
            self.rows.push((Write::DedupRecord, row.values()));
        }
        for (&number, event) in &changes.waiting {
            let row = WaitingRow {
                tenant,
                instance,
                number,
                record: encode(event),
                data: changes.event_data.get(&number).map(Json::as_str),
            };
            self.rows.push((Write::Enqueue, row.values()));
        }
        for &number in &changes.departed {
            let key = WaitingKey {
                tenant,
                instance,
                number,
            };
            self.rows.push((Write::Dequeue, key.values()));
        }
    }

    /// Only an effect that has just been declared comes with its payload.
    fn add_effect(&mut self, effect: &Effect, declared: Option<&Json>) {
        let write = match declared {
            Some(_) => Write::NewEffect,
            None if effect.needs_payload() => Write::EffectKeepingPayload,
            None => Write::EffectDroppingPayload,
        };
        let payload = declared.filter(|_| effect.needs_payload());
        let group_name = effect.options.group.as_deref();
        let group_name = group_name.filter(|_| !effect.status().is_open());
        let row = EffectRow {
            tenant: &self.address.tenant,
            id: &effect.id.0,
            instance: self.address.hash,
            number: effect.number,
            doubt: effect.status().into(),
            is_open: effect.status().is_open(),
            record: encode(effect),
            payload: payload.map(Json::as_str),
            group_name,
            ending: group_name.map(|_| effect.status().as_str()),
            status: effect.status().as_str(),
            connector: &effect.rules.connector,
            workflow: &self.address.workflow,
            kind: &effect.identity.kind,
            reason: effect.reason.as_ref().map_or("", |it| it.code.as_str()),
            declared_at: effect.declared_at,
        };
        self.rows.push((write, row.values()));
        self.usage.effects += u64::from(declared.is_some());
        let slot = effect.due.map(|due| Slot {
            lane: &effect.rules.connector,
            due,
            awaits_config: effect.awaits_configuration(),
            trouble: Trouble::of_effect(effect),
        });
        self.schedule(Subject::Effect(&effect.id.0), slot);
    }

    fn add_link_messages(&mut self, changes: &Changes, now: Time) {
        for (message, is_due) in &changes.link_messages {
            let slot = is_due.then_some(Slot {
                lane: LaneKey::LINKS,
                due: Due::At(now),
                awaits_config: false,
                trouble: None,
            });
            self.schedule(Subject::Effect(&message.to_string()), slot);
        }
    }

    fn add_records(&mut self, changes: &Changes) {
        let tenant = &self.address.tenant;
        let instance = self.address.hash;
        for entry in &changes.journal {
            if let JournalRecord::Step(step) = &entry.record {
                self.usage.steps += u64::from(step.outcome == EventOutcome::Applied);
            }
            let row = JournalRow {
                tenant,
                instance,
                number: entry.number,
                at: entry.at,
                is_step: matches!(entry.record, JournalRecord::Step(_)),
                record: encode(&entry.record),
            };
            self.rows.push((Write::Journal, row.values()));
        }
        if changes.forgets_prior_outcomes {
            let key = PriorOutcomesKey { tenant, instance };
            self.rows.push((Write::ForgetPriorOutcomes, key.values()));
        }
        for (identity, outcome) in &changes.prior_outcomes {
            let row = PriorOutcomeRow {
                tenant,
                instance,
                identity: short_hash(&[&identity.kind, &identity.label]),
                succeeded_in: SucceededIn(outcome.succeeded_in),
                last_succeeded: outcome.last_succeeded,
            };
            self.seen.add(row.identity);
            self.rows.push((Write::PriorOutcome, row.values()));
        }
        for task in changes.tasks.values() {
            let row = TaskRow::of(tenant, instance, task);
            self.rows.push((Write::Task, row.values()));
        }
    }

    fn add_limits(&mut self, limits: LimitRows) {
        for (write, rows) in [
            (Write::LeaveQueues, limits.left),
            (Write::JoinQueue, limits.joined),
            (Write::LimitNotice, limits.notices),
        ] {
            self.rows.extend(rows.into_iter().map(|row| (write, row)));
        }
    }

    /// Without a slot, it is taken off the agenda.
    fn schedule(&mut self, subject: Subject<'_>, slot: Option<Slot<'_>>) {
        let tenant = &self.address.tenant;
        let instance = self.address.hash;
        let Some(slot) = slot else {
            let key = AgendaKey {
                tenant,
                subject,
                instance,
            };
            return self.rows.push((Write::Unschedule, key.values()));
        };
        let (Due::At(due_at) | Due::Real(due_at)) = slot.due;
        let trouble = slot.trouble.as_ref();
        let row = SlotRow {
            tenant,
            instance,
            subject,
            lane: slot.lane,
            is_real: matches!(slot.due, Due::Real(_)),
            due_at,
            awaits_config: slot.awaits_config,
            trouble: trouble.map(|it| &*it.resource),
            trouble_since: trouble.map(|it| it.since),
            failed_at: trouble.and_then(|it| it.failed_at),
        };
        self.rows.push((Write::Schedule, row.values()));
        let lane = LaneKey {
            tenant: tenant.clone(),
            lane: slot.lane.into(),
        };
        self.scheduled.push((lane, slot.due));
    }
}
