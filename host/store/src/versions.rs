//! Components, the versions that name them, and the transaction that activates one.

use stateward_base::{Error, Result};
use stateward_rules::{IndexChange, NameKind, Time};

use crate::{
    activation::Activation,
    config::apply,
    db::Tx,
    deliveries::removal,
    jobs::{CatchUp, Indexing, Queue, Scope},
    lock::TxLock,
    new_version::NewVersion,
    resources::{Edit, Kind},
    shadows,
    sql::{Row, sql},
    state_counts::{self, StateCount},
    store::Store,
};

pub struct StoredVersion {
    pub version: u32,
    pub digest: String,
    pub bytes: u64,
    pub uploaded_at: Time,
}

/// A transaction under a tenant's exclusive lock: none of its commits is in flight. Hold it only
/// for a moment.
pub struct TenantLock {
    pub(crate) tx: Tx,
    tenant: String,
}

const SELECT_VERSIONS: &str = "SELECT v.version, v.digest, c.size, v.uploaded_at FROM @versions v
    JOIN @components c ON c.digest = v.digest WHERE v.tenant = ? AND v.workflow = ?";

impl TenantLock {
    pub async fn is_at(&mut self, epoch: i64) -> Result<bool> {
        let select = sql!(
            "SELECT 1 FROM @tenants WHERE tenant = ? AND epoch = ?",
            &self.tenant,
            epoch
        );
        Ok(self.tx.row(select).await?.is_some())
    }

    pub async fn counts(&mut self, workflow: &str) -> Result<Vec<StateCount>> {
        let select = state_counts::select(&self.tenant, workflow);
        state_counts::read(&self.tx.rows(select).await?)
    }

    pub async fn release(self) -> Result<()> {
        self.tx.commit().await
    }

    /// Activates a version, and leaves to a job whatever grows with the number of instances.
    pub async fn activate(
        mut self,
        activation: Activation<'_>,
        indexes: Option<IndexChange>,
    ) -> Result<()> {
        let Activation {
            workflow,
            version,
            digest,
            now,
            ..
        } = activation;
        let counts = self.counts(workflow).await?;
        let (job, affected) = CatchUp::plan(&activation, &counts);
        let Self { mut tx, tenant } = self;
        let raise = "UPDATE @tenants SET epoch = epoch + 1 WHERE tenant = ?";
        tx.run(sql!(raise, &tenant)).await?;
        let version = NewVersion {
            workflow,
            version,
            digest,
            now,
            component: activation.component,
        };
        version.insert(&mut tx, &tenant, true).await?;
        shadows::remove(&mut tx, &tenant, workflow).await?;
        apply(&mut tx, &tenant, activation.edits).await?;
        for (old, new) in Vec::from_iter(NameKind::State.pairs(activation.renamed)) {
            state_counts::rename(&mut tx, &tenant, workflow, old, new).await?;
        }
        let scope = Scope::Workflow(workflow.to_owned());
        let queue = Queue { tenant, scope };
        if affected > 0 {
            queue.start(&mut tx, job, affected).await?;
        }
        if let Some(change) = indexes {
            let total = counts.iter().map(|count| count.count).sum();
            let job = Indexing::new(activation.generation, change);
            queue.start(&mut tx, job, total).await?;
        }
        tx.commit().await
    }
}

impl Store {
    pub async fn lock_tenant(&self, tenant: &str) -> Result<TenantLock> {
        Ok(TenantLock {
            tx: self.db.begin(TxLock::Exclusive(tenant)).await?,
            tenant: tenant.to_owned(),
        })
    }

