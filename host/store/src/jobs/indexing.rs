//! The job that follows an activation which adds, changes or drops an index: it writes each
//! instance's index entries anew.
//!
//! An instance's first commit under the new version does the same. So one that the job has yet to
//! reach either stays in its place in the index by state, or needs the job no more.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stateward_base::{Address, Error, Hash, Result};
use stateward_rules::{IndexChange, Json};

use super::queue::{Batch, Job, Queue, ROWS_PER_BATCH, Scope};
use crate::{
    commit::entries::{EntriesKey, EntryRow, entries_key, entry_row},
    db::Tx,
    sql::{Row, sql},
    store::Store,
};

/// A batch ends early if arrays give its instances this many entries.
const ENTRIES_PER_BATCH: usize = 5000;

#[derive(Serialize, Deserialize)]
pub struct Indexing {
    generation: u32,
    change: IndexChange,
    /// The last instance that is done.
    after: Place,
}

/// An instance's place in the index by state.
#[derive(Default, Serialize, Deserialize)]
struct Place {
    status: String,
    state: String,
    key: String,
}

/// The members of an instance's record that this job reads.
#[derive(Deserialize)]
struct Contents {
    generation: u32,
    data: Json,
    data_version: u32,
}

impl Indexing {
    pub fn new(generation: u32, change: IndexChange) -> Self {
        Self {
            generation,
            change,
            after: Place::default(),
        }
    }

    async fn next_instances(&self, tx: &mut Tx, queue: &Queue) -> Result<Vec<(Hash, Place)>> {
        let Place { status, state, key } = &self.after;
        let select = sql!("SELECT instance, status, state, key FROM @instances")
            .then(queue.rows())
            .then(sql!(
                "AND (status, state, key) > (?, ?, ?)",
                status,
                state,
                key
            ))
            .then(sql!("ORDER BY status, state, key LIMIT ?", ROWS_PER_BATCH));
        let read = |row: &Row| {
            let place = Place {
                status: row.get(1)?,
                state: row.get(2)?,
                key: row.get(3)?,
            };
            Ok((row.hash(0)?, place))
        };
        tx.rows(select).await?.iter().map(read).collect()
    }
}

impl Job for Indexing {
    const KIND: &'static str = "indexing";

    async fn batch(&mut self, tx: &mut Tx, queue: &Queue) -> Result<Batch> {
        let Scope::Workflow(workflow) = &queue.scope else {
            return Err(Error::internal("an index's job has no workflow"));
        };
        let instances = self.next_instances(tx, queue).await?;
        let locked = lock(tx, &queue.tenant, &instances).await?;
        let mut batch = Batch {
            done: 0,
            is_last: (instances.len() as u64) < ROWS_PER_BATCH,
        };
        let mut cleared = Vec::new();
        let mut added = Vec::new();
        for (hash, place) in instances {
            if added.len() >= ENTRIES_PER_BATCH {
                batch.is_last = false;
                break;
            }
            let stored = locked.get(&hash);
            if let Some(stored) = stored.filter(|stored| stored.generation < self.generation) {
                let address = Address::new(&*queue.tenant, &**workflow, &*place.key);
                let indexes = &self.change.indexes;
                let entries = indexes.entries(&place.key, &stored.data, stored.data_version);
                cleared.push(entries_key(&address));
                added.extend(entries.iter().map(|entry| entry_row(&address, entry)));
                batch.done += 1;
            }
            self.after = place;
        }
        tx.run_for(EntriesKey::DELETE, cleared).await?;
        tx.run_for(EntryRow::INSERT, added).await?;
        Ok(batch)
    }
}

/// Locks in the order that commits use, so that neither a commit nor an erasure comes between.
async fn lock(
    tx: &mut Tx,
    tenant: &str,
    instances: &[(Hash, Place)],
) -> Result<BTreeMap<Hash, Contents>> {
    if instances.is_empty() {
        return Ok(BTreeMap::new());
    }
    let select = "SELECT instance, record FROM @instances WHERE tenant = ? AND instance IN";
    let select = sql!(select, tenant)
        .list(instances.iter().map(|(hash, _)| *hash))
        .then(tx.row_lock("ORDER BY instance FOR UPDATE"));
    let read = |row: &Row| Ok((row.hash(0)?, row.record(1)?));
    tx.rows(select).await?.iter().map(read).collect()
}

impl Store {
    /// The names of the indexes that a job has yet to fill, in one workflow or in any.
    pub(crate) async fn incomplete_indexes(
        &self,
        tenant: &str,
        workflow: Option<&str>,
    ) -> Result<BTreeSet<String>> {
        let select = "SELECT record FROM @jobs WHERE tenant = ? AND kind = ?";
        let select = sql!(select, tenant, Indexing::KIND).when("AND workflow = ?", workflow);
        let mut names = BTreeSet::new();
        for row in self.db.rows(select).await? {
            names.extend(row.record::<Indexing>(0)?.change.incomplete);
        }
        Ok(names)
    }
}
