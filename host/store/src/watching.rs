//! Reads for those who wait on instances: where one stands, what its journal has gained, and which
//! ones have changed. Each is one statement, and so of one moment.

use stateward_base::{Address, Hash, Result, short_hash};
use stateward_rules::{Answer, Entry, Instance, JournalRecord, Time};

use crate::{
    instances::of,
    sql::{Row, Value, encode, sql},
    store::Store,
};

const ENTRIES_AT_ONCE: u64 = 256;
/// A larger entry is read by itself, which bounds the bytes in memory.
const SMALL_ENTRY: u64 = 16 * 1024;
/// The most new entries that one look at the journal's end goes through.
const MOST_NEW_ENTRIES: u64 = 20_000;

/// Where an instance stands, without its effects and waiting events.
pub struct Head {
    pub stamp: i64,
    pub instance: Instance,
    /// It has no open effect, and nothing in its inbox.
    pub is_settled: bool,
    pub last_entry: Option<EntryKey>,
}

/// Tells an entry from one with its number in an erased instance, or in history that was lost.
#[derive(Clone, Copy)]
pub struct EntryKey {
    pub number: u64,
    pub position: u64,
    pub at: Time,
}

/// What a change to an instance or to its tenant's configuration changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamps {
    pub epoch: Option<i64>,
    pub instance: Option<i64>,
}

/// Where the journal ended at one moment: a snapshot on PostgreSQL, and otherwise a position.
pub struct JournalEnd(String);

/// An instance whose journal has grown, and the number of its last entry.
pub struct Grown {
    pub tenant: String,
    pub instance: Hash,
    pub number: u64,
}

