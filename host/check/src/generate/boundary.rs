//! The values at the ends of what a schema allows, one member at a time.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stateward_rules::{Json, json::Tree};

use super::{DrawContext, Drawing, MOST_VALUES, Shape, range::Range, text};
use crate::moves::merged;

/// For one value, and for the alternatives of one schema.
const MOST_VARIANTS: usize = 256;
const MOST_BRANCHES: usize = 32;
const DEEPEST: usize = 8;
/// A list's `maxItems` is tried up to this.
const MOST_ITEMS: u64 = 256;

/// What a variant has done to its member. The likeliest to break a guest sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    /// Zero, one, or the least that is allowed: what a guest divides by or takes the first of.
    Low,
    /// One of a few alternatives: what a guest branches on.
    Choice,
    High,
}

pub type Variant = (Bound, Tree);

impl Shape {
    /// Values that meet the schema, and differ from `base` in one member that is at a bound.
    pub fn boundaries(&self, base: &Tree, context: &mut DrawContext<'_>) -> Vec<Variant> {
        let fits = |value: &Tree| self.check(&value.json()).is_ok();
        // A sample may hold only the members that one edge reads.
        let base = match fits(base) {
            true => Some(base.clone()),
            false => (self.draw(context))
                .map(|drawn| Some(merged(&drawn, base)).filter(fits).unwrap_or(drawn)),
        };
        let Some(base) = base else {
            return Vec::new();
        };
        let mut drawing = Drawing {
            root: &self.schema,
            context,
            room: MOST_VALUES,
        };
        let mut variants: Vec<Variant> = Vec::new();
        for (bound, value) in drawing.variants(&self.schema, "", Some(&base), 0) {
            if variants.iter().all(|(_, known)| *known != value) && fits(&value) {
                variants.push((bound, value));
            }
        }
        variants
    }
}

impl Drawing<'_, '_> {
    fn variants(
        &mut self,
        schema: &Value,
        name: &str,
        base: Option<&Tree>,
        depth: usize,
    ) -> Vec<Variant> {
        let mut found = Vec::new();
        let branches = self.branches(schema);
        for branch in branches.iter().filter(|_| depth <= DEEPEST) {
            let schema = Value::Object(self.flatten(branch));
            let choices = match (schema.get("const"), schema["enum"].as_array()) {
                (Some(only), _) => std::slice::from_ref(only),
                (None, Some(listed)) => listed,
                (None, None) => {
                    for kind in kinds(&schema, base) {
                        found.extend(self.of_kind(kind, &schema, name, base, depth));
                    }
                    continue;
                }
            };
            let choices = choices.iter().take(MOST_BRANCHES);
            found.extend(choices.map(|choice| (Bound::Choice, Json::of(choice).tree())));
        }
        found.sort_by_key(|(bound, _)| *bound);
        found.truncate(MOST_VARIANTS);
        found
    }

    /// A schema for each way through its references and choices.
    fn branches(&self, schema: &Value) -> Vec<Value> {
        let mut rest = schema.as_object().cloned().unwrap_or_default();
        let choices = ["anyOf", "oneOf"]
            .into_iter()
            .find_map(|it| rest.remove(it));
        let parts = match choices {
            Some(Value::Array(choices)) => choices,
            _ => match rest.remove("$ref").and_then(|to| self.referred(&to)) {
                Some(referred) => vec![referred],
                None => return vec![schema.clone()],
            },
        };
        let branches = parts.iter().flat_map(|part| self.branches(part));
        let branches = branches.map(|branch| json!({"allOf": [&rest, branch]}));
        branches.take(MOST_BRANCHES).collect()
    }

    fn of_kind(
        &mut self,
        kind: &str,
        schema: &Value,
        name: &str,
        base: Option<&Tree>,
        depth: usize,
    ) -> Vec<Variant> {
        self.room = MOST_VALUES;
        match kind {
            "boolean" => [false, true]
                .map(|it| (Bound::Choice, Tree::Bool(it)))
                .into(),
            "integer" | "number" => {
                let range = Range::of(schema, kind == "integer");
                let low = [0.0, 1.0, range.low, -1.0].map(|number| (Bound::Low, number));
                let numbers = low.into_iter().chain([(Bound::High, range.high)]);
                numbers
                    .map(|(bound, it)| (bound, range.nearest(it)))
                    .collect()
            }
            "string" => {
                let (shortest, longest) = text::extremes(schema, name);
                let usual = Some(text::draw(self.context, schema, name))
                    .filter(|_| !matches!(base, Some(Tree::String(_))));
                let texts = [
                    (Bound::Low, shortest),
                    (Bound::Choice, usual),
                    (Bound::High, longest),
                ];
                let texts = texts.into_iter();
                texts
                    .filter_map(|(bound, text)| Some((bound, Tree::String(text?))))
                    .collect()
            }
            "array" => self.of_array(schema, name, base, depth),
            "object" => self.of_object(schema, base, depth),
            _ => vec![(Bound::Choice, Tree::Null)],
        }
    }

