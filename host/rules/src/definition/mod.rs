//! A workflow's definition: the document that `describe` returns, checked once and then looked up
//! in.

mod check;
mod document;
mod features;
mod indexes;

use std::collections::{BTreeMap, BTreeSet};

pub use document::*;
pub(crate) use indexes::Comparison;

use crate::{Instance, Json, NameKind, Schema, is_host_event};

/// A definition that passed every check.
#[derive(Clone, Debug)]
pub struct Definition {
    document: Document,
    /// Event type, then state, to the position in `document.edges`.
    pub(crate) edge_table: BTreeMap<String, BTreeMap<String, usize>>,
    pub(crate) compiled_data_schema: Option<Schema>,
    event_schemas: BTreeMap<String, Schema>,
    payload_schemas: BTreeMap<String, Schema>,
}

impl std::ops::Deref for Definition {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.document
    }
}

impl Definition {
    pub fn edge(&self, state: &str, event_type: &str) -> Option<&Edge> {
        Some(&self.document.edges[*self.edge_table.get(event_type)?.get(state)?])
    }

    /// Whether any state has an edge for this event type.
    pub fn takes(&self, event_type: &str) -> bool {
        self.edge_table.contains_key(event_type)
    }

    /// The event types that a sender can use in `state`.
    pub fn sendable(&self, state: &str) -> impl Iterator<Item = &str> {
        let taken = self
            .edge_table
            .iter()
            .filter(move |(_, states)| states.contains_key(state));
        taken
            .map(|(event_type, _)| event_type.as_str())
            .filter(|event_type| !is_host_event(event_type))
    }

    /// The same for `instance`, which takes only starting types while no run is under way.
    pub fn sendable_to<'a>(&'a self, instance: &'a Instance) -> impl Iterator<Item = &'a str> {
        let is_running = instance.is_running();
        let state = if is_running {
            &instance.state
        } else {
            &self.initial
        };
        self.sendable(state)
            .filter(move |event_type| is_running || self.starts(event_type))
    }

    pub fn is_final(&self, state: &str) -> bool {
        self.states.get(state).is_some_and(|state| state.is_final)
    }

    pub fn holds_early(&self, event_type: &str) -> bool {
        self.events
            .get(event_type)
            .is_some_and(|event| event.early == Some(Early::Hold))
    }

    /// Whether an event of this type begins a run.
    pub fn starts(&self, event_type: &str) -> bool {
        self.events
            .get(event_type)
            .is_some_and(|event| event.starts)
    }

    pub fn starting_types(&self) -> impl Iterator<Item = &str> {
        let starting = self.events.iter().filter(|(_, event)| event.starts);
        starting.map(|(event_type, _)| event_type.as_str())
    }

    /// If it has none, any event with an edge creates an instance, and a final one stays final.
    pub fn has_starts(&self) -> bool {
        self.starting_types().next().is_some()
    }

    pub(crate) fn check_data(&self, data: &Json) -> Result<(), String> {
        self.compiled_data_schema
            .as_ref()
            .map_or(Ok(()), |schema| schema.check(data))
    }

    pub fn check_event(&self, event_type: &str, data: &Json) -> Result<(), String> {
        self.event_schemas
            .get(event_type)
            .map_or(Ok(()), |schema| schema.check(data))
    }

    pub(crate) fn check_payload(&self, kind: &str, payload: &Json) -> Result<(), String> {
        self.payload_schemas
            .get(kind)
            .map_or(Ok(()), |schema| schema.check(payload))
    }

    pub(crate) fn has(&self, kind: NameKind, name: &str) -> bool {
        match kind {
            NameKind::State => self.states.contains_key(name),
            NameKind::Timer => self.takes(&kind.key(name)),
            NameKind::Effect => self.effects.contains_key(name),
            NameKind::Event => self.takes(name),
        }
    }

    pub(crate) fn drops(&self, kind: NameKind, name: &str) -> bool {
        self.dropped.contains(&kind.key(name))
    }

    /// What `state` is called in this definition, if it is there at all.
    pub fn successor<'a>(&'a self, state: &'a str) -> Option<&'a str> {
        let state = self.renamed.get(state).map_or(state, String::as_str);
        self.states.contains_key(state).then_some(state)
    }

    /// The states, by their names here, whose instances must be woken when this follows `previous`.
    pub fn disturbed_states(&self, previous: &Self) -> BTreeSet<String> {
        let changed = previous.states.iter().filter_map(|(old_name, old)| {
            let name = self.successor(old_name)?;
            (name != old_name || self.states[name] != *old).then(|| name.to_owned())
        });
        // A held event may have gained an edge, or stopped being one that is held.
        let held = previous
            .events
            .keys()
            .filter(|event_type| previous.holds_early(event_type));
        let released = held.flat_map(|event_type| {
            let gained = move |state: &&String| {
                self.edge(state, event_type).is_some() && previous.edge(state, event_type).is_none()
            };
            self.states
                .keys()
                .filter(move |state| gained(state) || !self.holds_early(event_type))
                .cloned()
        });
        // Only a version with starting types leaves a final instance with held events.
        let released = released.filter(|state| previous.has_starts() || !self.is_final(state));
        changed
            .chain(released)
            .chain(self.states_without_a_run(previous))
            .collect()
    }

    /// The states in which instances wait for a starting event, if this changes which events are.
    fn states_without_a_run(&self, previous: &Self) -> impl Iterator<Item = String> {
        let is_changed =
            previous.has_starts() && !previous.starting_types().eq(self.starting_types());
        let states = previous.states.keys().filter(move |_| is_changed);
        states
            .filter(|state| **state == previous.initial || previous.is_final(state))
            .map(|state| NameKind::State.rename(state, &self.renamed).to_owned())
    }
}
