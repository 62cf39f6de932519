//! Makes up JSON that meets a schema: mostly ordinary values, and now and then one at a boundary.

pub mod boundary;
mod context;
mod range;
mod text;

use std::collections::BTreeMap;

pub use context::DrawContext;
use rand::RngExt;
use serde_json::{Map, Value};
use stateward_rules::{Json, Schema, json::Tree};

use self::range::{Range, SAFE};

/// How often a value is drawn before its schema counts as too hard to meet.
const TRIES: usize = 40;
/// Values in one document. Nested `minItems` could otherwise ask for more than fits in memory.
const MOST_VALUES: usize = 2000;

/// A schema, ready to be drawn from.
pub struct Shape {
    schema: Value,
    compiled: Schema,
}

impl Shape {
    pub fn of(schema: &Json) -> Option<Self> {
        Some(Self {
            schema: Schema::rewritten(schema).ok()?,
            compiled: Schema::compile(schema).ok()?,
        })
    }

    pub fn check(&self, value: &Json) -> Result<(), String> {
        self.compiled.check(value)
    }

    /// A value that meets the schema, if one can be found.
    pub fn draw(&self, context: &mut DrawContext<'_>) -> Option<Tree> {
        (0..TRIES).find_map(|_| {
            let value = Drawing {
                root: &self.schema,
                context,
                room: MOST_VALUES,
            }
            .value(&self.schema, "");
            self.check(&value.json()).is_ok().then_some(value)
        })
    }
}

impl DrawContext<'_> {
    /// A value for a member called `name`, of which nothing else is known.
    pub fn anything(&mut self, name: &str) -> Tree {
        Drawing {
            root: &Value::Null,
            context: self,
            room: MOST_VALUES,
        }
        .value(&Value::Null, name)
    }
}

struct Drawing<'a, 'd> {
    root: &'a Value,
    context: &'a mut DrawContext<'d>,
    room: usize,
}

impl Drawing<'_, '_> {
    /// Does not heed every keyword, such as `not` and `if`: what breaks those is drawn again.
    fn value(&mut self, schema: &Value, name: &str) -> Tree {
        if self.room == 0 {
            return Tree::Null;
        }
        self.room -= 1;
        let schema = Value::Object(self.flatten(schema));
        let listed = |keyword| {
            schema
                .get(keyword)
                .and_then(Value::as_array)
                .map_or(&[][..], Vec::as_slice)
        };
        if let Some(only) = schema.get("const") {
            return Json::of(only).tree();
        }
        // Examples tell what a schema cannot, so text sticks to them.
        let examples = listed("examples");
        let uses_examples = examples.iter().any(Value::is_string) || self.context.one_in(2);
        if let Some(given) = self
            .context
            .pick(listed("enum"))
            .or_else(|| self.context.pick(examples).filter(|_| uses_examples))
        {
            return Json::of(&given).tree();
        }
        match self.kind(&schema).as_str() {
            "boolean" => Tree::Bool(self.context.one_in(2)),
            "integer" => self.number(&schema, true),
            "number" => self.number(&schema, false),
            "string" => {
                let text = text::draw(self.context, &schema, name);
                self.room = self.room.saturating_sub(text.len() / 64);
                Tree::String(text)
            }
            "array" => self.array(&schema, name),
            "object" => self.object(&schema),
            _ => Tree::Null,
        }
    }

    /// One schema in place of references and combinations, with a branch chosen from each choice.
    fn flatten(&mut self, schema: &Value) -> Map<String, Value> {
        let mut flat = schema.as_object().cloned().unwrap_or_default();
        let mut take = |keyword| {
            if let Some(Value::Array(parts)) = flat.remove(keyword) {
                parts
            } else {
                Vec::new()
            }
        };
        let mut parts = take("allOf");
        parts.extend(
            ["anyOf", "oneOf"]
                .into_iter()
                .filter_map(|keyword| self.context.pick(&take(keyword))),
        );
        let reference = flat.remove("$ref");
        parts.extend(reference.and_then(|to| self.referred(&to)));
        for (keyword, value) in parts.iter().flat_map(|part| self.flatten(part)) {
            match (keyword.as_str(), flat.get_mut(&keyword), value) {
                ("required", Some(Value::Array(names)), Value::Array(more)) => names.extend(more),
                ("properties", Some(Value::Object(members)), Value::Object(more)) => {
                    for (name, member) in more {
                        let both = members
                            .remove(&name)
                            .map(|other| serde_json::json!({"allOf": [other, &member]}));
                        members.insert(name, both.unwrap_or(member));
                    }
                }
                (_, Some(_), _) => {}
                (_, None, value) => drop(flat.insert(keyword, value)),
            }
        }
        flat
    }

    fn referred(&self, reference: &Value) -> Option<Value> {
        let pointer = reference.as_str()?.strip_prefix('#')?;
        self.root.pointer(pointer).cloned()
    }

    fn kind(&mut self, schema: &Value) -> String {
        const CLUES: [(&str, &str); 7] = [
            ("properties", "object"),
            ("required", "object"),
            ("items", "array"),
            ("pattern", "string"),
            ("format", "string"),
            ("minimum", "integer"),
            ("maximum", "integer"),
        ];
        let kind = match (
            &schema["type"],
            CLUES
                .iter()
                .find(|(keyword, _)| schema.get(keyword).is_some()),
        ) {
            (Value::String(kind), _) => Some(kind.as_str()),
            (Value::Array(kinds), _) => {
                let null_too = self.context.one_in(3);
                let kinds = kinds
                    .iter()
                    .filter_map(Value::as_str)
                    .filter(|kind| null_too || *kind != "null");
                self.context.pick(&Vec::from_iter(kinds))
            }
            (_, Some((_, kind))) => Some(*kind),
            _ => self
                .context
                .pick(&["string", "string", "integer", "boolean", "object", "null"]),
        };
        kind.unwrap_or("null").to_owned()
    }

