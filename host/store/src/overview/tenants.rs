//! Which tenants have anything to report, and what their tasks and audit trails add to it.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Result;
use stateward_rules::{Due, Task, Time};

use crate::{
    commit::{AuditEntry, rows::Doubt},
    deliveries::DeliveryStatus::Queued,
    incidents::Incident,
    resources::Kind,
    sql::sql,
    store::Store,
};

const PATHS_AT_ONCE: usize = 500;

impl Store {
    /// All that may have something failing, paused or waiting. Rejected requests count if they came
    /// after `rejected_after`.
    pub async fn tenants_to_survey(
        &self,
        now: Time,
        rejected_after: Time,
    ) -> Result<BTreeSet<String>> {
        let needs_human = Doubt::NeedsHuman;
        let attempting = Doubt::Attempting;
        let select = format!(
            r#"SELECT tenant FROM @agenda WHERE trouble IS NOT NULL GROUP BY tenant
            UNION SELECT tenant FROM @effects WHERE doubt > {attempting} AND doubt = {needs_human}
            UNION SELECT tenant FROM @shelves WHERE status = 'blocked'
                GROUP BY tenant HAVING sum(instances) > 0
            UNION SELECT tenant FROM @deliveries WHERE status = {Queued}
            UNION SELECT tenant FROM @deliveries WHERE cause IS NOT NULL
            UNION SELECT tenant FROM @delivery_counts WHERE outcome = 'rejected' AND last_at > ?
            UNION SELECT tenant FROM @last_calls WHERE failed_at > answered_at
            UNION SELECT tenant FROM @resources WHERE kind = ?
            UNION SELECT tenant FROM @schedules WHERE due_at <= ?
                OR settings LIKE '%"paused":true%' OR progress LIKE '%"refused":[{{%'"#
        );
        let select = sql!(select, rejected_after, Kind::Pause.as_str(), now);
        let mut tenants = BTreeSet::from_iter(self.db.texts(select).await?);
        for (key, due) in self.lanes(None).await? {
            if !matches!(due, Due::At(at) if at > now) {
                tenants.insert(key.tenant.to_string());
            }
        }
        Ok(tenants)
    }

    /// The unfinished task about each of these resources, by path.
    pub async fn incidents_of(
        &self,
        tenant: &str,
        paths: &[String],
    ) -> Result<BTreeMap<String, Task>> {
        let select =
            "SELECT record FROM @tasks WHERE tenant = ? AND is_open + 0 = 1 AND instance IN";
        let subject = |path: &String| Incident::about(tenant, path).subject;
        let mut tasks = BTreeMap::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let select = sql!(select, tenant).list(Vec::from_iter(paths.iter().map(subject)));
            for row in self.db.rows(select).await? {
                let task: Task = row.record(0)?;
                tasks.extend(task.resource.clone().map(|path| (path, task)));
            }
        }
        Ok(tasks)
    }

    /// When the audit trail last named the resource, in real time.
    pub async fn last_changed_at(&self, tenant: &str, path: &str) -> Result<Option<Time>> {
        let select = "SELECT record FROM @audit WHERE tenant = ? AND resource = ?
            ORDER BY position DESC LIMIT 1";
        let row = self.db.row(sql!(select, tenant, path)).await?;
        row.map(|row| Ok(row.record::<AuditEntry>(0)?.at))
            .transpose()
    }
}
