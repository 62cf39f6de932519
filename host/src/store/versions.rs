//! Components, the versions that name them, and the transaction that activates one.

use std::collections::{BTreeMap, BTreeSet};

use stateward_rules::Time;

use super::{
    Edit, Kind, Store,
    config::apply,
    db::{Fence, Tx},
    shelves,
    sql::{Row, Sql, sql},
};
use crate::{Error, Result};

pub struct NewComponent<'a> {
    pub wasm: &'a [u8],
    pub definition: &'a str,
}

pub struct StoredVersion {
    pub version: u32,
    pub digest: String,
    pub bytes: u64,
    pub uploaded_at: Time,
}

/// What activating a version writes.
pub struct Activation<'a> {
    pub workflow: &'a str,
    pub version: u32,
    pub digest: &'a str,
    pub now: Time,
    /// `None` if it is stored already.
    pub component: Option<NewComponent<'a>>,
    pub edits: Vec<Edit>,
    /// Live instances in one of these states, or with a higher data version, would be stranded.
    pub gone_states: Vec<&'a str>,
    pub highest_data_version: Option<u32>,
    pub renamed: &'a BTreeMap<String, String>,
    /// Instances in these states, by their new names, are woken to catch up. So are those that are stalled.
    pub disturbed: BTreeSet<String>,
    /// By how many milliseconds `keep_for` grows.
    pub kept_longer: i64,
}

/// Live instances that an activation would strand: (state, data version, count).
pub type Census = Vec<(String, u32, u64)>;

const SELECT_VERSIONS: &str = "SELECT v.version, v.digest, c.size, v.uploaded_at FROM @versions v
    JOIN @components c ON c.digest = v.digest WHERE v.tenant = ? AND v.workflow = ?";

impl Store {
    /// Activates a version unless it would strand instances, which are returned. `None` if the tenant is no longer at `epoch`.
    pub async fn activate(&self, tenant: &str, epoch: i64, activation: Activation<'_>) -> Result<Option<Census>> {
        let Activation { workflow, version, digest, now, .. } = activation;
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else { return Ok(None) };
        let stranded = stranded(&mut tx, tenant, &activation).await?;
        if !stranded.is_empty() {
            return Ok(Some(stranded));
        }
        if let Some(NewComponent { wasm, definition }) = activation.component {
            let insert = "INSERT INTO @components VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            tx.run(sql!(insert, digest, wasm.len() as u64, definition, wasm.to_vec())).await?;
        }
        tx.run(sql!(
            "INSERT INTO @versions VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            tenant,
            workflow,
            version,
            digest,
            now
        ))
        .await?;
        apply(&mut tx, tenant, activation.edits).await?;

        // Each instance renames itself when it is next touched. This keeps lists and counts right until then.
        for (old, new) in activation.renamed {
            let rename =
                sql!("UPDATE @instances SET state = ? WHERE tenant = ? AND workflow = ?", new, tenant, workflow);
            tx.run(rename.then(sql!("AND status IN ('active', 'blocked', 'final') AND state = ?", old))).await?;
            shelves::rename(&mut tx, tenant, workflow, old, new).await?;
        }
        if activation.kept_longer != 0 {
            let keep = "UPDATE @instances SET remove_at = remove_at + ? WHERE tenant = ? AND workflow = ? AND status = 'final'";
            tx.run(sql!(keep, activation.kept_longer, tenant, workflow)).await?;
        }
        let wake = |which: Sql| {
            sql!("INSERT INTO @agenda (tenant, instance, effect, lane, is_real, due_at, awaits_config)")
                .then(sql!(
                    "SELECT tenant, instance, '', ?, 0, ?, 0 FROM @instances WHERE tenant = ? AND workflow = ?",
                    super::LaneKey::wakings_of(workflow),
                    now,
                    tenant,
                    workflow
                ))
                .then(which)
                .then(sql!("ON CONFLICT (tenant, effect, instance) DO UPDATE SET due_at = excluded.due_at"))
        };
        tx.run(wake(sql!("AND status = 'blocked'"))).await?;
        if !activation.disturbed.is_empty() {
            tx.run(wake(sql!("AND status = 'active' AND state IN").list(&activation.disturbed))).await?;
        }
        tx.commit().await.map(|()| Some(Census::new()))
    }