    fn number(&mut self, schema: &Value, whole: bool) -> Tree {
        let range = Range::of(schema, whole);
        let Range { low, high, .. } = range;
        let known = self
            .context
            .pick(self.context.known_values)
            .and_then(|value| value.scalar()?.parse::<f64>().ok());
        let number = match (self.context.random.random_range(0..12), known) {
            (0, _) => low,
            (1, _) => high,
            (2, _) => 0.0,
            (3..=5, Some(known)) => known + f64::from(self.context.random.random_range(-1..=1)),
            (6 | 7, _) => low.max(0.0) + self.context.random.random_range(1.0..4.0),
            (8, _) if high - low < SAFE / 2.0 => {
                low + (high - low) * self.context.random.random::<f64>()
            }
            _ => low.max(0.0) + 10_f64.powf(self.context.random.random_range(0.0..5.0)),
        };
        range.nearest(number)
    }

    fn array(&mut self, schema: &Value, name: &str) -> Tree {
        let first = schema["prefixItems"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let least = schema["minItems"]
            .as_u64()
            .unwrap_or(0)
            .min(MOST_VALUES as u64);
        let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX);
        let length = (least + self.context.random.random_range(0..4)).min(most) as usize;
        let rest = schema.get("items").unwrap_or(&schema["contains"]);
        Tree::Array(
            (0..length)
                .map(|position| self.value(first.get(position).unwrap_or(rest), name))
                .collect(),
        )
    }

    fn object(&mut self, schema: &Value) -> Tree {
        let required = Vec::from_iter(
            schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str),
        );
        let others = &schema["additionalProperties"];
        let mut members: BTreeMap<&str, &Value> =
            required.iter().map(|name| (*name, others)).collect();
        members.extend(
            schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, of)| (name.as_str(), of)),
        );
        if others.is_object() {
            members.entry("other").or_insert(others);
        }
        members.retain(|name, _| required.contains(name) || !self.context.one_in(5));
        Tree::Object(
            members
                .into_iter()
                .map(|(name, of)| (name.to_owned(), self.value(of, name)))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{SeedableRng, rngs::StdRng};
    use serde_json::json;
    use stateward_rules::Time;

    use super::*;

    fn drawn(schema: &Value) -> Vec<Option<String>> {
        let shape = Shape::of(&Json::of(schema)).unwrap();
        let mut random = StdRng::seed_from_u64(1);
        let mut context = DrawContext {
            random: &mut random,
            now: Time::from_millis(1 << 40),
            known_values: &[],
        };
        (0..60)
            .map(|_| {
                shape
                    .draw(&mut context)
                    .map(|value| value.json().to_string())
            })
            .collect()
    }

    #[test]
    fn every_usual_keyword_is_met_with_more_than_one_value() {
        for schema in [
            json!({"type": "string", "pattern": "^[A-Z]{2}-\\d{4}$"}),
            json!({"type": "string", "pattern": "(?i)^#(?!0)[\\w-.]{3}$"}),
            json!({"type": "string", "minLength": 40, "maxLength": 41}),
            json!({"type": "integer", "exclusiveMinimum": 990, "maximum": 1100, "multipleOf": 25}),
            json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
            json!({"type": "integer", "maximum": -5}),
            json!({
                "type": "array",
                "prefixItems": [{"const": 1}],
                "items": {"enum": ["a", "b"]},
                "minItems": 2,
            }),
            json!({
                "$defs": {"id": {"pattern": "^x+$", "type": "string"}},
                "properties": {"a": {"$ref": "#/$defs/id"}},
            }),
            json!({
                "allOf": [
                    {"required": ["a"], "properties": {"a": {"type": "boolean"}}},
                    {"required": ["b"]},
                ],
            }),
            json!({
                "oneOf": [
                    {"type": "null"},
                    {"type": "object", "additionalProperties": {"type": "integer"}},
                ],
            }),
            json!({"type": "integer", "not": {"const": 0}}),
        ] {
            let values: Option<BTreeSet<_>> = drawn(&schema).into_iter().collect();
            assert!(values.is_some_and(|values| values.len() > 1), "{schema}");
        }
    }

    #[test]
    fn both_bounds_of_a_number_are_drawn() {
        let values = drawn(&json!({"type": "integer", "minimum": -7000, "maximum": 900_000}));
        assert!(values.contains(&Some("-7000".into())) && values.contains(&Some("900000".into())));
    }

    #[test]
    fn schema_that_cannot_be_met_or_is_vast_gives_nothing() {
        let vast = json!({
            "type": "array",
            "minItems": 1 << 30,
            "items": {"type": "string", "minLength": 1 << 30},
        });
        for schema in [
            json!(false),
            json!({"type": "integer", "minimum": 2, "maximum": 1}),
            vast,
        ] {
            let shape = Shape::of(&Json::of(&schema)).unwrap();
            let mut random = StdRng::seed_from_u64(1);
            assert_eq!(
                shape.draw(&mut DrawContext {
                    random: &mut random,
                    now: Time::default(),
                    known_values: &[]
                }),
                None
            );
        }
    }
}
