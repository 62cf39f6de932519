//! The fields for a handoff's answer, made from its schema so that nobody has to write JSON.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde_json::Value;
use stateward_rules::{json::MAX_DEPTH, name::quote};

use super::{form::Form, parts::capital};
use crate::{Error, Json, Result};

pub struct AnswerForm {
    fields: Vec<Field>,
}

struct Field {
    /// Its name in the form.
    name: String,
    /// The member of the answer that it fills, unless it is the whole answer.
    member: Option<String>,
    label: String,
    hint: String,
    is_required: bool,
    control: Control,
}

enum Control {
    Choice(Vec<Value>),
    Text,
    Number,
    Json,
    /// Text, or JSON if a box is ticked.
    Free,
}

impl AnswerForm {
    pub fn of(schema: Option<&Json>) -> Self {
        let root = schema.and_then(|schema| serde_json::from_str(schema.as_str()).ok());
        let Some(root): Option<Value> = root else {
            let free = Field {
                hint: "Optional. What came of it.".into(),
                control: Control::Free,
                ..Field::new(&Value::Null, &Value::Null, false)
            };
            return Self { fields: vec![free] };
        };
        let schema = essence(&root, &root, MAX_DEPTH);
        let members = schema["properties"].as_object();
        let Some(members) = members.filter(|members| !members.is_empty()) else {
            let fields = vec![Field::new(&root, &root, true)];
            return Self { fields };
        };
        let required = schema["required"].as_array().into_iter().flatten();
        let required = Vec::from_iter(required.filter_map(Value::as_str));
        let field = |(place, (member, schema)): (usize, (&String, &Value))| Field {
            name: format!("answer-{place}"),
            member: Some(member.clone()),
            label: capital(&member.replace('_', " ")),
            ..Field::new(schema, &root, required.contains(&member.as_str()))
        };
        let fields = members.iter().enumerate().map(field).collect();
        Self { fields }
    }

    pub fn render(&self, entered: &Form) -> Markup {
        html! { @for field in &self.fields { (field.render(entered)) } }
    }

    /// The rules check it against the schema.
    pub fn read(&self, form: &Form) -> Result<Json> {
        let mut members = BTreeMap::new();
        for field in &self.fields {
            match (&field.member, field.read(form)?) {
                (None, whole) => return Ok(whole.unwrap_or_else(Json::null)),
                (Some(member), value) => members.extend(value.map(|value| (member, value))),
            }
        }
        Ok(Json::of(&members))
    }
}

impl Field {
    fn new(schema: &Value, root: &Value, is_required: bool) -> Self {
        let inner = essence(schema, root, MAX_DEPTH);
        let control = Control::of(inner);
        let description = (schema["description"].as_str()).or(inner["description"].as_str());
        let shape = matches!(control, Control::Json).then(|| format!("JSON that meets {inner}"));
        let optional = (!is_required).then_some("Optional.");
        let hint = [optional, description, shape.as_deref()];
        Self {
            name: "answer".into(),
            member: None,
            label: "Answer".into(),
            hint: Vec::from_iter(hint.into_iter().flatten()).join(" "),
            is_required,
            control,
        }
    }

    fn render(&self, entered: &Form) -> Markup {
        let name = &self.name;
        let text = entered.text(name);
        html! {
            div.field {
                label for=(name) { (self.label) }
                @match &self.control {
                    Control::Choice(choices) => {
                        select id=(name) name=(name) required[self.is_required] {
                            option value="" {}
                            @for choice in choices {
                                @let value = choice.to_string();
                                option value=(value) selected[value == text] { (wording(choice)) }
                            }
                        }
                    }
                    Control::Number => {
                        input id=(name) name=(name) type="number" step="any" value=(text)
                            required[self.is_required];
                    }
                    _ => {
                        textarea id=(name) name=(name) rows="3" required[self.is_required] {
                            (text)
                        }
                    }
                }
                small { (self.hint) }
            }
            @if matches!(self.control, Control::Free) {
                label.check {
                    input type="checkbox" name="json" checked[entered.given("json").is_some()];
                    "The answer is JSON"
                }
            }
        }
    }

    fn read(&self, form: &Form) -> Result<Option<Json>> {
        let Some(text) = form.given(&self.name) else {
            return Ok(None);
        };
        let expected = match self.control {
            Control::Text => return Ok(Some(Json::of(&text))),
            Control::Free if form.given("json").is_none() => return Ok(Some(Json::of(&text))),
            Control::Choice(_) => "one of its choices",
            Control::Number => "a number, like 12 or 0.5",
            Control::Json | Control::Free => "JSON",
        };
        let wrong = |why| format!("{} must be {expected}: {why}", quote(&self.label));
        let value = Json::parse(text, MAX_DEPTH).map_err(wrong);
        value.map(Some).map_err(Error::invalid)
    }
}

impl Control {
    fn of(schema: &Value) -> Self {
        let alternatives = alternatives(schema).into_iter().map(constants);
        let choices = constants(schema)
            .or_else(|| Some(alternatives.collect::<Option<Vec<_>>>()?.concat()))
            .filter(|choices| !choices.is_empty());
        if let Some(choices) = choices {
            return Self::Choice(choices);
        }
        let types = match &schema["type"] {
            Value::Array(types) => types.as_slice(),
            one => std::slice::from_ref(one),
        };
        let types = types.iter().filter_map(Value::as_str);
        match Vec::from_iter(types.filter(|name| *name != "null"))[..] {
            ["boolean"] => Self::Choice(vec![true.into(), false.into()]),
            ["string"] => Self::Text,
            ["integer" | "number"] => Self::Number,
            _ => Self::Json,
        }
    }
}

/// With up to `steps` references followed, and without the choice of null.
fn essence<'a>(schema: &'a Value, root: &'a Value, steps: usize) -> &'a Value {
    let reference = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
    let inner = match alternatives(schema)[..] {
        [only] => Some(only),
        _ => reference.and_then(|pointer| root.pointer(pointer)),
    };
    match inner {
        Some(inner) if steps > 0 => essence(inner, root, steps - 1),
        _ => schema,
    }
}

fn alternatives(schema: &Value) -> Vec<&Value> {
    let all = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    let all = all.into_iter().flatten();
    all.filter(|choice| choice["type"] != "null").collect()
}

fn constants(schema: &Value) -> Option<Vec<Value>> {
    let only = schema.get("const").map(std::slice::from_ref);
    let all = only.or(schema["enum"].as_array().map(Vec::as_slice))?;
    Some(all.iter().filter(|it| !it.is_null()).cloned().collect())
}

fn wording(choice: &Value) -> String {
    match choice {
        Value::Bool(true) => "Yes".into(),
        Value::Bool(false) => "No".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
