//! Finds the instances that have had an event, by its id alone.
//!
//! An index by id would add a scattered write to every step. So this reads all of the tenant's
//! deduplication records, a slice of its instances at a time.

use stateward_base::{Address, Result, short_hash};

use crate::{sql::sql, store::Store};

/// About as many records as one statement reads.
const RECORDS_PER_SLICE: u64 = 100_000;

impl Store {
    /// About how many records [`Self::instances_with_event`] has to read.
    pub async fn event_count(&self, tenant: &str) -> Result<u64> {
        let steps = self.usage(tenant).await?.steps;
        Ok(steps.max(self.instance_count(tenant).await?))
    }

    /// Up to `limit` of them. An id is unique only within its instance.
    pub async fn instances_with_event(
        &self,
        tenant: &str,
        id: &str,
        limit: u64,
    ) -> Result<Vec<Address>> {
        let slices = self.event_count(tenant).await? / RECORDS_PER_SLICE + 1;
        // Hashes are spread evenly, so slices of one width have about as many instances.
        let width = u128::MAX / u128::from(slices);
        let mut found = Vec::new();
        for slice in 0..u128::from(slices) {
            let from = (slice * width).to_be_bytes();
            let until = (slice + 1 < slices.into()).then(|| ((slice + 1) * width).to_be_bytes());
            let select = "SELECT instance FROM @receipts
                WHERE tenant = ? AND event = ? AND answer IS NOT NULL AND instance >= ?";
            let select = sql!(select, tenant, short_hash(&[id]), from)
                .when("AND instance < ?", until)
                .then(sql!("ORDER BY instance LIMIT ?", limit));
            let rows = self.db.rows(select).await?;
            let hashes = rows.iter().map(|row| row.hash(0));
            let hashes = hashes.collect::<Result<Vec<_>>>()?;
            found.extend(self.addresses(tenant, &hashes).await?);
            if found.len() as u64 >= limit {
                break;
            }
        }
        found.truncate(limit as usize);
        Ok(found)
    }
}
