//! What notifications need: the tasks that may have news, what has been told of each, and the
//! messages that were sent.

use std::collections::BTreeMap;

use stateward_base::{Address, Result};
use stateward_rules::{Effect, Task, TaskId, Time};

use crate::{
    instances::read_task,
    lock::{COMMON, TxLock},
    page::{Fetched, starting_with},
    resources::{Edit, Kind},
    sql::{PerRow, Row, Sql, sql},
    store::Store,
};

/// The condition of the index `tasks_to_notify`.
const IS_INDEXED: &str = "t.is_open = 1 AND t.notify_at >= 0";
/// A literal, since a partial index is used only for one.
const NOTIFYING: &str = "SELECT DISTINCT tenant FROM @resources WHERE kind = 'notification'";
const SELECT_OPEN: &str =
    "SELECT coalesce(i.workflow, ''), coalesce(i.key, ''), t.record, t.stamp, t.notified, t.notify_at
    FROM @tasks t
    LEFT JOIN @instances i ON i.tenant = t.tenant AND i.instance = t.instance WHERE t.tenant = ?";
const SAVE: PerRow = PerRow(
    "UPDATE @tasks SET stamp = $3, notified = $4, notify_at = $5 {from}
    WHERE tenant = $1 AND id = $2",
);

/// An unfinished task.
pub struct OpenTask {
    pub address: Address,
    pub task: Task,
    /// Those of the effect that it is about.
    pub kind: Option<String>,
    pub connector: Option<String>,
    pub stamp: i64,
    pub notified: Option<String>,
    /// Until this time, `notified` is up to date.
    pub notify_at: Time,
}

/// What to store for a task, unless it has changed since it had this stamp.
pub struct Swept {
    pub task: TaskId,
    pub stamp: i64,
    pub notified: String,
    /// When it is next due, unless it changes first.
    pub next: Option<Time>,
}

/// The instances of one workflow whose keys begin alike.
#[derive(Clone, Copy)]
pub struct Outboxes<'a> {
    pub tenant: &'a str,
    pub workflow: &'a str,
    pub prefix: &'a str,
}

/// The place of an effect among those of [`Outboxes`]: when it was declared, its number and its id.
pub type MessagePlace = (Time, u64, String);

