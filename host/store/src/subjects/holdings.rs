//! What is a person's own: the parts of their instances, their contacts and their deliveries.

use stateward_base::{Address, Error, Hash, Result};
use stateward_rules::{LinkMessageKind, Time};

use super::{
    person::{Person, Strictness::Strict},
    places::{DELIVERIES, INSTANCE_KEYS, WAITING},
    scan::{Found, KeyPart, ScanCursor, Table},
};
use crate::{
    commit::rows::Doubt,
    deliveries::{DeliveryRecord, removal},
    feed::Erased,
    instances::of,
    lane::LaneKey,
    sql::{Row, decode, sql},
    store::Store,
};

/// The kept deliveries, and then the queued ones. No pattern can see into a body that is stored in
/// base64.
const UNFINISHED: [Table; 2] = [
    Table {
        key: "hook, cause, position",
        condition: "AND cause IS NOT NULL AND status + 0 = 1",
        marker: Some("%\"undecoded\"%"),
        ..DELIVERIES
    },
    Table {
        key: "hook, due_at, position",
        condition: "AND status = 0",
        marker: Some("%\"undecoded\"%"),
        ..DELIVERIES
    },
];
/// An event is open here if its instance has applied one, or has had its history pruned.
const FIRST_EVENTS: Table = WAITING.open_if(
    r#"EXISTS (SELECT 1 FROM @journal j WHERE j.tenant = t.tenant AND j.instance = t.instance
        AND j.is_step = 1 AND j.record LIKE '%"outcome":"applied"%')
    OR (SELECT min(j.number) FROM @journal j
        WHERE j.tenant = t.tenant AND j.instance = t.instance) > 1"#,
);
const CONTACT_KEYS: Table = Table::new("contacts", "contact", &["contact"]);
const HASHES_AT_ONCE: usize = 500;

/// Where an instance stands, and how many of each part it has.
pub struct Parts {
    pub state: String,
    pub status: String,
    pub steps: u64,
    pub effects: u64,
    pub tasks: u64,
    pub waiting: u64,
}

pub struct EffectInDoubt {
    pub id: String,
    /// Its answer may come at any moment.
    pub is_in_flight: bool,
}

/// A queued or kept delivery that may mention a person.
pub struct UnfinishedDelivery {
    pub hook: String,
    pub position: u64,
    pub is_kept: bool,
    pub record: DeliveryRecord,
    pub request: String,
    pub has_instance: bool,
}

