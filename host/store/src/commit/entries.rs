//! The rows of `index_entries`: the values that an instance can be found by.

use stateward_base::{Address, Hash, short_hash};
use stateward_rules::{IndexValue, SUBJECTS};

use crate::sql::{Value, row_type};

row_type! {
    pub struct EntryRow<'a> {
        tenant: &'a str,
        instance: Hash,
        field: Hash,
        value: &'a str,
        key: String,
    }
    const INSERT = "INSERT INTO @index_entries (tenant, instance, field, value, key) {values}
        ON CONFLICT DO NOTHING";
}

row_type! {
    pub struct EntryKey<'a> {
        tenant: &'a str,
        instance: Hash,
        field: Hash,
        value: &'a str,
    }
    const DELETE = "DELETE FROM @index_entries {using}
        WHERE tenant = $1 AND instance = $2 AND field = $3 AND value = $4";
}

row_type! {
    pub struct EntriesKey<'a> {
        tenant: &'a str,
        instance: Hash,
    }
    const DELETE = "DELETE FROM @index_entries {using} WHERE tenant = $1 AND instance = $2";
}

/// What stands for an index in its rows. A subject is looked for in all workflows at once.
pub fn field(workflow: &str, index: &str) -> Hash {
    match index {
        SUBJECTS => short_hash(&[SUBJECTS]),
        _ => short_hash(&[workflow, index]),
    }
}

pub fn entry_row(address: &Address, (index, value): &(&str, IndexValue)) -> Vec<Value> {
    // An erasure's cursor goes by this column, and must not hold a key.
    let key = match *index {
        SUBJECTS => hex::encode(address.hash),
        _ => address.key.to_string(),
    };
    EntryRow {
        tenant: &address.tenant,
        instance: address.hash,
        field: field(&address.workflow, index),
        value: value.as_str(),
        key,
    }
    .values()
}

pub fn entry_key(address: &Address, (index, value): &(&str, IndexValue)) -> Vec<Value> {
    EntryKey {
        tenant: &address.tenant,
        instance: address.hash,
        field: field(&address.workflow, index),
        value: value.as_str(),
    }
    .values()
}

pub fn entries_key(address: &Address) -> Vec<Value> {
    EntriesKey {
        tenant: &address.tenant,
        instance: address.hash,
    }
    .values()
}
