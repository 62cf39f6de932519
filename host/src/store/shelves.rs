//! Counts of instances by state and status. Whatever moves an instance moves its count in the same transaction.

use std::collections::BTreeMap;

use super::{
    Store,
    db::Tx,
    sql::{Row, Value, row, sql},
    writes::Write,
};
use crate::Result;

/// The shard of changes that no writer makes.
const ASIDE: i64 = -1;

/// A tenant, workflow, status and state.
pub(super) type Shelf = [String; 4];

/// How many instances each shelf gains or loses.
#[derive(Default)]
pub(super) struct Moves(BTreeMap<Shelf, i64>);

impl Moves {
    pub fn add(&mut self, shelf: Shelf, instances: i64) {
        *self.0.entry(shelf).or_default() += instances;
    }

    pub fn rows(self, shard: i64) -> Vec<Vec<Value>> {
        let changed = self.0.into_iter().filter(|(_, instances)| *instances != 0);
        changed
            .map(|([tenant, workflow, status, state], by)| row![tenant, workflow, status, state, shard, by])
            .collect()
    }

    async fn store(self, tx: &mut Tx) -> Result<()> {
        tx.run_for(Write::Count.statement(), self.rows(ASIDE)).await
    }
}

/// Takes instances off their shelves. Each row begins with the columns of a [`Shelf`].
pub(super) async fn uncount(tx: &mut Tx, removed: &[Row]) -> Result<()> {
    let mut moves = Moves::default();
    for row in removed {
        moves.add([row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?], -1);
    }
    moves.store(tx).await
}

pub(super) async fn rename(tx: &mut Tx, tenant: &str, workflow: &str, old: &str, new: &str) -> Result<()> {
    let empty = "DELETE FROM @shelves WHERE tenant = ? AND workflow = ? AND state = ? RETURNING status, instances";
    let mut moves = Moves::default();
    for row in tx.rows(sql!(empty, tenant, workflow, old)).await? {
        moves.add([tenant, workflow, row.get(0)?, new].map(String::from), row.get(1)?);
    }
    moves.store(tx).await
}

impl Store {
    /// The state, status and count of each shelf that is not empty.
    pub async fn counts(&self, tenant: &str, workflow: &str) -> Result<Vec<(String, String, u64)>> {
        let select = "SELECT state, status, CAST(sum(instances) AS BIGINT) FROM @shelves
            WHERE tenant = ? AND workflow = ? GROUP BY state, status HAVING sum(instances) <> 0 ORDER BY state, status";
        let rows = self.db.rows(sql!(select, tenant, workflow)).await?;
        rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?, row.count(2)?))).collect()
    }
}