impl Store {
    /// The tenant's epoch and the instance, as far as they exist.
    pub async fn head(&self, address: &Address) -> Result<(Option<i64>, Option<Head>)> {
        // A held event has no place in the inbox. JSON escapes any quote in a user's text.
        let select = r#"SELECT t.epoch, i.stamp, i.record, CAST(CASE WHEN
                EXISTS (SELECT 1 FROM @effects e
                    WHERE e.tenant = i.tenant AND e.instance = i.instance AND e.is_open = 1)
                OR EXISTS (SELECT 1 FROM @waiting w
                    WHERE w.tenant = i.tenant AND w.instance = i.instance
                    AND w.record NOT LIKE '%,"place":null,%')
                THEN 0 ELSE 1 END AS BIGINT), j.number, j.position, j.at
            FROM @tenants t
            LEFT JOIN @instances i ON i.tenant = t.tenant AND i.instance = ?
            LEFT JOIN @journal j ON j.position = (SELECT position FROM @journal
                WHERE tenant = ? AND instance = ? ORDER BY number DESC LIMIT 1)
            WHERE t.tenant = ?"#;
        let Address { tenant, hash, .. } = address;
        let select = sql!(select, *hash, tenant, *hash, tenant);
        let Some(row) = self.db.find(select).await?.pop() else {
            return Ok((None, None));
        };
        let epoch = row.get(0)?;
        let Some(stamp) = row.get(1)? else {
            return Ok((epoch, None));
        };
        let last_entry = row.get::<Option<i64>>(4)?.map(|_| entry_key(&row, 4));
        let head = Head {
            stamp,
            instance: row.record(2)?,
            is_settled: row.count(3)? == 1,
            last_entry: last_entry.transpose()?,
        };
        Ok((epoch, Some(head)))
    }

    /// The first entries with numbers from `from` through `through`, without what is bulky in steps.
    pub async fn entries(
        &self,
        address: &Address,
        from: u64,
        through: u64,
    ) -> Result<Vec<(EntryKey, Entry)>> {
        let select = "SELECT number, position, at,
            CASE WHEN octet_length(record) <= ? THEN record END FROM @journal";
        let range = "AND number >= ? AND number <= ? ORDER BY number LIMIT ?";
        let select = sql!(select, SMALL_ENTRY).then(of(address));
        let select = select.then(sql!(range, from, through, ENTRIES_AT_ONCE));
        let mut entries = Vec::new();
        for row in self.db.find(select).await? {
            let key = entry_key(&row, 0)?;
            let record = match row.optional_record(3)? {
                Some(record) => Some(record),
                None => self.large_entry(key).await?,
            };
            // It has been erased meanwhile.
            let Some(record) = record else { break };
            entries.push((key, slim_entry(key, record)));
        }
        Ok(entries)
    }

    async fn large_entry(&self, key: EntryKey) -> Result<Option<JournalRecord>> {
        let select = "SELECT record FROM @journal WHERE position = ?";
        let row = self.db.row(sql!(select, key.position)).await?;
        row.map(|row| row.record(0)).transpose()
    }

    /// The event's last step among the entries through `through`. It searches from there backwards.
    pub async fn step_of(
        &self,
        address: &Address,
        event_id: &str,
        through: u64,
    ) -> Result<Option<(EntryKey, Entry)>> {
        let opening = format!(r#"{{"step":{{"event_id":{},"#, encode(&event_id));
        let search = "AND number <= ? AND is_step = 1
            AND substr(record, 1, CAST(? AS INTEGER)) = ? ORDER BY number DESC LIMIT 1";
        let search = sql!(search, through, opening.chars().count() as u64, opening);
        let select = sql!("SELECT number, position, at, record FROM @journal").then(of(address));
        let Some(row) = self.db.row(select.then(search)).await? else {
            return Ok(None);
        };
        let key = entry_key(&row, 0)?;
        Ok(Some((key, slim_entry(key, row.record(3)?))))
    }

    /// What became of an event, unless that is forgotten or its instance was erased.
    pub async fn answer_to(&self, address: &Address, event_id: &str) -> Result<Option<Answer>> {
        let select = sql!("SELECT answer FROM @receipts")
            .then(of(address))
            .then(sql!("AND event = ?", short_hash(&[event_id])));
        let row = self.db.find(select).await?.pop();
        row.map_or(Ok(None), |row| row.optional_record(0))
    }

    /// The stamps of each of these instances, of which there must be some, in their order.
    pub async fn stamps(&self, addresses: &[&Address]) -> Result<Vec<Stamps>> {
        // Each length is a statement to prepare, so there are only a few.
        let padded = (0..addresses.len().next_power_of_two()).map(|place| {
            let address = addresses[place.min(addresses.len() - 1)];
            let tenant = Value::from(&address.tenant);
            vec![(place as u64).into(), tenant, address.hash.into()]
        });
        let select = "SELECT (SELECT epoch FROM @tenants t WHERE t.tenant = w.column2),
            (SELECT stamp FROM @instances i WHERE i.tenant = w.column2 AND i.instance = w.column3)
            FROM (VALUES";
        let select = sql!(select).rows(padded);
        let rows = self.db.rows(select.then(sql!(") w ORDER BY w.column1")));
        let read = |row: &Row| {
            Ok(Stamps {
                epoch: row.get(0)?,
                instance: row.get(1)?,
            })
        };
        rows.await?.iter().take(addresses.len()).map(read).collect()
    }

    /// Where the journal ends now, and whose journals have grown since it ended at `before`.
    ///
    /// Unlike the feed, it does not wait for older transactions that are still open.
    pub async fn journal_growth(
        &self,
        before: Option<&JournalEnd>,
    ) -> Result<(JournalEnd, Vec<Grown>)> {
        let mut select = sql!(match self.db.is_postgres() {
            true => "SELECT CAST(pg_current_snapshot() AS TEXT),",
            false => "SELECT CAST(coalesce((SELECT max(position) FROM @journal), 0) AS TEXT),",
        });
        select = match before {
            None => select.then(sql!("NULL")),
            Some(JournalEnd(before)) => {
                let grown = "g.tenant, g.instance, g.number FROM (SELECT 1) once LEFT JOIN
                    (SELECT tenant, instance, max(number) AS number FROM";
                let new = match self.db.is_postgres() {
                    true => sql!(NOT_IN_SNAPSHOT, before, MOST_NEW_ENTRIES, before),
                    false => sql!(PAST_POSITION, before, MOST_NEW_ENTRIES),
                };
                let grouped = sql!("n GROUP BY tenant, instance) g ON 1 = 1");
                select.then(sql!(grown)).subquery(new).then(grouped)
            }
        };
        let mut end = String::new();
        let mut grown = Vec::new();
        for row in self.db.rows(select).await? {
            end = row.get(0)?;
            if let Some(tenant) = row.get(1)? {
                grown.push(Grown {
                    tenant,
                    instance: row.hash(2)?,
                    number: row.count(3)?,
                });
            }
        }
        Ok((JournalEnd(end), grown))
    }
}

/// The entries of the transactions that began after a snapshot, or were open in it. The upper bound
/// and the order keep the planner on the index.
const NOT_IN_SNAPSHOT: &str = "(SELECT tenant, instance, number FROM @journal
        WHERE xid >= pg_snapshot_xmax(CAST(CAST(? AS TEXT) AS pg_snapshot))
        AND xid < pg_snapshot_xmax(pg_current_snapshot()) ORDER BY xid LIMIT ?)
    UNION ALL SELECT tenant, instance, number FROM @journal
        WHERE xid = ANY (ARRAY(SELECT pg_snapshot_xip(CAST(CAST(? AS TEXT) AS pg_snapshot))))";

const PAST_POSITION: &str = "SELECT tenant, instance, number FROM @journal
    WHERE position > CAST(? AS INTEGER) ORDER BY position LIMIT ?";

fn entry_key(row: &Row, first_column: usize) -> Result<EntryKey> {
    Ok(EntryKey {
        number: row.count(first_column)?,
        position: row.count(first_column + 1)?,
        at: row.time(first_column + 2)?,
    })
}

fn slim_entry(EntryKey { number, at, .. }: EntryKey, mut record: JournalRecord) -> Entry {
    if let JournalRecord::Step(step) = &mut record {
        step.data = None;
        step.log = String::new();
        step.evidence = Vec::new();
        step.effects = Vec::new();
    }
    Entry { number, at, record }
}
