//! Queued deliveries: storing them, finding the next, and noting what became of each.

use std::{collections::HashMap, sync::Arc};

use stateward_base::{Address, Error, Hash, Result};
use stateward_rules::{Span, Time};

use super::rows::{
    COLUMNS, DeliveryRecord,
    DeliveryStatus::{self, Queued},
    KnownDelivery, NewDelivery, Routed, StoredDelivery,
};
use crate::{
    commit::deliveries::{DeliveryChange, DeliveryWrite},
    lock::TxLock,
    sql::{Row, sql},
    store::Store,
};

/// A lease that is this long is not doubled again.
const LONG_PAUSE: Span = Span::minutes(1);
const DIGESTS_AT_ONCE: usize = 500;

impl Store {
    /// Stores all of `deliveries` in one transaction, and tells of each whether it was stored. One
    /// whose digest is known may not be. `None`, with nothing stored, if the tenant is no longer at
    /// `epoch`, or another host got in the way.
    pub async fn insert_deliveries(
        &self,
        tenant: &Arc<str>,
        epoch: i64,
        hook: &str,
        deliveries: &[&NewDelivery],
    ) -> Result<Option<Vec<bool>>> {
        let rows = deliveries.iter();
        let rows = rows.map(|new| (new.digest, new.values(tenant, hook)));
        let rows = rows.collect();
        let stamp = self.system.random() as i64;
        let write = DeliveryWrite {
            tenant: tenant.clone(),
            stamp,
            change: DeliveryChange::Insert { epoch, rows },
        };
        let stamps = self.writer.deliveries(write).await?;
        let stored = deliveries.iter().map(|new| stamps.contains(&new.stamp));
        Ok(stamps.contains(&stamp).then(|| stored.collect()))
    }

    /// Finishes a delivery or, with the status `Queued`, moves it to another instance's queue. It
    /// changes nothing if the delivery has come again since it was read, or has been erased.
    pub async fn update_delivery(
        &self,
        tenant: &Arc<str>,
        delivery: &StoredDelivery,
        status: DeliveryStatus,
        routed: &Routed,
    ) -> Result<()> {
        let mut row = vec![
            delivery.position.into(),
            delivery.stamp.into(),
            (status as i64).into(),
        ];
        row.extend(routed.columns(tenant, status));
        let stamp = self.system.random() as i64;
        let write = DeliveryWrite {
            tenant: tenant.clone(),
            stamp,
            change: DeliveryChange::Update(row),
        };
        match self.writer.deliveries(write).await?.contains(&stamp) {
            true => Ok(()),
            false => Err(Error::unavailable("another host is changing the delivery")),
        }
    }

    /// What is stored under each of these digests.
    pub async fn known_deliveries(
        &self,
        tenant: &str,
        hook: &str,
        digests: &[Hash],
    ) -> Result<HashMap<Hash, KnownDelivery>> {
        let columns = KnownDelivery::COLUMNS;
        let select = format!(
            "SELECT {columns} FROM @deliveries WHERE tenant = ? AND hook = ? AND digest IN"
        );
        let mut found = HashMap::new();
        for some in digests.chunks(DIGESTS_AT_ONCE) {
            let select = sql!(&*select, tenant, hook).list(some.iter().copied());
            for row in self.db.find(select).await? {
                let known = KnownDelivery::read(&row, 0)?;
                found.insert(known.digest, known);
            }
        }
        Ok(found)
    }

    /// The status of the delivery with this digest and, while it is listed, its record.
    pub async fn delivery_by_digest(
        &self,
        tenant: &str,
        hook: &str,
        digest: Hash,
    ) -> Result<Option<(DeliveryStatus, Option<DeliveryRecord>)>> {
        let select =
            "SELECT status, record FROM @deliveries WHERE tenant = ? AND hook = ? AND digest = ?";
        let select = sql!(select, tenant, hook, digest);
        let read = |row: Row| Ok((DeliveryStatus::read(&row, 0)?, row.optional_record(1)?));
        self.db.find(select).await?.pop().map(read).transpose()
    }

