//! Contacts: one row a person, changed under its lock.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stateward_rules::{EffectId, FactKind, Json, Time};

use super::{
    AuditEntry, Store,
    db::Tx,
    erase::IDS_LAST,
    listing::starting_with,
    sql::{encode, sql},
};
use crate::{
    Result,
    address::{Hash, short_hash},
};

/// A contact's facts, by name.
pub type Facts = BTreeMap<String, StoredFact>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFact {
    pub kind: FactKind,
    pub value: Json,
    /// The step or the person that wrote it.
    pub origin: Json,
    pub at: Time,
}

/// One contact, which nobody else can change until this is committed or dropped.
pub struct HeldContact<'a> {
    tx: Tx,
    tenant: &'a str,
    key: &'a str,
    pub facts: Facts,
}

impl Store {
    pub async fn contact(&self, tenant: &str, key: &str) -> Result<Option<Facts>> {
        let select = sql!("SELECT facts FROM @contacts WHERE tenant = ? AND contact = ?", tenant, key);
        self.db.row(select).await?.map(|row| row.record(0)).transpose()
    }

    pub async fn contacts(
        &self,
        tenant: &str,
        prefix: Option<&str>,
        after: &str,
        limit: u64,
    ) -> Result<Vec<(String, Facts)>> {
        let select = sql!("SELECT contact, facts FROM @contacts WHERE tenant = ?", tenant)
            .then(starting_with("contact", prefix, after))
            .then(sql!("ORDER BY contact LIMIT ?", limit));
        self.db.rows(select).await?.iter().map(|row| Ok((row.get(0)?, row.record(1)?))).collect()
    }

    /// A contact that is not there comes with no facts.
    pub async fn hold_contact<'a>(&self, tenant: &'a str, key: &'a str) -> Result<HeldContact<'a>> {
        let mut tx = self.begin_within(tenant, false).await?;
        let hold = "INSERT INTO @contacts AS old VALUES (?, ?, '{}')
            ON CONFLICT (tenant, contact) DO UPDATE SET facts = old.facts RETURNING facts";
        let facts = tx.row(sql!(hold, tenant, key)).await?.map(|row| row.record(0)).transpose()?.unwrap_or_default();
        Ok(HeldContact { tx, tenant, key, facts })
    }

    /// Whether this effect has written to the contact, whatever has become of the fact since.
    pub async fn has_written(&self, tenant: &str, key: &str, effect: &EffectId) -> Result<bool> {
        let select = "SELECT at FROM @receipts WHERE tenant = ? AND instance = ? AND event = ?";
        Ok(self.db.row(sql!(select, tenant, contact_hash(key), short_hash(&[&effect.0]))).await?.is_some())
    }
}

impl HeldContact<'_> {
    /// Records that `effect` writes now. False if it has before: a second write could undo a person's erasure.
    pub async fn admit(&mut self, effect: &EffectId, now: Time) -> Result<bool> {
        let insert = "INSERT INTO @receipts (tenant, instance, event, at, expires_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let receipt = sql!(insert, self.tenant, contact_hash(self.key), short_hash(&[&effect.0]), now, now + IDS_LAST);
        Ok(self.tx.run(receipt).await? == 1)
    }

    /// Stores the facts as they now are. A contact with none is removed.
    pub async fn commit(mut self, audit: Option<AuditEntry>) -> Result<Facts> {
        let change = if self.facts.is_empty() {
            sql!("DELETE FROM @contacts")
        } else {
            sql!("UPDATE @contacts SET facts = ?", encode(&self.facts))
        };
        self.tx.run(change.then(sql!("WHERE tenant = ? AND contact = ?", self.tenant, self.key))).await?;
        if let Some(entry) = audit {
            self.tx.run(entry.insert(self.tenant)).await?;
        }
        self.tx.commit().await.map(|()| self.facts)
    }
}

/// Stands for a contact where its key must not outlive it. No workflow has this name, so no instance has this hash.
pub fn contact_hash(key: &str) -> Hash {
    short_hash(&[stateward_rules::CONTACTS, key])
}
