//! Storage: named operations on SQLite or PostgreSQL. It holds no workflow logic.
//!
//! There is one store. What differs between the databases is behind `db`, and wherever `is_shared` is asked.

mod access_tokens;
mod agenda;
mod backlog;
mod backup;
mod commit;
mod common;
mod config;
mod contacts;
mod copy;
mod db;
mod erase;
mod feed;
mod health;
mod incidents;
mod instances;
pub mod jobs;
mod lineage;
mod listing;
mod migrate;
mod notes;
mod postgres;
mod pruning;
mod removal;
mod seen;
mod shelves;
mod sql;
mod sqlite;
mod usage;
mod versions;
mod writer;
mod writes;

use std::path::Path;

pub use agenda::{Item, LaneKey};
pub use backlog::Backlog;
pub use backup::{StoredTable, backup};
pub use commit::{Commit, Filed};
pub use common::COMMON;
pub use config::{AuditEntry, Edit, Kind};
pub use contacts::{Facts, StoredFact, contact_hash};
pub use copy::copy_to_postgres;
pub use feed::{FeedRow, Mark};
pub use incidents::Incident;
pub use instances::{Handled, Loaded};
pub use lineage::{Lineage, Loss, Place, file_identity, hold_sending};
pub use listing::{Fetched, InstanceFilter, Onward, TaskFilter};
pub use notes::{NoteRecord, StoredNote};
pub use seen::Seen;
pub use sql::{decode, encode};
pub use usage::Usage;
pub use versions::{Activation, Census, NewComponent};
pub use writer::Committed;

use self::{
    db::{Db, Fence},
    sql::sql,
    writer::Writer,
};
use crate::Result;

pub struct Store {
    db: Db,
    writer: Writer,
    footprints: usage::Footprints,
}

impl Store {
    /// Opens PostgreSQL if there is a URL, and otherwise the SQLite file in `data_dir`.
    pub async fn open(data_dir: &Path, database_url: Option<&str>) -> Result<Self> {
        let db = match database_url {
            Some(url) => Db::postgres(url).await?,
            None => {
                copy::refuse_if_copied(data_dir)?;
                Db::sqlite(data_dir).await?
            }
        };
        migrate::migrate(&db).await?;
        Ok(Self { writer: Writer::start(&db)?, db, footprints: Default::default() })
    }

    /// Whether other hosts may be writing too, so that nothing cached can be trusted unchecked.
    pub fn is_shared(&self) -> bool {
        self.db.is_shared()
    }

    pub async fn close(&self) {
        self.db.close().await;
    }

    /// Stores `commit` if nothing it depends on has changed. Returns once that is durable.
    pub async fn commit(&self, commit: Commit) -> Result<Committed> {
        self.writer.commit(commit).await
    }

    /// The database's clock, where it has one of its own.
    pub async fn now(&self) -> Result<Option<stateward_rules::Time>> {
        if !self.is_shared() {
            return Ok(None);
        }
        let row = self.db.row(sql!("SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)")).await?;
        row.map(|row| row.time(0)).transpose()
    }

    pub async fn setting(&self, name: &str) -> Result<Option<String>> {
        self.db.row(sql!("SELECT value FROM @settings WHERE name = ?", name)).await?.map(|row| row.get(0)).transpose()
    }

    /// The setting, which becomes `initial` if nobody has set it.
    pub async fn setting_or(&self, name: &str, initial: &str) -> Result<String> {
        if let Some(value) = self.setting(name).await? {
            return Ok(value);
        }
        self.db
            .write(Fence::None, sql!("INSERT INTO @settings VALUES (?, ?) ON CONFLICT DO NOTHING", name, initial))
            .await?;
        Ok(self.setting(name).await?.unwrap_or_else(|| initial.to_owned()))
    }

    /// False if the setting is no longer `old`.
    pub async fn replace_setting(&self, name: &str, old: &str, new: &str) -> Result<bool> {
        Ok(self
            .db
            .write(Fence::None, sql!("UPDATE @settings SET value = ? WHERE name = ? AND value = ?", new, name, old))
            .await?
            == 1)
    }
}
