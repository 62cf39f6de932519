//! The store itself. Its other operations are in the modules that are named for their subjects.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use stateward_base::{Error, Result, System};
use stateward_rules::Time;

use crate::{
    commit::{Commit, Committed, Writer},
    db::{Db, Tx},
    footprints::Footprints,
    lock::TxLock,
    migrate::migrate,
    simulated::SimulatedDatabase,
    sql::sql,
    sqlite::files::refuse_if_copied,
};

pub struct Store {
    pub(crate) db: Db,
    pub(crate) writer: Writer,
    pub(crate) system: System,
    pub(crate) footprints: Footprints,
    pub(crate) hash_key: OnceLock<[u8; 32]>,
}

impl Store {
    /// Opens PostgreSQL if there is a URL, and otherwise the SQLite file in `data_dir`.
    pub async fn open(data_dir: &Path, database_url: Option<&str>) -> Result<Self> {
        let db = match database_url {
            Some(url) => Db::postgres(url).await?,
            None => {
                refuse_if_copied(data_dir)?;
                Db::sqlite(data_dir).await?
            }
        };
        Self::start(db, System::default()).await
    }

    pub async fn simulated(database: Arc<dyn SimulatedDatabase>, system: System) -> Result<Self> {
        Self::start(Db::Simulated(database), system).await
    }

    async fn start(db: Db, system: System) -> Result<Self> {
        migrate(&db).await?;
        Ok(Self {
            writer: Writer::start(&db, &system)?,
            db,
            system,
            footprints: Footprints::default(),
            hash_key: OnceLock::new(),
        })
    }

    /// The machine that it runs on.
    pub fn system(&self) -> &System {
        &self.system
    }

    /// A random value of this database's own, which its backups and copies share.
    pub async fn salt(&self) -> Result<String> {
        let fresh = format!("{:032x}", self.system.random_u128());
        self.setting_or("salt", &fresh).await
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
    pub async fn now(&self) -> Result<Option<Time>> {
        match &self.db {
            Db::Sqlite(_) => Ok(None),
            Db::Simulated(database) => database.now().await,
            Db::Postgres(_) => {
                let select = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
                let row = self.db.row(sql!(select)).await?;
                row.map(|row| row.time(0)).transpose()
            }
        }
    }

    /// A transaction on a tenant that is not being erased, and will not be before it ends.
    pub(crate) async fn begin_shared(&self, tenant: &str) -> Result<Tx> {
        require_tenant(self.db.begin(TxLock::Shared(tenant)).await?, tenant).await
    }

    /// Like [`Self::begin_shared`], and no other transaction on the tenant overlaps it.
    pub(crate) async fn begin_exclusive(&self, tenant: &str) -> Result<Tx> {
        require_tenant(self.db.begin(TxLock::Exclusive(tenant)).await?, tenant).await
    }
}

async fn require_tenant(mut tx: Tx, tenant: &str) -> Result<Tx> {
    let select = "SELECT epoch FROM @tenants WHERE tenant = ? AND erasing = 0";
    match tx.row(sql!(select, tenant)).await? {
        Some(_) => Ok(tx),
        None => Err(Error::not_found("tenant", tenant)),
    }
}
