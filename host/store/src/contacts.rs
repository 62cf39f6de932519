//! Contacts: one row a person, changed under its lock.
//!
//! A removal leaves a tombstone among the dedup records: keyed hashes and a [`DecidedAt`]. It does not
//! expire, since there is no bound on how long a write may wait.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stateward_base::{Address, Hash, Result, short_hash};
use stateward_rules::{Effect, EffectId, FactKind, Json, Time};

use crate::{
    commit::AuditEntry,
    db::Tx,
    erase::IDS_LAST,
    feed::Erased,
    instances::{KEYED, of},
    page::{Fetched, starting_with},
    sql::{Sql, encode, sql},
    store::Store,
};

/// A contact's facts, by name.
pub type ContactFacts = BTreeMap<String, StoredFact>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFact {
    pub kind: FactKind,
    pub value: Json,
    /// The step or the person that wrote it.
    pub origin: Json,
    pub at: Time,
}

/// When a change to a contact was decided. Time alone would not order them: a manual clock stands
/// still.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct DecidedAt {
    pub time: Time,
    /// In the journal.
    position: u64,
    /// The effect's number, which orders those of one step.
    effect: u64,
}

/// One contact, which nobody else can change until this is committed or dropped.
pub struct HeldContact<'a> {
    store: &'a Store,
    tx: Tx,
    tenant: &'a str,
    key: &'a str,
    pub facts: ContactFacts,
}

impl Store {
    pub async fn contact(&self, tenant: &str, key: &str) -> Result<Option<ContactFacts>> {
        let select = sql!(
            "SELECT facts FROM @contacts WHERE tenant = ? AND contact = ?",
            tenant,
            key
        );
        self.db
            .row(select)
            .await?
            .map(|row| row.record(0))
            .transpose()
    }

    pub async fn contacts(
        &self,
        tenant: &str,
        prefix: Option<&str>,
        after: &str,
        limit: u64,
    ) -> Result<Fetched<(String, ContactFacts)>> {
        let select = sql!(
            "SELECT contact, facts FROM @contacts WHERE tenant = ?",
            tenant
        )
        .then(starting_with("contact", prefix, after))
        .then(sql!("ORDER BY contact"));
        self.page(select, "facts", limit, |row| {
            Ok((row.get(0)?, row.record(1)?))
        })
        .await
    }

    /// A contact that is not there comes with no facts.
    pub async fn hold_contact<'a>(
        &'a self,
        tenant: &'a str,
        key: &'a str,
    ) -> Result<HeldContact<'a>> {
        let mut tx = self.begin_shared(tenant).await?;
        let hold = "INSERT INTO @contacts AS old (tenant, contact, facts) VALUES (?, ?, '{}')
            ON CONFLICT (tenant, contact) DO UPDATE SET facts = old.facts RETURNING facts";
        let row = tx.row(sql!(hold, tenant, key)).await?;
        let facts = row.map_or_else(|| Ok(ContactFacts::new()), |row| row.record(0))?;
        Ok(HeldContact {
            store: self,
            tx,
            tenant,
            key,
            facts,
        })
    }

    /// Whether this effect has written to the contact, whatever has become of the fact since.
    pub async fn has_written(&self, tenant: &str, key: &str, effect: &EffectId) -> Result<bool> {
        let select = self.select_answer(&contact_address(tenant, key), &effect.0);
        Ok(self.db.row(select).await?.is_some())
    }
}

