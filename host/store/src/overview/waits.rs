//! What the agenda and the effects say of one resource. Every count reads an index, and stops at
//! `most`.

use stateward_base::{Address, Result};
use stateward_rules::{Effect, EffectId, Instance, Status, Time};

use super::failure::Failure;
use crate::{
    agenda::Item,
    commit::rows::Subject,
    lane::LaneKey,
    sql::{Row, Sql, sql},
    store::Store,
};

/// Some work that waits.
#[derive(Default)]
pub struct Waiting {
    pub count: u64,
    /// When the oldest of it began to.
    pub since: Option<Time>,
    /// The latest, if any of it has one.
    pub error: Option<Failure>,
}

/// What waits for a failure or a pause of one resource.
#[derive(Default)]
pub struct Troubled {
    pub all: Waiting,
    /// How many of them are neither due nor in flight, and so are not counted with their lane.
    pub resting: u64,
    /// How many wait for a failure, up to [`Self::MANY`].
    pub failed: u64,
}

impl Troubled {
    pub const MANY: u64 = 10;
}

const NEEDING_HUMAN: &str =
    "FROM @effects WHERE tenant = ? AND status = 'needs_human' AND connector <> ''";

impl Store {
    /// The paths of the resources that something waits for.
    pub async fn troubled_resources(&self, tenant: &str) -> Result<Vec<String>> {
        let select = "SELECT trouble FROM @agenda WHERE tenant = ? AND trouble IS NOT NULL";
        self.distinct("trouble", sql!(select, tenant)).await
    }

    pub async fn troubled(
        &self,
        tenant: &str,
        resource: &str,
        now: Time,
        most: u64,
    ) -> Result<Troubled> {
        // The count has no order. PostgreSQL's statistics are from before the outage, and with an
        // order it would sort the whole backlog.
        let count = "SELECT count(*),
            (SELECT min(trouble_since) FROM @agenda WHERE tenant = ? AND trouble = ?),
            count(CASE WHEN is_real = 0 AND due_at > ? THEN 1 END)
            FROM (SELECT is_real, due_at FROM @agenda
                  WHERE tenant = ? AND trouble = ? LIMIT ?) found";
        let count = sql!(count, tenant, resource, now, tenant, resource, most);
        let Some(counts) = self.db.row(count).await? else {
            return Ok(Troubled::default());
        };
        let latest = "SELECT effect, instance FROM @agenda WHERE tenant = ? AND trouble = ?
            AND failed_at IS NOT NULL ORDER BY failed_at DESC LIMIT ?";
        let latest = sql!(latest, tenant, resource, Troubled::MANY);
        let latest = self.db.rows(latest).await?;
        let error = match latest.first() {
            Some(row) => self.failure_of(tenant, row).await?,
            None => None,
        };
        Ok(Troubled {
            all: Waiting {
                error,
                ..counted(&counts)?
            },
            resting: counts.count(2)?,
            failed: latest.len() as u64,
        })
    }

    /// `row` is an item's `effect` and `instance`.
    async fn failure_of(&self, tenant: &str, row: &Row) -> Result<Option<Failure>> {
        if let Subject::Effect(id) = Subject::read(row.get(0)?) {
            let effect = self.effect_with_id(tenant, sql!("?", id)).await?;
            return Ok(effect.as_ref().and_then(Failure::of_effect));
        }
        let select = "SELECT record FROM @instances WHERE tenant = ? AND instance = ?";
        let row = self.db.row(sql!(select, tenant, row.hash(1)?)).await?;
        let instance: Option<Instance> = row.map(|row| row.record(0)).transpose()?;
        Ok(instance.as_ref().and_then(Failure::of_inbox))
    }

