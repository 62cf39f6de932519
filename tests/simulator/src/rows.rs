//! The rows that a transaction wrote. Temporary triggers collect them, so the engine has no hook
//! for the oracle.

use rusqlite::Connection;
use serde::de::DeserializeOwned;
use stateward_base::Hash;
use stateward_rules::Time;

/// Each table that is watched, and what is taken from its row: the instance, a name, a time, and
/// the record.
const WATCHED: [(&str, &str); 8] = [
    ("journal", "new.instance, '', new.at, new.record"),
    ("waiting", "new.instance, '', 0, new.record"),
    ("effects", "new.instance, '', 0, new.record"),
    ("tasks", "new.instance, '', 0, new.record"),
    (
        "deliveries",
        "zeroblob(16), new.position || ' ' || new.status, 0, coalesce(new.record, '')",
    ),
    (
        "schedules",
        "zeroblob(16), coalesce(new.settings, 'null'), 0, new.progress",
    ),
    ("contacts", "zeroblob(16), '', 0, new.facts"),
    (
        "resources",
        "zeroblob(16), new.kind || '/' || new.name, 0, new.record",
    ),
];

pub struct Written {
    pub table: String,
    pub instance: Hash,
    /// A resource's kind and name, or a delivery's position and status.
    pub name: String,
    pub at: Time,
    /// Empty for a resource that was deleted.
    pub record: String,
}

impl Written {
    pub fn read<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(&self.record).unwrap()
    }
}

pub fn watch(connection: &Connection) {
    let mut script =
        String::from("CREATE TEMP TABLE written (source, instance, name, at, record);");
    for (table, columns) in WATCHED {
        // The feed's news of an erasure is in the journal too, and belongs to no instance.
        let when = if table == "journal" {
            "WHEN new.is_step < 2"
        } else {
            ""
        };
        // A notification's sweep writes a task's row without changing the task.
        let update = match table {
            "tasks" => "UPDATE OF record",
            _ => "UPDATE",
        };
        for (name, change) in [("insert", "INSERT"), ("update", update)] {
            script += &format!(
                "CREATE TEMP TRIGGER {table}_{name} AFTER {change} ON {table} {when}
                 BEGIN INSERT INTO written VALUES ('{table}', {columns}); END;"
            );
        }
    }
    script += "CREATE TEMP TRIGGER resources_deleted AFTER DELETE ON resources
        BEGIN INSERT INTO written VALUES ('resources', zeroblob(16), old.kind || '/' || old.name, \
               0, ''); END;";
    connection.execute_batch(&script).unwrap();
}

/// What has been committed since the last call, in the order that it was written.
pub fn take(connection: &Connection) -> Vec<Written> {
    let read = |row: &rusqlite::Row<'_>| {
        Ok(Written {
            table: row.get(0)?,
            instance: row.get(1)?,
            name: row.get(2)?,
            at: Time::from_millis(row.get::<_, i64>(3)? as u64),
            record: row.get(4)?,
        })
    };
    let mut select = connection
        .prepare_cached("SELECT * FROM written ORDER BY rowid")
        .unwrap();
    let rows: Vec<_> = select
        .query_map([], read)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    if !rows.is_empty() {
        connection
            .prepare_cached("DELETE FROM written")
            .unwrap()
            .execute([])
            .unwrap();
    }
    rows
}
