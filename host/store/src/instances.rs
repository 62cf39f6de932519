//! Reads of one instance and its parts.

use std::collections::HashMap;

use stateward_base::{Address, Error, Hash, Result, short_hash};
use stateward_rules::{
    DedupRecord, Effect, EffectId, Identity, Json, PriorOutcome, PriorOutcomes, Snapshot, Task,
    TaskId,
};

use crate::{
    commit::{Handled, IdBloomFilter, Loaded, StoredIndex, rows::SucceededIn},
    sql::{Row, Sql, sql},
    store::Store,
};

/// The `outcome` of a tombstone, whose `instance` and `event` are keyed hashes. It follows the codes
/// of `DedupOutcome`.
pub(super) const KEYED: i64 = 3;

/// Hashes of event ids, each in the forms that it may be stored under.
struct Ids {
    plain: Vec<Hash>,
    keyed: Vec<Hash>,
    pseudonym: Hash,
}

impl Ids {
    fn new(store: &Store, address: &Address, plain: Vec<Hash>) -> Self {
        let pseudonym = store.instance_pseudonym(address);
        let keyed = plain.iter().map(|id| store.keyed_id(pseudonym, *id));
        Self {
            keyed: keyed.collect(),
            plain,
            pseudonym,
        }
    }

    /// Their dedup records, and their tombstones.
    fn select(&self, address: &Address, columns: &str) -> Sql {
        let select = format!("SELECT {columns} FROM @receipts WHERE tenant = ? AND instance = ?");
        let of = |instance: Hash| sql!(&*select, &address.tenant, instance);
        if self.plain.is_empty() {
            return of(address.hash).then(sql!("AND 0 = 1"));
        }
        let among = |ids: &[Hash]| sql!("AND event IN").list(ids.iter().copied());
        of(address.hash)
            .then(among(&self.plain))
            .then(sql!("UNION ALL"))
            .then(of(self.pseudonym))
            .then(among(&self.keyed))
    }

    /// Reads [`DEDUP_COLUMNS`].
    fn read(&self, row: &Row) -> Result<(Hash, Handled)> {
        let content = row
            .get::<Option<&[u8]>>(4)?
            .map(hex::encode)
            .unwrap_or_default();
        let stored = row.hash(3)?;
        if let Some(answer) = row.optional_record(2)? {
            return Ok((stored, Handled::Recorded(DedupRecord { content, answer })));
        }
        let keyed = self.keyed.iter().position(|id| *id == stored);
        Ok((keyed.map_or(stored, |at| self.plain[at]), Handled::Erased))
    }
}

const DEDUP_COLUMNS: &str = "'dedup', at, answer, event, content";

impl Store {
    /// Loads an instance, with what is known of `event_ids`. `known` saves reading it again if it
    /// is current.
    ///
    /// One statement reads it all, so it is all of one moment.
    pub async fn load(
        &self,
        address: &Address,
        event_ids: &[&str],
        known: Option<Loaded>,
    ) -> Result<Loaded> {
        let known = known.and_then(|known| Some((known.index?, known.snapshot)));
        let mut loaded = Loaded::default();
        let mut instance = None;
        let mut waiting = Vec::new();
        let mut effects = Vec::new();
        let known_stamp = known.as_ref().map(|(index, _)| index.stamp);
        let ids = Ids::new(self, address, hashes(event_ids).collect());
        let mut select = load_statement(address, &ids, known_stamp);
        if !self.is_shared() {
            select = select.then(select_if_new(address, ids.pseudonym));
        }
        for row in self.db.find(select).await? {
            match row.get(0)? {
                "tenant" => loaded.epoch = Some(row.get(1)?),
                "instance" => instance = Some((row.get(1)?, row.optional_record(2)?)),
                "new" => loaded.seen = IdBloomFilter::NONE,
                "waiting" => waiting.push(row.record(2)?),
                "effect" => effects.push(row.record(2)?),
                _ => loaded.handled.extend([ids.read(&row)?]),
            }
        }
        match (instance, known) {
            (Some((stamp, Some(instance))), _) => {
                loaded.snapshot = Snapshot::stored(instance, waiting, effects);
                loaded.index = Some(StoredIndex::of(&loaded.snapshot, stamp));
            }
            (Some((_, None)), Some((index, snapshot))) => {
                loaded.index = Some(index);
                loaded.snapshot = snapshot;
            }
            _ => {}
        }
        Ok(loaded)
    }