    /// Removes a workflow that has no instances, with its versions. False if the tenant is no
    /// longer at `epoch`.
    pub async fn delete_workflow(
        &self,
        tenant: &str,
        epoch: i64,
        workflow: &str,
        mut edits: Vec<Edit>,
    ) -> Result<bool> {
        let Some(mut tx) = self.begin_configuring(tenant, epoch).await? else {
            return Ok(false);
        };
        let any = "SELECT key FROM @instances WHERE tenant = ? AND workflow = ? LIMIT 1";
        if tx.row(sql!(any, tenant, workflow)).await?.is_some() {
            return Err(Error::conflict(
                "the workflow still has instances; erase them first",
            ));
        }
        for table in ["versions", "shelves", "jobs"] {
            let delete = format!("DELETE FROM @{table} WHERE tenant = ? AND workflow = ?");
            tx.run(sql!(delete, tenant, workflow)).await?;
        }
        shadows::remove(&mut tx, tenant, workflow).await?;
        removal::erase_workflow(&mut tx, tenant, workflow).await?;
        edits.push(Edit::Delete(Kind::Workflow, workflow.to_owned()));
        edits.push(Edit::Delete(Kind::Pause, Kind::Workflow.path(workflow)));
        apply(&mut tx, tenant, edits).await?;
        tx.commit().await.map(|()| true)
    }

    /// Removes the components that no version names, and returns their digests.
    pub async fn delete_unused_components(&self) -> Result<Vec<String>> {
        let mut tx = self.db.begin(TxLock::None).await?;
        let delete = "DELETE FROM @components WHERE digest NOT IN (SELECT digest FROM @versions)
            RETURNING digest";
        let rows = tx.rows(sql!(delete)).await?;
        tx.commit().await?;
        rows.iter().map(|row| row.get(0)).collect()
    }

    pub async fn versions(
        &self,
        tenant: &str,
        workflow: &str,
        after: u64,
        limit: u64,
    ) -> Result<Vec<StoredVersion>> {
        let select = sql!(SELECT_VERSIONS, tenant, workflow).then(sql!(
            "AND v.version > ? ORDER BY v.version LIMIT ?",
            after,
            limit
        ));
        self.db
            .rows(select)
            .await?
            .iter()
            .map(read_version)
            .collect()
    }

    /// The number that this component has as a version of the workflow, or would get.
    pub async fn version_number(&self, tenant: &str, workflow: &str, digest: &str) -> Result<u32> {
        let select = "SELECT
            coalesce(max(CASE WHEN digest = ? THEN version END), max(version) + 1, 1)
            FROM @versions WHERE tenant = ? AND workflow = ?";
        let select = sql!(select, digest, tenant, workflow);
        Ok(self.db.count(select).await? as u32)
    }

    pub async fn was_active(&self, tenant: &str, workflow: &str, digest: &str) -> Result<bool> {
        let select = "SELECT 1 FROM @versions
            WHERE tenant = ? AND workflow = ? AND digest = ? AND was_active = 1";
        let select = sql!(select, tenant, workflow, digest);
        Ok(self.db.row(select).await?.is_some())
    }

    /// A stored component's definition. With `tenant`, only if that tenant has uploaded it.
    pub async fn definition(&self, digest: &str, tenant: Option<&str>) -> Result<Option<String>> {
        let select = sql!(
            "SELECT definition FROM @components c WHERE digest = ?",
            digest
        )
        .when(
            "AND EXISTS (SELECT 1 FROM @versions v WHERE v.digest = c.digest AND v.tenant = ?)",
            tenant,
        );
        self.db.row(select).await?.map(|row| row.get(0)).transpose()
    }

    pub async fn wasm(&self, digest: &str) -> Result<Vec<u8>> {
        let select = sql!("SELECT wasm FROM @components WHERE digest = ?", digest);
        let row = self.db.row(select).await?;
        row.ok_or_else(|| Error::not_found("component", digest))?
            .get(0)
    }
}

fn read_version(row: &Row) -> Result<StoredVersion> {
    Ok(StoredVersion {
        version: row.count(0)? as u32,
        digest: row.get(1)?,
        bytes: row.count(2)?,
        uploaded_at: row.time(3)?,
    })
}
