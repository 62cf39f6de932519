//! Every tenant's journal as one sequence, to which nothing is ever added behind a reader.
//!
//! SQLite commits in the order of `position`. PostgreSQL does not, so there the order is by
//! transaction first, and reading stops short of the oldest one that is still open.

use serde::{Deserialize, Serialize};
use stateward_base::{Address, Hash, Result};
use stateward_rules::{JournalRecord, Time};

use crate::{
    sql::{Row, Sql, encode, sql},
    store::Store,
};

/// The `is_step` of an entry whose record is an [`Erased`]. Its `instance` is a random series.
pub(super) const ERASURE: u64 = 2;

/// A place in the feed. The default is before everything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeedPosition {
    /// Zero on SQLite.
    pub transaction: u64,
    pub position: u64,
}

pub struct FeedRow {
    pub position: FeedPosition,
    pub address: Address,
    /// That of its instance, if it has one.
    pub pseudonym: Option<Hash>,
    pub number: u64,
    pub at: Time,
    pub record: FeedRecord,
}

#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum FeedRecord {
    Entry(JournalRecord),
    Erasure(Erased),
}

/// What was erased, by its pseudonym in hexadecimal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Erased {
    Instance { workflow: String, pseudonym: String },
    Contact { pseudonym: String },
    Subject { pseudonym: String },
}

/// An erasure and an incident's entries have no instance.
const COLUMNS_AND_TABLES: &str = "j.position, j.tenant,
    coalesce(i.workflow, ''), coalesce(i.key, ''), j.number, j.at, j.record, j.is_step
    FROM @journal j LEFT JOIN @instances i ON i.tenant = j.tenant AND i.instance = j.instance
    WHERE j.tenant NOT IN (SELECT tenant FROM @tenants WHERE erasing = 1)";

impl Store {
    /// Up to `limit` entries that follow `after`, and a page's bytes. `None` if this database has
    /// never been that far.
    pub async fn feed(&self, after: FeedPosition, limit: u64) -> Result<Option<Vec<FeedRow>>> {
        let select = if self.db.is_postgres() {
            self.by_transaction(after).await?
        } else {
            self.by_position(after).await?
        };
        let Some(select) = select else {
            return Ok(None);
        };
        let read = |row: &Row| self.read_feed_row(row);
        let page = self.page(select, "j.record", limit, read).await?;
        Ok(Some(page.items))
    }

    /// Adds an erasure to the feed, in a series of its own unless one is given.
    pub(crate) fn tell_feed(
        &self,
        tenant: &str,
        series: Option<Hash>,
        erased: &Erased,
        now: Time,
    ) -> Sql {
        let series = series.unwrap_or_else(|| self.system.random_u128().to_be_bytes());
        let insert = "INSERT INTO @journal (tenant, instance, number, at, is_step, record)
            SELECT ?, ?, coalesce(max(number), 0) + 1, ?, ?, ? FROM @journal
            WHERE tenant = ? AND instance = ?";
        let record = encode(erased);
        sql!(insert, tenant, series, now, ERASURE, record, tenant, series)
    }

    /// How many erasures a series has. Each commits with its entry, so no crash loses count.
    pub async fn count_erasures(&self, tenant: &str, series: Hash) -> Result<u64> {
        let select = "SELECT coalesce(max(number), 0) FROM @journal
            WHERE tenant = ? AND instance = ?";
        self.db.count(sql!(select, tenant, series)).await
    }

    async fn by_transaction(&self, after: FeedPosition) -> Result<Option<Sql>> {
        let oldest = "SELECT CAST(CAST(pg_snapshot_xmin(pg_current_snapshot()) AS TEXT) AS BIGINT)";
        let oldest_open = self.db.count(sql!(oldest)).await?;
        let select = format!(
            "SELECT CAST(CAST(j.xid AS TEXT) AS BIGINT), {COLUMNS_AND_TABLES}
             AND (j.xid, j.position) > (CAST(CAST(? AS TEXT) AS xid8), ?)
             AND j.xid < CAST(CAST(? AS TEXT) AS xid8)
             ORDER BY j.xid, j.position"
        );
        let transaction = after.transaction.to_string();
        let select = sql!(select, transaction, after.position, oldest_open.to_string());
        Ok((after.transaction < oldest_open).then_some(select))
    }

    async fn by_position(&self, after: FeedPosition) -> Result<Option<Sql>> {
        let last = sql!("SELECT seq FROM sqlite_sequence WHERE name = 'journal'");
        let last = self.db.count(last).await?;
        let select =
            format!("SELECT 0, {COLUMNS_AND_TABLES} AND j.position > ? ORDER BY j.position");
        let is_reached = after.transaction == 0 && after.position <= last;
        Ok(is_reached.then(|| sql!(select, after.position)))
    }

    fn read_feed_row(&self, row: &Row) -> Result<FeedRow> {
        let address = Address::new(
            row.get::<&str>(2)?,
            row.get::<&str>(3)?,
            row.get::<&str>(4)?,
        );
        Ok(FeedRow {
            position: FeedPosition {
                transaction: row.count(0)?,
                position: row.count(1)?,
            },
            pseudonym: (!address.key.is_empty()).then(|| self.instance_pseudonym(&address)),
            address,
            number: row.count(5)?,
            at: row.time(6)?,
            record: match row.count(8)? {
                ERASURE => FeedRecord::Erasure(row.record(7)?),
                _ => FeedRecord::Entry(row.record(7)?),
            },
        })
    }
}