    /// Those that wait for `resource` in a backoff of their own, the longest first.
    pub async fn backing_off(
        &self,
        tenant: &str,
        resource: &str,
        now: Time,
        most: u64,
    ) -> Result<Vec<Item>> {
        let select = "SELECT i.workflow, i.key, a.effect
            FROM (SELECT tenant, instance, effect FROM @agenda
                  WHERE tenant = ? AND trouble = ? AND failed_at > 0
                  AND awaits_config = 0 AND is_real + 0 = 0 AND due_at > ?
                  ORDER BY failed_at LIMIT ?) a
            JOIN @instances i ON i.tenant = a.tenant AND i.instance = a.instance";
        let read = |row: &Row| {
            Ok(Item {
                address: Address::new(tenant, row.get::<&str>(0)?, row.get::<&str>(1)?),
                effect: match Subject::read(row.get(2)?) {
                    Subject::Instance => None,
                    Subject::Effect(id) => Some(EffectId(id.to_owned())),
                },
            })
        };
        let select = sql!(select, tenant, resource, now, most);
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// The items of a lane whose time has come.
    pub async fn count_due(&self, key: &LaneKey, now: Time, most: u64) -> Result<Waiting> {
        let rows = "FROM @agenda WHERE tenant = ? AND lane = ? AND is_real = 0 AND due_at <= ?";
        let rows = || sql!(rows, &key.tenant, &key.lane, now);
        // The start of time stands for "at once", after a change of configuration.
        let oldest = sql!("SELECT min(due_at)").then(rows());
        let select = sql!("SELECT count(*),")
            .subquery(oldest.then(sql!("AND due_at > 0")))
            .then(sql!("FROM"))
            .subquery(sql!("SELECT 1").then(rows()).then(sql!("LIMIT ?", most)))
            .then(sql!("found"));
        let row = self.db.row(select).await?;
        row.as_ref().map_or(Ok(Waiting::default()), counted)
    }

    /// How many of a lane's attempts are in flight or have yet to settle, and the effect whose
    /// attempt in flight began last.
    pub async fn in_flight(&self, key: &LaneKey, most: u64) -> Result<(u64, Option<Effect>)> {
        let rows = "FROM @agenda WHERE tenant = ? AND lane = ? AND is_real = 1";
        let rows = || sql!(rows, &key.tenant, &key.lane);
        let count = self.count_up_to(most, rows()).await?;
        let last = sql!("SELECT effect").then(rows());
        let last = last.then(sql!("ORDER BY due_at DESC LIMIT 1"));
        let last = self.effect_with_id(&key.tenant, last).await?;
        Ok((count, last.filter(|it| it.status() == Status::Attempting)))
    }

    /// The connectors with effects in doubt that only a person can resolve.
    pub async fn connectors_needing_human(&self, tenant: &str) -> Result<Vec<String>> {
        let select = sql!("SELECT connector").then(sql!(NEEDING_HUMAN, tenant));
        self.distinct("connector", select).await
    }

    pub async fn needing_human(&self, tenant: &str, connector: &str, most: u64) -> Result<Waiting> {
        let rows = || sql!(NEEDING_HUMAN, tenant).then(sql!("AND connector = ?", connector));
        let at_end = |order: &str| {
            let some = sql!("SELECT id, declared_at").then(rows());
            let id = sql!("SELECT id FROM")
                .subquery(some.then(sql!("LIMIT ?", most)))
                .then(sql!(format!("found ORDER BY declared_at {order} LIMIT 1")));
            self.effect_with_id(tenant, id)
        };
        let oldest = at_end("ASC").await?;
        Ok(Waiting {
            count: self.count_up_to(most, rows()).await?,
            since: oldest.map(|effect| effect.first_due_at.unwrap_or(effect.declared_at)),
            error: at_end("DESC").await?.as_ref().and_then(Failure::of_effect),
        })
    }

    async fn effect_with_id(&self, tenant: &str, id: Sql) -> Result<Option<Effect>> {
        let select = "SELECT record FROM @effects WHERE tenant = ? AND id =";
        let row = self.db.row(sql!(select, tenant).subquery(id)).await?;
        row.map(|row| row.record(0)).transpose()
    }

    /// `rows` is a `FROM` and a `WHERE`.
    pub(super) async fn count_up_to(&self, most: u64, rows: Sql) -> Result<u64> {
        let some = sql!("SELECT 1").then(rows).then(sql!("LIMIT ?", most));
        let count = sql!("SELECT count(*) FROM").subquery(some);
        self.db.count(count.then(sql!("found"))).await
    }

    /// The values of the one `column` that `select` gives. It steps through an index from each to
    /// the next, so the cost does not grow with their rows.
    pub(super) async fn distinct(&self, column: &str, select: Sql) -> Result<Vec<String>> {
        let mut values = Vec::<String>::new();
        loop {
            let last = values.last().map_or("", String::as_str);
            let beyond = format!("AND {column} > ? ORDER BY {column} LIMIT 1");
            match self.db.row(select.clone().then(sql!(beyond, last))).await? {
                Some(row) => values.push(row.get(0)?),
                None => return Ok(values),
            }
        }
    }
}

/// `row` begins with a count and its earliest time.
fn counted(row: &Row) -> Result<Waiting> {
    let since = row.get::<Option<i64>>(1)?;
    Ok(Waiting {
        count: row.count(0)?,
        since: since.map(|millis| Time::from_millis(millis.unsigned_abs())),
        error: None,
    })
}
