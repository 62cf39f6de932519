//! The database's format: the number of migrations that it has had.

use stateward_base::{Error, Result};

pub struct Migration {
    pub sqlite: &'static str,
    pub postgres: &'static str,
}

/// A released one is never edited.
pub const MIGRATIONS: &[Migration] = &[
    Migration {
        sqlite: include_str!("../../../migrations/sqlite/0001_initial.sql"),
        postgres: include_str!("../../../migrations/postgres/0001_initial.sql"),
    },
    Migration {
        sqlite: include_str!("../../../migrations/sqlite/0002_jobs_and_lanes.sql"),
        postgres: include_str!("../../../migrations/postgres/0002_jobs_and_lanes.sql"),
    },
];

/// The format that this version reads and writes.
pub const FORMAT: u64 = MIGRATIONS.len() as u64;
pub const SELECT_FORMAT: &str = "SELECT coalesce(max(version), 0) FROM @migrations";

/// Fails once a newer host has migrated: this one would rewrite records without the members that it
/// does not know.
pub fn check_format(format: u64) -> Result<()> {
    if format > FORMAT {
        return Err(Error::unavailable(format!(
            "the database has format {format}, newer than the {FORMAT} that this Stateward knows, \
             so this host writes nothing; upgrade Stateward"
        )));
    }
    Ok(())
}