impl Store {
    pub async fn parts(&self, address: &Address) -> Result<Option<Parts>> {
        let count = |table: &str, condition: &str| {
            format!(
                "(SELECT count(*) FROM @{table} p
                  WHERE p.tenant = i.tenant AND p.instance = i.instance {condition})"
            )
        };
        let counts = [
            count("journal", "AND is_step = 1"),
            count("effects", ""),
            count("tasks", ""),
            count("waiting", ""),
        ];
        let select = format!(
            "SELECT state, status, {} FROM @instances i",
            counts.join(", ")
        );
        let read = |row: Row| {
            Ok(Parts {
                state: row.get(0)?,
                status: row.get(1)?,
                steps: row.count(2)?,
                effects: row.count(3)?,
                tasks: row.count(4)?,
                waiting: row.count(5)?,
            })
        };
        let row = self.db.row(sql!(select).then(of(address))).await?;
        row.map(read).transpose()
    }

    /// The instance's effect that is deepest in doubt, if any is.
    pub async fn effect_in_doubt(&self, address: &Address) -> Result<Option<EffectInDoubt>> {
        let deepest = format!(
            "AND is_open = 1 AND doubt > {} ORDER BY doubt DESC, number LIMIT 1",
            Doubt::None
        );
        let select = sql!("SELECT id, doubt FROM @effects").then(of(address));
        let read = |row: Row| {
            Ok(EffectInDoubt {
                id: row.get(0)?,
                is_in_flight: row.count(1)? == Doubt::Attempting as u64,
            })
        };
        let row = self.db.row(select.then(sql!(deepest))).await?;
        row.map(read).transpose()
    }

    /// The next of the person's instances that no index has, and where to go on: those whose key is
    /// the value in another spelling, and those that have yet to apply an event, and have one that
    /// names the person. `None` once there are no more.
    pub async fn unindexed_instances(
        &self,
        tenant: &str,
        person: &Person,
        cursor: &ScanCursor,
    ) -> Result<Option<(Vec<Address>, ScanCursor)>> {
        let keys = person.has_other_spellings().then_some(&INSTANCE_KEYS);
        let events = person.is_distinctive().then_some(&FIRST_EVENTS);
        let Some(table) = keys.into_iter().chain(events).nth(cursor.table) else {
            return Ok(None);
        };
        let is_theirs = |row: &Found| match (table.name, &row.texts) {
            ("instances", [Some(key), _]) => person.is(key),
            (_, [_, Some(data)]) => !row.is_open && person.is_in(data, Strict),
            _ => false,
        };
        let (rows, next) = self.scan_for(tenant, person, table, cursor).await?;
        let theirs = rows.into_iter().filter(is_theirs);
        Ok(Some((theirs.filter_map(|row| row.address).collect(), next)))
    }

    /// The keys of the person's contacts, in whatever spelling.
    pub async fn contact_keys(&self, tenant: &str, person: &Person) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        for key in person.keys() {
            keys.extend(self.contact(tenant, key).await?.map(|_| key.to_owned()));
        }
        let mut cursor = ScanCursor::default();
        while person.has_other_spellings() && cursor.table == 0 {
            let (rows, next) = self
                .scan_for(tenant, person, &CONTACT_KEYS, &cursor)
                .await?;
            let found = rows.into_iter().flat_map(|row| row.texts).flatten();
            keys.extend(found.filter(|key| person.is(key)));
            cursor = next;
        }
        keys.sort();
        keys.dedup();
        Ok(keys)
    }

    /// The next page of them, and where to go on. `None` once there are no more.
    pub async fn unfinished_deliveries(
        &self,
        tenant: &str,
        person: &Person,
        cursor: &ScanCursor,
    ) -> Result<Option<(Vec<UnfinishedDelivery>, ScanCursor)>> {
        let Some(table) = UNFINISHED.get(cursor.table) else {
            return Ok(None);
        };
        let read = |row: Found| {
            let ([KeyPart::Text(hook), _, KeyPart::Integer(position)], [Some(record), request]) =
                (&row.key.0[..], row.texts)
            else {
                return Err(Error::internal("an unfinished delivery has no record"));
            };
            Ok(UnfinishedDelivery {
                hook: hook.clone(),
                position: *position as u64,
                is_kept: cursor.table == 0,
                record: decode(&record)?,
                request: request.unwrap_or_default(),
                has_instance: row.address.is_some(),
            })
        };
        let (rows, next) = self.scan_for(tenant, person, table, cursor).await?;
        let deliveries = rows.into_iter().map(read).collect::<Result<_>>()?;
        Ok(Some((deliveries, next)))
    }

    /// Reduces these deliveries to their digests, and withdraws the tasks that were only theirs.
    pub async fn erase_deliveries(&self, tenant: &str, positions: &[u64], now: Time) -> Result<()> {
        if positions.is_empty() {
            return Ok(());
        }
        let which = sql!("WHERE tenant || '' = ? AND position IN", tenant);
        let which = which.list(positions.iter().copied());
        let mut tx = self.begin_shared(tenant).await?;
        let hooks = removal::erase_unfinished(&mut tx, &which).await?;
        tx.commit().await?;
        for hook in hooks {
            self.withdraw_delivery_tasks(tenant, &hook, now).await?;
        }
        Ok(())
    }

    /// Forgets the finished deliveries to these instances. One that found no run has no key left to
    /// be found by, but has its instance's plain hash.
    pub async fn forget_deliveries_to(&self, tenant: &str, instances: &[Hash]) -> Result<()> {
        let mut tx = self.begin_shared(tenant).await?;
        for some in instances.chunks(HASHES_AT_ONCE) {
            let which = sql!("WHERE tenant = ? AND instance IN", tenant).list(some.iter().copied());
            removal::forget_finished(&mut tx, &which).await?;
        }
        tx.commit().await
    }

    /// Whether a parent or a child has yet to hear of an erasure.
    pub async fn has_news_of_erasure(&self, tenant: &str) -> Result<bool> {
        let select = sql!(
            "SELECT 1 FROM @agenda WHERE tenant = ? AND lane = ?
             AND (effect LIKE ? OR effect LIKE ?) LIMIT 1",
            tenant,
            LaneKey::LINKS,
            format!("{}:%", LinkMessageKind::ChildErased),
            format!("{}:%", LinkMessageKind::ParentErased)
        );
        Ok(self.db.row(select).await?.is_some())
    }

    /// Has the feed tell that a person was erased.
    pub async fn announce_subject(&self, tenant: &str, person: &Person, now: Time) -> Result<()> {
        let erased = Erased::Subject {
            pseudonym: hex::encode(self.contact_pseudonym(tenant, person.normal())),
        };
        let mut tx = self.begin_shared(tenant).await?;
        tx.run(self.tell_feed(tenant, None, &erased, now)).await?;
        tx.commit().await
    }
}
