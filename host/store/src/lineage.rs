//! What a database records of where it lives and how far it has come, by which a host can tell that
//! it is a backup, a copy, or older than it was.

use std::{path::Path, time::SystemTime};

use serde::{Deserialize, Serialize};
use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::Time;

use crate::{
    db::{Db, Tx},
    lock::TxLock,
    sql::{decode, encode, sql},
    sqlite::files::{SQLITE_FILE, existing_database},
    store::Store,
};

const SETTING: &str = "lineage";
/// Stands in a backup for the place where it lives.
const BACKUP: &str = "backup";
/// Added to the mark by a restore, which puts it ahead of what any host remembers.
const RESTORE_OFFSET: u64 = 1 << 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage {
    /// Empty until a host has recorded it.
    pub place: Place,
    /// Raised at each start and while effects are sent. Hosts keep a note of it outside the
    /// database.
    pub mark: u64,
    pub marked_at: Time,
    pub loss: Option<Loss>,
}

/// Where a database lives. A copy has another, and a restart has the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub home: String,
    /// PostgreSQL's, which a physical copy changes, and so does a failover.
    pub timeline: u64,
}

/// The last time that history was found to be missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub number: u32,
    /// How that was found, as a clause.
    pub cause: String,
    pub since: Time,
    pub released_at: Option<Time>,
    /// Where a manual clock stood at the release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manual_at_release: Option<Time>,
}

impl Loss {
    pub fn is_held(&self) -> bool {
        self.released_at.is_none()
    }
}

impl Lineage {
    pub fn is_backup(&self) -> bool {
        self.place.home == BACKUP
    }

    /// The loss that sending is held for.
    pub fn held(&self) -> Option<&Loss> {
        self.loss.as_ref().filter(|loss| loss.is_held())
    }

    pub fn hold(&mut self, cause: &str) {
        let number = self.loss.as_ref().map_or(0, |loss| loss.number) + 1;
        let since = self.held().map_or(self.marked_at, |earlier| earlier.since);
        self.loss = Some(Loss {
            number,
            cause: cause.to_owned(),
            since,
            released_at: None,
            manual_at_release: None,
        });
        self.mark += RESTORE_OFFSET;
    }
}

impl Store {
    /// Where this database lives now.
    pub async fn place(&self, data_dir: &Path) -> Result<Place> {
        match &self.db {
            Db::Sqlite(_) => return sqlite_place(data_dir),
            Db::Simulated(database) => {
                return Ok(Place {
                    home: database.identity(),
                    timeline: 0,
                });
            }
            Db::Postgres(_) => {}
        }
        // A dump makes the tables anew, and a database that is made from another has an id of its
        // own. After a promotion, the last checkpoint has the old timeline for some minutes.
        let select = "SELECT
            concat_ws('/', system_identifier, d.oid,
                CAST(CAST('stateward.tenants' AS regclass) AS oid)),
            CASE WHEN pg_is_in_recovery() THEN CAST(timeline_id AS BIGINT) ELSE
                CAST(CAST('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8) AS BIT(32))
                    AS BIGINT) END
            FROM pg_control_system(), pg_control_checkpoint(), pg_database d
            WHERE d.datname = current_database()";
        let row = self
            .db
            .row(sql!(select))
            .await?
            .ok_or_else(|| Error::internal("the database has no identity"))?;
        Ok(Place {
            home: row.get(0)?,
            timeline: row.count(1)?,
        })
    }

    /// Stores what `change` makes of the lineage, and returns that.
    pub async fn change_lineage(&self, change: impl Fn(&mut Lineage)) -> Result<Lineage> {
        loop {
            let stored = self.setting_or(SETTING, "{}").await?;
            let before: Lineage = decode(&stored)?;
            let mut after = before.clone();
            change(&mut after);
            if after == before
                || self
                    .replace_setting(SETTING, &stored, &encode(&after))
                    .await?
            {
                return Ok(after);
            }
        }
    }
}

/// Makes the next host on this database hold sending, as after a restore that it can tell by
/// itself.
///
/// Call it on a database that was restored in place, before any host starts on it. Without a
/// `database_url`, it is the SQLite database in `data_dir`.
pub async fn hold_sending(data_dir: impl AsRef<Path>, database_url: Option<&str>) -> Result<()> {
    let db = match database_url {
        Some(url) => Db::postgres(url).await?,
        None => {
            existing_database(data_dir.as_ref())?;
            Db::sqlite(data_dir.as_ref()).await?
        }
    };
    let held = hold(&db).await;
    db.close().await;
    held
}

async fn hold(db: &Db) -> Result<()> {
    let tables = sql!("SELECT 1 FROM pg_tables WHERE schemaname = 'stateward' LIMIT 1");
    if db.is_postgres() && db.row(tables).await?.is_none() {
        return Err(Error::new(
            ErrorKind::NotFound,
            "no host has used this database; check its URL, and the restore",
        ));
    }
    let mut tx = db.begin(TxLock::None).await?;
    rewrite(&mut tx, |lineage| {
        lineage.hold("an operator has said that the database was restored")
    })
    .await?;
    tx.commit().await
}

/// Lets the database that `tx` has just been filled from the one in `data_dir` take that one's
/// place, unless that was itself a copy.
pub(super) async fn carry_over(tx: &mut Tx, data_dir: &Path) -> Result<()> {
    let original = sqlite_place(data_dir)?;
    rewrite(tx, |lineage| {
        if lineage.place == original {
            lineage.place = Place::default();
        }
    })
    .await
}

async fn rewrite(tx: &mut Tx, change: impl FnOnce(&mut Lineage)) -> Result<()> {
    let lock = "INSERT INTO @settings AS old (name, value) VALUES (?, '{}')
        ON CONFLICT (name) DO UPDATE SET value = old.value RETURNING value";
    let row = tx.row(sql!(lock, SETTING)).await?;
    let mut lineage = row.map_or_else(|| Ok(Lineage::default()), |row| row.record(0))?;
    change(&mut lineage);
    let update = "UPDATE @settings SET value = ? WHERE name = ?";
    tx.run(sql!(update, encode(&lineage), SETTING)).await?;
    Ok(())
}

/// Marks a file as a backup that was begun at `began`.
pub(super) fn mark_as_backup(file: &Path, began: SystemTime) -> anyhow::Result<()> {
    let began = Time::from_millis(began.duration_since(SystemTime::UNIX_EPOCH)?.as_millis() as u64);
    let patch = serde_json::json!({"place": {"home": BACKUP}, "marked_at": began}).to_string();
    let mark = "INSERT INTO settings (name, value) VALUES (?, ?)
        ON CONFLICT DO UPDATE SET value = json_patch(value, excluded.value)";
    rusqlite::Connection::open(file)?.execute(mark, [SETTING, &patch])?;
    Ok(())
}

fn sqlite_place(data_dir: &Path) -> Result<Place> {
    let path = data_dir.join(SQLITE_FILE);
    let file = path
        .metadata()
        .map_err(|error| Error::unavailable(format!("cannot read {}: {error}", path.display())))?;
    Ok(Place {
        home: file_identity(&file),
        timeline: 0,
    })
}

/// Tells a file from its copies. The device's number is left out, since it can change at a reboot.
pub fn file_identity(file: &std::fs::Metadata) -> String {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(file);
    #[cfg(not(unix))]
    let inode = 0;
    let created = file
        .created()
        .ok()
        .and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
    format!("{inode}/{}", created.unwrap_or_default().as_nanos())
}
