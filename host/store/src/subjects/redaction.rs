//! Goes through the places where a person may be mentioned, and applies each one's remedy.

use std::collections::BTreeSet;

use stateward_base::{Hash, Result, short_hash};
use stateward_rules::{Identity, JournalRecord, Time};

use super::{
    person::{Person, Strictness::Loose},
    places::{PLACES, Place, Redactor, Remedy},
    scan::{Found, ScanCursor, Table},
};
use crate::{
    commit::rows::{DedupOutcome, PriorOutcomeRow, SucceededIn},
    db::Tx,
    deliveries::removal::forget_finished,
    sql::{Sql, decode, sql},
    store::Store,
};

/// One pass for one person.
pub struct Redaction<'a> {
    pub store: &'a Store,
    pub tenant: &'a str,
    pub person: &'a Person,
    /// Instances whose rows are left as they are, and not reported.
    pub spared: &'a BTreeSet<Hash>,
    pub now: Time,
}

/// What became of one page.
pub struct RedactedPage {
    pub redacted: u64,
    pub remaining: Vec<Mention>,
    /// Some of those may be gone in a moment, so the page is worth another look.
    pub is_changing: bool,
    pub next: ScanCursor,
}

/// A row that still mentions the person.
pub struct Mention {
    pub noun: &'static str,
    pub workflow: Option<String>,
    /// Its instance's key or else its own name, without the person. It may be empty.
    pub name: String,
}

enum Outcome {
    Clean,
    Redacted { is_clean: bool },
    Remains,
    Changing,
}

