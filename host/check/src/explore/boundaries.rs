//! Goes back to each edge, and puts each member of what its step was given at its bounds. A random
//! walk may miss the one value that breaks a guest, and this does not.

use std::collections::{BTreeMap, BTreeSet};

use stateward_rules::{ActionKind, CHILD, HUMAN, json::Tree};

use super::{
    Explorer,
    invent::{nested, with_references},
    site::{Path, Site, Visit},
};
use crate::{
    generate::boundary::{Bound, Variant},
    moves::{Act, Basis, ChildEnding, Move},
    play::Play,
};

/// How many things that are due are waited for, to see what a stored value leads to.
const FOLLOW_UP_WAITS: usize = 3;

/// Where a value comes into a step.
#[derive(Clone)]
pub enum Place {
    Event(String),
    Record(String, String),
    /// The answer to an effect of this kind, from a provider, a person or a child.
    Answer(String),
}

impl Explorer<'_> {
    /// Every edge has a turn. Its other paths, and then pairs of members, share `effort`.
    pub fn try_boundaries(&mut self, effort: u64) {
        let harness = self.version.harness.clone();
        let end = harness.after(effort);
        let mut choices = Vec::new();
        while let Some((path, is_first)) = self.next_path() {
            if !is_first && harness.has_reached(end) {
                break;
            }
            let visit = self.visits[&path].clone();
            self.varied.insert(path);
            choices.extend(self.vary(&visit, harness.after(effort)));
        }
        // A guest may divide only for one plan, or only while a flag is set.
        let end = harness.after(effort);
        for (site, place, chosen) in choices {
            if harness.has_reached(end) {
                break;
            }
            let variants = self.boundaries(&site.before, &place, &chosen);
            let lows = variants
                .into_iter()
                .filter(|(bound, _)| *bound == Bound::Low);
            for (_, value) in lows.take_while(|_| !harness.has_reached(end)) {
                self.attempt_with(&site, &place, value);
            }
        }
    }

    /// A path of the edge that has had the fewest turns, and whether that is its first.
    fn next_path(&self) -> Option<(Path, bool)> {
        let mut turns = BTreeMap::<_, usize>::new();
        for path in &self.varied {
            *turns.entry((path.edge, path.is_cut_short)).or_default() += 1;
        }
        let turns = |path: &Path| turns.get(&(path.edge, path.is_cut_short)).copied();
        let waiting = self.visits.keys().filter(|it| !self.varied.contains(it));
        let path = waiting.min_by_key(|path| turns(path))?;
        Some((path.clone(), turns(path).is_none()))
    }

    /// Returns the alternatives that it chose among.
    fn vary(&mut self, visit: &Visit, end: u64) -> Vec<(Site, Place, Tree)> {
        let harness = self.version.harness.clone();
        let site = &visit.site;
        let mut variants = Vec::new();
        for (place, base) in inputs(visit) {
            let found = self.boundaries(&site.before, &place, &base).into_iter();
            variants.extend(found.map(|(bound, value)| (bound, place.clone(), value)));
        }
        variants.sort_by_key(|(bound, ..)| *bound);
        let mut stored = BTreeSet::from([site.before.world.instance().data.to_string()]);
        let mut choices = Vec::new();
        let mut lows = Vec::new();
        for (bound, place, value) in variants {
            if harness.has_reached(end) {
                break;
            }
            let after = self.attempt_with(site, &place, value.clone());
            match (bound, after) {
                (Bound::Choice, Some(_)) => choices.push((site.clone(), place, value)),
                (Bound::Low, Some(after))
                    if stored.insert(after.world.instance().data.to_string()) =>
                {
                    lows.push(after);
                }
                _ => {}
            }
        }
        for after in lows.into_iter().take_while(|_| !harness.has_reached(end)) {
            self.go_on(after);
        }
        choices
    }

    /// What one step stores, a later one may divide by.
    fn go_on(&mut self, mut play: Play) -> Option<()> {
        let definition = play.definition().clone();
        for event in definition.sendable_to(play.world.instance()) {
            if let Some(send) = self.event(&play, event) {
                self.attempt(&play, &send);
            }
        }
        for _ in 0..FOLLOW_UP_WAITS {
            play = self.attempt(&play, &play.wait_until(play.world.next_due()?))?;
        }
        Some(())
    }

    pub fn boundaries(&mut self, play: &Play, place: &Place, base: &Tree) -> Vec<Variant> {
        let definition = play.definition();
        let (name, schema) = match place {
            Place::Event(event) => (
                format!("events.{event}"),
                definition
                    .events
                    .get(event)
                    .and_then(|it| it.schema.as_ref()),
            ),
            Place::Record(source, _) => {
                (format!("records.{source}"), definition.records.get(source))
            }
            Place::Answer(kind) => (
                format!("effects.{kind}.output"),
                definition
                    .effects
                    .get(kind)
                    .and_then(|it| it.output.as_ref()),
            ),
        };
        let shape = schema.and_then(|schema| self.shape(&name, schema));
        let (Some(shape), Ok(base)) = (shape, play.resolve(base)) else {
            return Vec::new();
        };
        let variants = self.with_context(play, |context| shape.boundaries(&base, context));
        // Each was validated, which is work too.
        self.version.harness.spend(1 + variants.len() as u64 / 8);
        let variants = variants.into_iter();
        variants
            .map(|(bound, value)| (bound, with_references(value, play)))
            .collect()
    }

    /// Makes the site's move with another value in one place.
    fn attempt_with(&mut self, site: &Site, place: &Place, value: Tree) -> Option<Play> {
        let mut before = site.before.clone();
        let mut input = site.input.clone();
        match (place, &mut input) {
            (Place::Event(_), Move::Send { data, .. }) => *data = value,
            (Place::Record(source, key), _) => {
                let record = Move::Record {
                    source: source.clone(),
                    key: Some(key.clone()),
                    record: Some(nested(value)),
                    basis: Basis::Schema,
                };
                before.apply(&record).ok()?;
            }
            (Place::Answer(kind), Move::Act(act)) if is_on(&before, kind, HUMAN) => {
                act.answer = Some(value);
            }
            (Place::Answer(kind), Move::Child { ends, .. }) if is_on(&before, kind, CHILD) => {
                *ends = ChildEnding::Final {
                    state: value.at("/state")?.scalar()?.to_owned(),
                    data: value.at("/data").cloned().unwrap_or(Tree::Null),
                    basis: Basis::Author,
                };
            }
            (Place::Answer(kind), _) => {
                let kind = kind.clone();
                before
                    .apply(&Move::Answer {
                        kind,
                        answer: value,
                    })
                    .ok()?;
            }
            (Place::Event(_), _) => return None,
        }
        self.attempt(&before, &input)
    }
}

