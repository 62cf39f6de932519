//! Following the links between parents and children, and telling the other side of an erasure.

use std::collections::{BTreeMap, HashMap};

use stateward_base::{Address, Hash, Result};
use stateward_rules::{
    Effect, EffectId, Instance, InstanceStatus, LinkMessage, LinkMessageKind, RunNumber, Time,
};

use crate::{
    commit::rows::{AgendaRow, Subject},
    db::Tx,
    instances::of,
    lane::LaneKey,
    lock::TxLock,
    sql::{Row, Sql, sql},
    store::Store,
};

/// How many instances one statement asks about.
const AT_ONCE: usize = 500;

/// The instance that declared an effect on `host:child`.
pub struct Parent {
    pub address: Address,
    /// Whether that effect is open.
    pub is_waiting: bool,
    /// The run that declared it.
    pub run: RunNumber,
}

impl Store {
    /// An instance's own record, without its events and effects.
    pub async fn instance_record(&self, address: &Address) -> Result<Option<Instance>> {
        let select = sql!("SELECT record FROM @instances").then(of(address));
        let row = self.db.find(select).await?.pop();
        row.map(|row| row.record(0)).transpose()
    }

    /// The instances that declared these effects, as far as they still exist.
    pub async fn parents(
        &self,
        tenant: &str,
        effects: &[&EffectId],
    ) -> Result<BTreeMap<EffectId, Parent>> {
        if effects.is_empty() {
            return Ok(BTreeMap::new());
        }
        let read = |row: &Row| {
            let parent = Parent {
                address: Address::new(tenant, row.get::<&str>(1)?, row.get::<&str>(2)?),
                is_waiting: row.count(3)? == 1,
                run: row.record::<Effect>(5)?.run,
            };
            Ok((EffectId(row.get(0)?), parent))
        };
        let rows = self.db.find(select_parents(tenant, effects)).await?;
        rows.iter().map(read).collect()
    }

    /// The status of each of these instances that exists.
    pub async fn statuses(
        &self,
        tenant: &str,
        instances: &[Hash],
    ) -> Result<HashMap<Hash, InstanceStatus>> {
        let mut statuses = HashMap::new();
        for some in instances.chunks(AT_ONCE) {
            for row in self.db.find(select_statuses(tenant, some)).await? {
                statuses.insert(row.hash(0)?, row.status(1)?);
            }
        }
        Ok(statuses)
    }

    /// Begins the transaction that erases an instance, with a message on the agenda for each of its
    /// parents and children.
    ///
    /// With any of those it locks the tenant, since a message must not outlive an instance that is
    /// erased at the same time.
    pub(crate) async fn begin_erasure(&self, address: &Address, now: Time) -> Result<Tx> {
        let mut tx = self.db.begin(TxLock::Shared(&address.tenant)).await?;
        if erasure_messages(&mut tx, address).await?.is_empty() {
            return Ok(tx);
        }
        tx.commit().await?;
        let mut tx = self.db.begin(TxLock::Exclusive(&address.tenant)).await?;
        let messages = erasure_messages(&mut tx, address).await?;
        let rows = messages.iter().map(|(instance, message)| {
            let subject = message.to_string();
            let row = AgendaRow {
                tenant: &address.tenant,
                instance: *instance,
                subject: Subject::Effect(&subject),
                lane: LaneKey::LINKS,
                is_real: false,
                due_at: now,
                awaits_config: false,
            };
            row.values()
        });
        tx.run_for(AgendaRow::UPSERT, rows.collect()).await?;
        Ok(tx)
    }
}

/// What erasing an instance must tell whom. It locks the instance, so that no link is added.
async fn erasure_messages(tx: &mut Tx, address: &Address) -> Result<Vec<(Hash, LinkMessage)>> {
    let tenant = &address.tenant;
    let select = sql!("SELECT record FROM @instances")
        .then(of(address))
        .then(tx.row_lock("FOR UPDATE"));
    let Some(row) = tx.row(select).await? else {
        return Ok(Vec::new());
    };
    // A record that cannot be read must not keep its instance from being erased.
    let instance: Instance = row.record(0).unwrap_or_default();
    let mut messages = Vec::new();

    // A parent that no longer waits must still forget the key.
    let links = Vec::from_iter(instance.parents.links().iter().map(|link| &link.effect));
    if !links.is_empty() {
        for row in tx.rows(select_parents(tenant, &links)).await? {
            let message = LinkMessage {
                kind: LinkMessageKind::ChildErased,
                effect: EffectId(row.get(0)?),
            };
            messages.push((row.hash(4)?, message));
        }
    }

    let open = sql!("SELECT record FROM @effects")
        .then(of(address))
        .then(sql!("AND is_open = 1"));
    let mut children = BTreeMap::<Hash, Vec<EffectId>>::new();
    for row in tx.rows(open).await? {
        let Ok(effect) = row.record::<Effect>(0) else {
            continue;
        };
        if let Some(child) = effect.child.filter(|_| effect.attempts > 0) {
            let child = Address::new(tenant.clone(), child.workflow, child.key);
            children.entry(child.hash).or_default().push(effect.id);
        }
    }
    for some in Vec::from_iter(children.keys().copied()).chunks(AT_ONCE) {
        for row in tx.rows(select_statuses(tenant, some)).await? {
            let child = row.hash(0)?;
            let kind = LinkMessageKind::ParentErased;
            let effects = children.remove(&child).into_iter().flatten();
            messages.extend(effects.map(|effect| (child, LinkMessage { kind, effect })));
        }
    }
    Ok(messages)
}

fn select_parents(tenant: &str, effects: &[&EffectId]) -> Sql {
    let select = "SELECT e.id, i.workflow, i.key, e.is_open, i.instance, e.record FROM @effects e
                  JOIN @instances i ON i.tenant = e.tenant AND i.instance = e.instance
                  WHERE e.tenant = ? AND e.id IN";
    sql!(select, tenant).list(effects.iter().map(|id| id.0.as_str()))
}

fn select_statuses(tenant: &str, instances: &[Hash]) -> Sql {
    let select = "SELECT instance, status FROM @instances WHERE tenant = ? AND instance IN";
    sql!(select, tenant).list(instances.iter().copied())
}