impl Redaction<'_> {
    /// `None` once every place has been through.
    pub async fn page(&self, cursor: &ScanCursor) -> Result<Option<RedactedPage>> {
        let Some(place) = PLACES.get(cursor.table) else {
            return Ok(None);
        };
        let scan = self
            .store
            .scan_for(self.tenant, self.person, &place.table, cursor);
        let (rows, next) = scan.await?;
        let mut page = RedactedPage {
            redacted: 0,
            remaining: Vec::new(),
            is_changing: false,
            next,
        };
        for row in rows {
            if row.instance.is_some_and(|it| self.spared.contains(&it)) {
                continue;
            }
            let outcome = self.treat(place, &row).await?;
            page.redacted += u64::from(matches!(outcome, Outcome::Redacted { .. }));
            page.is_changing |= matches!(outcome, Outcome::Changing);
            if !matches!(
                outcome,
                Outcome::Clean | Outcome::Redacted { is_clean: true }
            ) {
                let key = row.address.as_ref().map(|it| it.key.to_string());
                page.remaining.push(Mention {
                    noun: place.noun,
                    name: self
                        .person
                        .redact_text(&key.unwrap_or_else(|| row.key.name())),
                    workflow: row.address.map(|it| it.workflow.to_string()),
                });
            }
        }
        Ok(Some(page))
    }

    fn is_mentioned(&self, text: &Option<String>) -> bool {
        text.as_ref().is_some_and(|it| self.person.is_in(it, Loose))
    }

    async fn treat(&self, Place { table, remedy, .. }: &Place, row: &Found) -> Result<Outcome> {
        let remedy = if row.is_open { Remedy::Report } else { *remedy };
        let is_mentioned = row.texts.iter().any(|text| self.is_mentioned(text));
        let this = table.row(self.tenant, &row.key);
        let mut tx = match remedy {
            Remedy::Redact(redact) => return self.redact(table, row, redact).await,
            _ if !is_mentioned => return Ok(Outcome::Clean),
            Remedy::Report => return Ok(Outcome::Remains),
            Remedy::Await => return Ok(Outcome::Changing),
            Remedy::Delete | Remedy::Forget => self.store.begin_shared(self.tenant).await?,
        };
        let delete = sql!(format!("DELETE FROM @{}", table.name));
        let changed = match remedy {
            Remedy::Forget => forget_finished(&mut tx, &this).await?,
            _ => tx.run(delete.then(this)).await?,
        };
        tx.commit().await?;
        Ok(match changed {
            0 => Outcome::Changing,
            _ => Outcome::Redacted { is_clean: true },
        })
    }

    async fn redact(
        &self,
        table: &Table,
        row: &Found,
        redact: fn(&Redactor<'_>, &str) -> Option<String>,
    ) -> Result<Outcome> {
        let [Some(old), second] = &row.texts else {
            return Ok(Outcome::Clean);
        };
        let redactor = Redactor {
            store: self.store,
            tenant: self.tenant,
            person: self.person,
        };
        let new = redact(&redactor, old);
        let is_clean = !self.person.is_in(new.as_ref().unwrap_or(old), Loose);
        if new.is_none() && !self.is_mentioned(second) {
            return Ok(if is_clean {
                Outcome::Clean
            } else {
                Outcome::Remains
            });
        }

        let mut tx = self.store.begin_shared(self.tenant).await?;
        let column = table.texts[0];
        let mut update = sql!(
            format!("UPDATE @{} SET {column} = ?", table.name),
            new.as_ref().unwrap_or(old)
        );
        if let Some(dropped) = table.texts.get(1) {
            update = update.then(sql!(format!(", {dropped} = NULL")));
        }
        // A new stamp keeps a worker that has read the row from writing it back.
        let stamp = self.store.system.random() as i64;
        match (table.name, row.instance) {
            ("schedules" | "instances", _) => update = update.then(sql!(", stamp = ?", stamp)),
            ("effects" | "tasks", Some(instance)) => {
                let restamp = sql!("UPDATE @instances SET stamp = ?", stamp);
                tx.run(restamp.then(self.of(instance))).await?;
            }
            ("journal", Some(instance)) => self.key_hashes(&mut tx, instance, old).await?,
            _ => {}
        }
        let unchanged = sql!(format!("AND {column} = ?"), old);
        let update = update
            .then(table.row(self.tenant, &row.key))
            .then(unchanged);
        if tx.run(update).await? == 0 {
            return Ok(Outcome::Changing);
        }
        tx.commit().await?;
        Ok(Outcome::Redacted { is_clean })
    }

    /// An instance knows its event ids and labels by plain hashes. Those of a journal entry that
    /// name the person get keyed ones, by which a repeat is still recognised.
    async fn key_hashes(&self, tx: &mut Tx, instance: Hash, entry: &str) -> Result<()> {
        match decode(entry)? {
            JournalRecord::Step(step) if self.person.is_in_text(&step.event_id, Loose) => {
                let id = short_hash(&[&step.event_id]);
                let this = sql!("AND event = ? AND outcome <> ?", id, DedupOutcome::Queued);
                let this = self.of(instance).then(this);
                self.store.leave_tombstones(tx, this, self.now).await?;
            }
            JournalRecord::Ending { identity, .. }
                if self.person.is_in_text(&identity.label, Loose) =>
            {
                self.key_prior_outcome(tx, instance, &identity).await?;
            }
            _ => {}
        }
        Ok(())
    }

    async fn key_prior_outcome(&self, tx: &mut Tx, instance: Hash, of: &Identity) -> Result<()> {
        let plain = short_hash(&[&of.kind, &of.label]);
        let delete = sql!("DELETE FROM @precedents")
            .then(self.of(instance))
            .then(sql!(
                "AND identity = ? RETURNING succeeded_in, last_succeeded",
                plain
            ));
        let Some(old) = tx.row(delete).await? else {
            return Ok(());
        };
        let keyed = PriorOutcomeRow {
            tenant: self.tenant,
            instance,
            identity: self.store.keyed_id(instance, plain),
            succeeded_in: SucceededIn::read(old.get(0)?),
            last_succeeded: old.count(1)? == 1,
        };
        tx.run_for(PriorOutcomeRow::UPSERT, vec![keyed.values()])
            .await
    }

    fn of(&self, instance: Hash) -> Sql {
        sql!("WHERE tenant = ? AND instance = ?", self.tenant, instance)
    }
}