    /// Takes `known` to be current, and reads only what is known of `event_ids`.
    pub async fn load_cached(
        &self,
        address: &Address,
        event_ids: &[&str],
        known: Loaded,
    ) -> Result<Loaded> {
        let events = Vec::from_iter(hashes(event_ids).filter(|event| known.seen.may_have(event)));
        let mut handled = HashMap::new();
        if !events.is_empty() {
            let ids = Ids::new(self, address, events);
            for row in self.db.find(ids.select(address, DEDUP_COLUMNS)).await? {
                handled.extend([ids.read(&row)?]);
            }
        }
        Ok(Loaded {
            handled,
            is_cached: true,
            ..known
        })
    }

    /// A row with the answer to this event if the instance has had it. After an erasure it is null.
    pub(crate) fn select_answer(&self, address: &Address, event_id: &str) -> Sql {
        Ids::new(self, address, hashes(&[event_id]).collect()).select(address, "answer")
    }

    /// Whether an answer that needs no commit may rest on `loaded`.
    pub async fn is_current(&self, address: &Address, loaded: &Loaded) -> Result<bool> {
        let Some(index) = loaded.index.as_ref().filter(|_| loaded.is_cached) else {
            return Ok(true);
        };
        let select = sql!("SELECT 1 FROM @instances")
            .then(of(address))
            .then(sql!("AND stamp = ?", index.stamp));
        Ok(!self.db.find(select).await?.is_empty())
    }

    /// The data of a waiting event; `None` if another host has decided it meanwhile.
    pub async fn event_data(&self, address: &Address, number: u64) -> Result<Option<Json>> {
        let select = sql!("SELECT data FROM @waiting")
            .then(of(address))
            .then(sql!("AND number = ?", number));
        let row = self.db.find(select).await?.pop();
        row.map(|row| row.record(0)).transpose()
    }

    pub async fn prior_outcomes(
        &self,
        address: &Address,
        seen: IdBloomFilter,
        identities: impl IntoIterator<Item = &Identity>,
    ) -> Result<PriorOutcomes> {
        let hashed = identities
            .into_iter()
            .map(|identity| (short_hash(&[&identity.kind, &identity.label]), identity));
        // A label that named an erased person has a keyed hash.
        let wanted: HashMap<Hash, &Identity> = hashed
            .filter(|(hash, _)| seen.may_have(hash))
            .flat_map(|(hash, it)| [(hash, it), (self.keyed_id(address.hash, hash), it)])
            .collect();
        if wanted.is_empty() {
            return Ok(PriorOutcomes::new());
        }
        let select = sql!("SELECT identity, succeeded_in, last_succeeded FROM @precedents")
            .then(of(address))
            .then(sql!("AND identity IN"))
            .list(wanted.keys().copied());
        let mut outcomes = PriorOutcomes::new();
        for row in self.db.find(select).await? {
            let hash = row.hash(0)?;
            let identity = *wanted.get(&hash).ok_or_else(|| {
                Error::internal("the store returned a prior outcome that was not asked for")
            })?;
            let mut outcome = PriorOutcome {
                succeeded_in: SucceededIn::read(row.get(1)?).0,
                last_succeeded: row.count(2)? == 1,
            };
            // If it is stored in both forms, the plain one is the later.
            if let Some(other) = outcomes.get(identity) {
                outcome.succeeded_in = outcome.succeeded_in.max(other.succeeded_in);
                if hash != short_hash(&[&identity.kind, &identity.label]) {
                    outcome.last_succeeded = other.last_succeeded;
                }
            }
            outcomes.insert(identity.clone(), outcome);
        }
        Ok(outcomes)
    }

