//! Playing a source: what it holds, and whether it answers.

use serde::Serialize;
use serde_json::Value;
use stateward_rules::{Json, json::check_pointer};

use super::{
    convert::{to_json, value},
    harness::Harness,
};

/// One source of a [`Simulation`](super::Simulation). A change sends no event: the workflow finds
/// it at its next read, and the host when it next checks an effect's evidence.
pub struct Source<'a> {
    harness: &'a mut Harness,
    name: &'static str,
}

impl<'a> Source<'a> {
    pub(super) fn new(harness: &'a mut Harness, name: &'static str) -> Self {
        Self { harness, name }
    }

    /// Sets the whole record under `key`.
    #[track_caller]
    pub fn set(self, key: &str, record: impl Serialize) -> Self {
        self.put(key, Some(to_json(record)))
    }

    /// Changes some members of a record, as a JSON merge patch does: objects are merged, and `null`
    /// removes.
    #[track_caller]
    pub fn change(self, key: &str, patch: impl Serialize) -> Self {
        let Some(mut record) = self.get(key) else {
            panic!(
                "`{}` has no record `{key}` to change; `set` it first",
                self.name
            );
        };
        merge(&mut record, value(&to_json(patch)));
        self.set(key, record)
    }

    /// Removes the record under `key`.
    pub fn remove(self, key: &str) -> Self {
        self.put(key, None)
    }

    /// The record under `key`, such as a contact that the workflow has written to.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.harness
            .world
            .facts()
            .stored(self.name, key)
            .record
            .as_ref()
            .map(|record| value(&record.json()))
    }

    /// As with `version` in a source's configuration, evidence holds only while the value at this
    /// JSON pointer does.
    #[track_caller]
    pub fn versioned_by(self, pointer: &str) -> Self {
        let pointer = pointer.to_owned();
        self.harness.must(move |world| {
            check_pointer(&pointer).map(|()| world.set_source_version(self.name, &pointer))
        });
        self
    }

    /// Stops answering. Steps and effects that need it wait.
    pub fn go_down(self) -> Self {
        self.harness
            .set_up(move |world| world.set_source_down(self.name, true));
        self
    }

    /// Answers again. What waited goes on once time reaches its next retry.
    pub fn come_back(self) -> Self {
        self.harness
            .set_up(move |world| world.set_source_down(self.name, false));
        self
    }

    fn put(self, key: &str, record: Option<Json>) -> Self {
        let key = key.to_owned();
        self.harness
            .set_up(move |world| world.set_fact(self.name, Some(&key), record.clone()));
        self
    }
}

fn merge(record: &mut Value, patch: Value) {
    let Value::Object(changes) = patch else {
        return *record = patch;
    };
    let mut members = if let Value::Object(members) = record.take() {
        members
    } else {
        Default::default()
    };
    for (name, change) in changes {
        if change.is_null() {
            members.remove(&name);
        } else {
            merge(members.entry(name).or_insert(Value::Null), change);
        }
    }
    *record = members.into();
}
