//! Finds the instances that are about a person, in all of a tenant's workflows.

use std::collections::BTreeSet;

use stateward_base::{Address, Hash, Result};
use stateward_rules::{IndexValue, SUBJECTS, normal_text};

use crate::{
    commit::entries::field,
    sql::{Row, sql},
    store::Store,
};

/// Few enough for the parameters of one statement.
const HASHES_AT_ONCE: usize = 1000;

impl Store {
    /// Those whose subjects hold `value`, and those of `workflows` whose key it is, by their
    /// hashes. Fewer than `limit` means that there are no more.
    pub async fn instances_about(
        &self,
        tenant: &str,
        workflows: &[&str],
        value: &str,
        mut after: Option<Hash>,
        limit: u64,
    ) -> Result<Vec<Address>> {
        let normal = normal_text(value);
        let keyed = workflows.iter().flat_map(|&workflow| {
            [value, &normal].map(|key| Address::new(tenant, workflow, key).hash)
        });
        let keyed = BTreeSet::from_iter(keyed);
        let mut found = Vec::new();
        // An instance may be erased between two reads, which must not end the list early.
        while (found.len() as u64) < limit {
            let mut hashes = self.subject_entries(tenant, value, after, limit).await?;
            let horizon = hashes.last().copied();
            let horizon = horizon.filter(|_| hashes.len() as u64 == limit);
            let is_within = |hash: &&Hash| {
                Some(**hash) > after && horizon.is_none_or(|horizon| **hash <= horizon)
            };
            hashes.extend(keyed.iter().filter(is_within));
            found.extend(self.addresses(tenant, &Vec::from_iter(hashes)).await?);
            if horizon.is_none() {
                break;
            }
            after = horizon;
        }
        found.truncate(limit as usize);
        Ok(found)
    }

    /// Whether [`Self::instances_about`] may miss some, until a job is done.
    pub async fn is_indexing_subjects(&self, tenant: &str) -> Result<bool> {
        let incomplete = self.incomplete_indexes(tenant, None).await?;
        Ok(incomplete.contains(SUBJECTS))
    }

    async fn subject_entries(
        &self,
        tenant: &str,
        value: &str,
        after: Option<Hash>,
        limit: u64,
    ) -> Result<BTreeSet<Hash>> {
        let Some(value) = IndexValue::of_text(value).map(|value| value.concealed()) else {
            return Ok(BTreeSet::new());
        };
        let select = "SELECT instance FROM @index_entries WHERE key <> ''
            AND tenant = ? AND field = ? AND value = ? AND key > ? ORDER BY key LIMIT ?";
        let after = after.map(hex::encode).unwrap_or_default();
        let subjects = field("", SUBJECTS);
        let select = sql!(select, tenant, subjects, value.as_str(), after, limit);
        let rows = self.db.rows(select).await?;
        rows.iter().map(|row| row.hash(0)).collect()
    }

    /// Of the instances that exist. `hashes` are sorted, and so are the addresses.
    pub(super) async fn addresses(&self, tenant: &str, hashes: &[Hash]) -> Result<Vec<Address>> {
        let read = |row: &Row| {
            Ok(Address::new(
                tenant,
                row.get::<&str>(0)?,
                row.get::<&str>(1)?,
            ))
        };
        let mut addresses = Vec::new();
        for hashes in hashes.chunks(HASHES_AT_ONCE) {
            let select = "SELECT workflow, key FROM @instances WHERE tenant = ? AND instance IN";
            let select = sql!(select, tenant).list(hashes.iter().copied());
            let rows = self.db.rows(select.then(sql!("ORDER BY instance"))).await?;
            addresses.extend(rows.iter().map(read).collect::<Result<Vec<_>>>()?);
        }
        Ok(addresses)
    }
}
