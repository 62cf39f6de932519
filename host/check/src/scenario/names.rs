//! Checks each name in a scenario file against the definition.

use std::collections::BTreeSet;

use stateward_rules::{
    CHILD, Definition, is_host_event,
    name::{quote, suggest},
};

use super::table::{Item, Result};

/// The definition whose names a file may use. There is none for what comes before an upgrade.
#[derive(Clone, Copy)]
pub struct Names<'a>(pub Option<&'a Definition>);

#[derive(Clone, Copy)]
pub enum Noun {
    Event,
    /// The host's own too.
    AnyEvent,
    State,
    Source,
    Connector,
    Kind,
    Child,
}

impl Names<'_> {
    /// The text of `item`, which must name a `noun`.
    pub fn of(self, noun: Noun, item: Item<'_>) -> Result<String> {
        self.check(noun, item.text()?, item)
    }

    pub fn check(self, noun: Noun, name: String, place: Item<'_>) -> Result<String> {
        let Some(definition) = self.0 else {
            return Ok(name);
        };
        let (noun, known): (_, BTreeSet<_>) = match noun {
            Noun::Event => (
                "event",
                definition
                    .edges
                    .iter()
                    .map(|e| &e.on)
                    .filter(|on| !is_host_event(on))
                    .collect(),
            ),
            Noun::AnyEvent => ("event", definition.edges.iter().map(|e| &e.on).collect()),
            Noun::State => ("state", definition.states.keys().collect()),
            Noun::Source => ("source", definition.sources.iter().collect()),
            Noun::Connector => (
                "connector",
                definition
                    .effects
                    .values()
                    .map(|kind| &kind.connector)
                    .collect(),
            ),
            Noun::Child => {
                let kinds = definition.effects.iter();
                let kinds = kinds.filter(|(_, kind)| kind.connector == CHILD);
                ("child effect kind", kinds.map(|(name, _)| name).collect())
            }
            Noun::Kind => ("effect kind", definition.effects.keys().collect()),
        };
        if known.contains(&name) {
            return Ok(name);
        }
        Err(place.mistake(format!(
            "the workflow has no {noun} {}; {}",
            quote(&name),
            suggest(&name, known)
        )))
    }
}
