//! Makes up the events, records and answers that moves carry, from samples and schemas.

use std::{collections::BTreeMap, rc::Rc};

use rand::{RngExt, seq::IndexedRandom};
use stateward_rules::{ActionKind, Evidence, Json, Span, Task, json::Tree};

use super::Explorer;
use crate::{
    generate::{DrawContext, Shape},
    moves::{Act, Basis, EFFECT, Move},
    play::Play,
    threshold::Threshold,
};

/// The reason of a denial that has one.
pub const DENIAL: &str = "It is not right.";

impl Explorer<'_> {
    pub fn event(&mut self, play: &Play, event_type: &str) -> Option<Move> {
        let schema = play
            .definition()
            .events
            .get(event_type)
            .and_then(|event| event.schema.as_ref());
        let samples = self
            .samples
            .events
            .get(event_type)
            .map_or(&[][..], Vec::as_slice);
        let data = match self.sample(samples, schema.is_some()) {
            Some(sample) if schema.is_some() || !self.random.random_ratio(1, 8) => sample,
            _ if schema.is_some() => {
                self.generate(play, &format!("events.{event_type}"), schema)?
            }
            _ if self.random.random_ratio(1, 3) => {
                self.with_context(play, |context| context.anything(""))
            }
            _ => Tree::Object(BTreeMap::new()),
        };
        Some(Move::Send {
            event_type: event_type.to_owned(),
            data,
            id: None,
            by: None,
        })
    }

    /// Another record for what was read, or none.
    pub fn record(&mut self, play: &Play, read: &Evidence) -> Move {
        let schema = play.definition().records.get(&read.source);
        let samples = self
            .samples
            .records
            .get(&read.source)
            .map_or(&[][..], Vec::as_slice);
        let is_known = schema.is_some() || !samples.is_empty();
        let (record, basis) = match self.sample(samples, schema.is_some()) {
            _ if self.random.random_ratio(1, if is_known { 10 } else { 3 }) => {
                (None, Basis::Author)
            }
            Some(sample) if schema.is_some() || !self.random.random_ratio(1, 5) => {
                (Some(sample), Basis::Author)
            }
            None if schema.is_some() => (
                self.generate(play, &format!("records.{}", read.source), schema)
                    .map(nested),
                Basis::Schema,
            ),
            sample => (
                Some(self.with_context(play, |context| invent(context, sample, &read.fields))),
                Basis::Nothing,
            ),
        };
        Move::Record {
            source: read.source.clone(),
            key: Some(read.key.clone()),
            record,
            basis,
        }
    }

    /// `None` if nothing is known of its answers: it is then applied with none.
    pub(super) fn answer(&mut self, play: &Play, kind: &str) -> Option<Move> {
        let answer = self.output(play, kind)?;
        Some(Move::Answer {
            kind: kind.to_owned(),
            answer,
        })
    }

    pub(super) fn output(&mut self, play: &Play, kind: &str) -> Option<Tree> {
        let schema = play.definition().effects.get(kind)?.output.as_ref();
        let sample = self.sample(
            self.samples
                .answers
                .get(kind)
                .map_or(&[][..], Vec::as_slice),
            schema.is_some(),
        );
        sample.or_else(|| self.generate(play, &format!("effects.{kind}.output"), schema))
    }

    pub fn act(&mut self, play: &Play, task: &Task, action: ActionKind) -> Option<Move> {
        let kind = play.world.kind_of(task)?;
        let now = play.world.now();
        let mut act = Act {
            on: Some(kind.to_owned()),
            ..Act::new(action)
        };
        match action {
            ActionKind::Assign => act.owner = play.world.other_owner(task).map(str::to_owned),
            ActionKind::Deny if self.random.random() => act.reason = Some(DENIAL.into()),
            ActionKind::Accept
                if task.requested_at.is_some_and(|at| at < now)
                    || self.random.random_ratio(1, 3) =>
            {
                act.at = Some(now + Span::days(1));
            }
            ActionKind::Complete => act.answer = self.output(play, kind),
            ActionKind::Resolve => {
                act.applied = Some(
                    play.applied()
                        .any(|request| Some(&request.effect) == task.effect.as_ref()),
                )
            }
            _ => {}
        }
        Some(Move::Act(act))
    }

    fn sample(&mut self, samples: &[Tree], has_schema: bool) -> Option<Tree> {
        samples
            .choose(&mut self.random)
            .filter(|_| !has_schema || self.random.random())
            .cloned()
    }

    /// `place` names the schema in the definition.
    fn generate(&mut self, play: &Play, place: &str, schema: Option<&Json>) -> Option<Tree> {
        let shape = self.shape(place, schema?)?;
        let drawn = self.with_context(play, |context| shape.draw(context));
        if drawn.is_some() {
            self.drawn.insert(place.to_owned());
            self.undrawable.remove(place);
        } else if !self.drawn.contains(place) {
            // Each try was validated, which is work too.
            self.version.harness.spend(10);
            self.undrawable.insert(place.to_owned());
        }
        drawn.map(|value| with_references(value, play))
    }

    pub(super) fn shape(&mut self, place: &str, schema: &Json) -> Option<Rc<Shape>> {
        let known = self.shapes.entry(place.to_owned());
        known
            .or_insert_with(|| Shape::of(schema).map(Rc::new))
            .clone()
    }

    pub(super) fn with_context<T>(
        &mut self,
        play: &Play,
        draw: impl FnOnce(&mut DrawContext<'_>) -> T,
    ) -> T {
        let mut known_values = vec![Tree::String(play.opening.key.clone())];
        scalars(play.world.instance().data.tree(), &mut known_values);
        let thresholds = Threshold::all(play.definition());
        known_values.extend(thresholds.map(|it| it.amount.json().tree()));
        // A provider's receipt names an effect.
        let latest = play
            .world
            .effects()
            .next_back()
            .map(|effect| Tree::String(effect.id.to_string()));
        known_values.extend(latest.iter().cycle().take(known_values.len()).cloned());
        draw(&mut DrawContext {
            random: &mut self.random,
            now: play.world.now(),
            known_values: &known_values,
        })
    }
}

