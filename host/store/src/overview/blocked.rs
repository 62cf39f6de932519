//! A workflow's blocked instances.

use std::collections::BTreeMap;

use stateward_base::{Address, Result};
use stateward_rules::{Instance, TaskId};

use super::{failure::Failure, waits::Waiting};
use crate::{
    instances::of,
    sql::{Row, sql},
    store::Store,
};

/// How many are looked at to find the first and the last that blocked.
const SAMPLE: u64 = 1000;

impl Store {
    /// By workflow, for those that have any.
    pub async fn blocked(&self, tenant: &str) -> Result<BTreeMap<String, Waiting>> {
        let select = "SELECT workflow, CAST(sum(instances) AS BIGINT) FROM @shelves
            WHERE tenant = ? AND status = 'blocked' GROUP BY workflow HAVING sum(instances) > 0";
        let mut blocked = BTreeMap::new();
        for row in self.db.rows(sql!(select, tenant)).await? {
            let workflow: String = row.get(0)?;
            let tasks = self.blocking_tasks(tenant, &workflow, SAMPLE).await?;
            let first = self.instance_of(tasks.first()).await?;
            let last = self.instance_of(tasks.last()).await?;
            let waiting = Waiting {
                count: row.count(1)?,
                since: first.and_then(|instance| Some(instance.stall?.since)),
                error: last.as_ref().and_then(Failure::of_inbox),
            };
            blocked.insert(workflow, waiting);
        }
        Ok(blocked)
    }

    /// The task of each of up to `most` blocked instances, oldest first.
    pub async fn blocking_tasks(
        &self,
        tenant: &str,
        workflow: &str,
        most: u64,
    ) -> Result<Vec<(TaskId, Address)>> {
        let select = r#"SELECT i.key, (SELECT t.id FROM @tasks t
                WHERE t.tenant = i.tenant AND t.instance = i.instance AND t.is_open + 0 = 1
                AND t.record LIKE '%"anchor":"inbox"%' LIMIT 1)
            FROM (SELECT tenant, instance, key FROM @instances
                  WHERE tenant = ? AND workflow = ? AND status = 'blocked' LIMIT ?) i"#;
        let read = |row: &Row| {
            let address = Address::new(tenant, workflow, row.get::<&str>(0)?);
            let id: Option<String> = row.get(1)?;
            Ok(id.map(|id| (TaskId(id), address)))
        };
        let rows = self.db.rows(sql!(select, tenant, workflow, most)).await?;
        let tasks = rows.iter().filter_map(|row| read(row).transpose());
        let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
        tasks.sort_by(|(one, _), (other, _)| one.cmp(other));
        Ok(tasks)
    }

    async fn instance_of(&self, task: Option<&(TaskId, Address)>) -> Result<Option<Instance>> {
        let Some((_, address)) = task else {
            return Ok(None);
        };
        let select = sql!("SELECT record FROM @instances").then(of(address));
        let row = self.db.row(select).await?;
        row.map(|row| row.record(0)).transpose()
    }
}
