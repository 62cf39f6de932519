//! Values that the author vouches for, which exploration draws on.

use std::collections::BTreeMap;

use stateward_rules::{Definition, json::Tree};

use super::Scenario;
use crate::moves::{ChildEnding, Move, merged};

#[derive(Clone, Default)]
pub struct Samples {
    /// By event type.
    pub events: BTreeMap<String, Vec<Tree>>,
    /// By source.
    pub records: BTreeMap<String, Vec<Tree>>,
    /// By effect kind.
    pub answers: BTreeMap<String, Vec<Tree>>,
}

impl Samples {
    pub fn extend(&mut self, more: &Self) {
        for (known, more) in [
            (&mut self.events, &more.events),
            (&mut self.records, &more.records),
            (&mut self.answers, &more.answers),
        ] {
            more.iter()
                .for_each(|(name, values)| values.iter().for_each(|value| add(known, name, value)));
        }
    }

    /// Takes every value that a scenario uses.
    pub fn learn(&mut self, scenario: &Scenario, definition: &Definition) {
        let mut records = BTreeMap::new();
        for input in scenario
            .steps
            .iter()
            .filter(|step| step.refused.is_none())
            .filter_map(|step| step.input.as_ref())
        {
            match input {
                Move::Send {
                    event_type, data, ..
                } => add(&mut self.events, event_type, data),
                Move::Record {
                    source,
                    key,
                    record: Some(record),
                    ..
                } => {
                    add(&mut self.records, source, record);
                    records.insert((source, key), record.clone());
                }
                Move::Change { source, key, patch } => {
                    if let Some(record) = records
                        .get(&(source, key))
                        .or(records.get(&(source, &None)))
                    {
                        let record = merged(record, patch);
                        add(&mut self.records, source, &record);
                        records.insert((source, key), record);
                    }
                }
                Move::Answer { kind, answer } if definition.effects.contains_key(kind) => {
                    add(&mut self.answers, kind, answer);
                }
                Move::Child {
                    kind,
                    ends: ChildEnding::Final { state, data, .. },
                    ..
                } => {
                    let state = ("state".to_owned(), Tree::String(state.clone()));
                    let answer = Tree::Object([state, ("data".to_owned(), data.clone())].into());
                    add(&mut self.answers, kind, &answer);
                }
                _ => {}
            }
        }
    }
}

fn add(samples: &mut BTreeMap<String, Vec<Tree>>, name: &str, value: &Tree) {
    let known = samples.entry(name.to_owned()).or_default();
    if !known.contains(value) {
        known.push(value.clone());
    }
}
