//! Brings a database up to this version's format, or refuses one that is newer.
//!
//! It all happens in one transaction under one lock, so hosts may start together, also behind a pooler.

use stateward_rules::json;

use super::{
    db::{Db, Fence, Tx},
    sql::sql,
};
use crate::{Error, Result};

/// Each migration for SQLite and for PostgreSQL. A released one is never edited.
const MIGRATIONS: &[(&str, &str)] = &[
    (
        include_str!("../../../migrations/sqlite/0001_initial.sql"),
        include_str!("../../../migrations/postgres/0001_initial.sql"),
    ),
    (
        concat!(
            include_str!("../../../migrations/sqlite/0002_fence.sql"),
            include_str!("../../../migrations/sqlite/0002_lanes.sql"),
            include_str!("../../../migrations/sqlite/0002_jobs.sql"),
        ),
        concat!(
            include_str!("../../../migrations/postgres/0002_fence.sql"),
            include_str!("../../../migrations/postgres/0002_lanes.sql"),
            include_str!("../../../migrations/postgres/0002_jobs.sql"),
        ),
    ),
];

pub async fn migrate(db: &Db) -> Result<()> {
    let mut tx = db.begin(Fence::Schema).await?;
    migrate_within(&mut tx, db.is_shared()).await?;
    tx.commit().await
}

/// `tx` must have been begun with [`Fence::Schema`].
pub async fn migrate_within(tx: &mut Tx, is_postgres: bool) -> Result<()> {
    // Asked first, since even `IF NOT EXISTS` needs the right to create schemas.
    if is_postgres && tx.row(sql!("SELECT 1 FROM pg_namespace WHERE nspname = 'stateward'")).await?.is_none() {
        tx.script("CREATE SCHEMA stateward").await?;
    }
    tx.run(sql!("CREATE TABLE IF NOT EXISTS @migrations (version BIGINT PRIMARY KEY, checksum TEXT NOT NULL)")).await?;
    let applied = tx.rows(sql!("SELECT version, checksum FROM @migrations ORDER BY version")).await?;
    let format = applied.last().map_or(Ok(0), |last| last.count(0))?;
    if format > MIGRATIONS.len() as u64 {
        return Err(Error::conflict(format!(
            "the database has format {format}, newer than the {} that this Stateward knows; upgrade Stateward",
            MIGRATIONS.len()
        )));
    }
    for (position, (sqlite, postgres)) in MIGRATIONS.iter().enumerate() {
        let (version, script) = (position as u64 + 1, if is_postgres { postgres } else { sqlite });
        let checksum = json::digest(&[&script.replace('\r', "")]);
        match applied.get(position) {
            Some(row) if row.get::<&str>(1)? == checksum => {}
            Some(_) => {
                return Err(Error::conflict(format!(
                    "the database was made by a build whose migration {version} differs from this one's"
                )));
            }
            None => {
                tx.script(script).await?;
                tx.run(sql!("INSERT INTO @migrations VALUES (?, ?)", version, checksum)).await?;
            }
        }
    }
    Ok(())
}