    /// An effect, its instance, and its payload while that is kept.
    pub async fn effect(
        &self,
        tenant: &str,
        id: &EffectId,
    ) -> Result<Option<(Address, Effect, Option<Json>)>> {
        let select = sql!(
            "SELECT i.workflow, i.key, e.record, e.payload FROM @effects e
             JOIN @instances i ON i.tenant = e.tenant AND i.instance = e.instance
             WHERE e.tenant = ? AND e.id = ?",
            tenant,
            id.0.replace('\0', " ")
        );
        let Some(row) = self.db.row(select).await? else {
            return Ok(None);
        };
        Ok(Some((
            Address::new(tenant, row.get::<&str>(0)?, row.get::<&str>(1)?),
            row.record(2)?,
            row.optional_record(3)?,
        )))
    }

    pub async fn task(&self, tenant: &str, id: &TaskId) -> Result<Option<(Address, Task)>> {
        let select = sql!(SELECT_TASKS, tenant).then(sql!("AND t.id = ?", id.0.replace('\0', " ")));
        self.db
            .row(select)
            .await?
            .map(|row| read_task(tenant, &row))
            .transpose()
    }
}

/// An incident's task has no instance, and so an empty workflow and key.
pub(super) const SELECT_TASKS: &str =
    "SELECT coalesce(i.workflow, ''), coalesce(i.key, ''), t.record
    FROM @tasks t
    LEFT JOIN @instances i ON i.tenant = t.tenant AND i.instance = t.instance WHERE t.tenant = ?";

pub(super) fn read_task(tenant: &str, row: &Row) -> Result<(Address, Task)> {
    Ok((
        Address::new(tenant, row.get::<&str>(0)?, row.get::<&str>(1)?),
        row.record(2)?,
    ))
}

/// The clause that picks an instance's rows from any table.
pub(super) fn of(address: &Address) -> Sql {
    sql!(
        "WHERE tenant = ? AND instance = ?",
        &address.tenant,
        address.hash
    )
}

fn hashes(event_ids: &[&str]) -> impl Iterator<Item = Hash> {
    event_ids.iter().map(|id| short_hash(&[id]))
}

/// One more row for an instance that does not exist, and has no ids left from one that was removed.
fn select_if_new(address: &Address, pseudonym: Hash) -> Sql {
    let ids = "UNION ALL SELECT 1 FROM @receipts WHERE tenant = ? AND instance = ?";
    let traces = sql!("SELECT 1 FROM @instances")
        .then(of(address))
        .then(sql!(ids, &address.tenant, address.hash))
        .then(sql!(ids, &address.tenant, pseudonym));
    sql!("UNION ALL SELECT 'new', NULL, NULL, NULL, NULL WHERE NOT EXISTS").subquery(traces)
}

/// Rows of (what, number, record, event, content). What `known` makes unnecessary is left out.
fn load_statement(address: &Address, ids: &Ids, known: Option<i64>) -> Sql {
    let unless_known = || match known {
        Some(stamp) => sql!("AND NOT EXISTS (SELECT 1 FROM @instances")
            .then(of(address))
            .then(sql!("AND stamp = ?)", stamp)),
        None => Sql::default(),
    };

    let tenant = "UNION ALL SELECT 'tenant', epoch, NULL, NULL, NULL FROM @tenants
        WHERE tenant = ?";
    let instance = "UNION ALL SELECT 'instance', stamp,
        CASE WHEN stamp = ? THEN NULL ELSE record END, NULL, NULL FROM @instances";
    let waiting = "UNION ALL SELECT 'waiting', number, record, NULL, NULL FROM @waiting";
    let effects = "UNION ALL SELECT 'effect', number, record, NULL, NULL FROM @effects";
    let open_effects = sql!(effects)
        .then(of(address))
        .then(sql!("AND is_open = 1"));
    // PostgreSQL takes the columns' types from the first two parts, so the first reads a table that
    // has them.
    ids.select(address, DEDUP_COLUMNS)
        .then(sql!(tenant, &address.tenant))
        .then(sql!(instance, known).then(of(address)))
        .then(sql!(waiting).then(of(address)).then(unless_known()))
        .then(open_effects.then(unless_known()))
}