    /// Removes a workflow that has no instances, with its versions. `None` if the tenant is no longer at `epoch`.
    pub async fn delete_workflow(
        &self,
        tenant: &str,
        epoch: i64,
        workflow: &str,
        mut edits: Vec<Edit>,
    ) -> Result<Option<()>> {
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else { return Ok(None) };
        if tx
            .row(sql!("SELECT key FROM @instances WHERE tenant = ? AND workflow = ? LIMIT 1", tenant, workflow))
            .await?
            .is_some()
        {
            return Err(Error::conflict("the workflow still has instances; erase them first"));
        }
        for table in ["versions", "shelves"] {
            tx.run(sql!(format!("DELETE FROM @{table} WHERE tenant = ? AND workflow = ?"), tenant, workflow)).await?;
        }
        edits.push(Edit::Delete(Kind::Workflow, workflow.to_owned()));
        apply(&mut tx, tenant, edits).await?;
        tx.commit().await.map(Some)
    }

    /// Removes the components that no version names, and returns their digests.
    pub async fn delete_unused_components(&self) -> Result<Vec<String>> {
        let mut tx = self.db.begin(Fence::None).await?;
        let rows = tx
            .rows(sql!("DELETE FROM @components WHERE digest NOT IN (SELECT digest FROM @versions) RETURNING digest"))
            .await?;
        tx.commit().await?;
        rows.iter().map(|row| row.get(0)).collect()
    }

    pub async fn versions(&self, tenant: &str, workflow: &str, after: u64, limit: u64) -> Result<Vec<StoredVersion>> {
        let select = sql!(SELECT_VERSIONS, tenant, workflow).then(sql!(
            "AND v.version > ? ORDER BY v.version LIMIT ?",
            after,
            limit
        ));
        self.db.rows(select).await?.iter().map(read_version).collect()
    }

    /// The number that this component has as a version of the workflow, or would get.
    pub async fn version_number(&self, tenant: &str, workflow: &str, digest: &str) -> Result<u32> {
        let select = "SELECT coalesce(max(CASE WHEN digest = ? THEN version END), max(version) + 1, 1) FROM @versions WHERE tenant = ? AND workflow = ?";
        self.db.row(sql!(select, digest, tenant, workflow)).await?.map_or(Ok(1), |row| Ok(row.count(0)? as u32))
    }

    /// A stored component's definition. With `tenant`, only if that tenant has uploaded it.
    pub async fn definition(&self, digest: &str, tenant: Option<&str>) -> Result<Option<String>> {
        let select = sql!("SELECT definition FROM @components c WHERE digest = ?", digest)
            .when("AND EXISTS (SELECT 1 FROM @versions v WHERE v.digest = c.digest AND v.tenant = ?)", tenant);
        self.db.row(select).await?.map(|row| row.get(0)).transpose()
    }

    pub async fn wasm(&self, digest: &str) -> Result<Vec<u8>> {
        self.db
            .row(sql!("SELECT wasm FROM @components WHERE digest = ?", digest))
            .await?
            .ok_or_else(|| Error::not_found("component", digest))?
            .get(0)
    }
}

async fn stranded(tx: &mut Tx, tenant: &str, activation: &Activation<'_>) -> Result<Census> {
    let which = match (activation.gone_states.as_slice(), activation.highest_data_version) {
        ([], None) => return Ok(Census::new()),
        ([], Some(highest)) => sql!("data_version > ?", highest),
        (gone, highest) => sql!("state IN").list(gone.iter().copied()).when("OR data_version > ?", highest),
    };
    let select = sql!(
        "SELECT state, data_version, count(*) FROM @instances WHERE tenant = ? AND workflow = ?",
        tenant,
        activation.workflow
    )
    .then(
        sql!("AND status IN ('active', 'blocked') AND (")
            .then(which)
            .then(sql!(") GROUP BY state, data_version ORDER BY state")),
    );
    tx.rows(select).await?.iter().map(|row| Ok((row.get(0)?, row.count(1)? as u32, row.count(2)?))).collect()
}

fn read_version(row: &Row) -> Result<StoredVersion> {
    Ok(StoredVersion {
        version: row.count(0)? as u32,
        digest: row.get(1)?,
        bytes: row.count(2)?,
        uploaded_at: row.time(3)?,
    })
}
