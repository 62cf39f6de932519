//! One transaction on one resource's ledger. It waits for no row that a commit may hold.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::{Error, Hash, Result, short_hash};
use stateward_rules::{
    Account, EffectId, HeldSum, LedgerId, LimitNotice, Needs, Time, Waiter, WaiterId,
};

use crate::{
    commit::rows::{AgendaKey, Subject},
    db::Tx,
    lane::LaneKey,
    lock::TxLock,
    sql::{PerRow, Row, Sql, Value, encode, row_type, sql},
    store::Store,
};

/// The most notices, and the most due rows of each table, that one transaction takes.
const BATCH: u64 = 512;
/// The condition of the index by due time.
const BY_DUE_TIME: &str = "AND due_at >= 0";

const DELETE_NOTICE: PerRow = PerRow("DELETE FROM @limit_notices {using} WHERE position = $1");
const DELETE_ACCOUNT: PerRow = PerRow(
    "DELETE FROM @limit_accounts {using} WHERE tenant = $1 AND resource = $2 AND account = $3",
);
const DELETE_SUM: PerRow =
    PerRow("DELETE FROM @limit_sums {using} WHERE tenant = $1 AND resource = $2 AND ticket = $3");

row_type! {
    struct AccountRow<'a> {
        tenant: &'a str,
        resource: &'a str,
        account: &'a str,
        has_waiters: bool,
        due_at: Time,
        record: String,
    }
    const UPSERT = "INSERT INTO @limit_accounts
        (tenant, resource, account, has_waiters, due_at, record) {values}
        ON CONFLICT (tenant, resource, account) DO UPDATE
        SET has_waiters = excluded.has_waiters, due_at = excluded.due_at, record = excluded.record";
}

row_type! {
    struct SumRow<'a> {
        tenant: &'a str,
        resource: &'a str,
        ticket: u64,
        due_at: Time,
        record: String,
    }
    const UPSERT = "INSERT INTO @limit_sums (tenant, resource, ticket, due_at, record) {values}
        ON CONFLICT (tenant, resource, ticket) DO UPDATE
        SET due_at = excluded.due_at, record = excluded.record";
}

row_type! {
    struct NeedsRow<'a> {
        tenant: &'a str,
        instance: Hash,
        effect: Subject<'a>,
        owner: &'a str,
        resource: &'a str,
        account: &'a str,
        needs: String,
    }
    const UPDATE = "UPDATE @limit_waiters SET needs = $7 {from} WHERE tenant = $1
        AND instance = $2 AND effect = $3 AND owner = $4 AND resource = $5 AND account = $6";
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredAccount {
    pub account: Account,
    pub has_waiters: bool,
    /// When its queue must be looked at, or else when it is empty.
    pub due_at: Time,
}

pub struct LedgerTx<'a> {
    store: &'a Store,
    id: &'a LedgerId,
    tx: Tx,
}

impl Store {
    /// Keeps out changes to the owner's configuration, and any other transaction on this ledger.
    pub async fn open_ledger<'a>(&'a self, id: &'a LedgerId) -> Result<LedgerTx<'a>> {
        let mut tx = self.db.begin(TxLock::Shared(&id.owner)).await?;
        if tx.is_postgres() {
            let key = short_hash(&["stateward limits", &id.owner, &id.resource]);
            let key = u128::from_be_bytes(key) as i64;
            tx.run(sql!("SELECT pg_advisory_xact_lock(?)", key)).await?;
        }
        Ok(LedgerTx {
            store: self,
            id,
            tx,
        })
    }
}