    /// The shortest and the longest list, and the variants of its first item.
    fn of_array(
        &mut self,
        schema: &Value,
        name: &str,
        base: Option<&Tree>,
        depth: usize,
    ) -> Vec<Variant> {
        let known = match base {
            Some(Tree::Array(items)) => items.as_slice(),
            _ => &[],
        };
        let of_item = |position: usize| {
            schema["prefixItems"]
                .get(position)
                .unwrap_or(&schema["items"])
        };
        let mut sized = |length: usize| {
            let drawn = (known.len()..length).map(|position| self.value(of_item(position), name));
            Vec::from_iter(known.iter().take(length).cloned().chain(drawn))
        };
        let least = schema["minItems"].as_u64().unwrap_or(0).min(MOST_ITEMS) as usize;
        let most = schema["maxItems"]
            .as_u64()
            .filter(|most| *most <= MOST_ITEMS);
        let usual = sized(known.len().max(least).max(1));
        let mut found = vec![(Bound::Low, Tree::Array(sized(least)))];
        found.extend(most.map(|most| (Bound::High, Tree::Array(sized(most as usize)))));
        let positions = schema["prefixItems"].as_array().map_or(1, Vec::len);
        for (position, item) in usual.iter().enumerate().take(positions) {
            for (bound, item) in self.variants(of_item(position), name, Some(item), depth + 1) {
                let mut items = usual.clone();
                items[position] = item;
                found.push((bound, Tree::Array(items)));
            }
        }
        found
    }

    /// The object without each optional member, and with the variants of each member.
    fn of_object(&mut self, schema: &Value, base: Option<&Tree>, depth: usize) -> Vec<Variant> {
        let whole = match base {
            Some(Tree::Object(members)) if is_of_branch(members, schema) => members.clone(),
            _ => match self.object(schema) {
                Tree::Object(members) => members,
                _ => return Vec::new(),
            },
        };
        let mut found = Vec::new();
        for (name, of_member) in schema["properties"].as_object().into_iter().flatten() {
            let mut others = whole.clone();
            let member = others.remove(name);
            for (bound, value) in self.variants(of_member, name, member.as_ref(), depth + 1) {
                let mut members = others.clone();
                members.insert(name.clone(), value);
                found.push((bound, Tree::Object(members)));
            }
            if required(schema).all(|required| required != name) {
                found.push((Bound::Choice, Tree::Object(others)));
            }
            found.sort_by_key(|(bound, _)| *bound);
            found.truncate(MOST_VARIANTS);
        }
        found.push((Bound::Choice, Tree::Object(whole)));
        found
    }
}

/// The types that a schema allows. Where it does not say, the value keeps its own.
fn kinds<'a>(schema: &'a Value, base: Option<&Tree>) -> Vec<&'a str> {
    match (&schema["type"], base) {
        (Value::String(kind), _) => vec![kind],
        (Value::Array(kinds), _) => kinds.iter().filter_map(Value::as_str).collect(),
        (_, Some(Tree::Object(_))) => vec!["object"],
        (_, Some(Tree::Array(_))) => vec!["array"],
        (_, Some(Tree::Number(_))) => vec!["integer"],
        _ => Vec::new(),
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    let names = schema["required"].as_array().into_iter().flatten();
    names.filter_map(Value::as_str)
}

/// Whether an object has the members and the tag of this one of its alternatives.
fn is_of_branch(members: &BTreeMap<String, Tree>, schema: &Value) -> bool {
    required(schema).all(|name| {
        let tag = schema["properties"][name].get("const");
        let member = members.get(name);
        member.is_some_and(|member| tag.is_none_or(|tag| Json::of(tag) == member.json()))
    })
}