impl HeldContact<'_> {
    /// Records that `effect` writes now. False if it has before: a second write could undo a
    /// person's erasure.
    pub async fn admit(&mut self, effect: &EffectId, now: Time) -> Result<bool> {
        let address = contact_address(self.tenant, self.key);
        let written = self.store.select_answer(&address, &effect.0);
        if self.tx.row(written).await?.is_some() {
            return Ok(false);
        }
        let insert = "INSERT INTO @receipts (tenant, instance, event, at, expires_at, outcome)
            VALUES (?, ?, ?, ?, ?, ?)";
        let contact = self.pseudonym();
        let id = self.store.keyed_id(contact, short_hash(&[&effect.0]));
        let insert = sql!(insert, self.tenant, contact, id, now, now + IDS_LAST, KEYED);
        self.tx.run(insert).await.map(|_| true)
    }

    /// When the step that declared `effect` was decided.
    pub async fn decision_of(&mut self, address: &Address, effect: &Effect) -> Result<DecidedAt> {
        let select = sql!("SELECT position FROM @journal")
            .then(of(address))
            .then(sql!("AND number = ?", effect.step));
        // A step that has been pruned is older than any that has not.
        let position = self.tx.count(select).await?;
        Ok(DecidedAt {
            time: effect.declared_at,
            position,
            effect: effect.number,
        })
    }

    /// A person's decision at `time`, which follows every step so far.
    pub async fn decision_now(&mut self, time: Time) -> Result<DecidedAt> {
        let last = sql!("SELECT coalesce(max(position), 0) FROM @journal");
        Ok(DecidedAt {
            time,
            position: self.tx.count(last).await?,
            effect: u64::MAX,
        })
    }

    /// When the fact was removed or the contact erased, if that was decided after `decided`.
    pub async fn removed_after(&mut self, name: &str, decided: DecidedAt) -> Result<Option<Time>> {
        let select = sql!("SELECT answer FROM @receipts")
            .then(self.tombstones())
            .then(sql!("AND event IN"))
            .list([tombstone(None), tombstone(Some(name))]);
        let rows = self.tx.rows(select).await?;
        let removals = rows.iter().map(|row| row.record(0));
        let removals: Vec<DecidedAt> = removals.collect::<Result<_>>()?;
        Ok(removals
            .into_iter()
            .find(|removal| *removal > decided)
            .map(|removal| removal.time))
    }

    /// Removes a fact, also from the writes that were decided earlier and still wait.
    pub async fn remove(&mut self, name: &str, decided: DecidedAt) -> Result<()> {
        self.facts.remove(name);
        self.leave_tombstone(Some(name), decided).await
    }

    /// The same for all facts. Their own tombstones go too, which would tell what names they had.
    pub async fn erase(&mut self, decided: DecidedAt) -> Result<()> {
        self.facts.clear();
        self.tx
            .run(sql!("DELETE FROM @receipts").then(self.tombstones()))
            .await?;
        self.leave_tombstone(None, decided).await
    }

    /// Has the feed tell that the contact was erased.
    pub async fn announce_erasure(&mut self, now: Time) -> Result<()> {
        let erased = Erased::Contact {
            pseudonym: hex::encode(self.pseudonym()),
        };
        let insert = self.store.tell_feed(self.tenant, None, &erased, now);
        self.tx.run(insert).await.map(drop)
    }

    pub fn pseudonym(&self) -> Hash {
        self.store.contact_pseudonym(self.tenant, self.key)
    }

    fn tombstones(&self) -> Sql {
        sql!(
            "WHERE tenant = ? AND instance = ? AND expires_at IS NULL",
            self.tenant,
            self.pseudonym()
        )
    }

    async fn leave_tombstone(&mut self, fact: Option<&str>, decided: DecidedAt) -> Result<()> {
        let upsert = "INSERT INTO @receipts (tenant, instance, event, at, answer)
            VALUES (?, ?, ?, ?, ?) ON CONFLICT (tenant, instance, event) DO UPDATE
            SET at = excluded.at, answer = excluded.answer";
        let upsert = sql!(
            upsert,
            self.tenant,
            self.pseudonym(),
            tombstone(fact),
            decided.time,
            encode(&decided)
        );
        self.tx.run(upsert).await.map(drop)
    }

    /// Stores the facts as they now are. A contact with none is removed.
    pub async fn commit(mut self, audit: Option<AuditEntry>) -> Result<ContactFacts> {
        let change = if self.facts.is_empty() {
            sql!("DELETE FROM @contacts")
        } else {
            sql!("UPDATE @contacts SET facts = ?", encode(&self.facts))
        };
        let this = sql!("WHERE tenant = ? AND contact = ?", self.tenant, self.key);
        self.tx.run(change.then(this)).await?;
        if let Some(entry) = audit {
            self.tx.run(entry.insert(self.tenant)).await?;
        }
        self.tx.commit().await.map(|()| self.facts)
    }
}

/// The key of a fact's tombstone, or of the whole contact's. That of an effect's dedup record is a
/// hash of one part, not two.
fn tombstone(fact: Option<&str>) -> Hash {
    short_hash(&["removed", fact.unwrap_or_default()])
}

/// Where a contact's dedup records are. No workflow has this name, so no instance has this address.
fn contact_address(tenant: &str, key: &str) -> Address {
    Address::new(tenant, stateward_rules::CONTACTS, key)
}

/// The unkeyed hash of that address.
pub fn contact_hash(key: &str) -> Hash {
    short_hash(&[stateward_rules::CONTACTS, key])
}