fn scalars(value: Tree, found: &mut Vec<Tree>) {
    match value {
        Tree::Object(members) => members
            .into_values()
            .for_each(|member| scalars(member, found)),
        Tree::Array(items) => items
            .into_iter()
            .take(4)
            .for_each(|item| scalars(item, found)),
        Tree::String(_) | Tree::Number(_) => found.push(value),
        Tree::Null | Tree::Bool(_) => {}
    }
}

/// An effect's id changes when a sequence is shortened, and a reference to it does not.
pub(super) fn with_references(value: Tree, play: &Play) -> Tree {
    match value {
        Tree::String(text) => match play
            .world
            .effects()
            .next_back()
            .filter(|effect| effect.id.0 == text)
        {
            Some(effect) => Tree::Object(
                [(
                    EFFECT.to_owned(),
                    Tree::String(effect.identity.kind.clone()),
                )]
                .into(),
            ),
            None => Tree::String(text),
        },
        Tree::Object(members) => Tree::Object(
            members
                .into_iter()
                .map(|(name, member)| (name, with_references(member, play)))
                .collect(),
        ),
        Tree::Array(items) => Tree::Array(
            items
                .into_iter()
                .map(|item| with_references(item, play))
                .collect(),
        ),
        plain => plain,
    }
}

/// A member that is named by a JSON pointer belongs where that points.
pub(super) fn nested(record: Tree) -> Tree {
    let Tree::Object(members) = record else {
        return record;
    };
    let (pointed, plain): (BTreeMap<_, _>, _) = members
        .into_iter()
        .partition(|(name, _)| name.starts_with('/'));
    let mut record = Tree::Object(plain);
    for (pointer, value) in pointed {
        record.set(&pointer, value).ok();
    }
    record
}

/// A record with no schema to go by: a sample with another flag or number, or any value for each
/// field read.
fn invent(context: &mut DrawContext<'_>, sample: Option<Tree>, fields: &[String]) -> Tree {
    if let Some(Tree::Object(mut members)) = sample {
        let name = context
            .pick(&Vec::from_iter(members.keys().cloned()))
            .unwrap_or_default();
        members.entry(name).and_modify(|member| {
            *member = match &*member {
                Tree::Bool(truth) => Tree::Bool(!truth),
                Tree::Number(_) => Tree::Number(
                    context
                        .pick(&["0", "1", "1000000"])
                        .unwrap_or_default()
                        .into(),
                ),
                other => other.clone(),
            };
        });
        return Tree::Object(members);
    }
    let mut record = Tree::Object(BTreeMap::new());
    for field in fields {
        record.set(field, context.anything(field)).ok();
    }
    record
}