    /// The first of the deliveries that are queued for an instance.
    pub async fn next_delivery(
        &self,
        address: &Address,
    ) -> Result<Option<(StoredDelivery, KnownDelivery)>> {
        let more = KnownDelivery::COLUMNS;
        let select = format!(
            "SELECT {COLUMNS}, {more} FROM @deliveries
             WHERE tenant = ? AND instance = ? AND status = ? ORDER BY position LIMIT 1"
        );
        // As a parameter, the status keeps the planner off the index of all that is queued.
        let select = sql!(select, &address.tenant, address.hash, Queued as i64);
        let read = |row: Row| Ok((StoredDelivery::read(&row)?, KnownDelivery::read(&row, 6)?));
        self.db.find(select).await?.pop().map(read).transpose()
    }

    /// Whether a delivery to the instance with this content has this status.
    pub async fn has_delivery(
        &self,
        address: &Address,
        content: Hash,
        status: DeliveryStatus,
    ) -> Result<bool> {
        let select = format!(
            "SELECT 1 FROM @deliveries
             WHERE tenant = ? AND instance = ? AND status = {status} AND content = ? LIMIT 1"
        );
        let select = sql!(select, &address.tenant, address.hash, content);
        Ok(self.db.row(select).await?.is_some())
    }

    /// The tenant and the name of each hook that has a delivery due. It reads one row for each hook
    /// with any queued, however many they are.
    pub async fn hooks_with_due_deliveries(&self, real_now: Time) -> Result<Vec<(String, String)>> {
        let select = format!(
            "SELECT tenant, hook, due_at FROM @deliveries
             WHERE status = {Queued} AND (tenant, hook, due_at) > (?, ?, ?)
             ORDER BY tenant, hook, due_at LIMIT 1"
        );
        let mut hooks = Vec::new();
        let mut last = (String::new(), String::new());
        loop {
            let next = sql!(&*select, &last.0, &last.1, i64::MAX);
            let Some(row) = self.db.find(next).await?.pop() else {
                return Ok(hooks);
            };
            last = (row.get(0)?, row.get(1)?);
            if row.time(2)? <= real_now {
                hooks.push(last.clone());
            }
        }
    }

    /// Puts off up to `most` of a hook's due deliveries, and returns the instances that they are
    /// queued for. A lease only saves work: an instance takes an id once, whoever brings it.
    pub async fn lease_deliveries(
        &self,
        tenant: &str,
        hook: &str,
        real_now: Time,
        most: u64,
    ) -> Result<Vec<Address>> {
        let mut tx = self.db.begin(TxLock::Shared(tenant)).await?;
        let due = format!(
            "SELECT position FROM @deliveries WHERE tenant = ? AND hook = ? AND status = {Queued}
             AND due_at <= ? ORDER BY due_at LIMIT ?"
        );
        let due = sql!(due, tenant, hook, real_now, most);
        let due = due.then(tx.row_lock("FOR UPDATE SKIP LOCKED"));
        let lease = "UPDATE @deliveries SET due_at = ? + pause,
            pause = CASE WHEN pause < ? THEN 2 * pause ELSE pause END WHERE position IN";
        let lease = sql!(lease, real_now, LONG_PAUSE.millis())
            .subquery(due)
            .then(sql!(format!("RETURNING {COLUMNS}")));
        let rows = tx.rows(lease).await?;
        tx.commit().await?;
        let leased = rows.iter().map(StoredDelivery::read);
        let mut leased = leased.collect::<Result<Vec<_>>>()?;
        leased.sort_by_key(|delivery| delivery.position);
        let mut addresses = Vec::new();
        for address in leased.iter().map(|it| it.record.address(tenant)) {
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        Ok(addresses)
    }
}