impl Store {
    /// The tenants that have notifications, and a task that is due for them.
    pub async fn tenants_to_notify(&self, now: Time) -> Result<Vec<String>> {
        let select = format!(
            "SELECT n.tenant FROM ({NOTIFYING}) n WHERE EXISTS (SELECT 1 FROM @tasks t
             WHERE t.tenant = n.tenant AND {IS_INDEXED} AND t.notify_at <= ?)"
        );
        self.db.texts(sql!(select, now)).await
    }

    pub async fn tasks_to_notify(
        &self,
        tenant: &str,
        now: Time,
        limit: u64,
    ) -> Result<Fetched<OpenTask>> {
        let due = format!("AND {IS_INDEXED} AND t.notify_at <= ? ORDER BY t.notify_at, t.id");
        let select = sql!(SELECT_OPEN, tenant).then(sql!(due, now));
        let read = |row: &Row| read_open(tenant, row);
        let mut page = self.page(select, "t.record", limit, read).await?;
        self.add_effects(tenant, &mut page.items).await?;
        Ok(page)
    }

    /// Those of `ids` that are unfinished.
    pub async fn open_tasks(&self, tenant: &str, ids: &[&TaskId]) -> Result<Vec<OpenTask>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let select = sql!(SELECT_OPEN, tenant).then(sql!("AND t.is_open + 0 = 1 AND t.id IN"));
        let rows = self
            .db
            .rows(select.list(ids.iter().map(|id| &id.0)))
            .await?;
        let tasks = rows.iter().map(|row| read_open(tenant, row));
        let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
        self.add_effects(tenant, &mut tasks).await?;
        Ok(tasks)
    }

    /// Returns the new stamp of each that was stored. None is, if the tenant has left `epoch`.
    pub async fn save_notified(
        &self,
        tenant: &str,
        epoch: i64,
        swept: Vec<Swept>,
    ) -> Result<BTreeMap<TaskId, i64>> {
        let mut saved = BTreeMap::new();
        if swept.is_empty() {
            return Ok(saved);
        }
        let mut tx = self.db.begin(TxLock::Shared(tenant)).await?;
        let is_current = "AND EXISTS (SELECT 1 FROM @tenants WHERE tenant = ? AND epoch = ?)";
        // Waiting for a task that a commit is changing could end in a deadlock.
        let free = sql!(
            "SELECT id, stamp FROM @tasks WHERE tenant = ? AND id IN",
            tenant
        )
        .list(swept.iter().map(|it| &it.task.0))
        .then(sql!(is_current, tenant, epoch))
        .then(tx.row_lock("FOR UPDATE SKIP LOCKED"));
        let mut stamps = BTreeMap::<String, i64>::new();
        for row in tx.rows(free).await? {
            stamps.insert(row.get(0)?, row.get(1)?);
        }
        let mut rows = Vec::new();
        for it in swept
            .into_iter()
            .filter(|it| stamps.get(&it.task.0) == Some(&it.stamp))
        {
            let stamp = it.stamp + 1;
            let next = it.next.unwrap_or(Time::MAX);
            let id = it.task.0.as_str();
            rows.push(vec![
                tenant.into(),
                id.into(),
                stamp.into(),
                it.notified.into(),
                next.into(),
            ]);
            saved.insert(it.task, stamp);
        }
        tx.run_for(SAVE, rows).await?;
        tx.commit().await.map(|()| saved)
    }

    /// The keys of those that are not final.
    pub async fn live_outboxes(&self, outboxes: Outboxes<'_>) -> Result<Vec<String>> {
        let select = sql!("SELECT i.key FROM @instances i").then(outboxes.condition());
        self.db
            .texts(select.then(sql!("AND i.status = 'active'")))
            .await
    }

    /// Their effects with their keys, newest first.
    pub async fn messages(
        &self,
        outboxes: Outboxes<'_>,
        before: Option<MessagePlace>,
        limit: u64,
    ) -> Result<Vec<(String, Effect)>> {
        let mut select = sql!("SELECT i.key, e.record").then(outboxes.effects());
        if let Some((at, number, id)) = before {
            let earlier = "AND (e.declared_at, e.number, e.id) < (?, ?, ?)";
            select = select.then(sql!(earlier, at, number, id));
        }
        let order = "ORDER BY e.declared_at DESC, e.number DESC, e.id DESC LIMIT ?";
        self.keyed_effects(select.then(sql!(order, limit))).await
    }

    /// Of each whose last effect to succeed or fail has failed, that effect.
    pub async fn last_failures(
        &self,
        outboxes: Outboxes<'_>,
        limit: u64,
    ) -> Result<Vec<(String, Effect)>> {
        let ranked = "SELECT i.key, e.record, e.status,
            row_number() OVER (PARTITION BY i.key ORDER BY e.number DESC) AS place";
        let ranked = sql!(ranked)
            .then(outboxes.effects())
            .then(sql!("AND e.status || '' IN ('succeeded', 'failed')"));
        let last = "ranked WHERE place = 1 AND status = 'failed' ORDER BY key LIMIT ?";
        let select = sql!("SELECT key, record FROM").subquery(ranked);
        self.keyed_effects(select.then(sql!(last, limit))).await
    }

    async fn keyed_effects(&self, select: Sql) -> Result<Vec<(String, Effect)>> {
        let rows = self.db.rows(select).await?;
        let read = |row: &Row| Ok((row.get(0)?, row.record(1)?));
        rows.iter().map(read).collect()
    }

    async fn add_effects(&self, tenant: &str, tasks: &mut [OpenTask]) -> Result<()> {
        let effects = tasks.iter().filter_map(|open| open.task.effect.as_ref());
        let ids = Vec::from_iter(effects.map(|id| id.0.as_str()));
        if ids.is_empty() {
            return Ok(());
        }
        let select = "SELECT id, kind, connector FROM @effects WHERE tenant = ? AND id IN";
        let rows = self.db.rows(sql!(select, tenant).list(ids)).await?;
        let mut by_id = BTreeMap::new();
        for row in &rows {
            by_id.insert(row.get::<&str>(0)?, row);
        }
        for open in tasks {
            if let Some(row) = open.task.effect.as_ref().and_then(|id| by_id.get(&*id.0)) {
                open.kind = Some(row.get(1)?);
                open.connector = Some(row.get(2)?);
            }
        }
        Ok(())
    }
}

impl Outboxes<'_> {
    fn condition(self) -> Sql {
        let own = "WHERE i.tenant = ? AND i.workflow = ?";
        sql!(own, self.tenant, self.workflow).then(starting_with("i.key", Some(self.prefix), ""))
    }

    /// `CROSS JOIN` has SQLite begin with the few instances, and not with the tenant's effects.
    fn effects(self) -> Sql {
        sql!("FROM @instances i CROSS JOIN @effects e")
            .then(self.condition())
            .then(sql!("AND e.tenant = i.tenant AND e.instance = i.instance"))
    }
}

fn read_open(tenant: &str, row: &Row) -> Result<OpenTask> {
    let (address, task) = read_task(tenant, row)?;
    Ok(OpenTask {
        address,
        task,
        kind: None,
        connector: None,
        stamp: row.get(3)?,
        notified: row.get(4)?,
        notify_at: row.time(5)?,
    })
}

/// Makes the tenant's tasks due again, if `edits` may change who is to be told of them. Without
/// notifications they have all stayed due, and it finds none.
pub(super) fn reconsider(tenant: &str, edits: &[Edit]) -> Option<Sql> {
    let matters = |edit: &Edit| match edit {
        Edit::Put(kind, ..) => matches!(kind, Kind::Notification | Kind::Person | Kind::Connector),
        Edit::Delete(kind, _) => matches!(kind, Kind::Person | Kind::Token | Kind::Connector),
        Edit::Limits(_) | Edit::Audit(_) => false,
    };
    let update =
        format!("UPDATE @tasks AS t SET notify_at = 0 WHERE t.notify_at > 0 AND {IS_INDEXED}");
    let own = Some(tenant).filter(|tenant| *tenant != COMMON);
    (edits.iter().any(matters)).then(|| sql!(update).when("AND t.tenant = ?", own))
}

/// The first time at which any task is due for a notification.
pub(super) fn first_due() -> String {
    format!(
        "SELECT min((SELECT min(t.notify_at) FROM @tasks t WHERE t.tenant = n.tenant AND {IS_INDEXED}))
         FROM ({NOTIFYING}) n"
    )
}
