//! Notes, and their earlier versions.

use serde::{Deserialize, Serialize};
use stateward_base::{Error, Result};
use stateward_rules::{Json, Time};

use crate::{
    commit::AuditEntry,
    page::Fetched,
    sql::{Row, Sql, encode, sql},
    store::Store,
};

const VERSIONS_KEPT: u64 = 100;
const SELECT_NOTES: &str =
    "SELECT name, version, record FROM @notes WHERE tenant = ? AND record IS NOT NULL";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteRecord {
    pub value: Json,
    pub by: String,
    pub at: Time,
}

pub struct StoredNote {
    pub name: String,
    pub version: u64,
    pub record: NoteRecord,
}

impl Store {
    pub async fn note(&self, tenant: &str, name: &str) -> Result<Option<StoredNote>> {
        let row = self.db.row(select_latest(tenant, name)).await?;
        row.as_ref().map(read).transpose()
    }

    pub async fn notes(
        &self,
        tenant: &str,
        after: &str,
        limit: u64,
    ) -> Result<Fetched<StoredNote>> {
        let select = sql!(SELECT_NOTES, tenant)
            .then(sql!("AND is_latest = 1 AND name > ? ORDER BY name", after));
        self.page(select, "record", limit, read).await
    }

    /// Newest first.
    pub async fn note_versions(
        &self,
        tenant: &str,
        name: &str,
        before: u64,
        limit: u64,
    ) -> Result<Fetched<StoredNote>> {
        let versions = sql!(
            "AND name = ? AND version < ? ORDER BY version DESC",
            name,
            before
        );
        let select = sql!(SELECT_NOTES, tenant).then(versions);
        self.page(select, "record", limit, read).await
    }

    /// Adds a version, and returns its number. A tenant may have `most` notes. `check` sees the
    /// version that it would follow.
    pub async fn add_note_version(
        &self,
        tenant: &str,
        name: &str,
        record: &NoteRecord,
        most: u64,
        check: impl FnOnce(Option<StoredNote>) -> Result<()>,
        audit: impl FnOnce(u64) -> AuditEntry,
    ) -> Result<u64> {
        let mut tx = self.begin_exclusive(tenant).await?;
        let latest = tx.row(select_latest(tenant, name)).await?;
        check(latest.as_ref().map(read).transpose()?)?;
        let others = "SELECT count(*) FROM @notes
            WHERE tenant = ? AND is_latest = 1 AND record IS NOT NULL AND name <> ?";
        if tx.count(sql!(others, tenant, name)).await? >= most {
            return Err(Error::conflict(format!(
                "the tenant has {most} notes, its limit; delete one first"
            )));
        }
        let retire = "UPDATE @notes SET is_latest = 0
            WHERE tenant = ? AND name = ? AND is_latest = 1 RETURNING version";
        let version = tx.count(sql!(retire, tenant, name)).await? + 1;
        let insert = "INSERT INTO @notes (tenant, name, version, is_latest, record)
            VALUES (?, ?, ?, 1, ?)";
        tx.run(sql!(insert, tenant, name, version, encode(record)))
            .await?;
        let oldest = "DELETE FROM @notes WHERE tenant = ? AND name = ? AND version <= ?";
        let last_dropped = version.saturating_sub(VERSIONS_KEPT);
        tx.run(sql!(oldest, tenant, name, last_dropped)).await?;
        tx.run(audit(version).insert(tenant)).await?;
        tx.commit().await.map(|()| version)
    }

    /// Removes a note with all its versions, if the latest passes `check`. False if there is none.
    pub async fn delete_note(
        &self,
        tenant: &str,
        name: &str,
        check: impl FnOnce(StoredNote) -> Result<()>,
        audit: AuditEntry,
    ) -> Result<bool> {
        let mut tx = self.begin_exclusive(tenant).await?;
        let Some(latest) = tx.row(select_latest(tenant, name)).await? else {
            return Ok(false);
        };
        check(read(&latest)?)?;
        let blank =
            "UPDATE @notes SET record = NULL WHERE tenant = ? AND name = ? AND record IS NOT NULL";
        tx.run(sql!(blank, tenant, name)).await?;
        let earlier = "DELETE FROM @notes WHERE tenant = ? AND name = ? AND is_latest = 0";
        tx.run(sql!(earlier, tenant, name)).await?;
        tx.run(audit.insert(tenant)).await?;
        tx.commit().await.map(|()| true)
    }
}

fn select_latest(tenant: &str, name: &str) -> Sql {
    sql!(SELECT_NOTES, tenant).then(sql!("AND is_latest = 1 AND name = ?", name))
}

fn read(row: &Row) -> Result<StoredNote> {
    Ok(StoredNote {
        name: row.get(0)?,
        version: row.count(1)?,
        record: row.record(2)?,
    })
}