impl LedgerTx<'_> {
    /// The owner's epoch, and the database's time if it has its own clock.
    pub async fn epoch_and_time(&mut self) -> Result<(i64, Option<Time>)> {
        let time = match self.tx.is_postgres() {
            true => "CAST(floor(extract(epoch FROM clock_timestamp()) * 1000) AS BIGINT)",
            false => "0",
        };
        let select = format!("SELECT epoch, {time} FROM @tenants WHERE tenant = ? AND erasing = 0");
        let row = self.tx.row(sql!(select, &self.id.owner)).await?;
        let row = row.ok_or_else(|| Error::not_found("tenant", &self.id.owner))?;
        let time = match self.tx.is_postgres() {
            true => Some(row.time(1)?),
            false => self.store.now().await?,
        };
        Ok((row.get(0)?, time))
    }

    /// Removes the oldest notices, and returns them with whether they were all.
    pub async fn take_notices(&mut self) -> Result<(Vec<LimitNotice>, bool)> {
        let oldest = self.from("SELECT record, position", "limit_notices");
        let oldest = oldest.then(sql!("ORDER BY position LIMIT ?", BATCH));
        let rows = self.tx.rows(oldest).await?;
        let positions = rows.iter().map(|row| Ok(vec![row.count(1)?.into()]));
        let positions = positions.collect::<Result<_>>()?;
        self.tx.run_for(DELETE_NOTICE, positions).await?;
        let notices = rows.iter().map(|row| row.record(0));
        Ok((notices.collect::<Result<_>>()?, (rows.len() as u64) < BATCH))
    }

    /// The sums of these tickets, and some that are due.
    pub async fn sums(
        &mut self,
        tickets: &BTreeSet<u64>,
        now: Time,
    ) -> Result<BTreeMap<u64, HeldSum>> {
        let select = self.from("SELECT ticket, record", "limit_sums");
        let keys = tickets.iter().map(|ticket| Value::from(*ticket)).collect();
        let rows = self.named_or_due(select, "ticket", keys, now).await?;
        let sums = rows.iter().map(|row| Ok((row.count(0)?, row.record(1)?)));
        sums.collect()
    }

    /// The accounts of these ids, and some that are due.
    pub async fn accounts(
        &mut self,
        ids: &BTreeSet<String>,
        now: Time,
    ) -> Result<BTreeMap<String, StoredAccount>> {
        let columns = "SELECT account, record, has_waiters, due_at";
        let select = self.from(columns, "limit_accounts");
        let keys = ids.iter().map(Value::from).collect();
        let rows = self.named_or_due(select, "account", keys, now).await?;
        let read = |row: &Row| {
            let stored = StoredAccount {
                account: row.record(1)?,
                has_waiters: row.count(2)? == 1,
                due_at: row.time(3)?,
            };
            Ok((row.get(0)?, stored))
        };
        rows.iter().map(read).collect()
    }

    /// The first `length` waiters of an account.
    pub async fn queue(&mut self, account: &str, length: u64) -> Result<Vec<Waiter>> {
        let select =
            "SELECT w.tenant, w.instance, w.effect, w.place, w.needs, w.waits_for, a.due_at
            FROM (SELECT * FROM @limit_waiters WHERE owner = ? AND resource = ? AND account = ?
                  ORDER BY place, instance, effect LIMIT ?) w
            LEFT JOIN @agenda a
            ON a.tenant = w.tenant AND a.effect = w.effect AND a.instance = w.instance
            ORDER BY w.place, w.instance, w.effect";
        let select = sql!(select, &self.id.owner, &self.id.resource, account, length);
        let read = |row: &Row| {
            let waits_here = row.get::<Option<&str>>(5)?.is_some();
            Ok(Waiter {
                id: waiter_id(row)?,
                place: row.count(3)?,
                needs: row.record(4)?,
                is_asleep: waits_here && row.get::<Option<i64>>(6)? > Some(0),
            })
        };
        self.tx.rows(select).await?.iter().map(read).collect()
    }

    /// Makes `called` due, and stores the `needs` that waiters have left in an account. Returns the
    /// lanes to look at. A waiter that is locked is left alone: it is being changed.
    pub async fn update_waiters(
        &mut self,
        called: &BTreeSet<WaiterId>,
        needs: &BTreeMap<(WaiterId, String), Needs>,
    ) -> Result<Vec<LaneKey>> {
        let all = BTreeSet::from_iter(called.iter().chain(needs.keys().map(|(id, _)| id)));
        let keys = all.into_iter().map(|id| agenda_key(id).values()).collect();
        let mut lanes = Vec::new();
        let mut woken = BTreeSet::new();
        let mut updates = BTreeMap::new();
        for keys in batches(keys) {
            let columns = "SELECT w.tenant, w.instance, w.effect, w.owner, w.resource, w.account,
                a.lane FROM (VALUES";
            // A cross join makes SQLite go by the keys, and not through all of a tenant's waiters.
            let joins = ") k CROSS JOIN @limit_waiters w CROSS JOIN @agenda a
                WHERE w.tenant = k.column1 AND w.effect = k.column2 AND w.instance = k.column3
                AND a.tenant = k.column1 AND a.effect = k.column2 AND a.instance = k.column3";
            let select = sql!(columns)
                .rows(keys)
                .then(sql!(joins))
                .then(self.tx.row_lock("FOR UPDATE OF w, a SKIP LOCKED"));
            for row in self.tx.rows(select).await? {
                let id = waiter_id(&row)?;
                let (owner, resource, account) = (row.get(3)?, row.get(4)?, row.get::<&str>(5)?);
                if owner != self.id.owner || resource != self.id.resource {
                    continue;
                }
                if let Some(needs) = needs.get(&(id.clone(), account.to_owned())) {
                    let key = agenda_key(&id);
                    let update = NeedsRow {
                        tenant: key.tenant,
                        instance: key.instance,
                        effect: key.subject,
                        owner,
                        resource,
                        account,
                        needs: encode(needs),
                    };
                    updates.insert((id.clone(), account.to_owned()), update.values());
                }
                if called.contains(&id) {
                    lanes.push(LaneKey {
                        tenant: id.tenant.clone(),
                        lane: row.get::<&str>(6)?.into(),
                    });
                    woken.insert(id);
                }
            }
        }
        let woken = woken.iter().map(|id| agenda_key(id).values()).collect();
        self.tx.run_for(AgendaKey::MAKE_DUE, woken).await?;
        self.tx
            .run_for(NeedsRow::UPDATE, updates.into_values().collect())
            .await?;
        Ok(lanes)
    }

    /// Stores each account, or with `None` removes it.
    pub async fn save_accounts(
        &mut self,
        accounts: Vec<(String, Option<StoredAccount>)>,
    ) -> Result<()> {
        let mut rows = Vec::new();
        let mut removed = Vec::new();
        for (account, stored) in accounts {
            let Some(stored) = stored else {
                removed.push(self.key(account));
                continue;
            };
            let row = AccountRow {
                tenant: &self.id.owner,
                resource: &self.id.resource,
                account: &account,
                has_waiters: stored.has_waiters,
                due_at: stored.due_at,
                record: encode(&stored.account),
            };
            rows.push(row.values());
        }
        self.tx.run_for(AccountRow::UPSERT, rows).await?;
        self.tx.run_for(DELETE_ACCOUNT, removed).await
    }

    /// Stores each ticket's sums with their due time, or with `None` removes them.
    pub async fn save_sums(&mut self, sums: Vec<(u64, Option<(&HeldSum, Time)>)>) -> Result<()> {
        let mut rows = Vec::new();
        let mut removed = Vec::new();
        for (ticket, held) in sums {
            let Some((held, due_at)) = held else {
                removed.push(self.key(ticket));
                continue;
            };
            let row = SumRow {
                tenant: &self.id.owner,
                resource: &self.id.resource,
                ticket,
                due_at,
                record: encode(held),
            };
            rows.push(row.values());
        }
        self.tx.run_for(SumRow::UPSERT, rows).await?;
        self.tx.run_for(DELETE_SUM, removed).await
    }

    /// Commits, and returns when something in the ledger is next due.
    pub async fn commit(mut self) -> Result<Option<Time>> {
        let [accounts, sums] = ["limit_accounts", "limit_sums"].map(|table| {
            self.from("SELECT min(due_at)", table)
                .then(sql!(BY_DUE_TIME))
        });
        let select = accounts.then(sql!("UNION ALL")).then(sums);
        let mut times = Vec::new();
        for row in self.tx.rows(select).await? {
            times.extend(row.get::<Option<i64>>(0)?);
        }
        self.tx.commit().await?;
        Ok(times.iter().min().map(|at| Time::from_millis(*at as u64)))
    }

    fn from(&self, start: &str, table: &str) -> Sql {
        let text = format!("{start} FROM @{table} WHERE tenant = ? AND resource = ?");
        sql!(text, &self.id.owner, &self.id.resource)
    }

    async fn named_or_due(
        &mut self,
        select: Sql,
        column: &str,
        keys: Vec<Value>,
        now: Time,
    ) -> Result<Vec<Row>> {
        let due = sql!("AND due_at <= ? ORDER BY due_at LIMIT ?", now, BATCH);
        let due = select.clone().then(sql!(BY_DUE_TIME)).then(due);
        let mut rows = self.tx.rows(due).await?;
        for keys in batches(keys) {
            // With a list, PostgreSQL reads the whole ledger if it was small when it last looked.
            let named = |key: Value| select.clone().then(sql!(format!("AND {column} = ?"), key));
            let both = |one: Sql, other| one.then(sql!("UNION ALL")).then(other);
            if let Some(all) = keys.into_iter().map(named).reduce(both) {
                rows.extend(self.tx.rows(all).await?);
            }
        }
        Ok(rows)
    }

    fn key(&self, last: impl Into<Value>) -> Vec<Value> {
        let LedgerId { owner, resource } = self.id;
        vec![owner.into(), resource.into(), last.into()]
    }
}

/// Lists of a few lengths only, so that their statements stay prepared. Each repeats its last key.
fn batches<T: Clone>(keys: Vec<T>) -> Vec<Vec<T>> {
    let padded = |chunk: &[T]| {
        let lengths = [1, 4, 16].into_iter();
        let length = lengths.filter(|length| *length >= chunk.len()).min();
        let mut keys = chunk.to_vec();
        keys.resize(
            length.unwrap_or(chunk.len()),
            chunk[chunk.len() - 1].clone(),
        );
        keys
    };
    keys.chunks(16).map(padded).collect()
}

fn agenda_key(id: &WaiterId) -> AgendaKey<'_> {
    AgendaKey {
        tenant: &id.tenant,
        subject: match &id.effect {
            Some(effect) => Subject::Effect(&effect.0),
            None => Subject::Instance,
        },
        instance: id.instance,
    }
}

fn waiter_id(row: &Row) -> Result<WaiterId> {
    Ok(WaiterId {
        tenant: row.get::<&str>(0)?.into(),
        instance: row.hash(1)?,
        effect: match Subject::read(row.get(2)?) {
            Subject::Instance => None,
            Subject::Effect(id) => Some(EffectId(id.to_owned())),
        },
    })
}