/// Each value that the visit's step was given.
fn inputs(
    Visit {
        site,
        records,
        answer_of,
    }: &Visit,
) -> Vec<(Place, Tree)> {
    let mut inputs = Vec::new();
    match &site.input {
        Move::Send {
            event_type, data, ..
        } => inputs.push((Place::Event(event_type.clone()), data.clone())),
        Move::Act(Act {
            action: ActionKind::Complete,
            on: Some(kind),
            answer: Some(answer),
            ..
        }) => inputs.push((Place::Answer(kind.clone()), answer.clone())),
        Move::Child {
            kind,
            ends: ChildEnding::Final { state, data, .. },
            ..
        } => {
            let state = ("state".to_owned(), Tree::String(state.clone()));
            let result = Tree::Object([state, ("data".to_owned(), data.clone())].into());
            inputs.push((Place::Answer(kind.clone()), result));
        }
        _ => {}
    }
    for (source, key) in records {
        if let Some((Some(record), _)) = site.before.record(source, Some(key)) {
            inputs.push((Place::Record(source.clone(), key.clone()), record.clone()));
        }
    }
    if let Some(kind) = answer_of
        && let Some(answer) = site.before.answer(kind)
    {
        inputs.push((Place::Answer(kind.clone()), answer.clone()));
    }
    inputs
}

fn is_on(play: &Play, kind: &str, connector: &str) -> bool {
    let rules = play.definition().effects.get(kind);
    rules.is_some_and(|rules| rules.connector == connector)
}
