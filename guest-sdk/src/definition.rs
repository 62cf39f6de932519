//! Derives the definition from a workflow's handlers. It runs at upload, never in a step.
//! The host checks the result; only mistakes that the JSON would hide are caught here.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use crate::{
    child,
    error::{Result, fault},
    json,
    signature::Signature,
    source::Source,
    state::{Data, Listed, State, name_of},
    workflow::Workflow,
};

#[derive(Serialize)]
struct Document<'a> {
    effects: BTreeMap<&'static str, EffectKind<'a>>,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Serialize)]
struct EffectKind<'a> {
    /// As text, since a `Value` would sort its members.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a RawValue>,
    #[serde(flatten)]
    rest: Value,
}

impl<S: State, D: Data> Workflow<S, D> {
    /// The definition as JSON, as the component's `describe` export returns it.
    pub fn describe(&self) -> Result<String> {
        let signatures: Vec<_> = self.edges.iter().map(|edge| (edge.signature)()).collect();
        let mut definition = json!({
            "format": 1,
            "initial": name_of(self.initial)?,
            "states": self.describe_states()?,
            "events": self.describe_events(&signatures)?,
            "edges": self.describe_edges(&signatures)?,
            "sources": self.describe_sources(&signatures),
            "records": self.describe_records(&signatures),
        });
        let effects = self.describe_effects(&signatures)?;
        self.describe_data(&mut definition)?;
        // Left out when empty, so that the workflow also runs on a host that does not know it.
        let requires = self.describe_requirements(&signatures);
        if !requires.is_empty() {
            definition["requires"] = json!(requires);
        }
        for (old, new) in &self.renamed {
            definition["renamed"][old] = name_of(*new)?.into();
        }
        for (prefix, old, new) in &self.renamed_parts {
            definition["renamed"][format!("{prefix}:{old}")] = format!("{prefix}:{new}").into();
        }
        if !self.dropped.is_empty() {
            definition["dropped"] = self
                .dropped
                .iter()
                .map(|(prefix, name)| format!("{prefix}:{name}"))
                .collect();
        }
        if let Some(duration) = self.keep_for {
            definition["keep_for"] = json!(duration);
        }
        let document = Document {
            effects,
            rest: definition,
        };
        json::encode(&document, "the definition")
    }

    fn describe_requirements(&self, signatures: &[Signature]) -> BTreeSet<&'static str> {
        let has_children = self
            .kinds
            .iter()
            .any(|kind| kind.connector == child::CONNECTOR);
        signatures
            .iter()
            .filter_map(|signature| signature.requires)
            .chain(has_children.then_some("children"))
            .collect()
    }

    fn describe_states(&self) -> Result<Value> {
        let mut states = json!({});
        let on_edges = self
            .edges
            .iter()
            .flat_map(|edge| edge.from.0.iter().flatten().chain(&edge.to));
        for state in on_edges.chain([&self.initial]) {
            states[name_of(*state)?] = json!({});
        }
        for state in &self.finals {
            states[name_of(*state)?]["final"] = true.into();
        }
        for (state, timer, after) in &self.timers {
            let state = name_of(*state)?;
            if !agree(&mut states[&state]["timers"][timer], json!(after)) {
                return Err(fault(format_args!(
                    "the timer `{timer}` is given two durations in `{state}`"
                )));
            }
        }
        Ok(states)
    }

    fn describe_events(&self, signatures: &[Signature]) -> Result<Value> {
        let mut events = json!({});
        for (edge, signature) in self.edges.iter().zip(signatures) {
            let name = edge.on.join(":");
            if signature
                .event
                .clone()
                .is_some_and(|event| !agree(&mut events[&name], event))
            {
                return Err(fault(format_args!(
                    "two different types are the event `{name}`; use one, or rename one"
                )));
            }
        }
        Ok(events)
    }

    fn describe_edges(&self, signatures: &[Signature]) -> Result<Vec<Value>> {
        let edges = self.edges.iter().zip(signatures).map(|(edge, signature)| {
            let must_read = signature.must_read.iter().map(|source| source.name);
            Ok(json!({
                "from": names_or_star(&edge.from)?,
                "on": edge.on.join(":"),
                "to": names(&edge.to)?,
                "must_read": BTreeSet::from_iter(must_read),
                "effects": BTreeSet::from_iter(&signature.effects),
            }))
        });
        edges.collect()
    }

    fn typed_sources<'a>(
        &'a self,
        signatures: &'a [Signature],
    ) -> impl Iterator<Item = &'a Source> {
        let read = signatures
            .iter()
            .flat_map(|signature| signature.must_read.iter().chain(&signature.may_read));
        read.chain(&self.sources)
    }

    fn describe_sources(&self, signatures: &[Signature]) -> BTreeSet<&'static str> {
        let evidence = self
            .kinds
            .iter()
            .flat_map(|kind| kind.rules.evidence.iter().flatten());
        self.typed_sources(signatures)
            .map(|source| source.name)
            .chain(evidence.copied())
            .collect()
    }

    /// What a record of each source must be like to suit every type that reads it.
    fn describe_records(&self, signatures: &[Signature]) -> Map<String, Value> {
        let mut records = BTreeMap::<_, Vec<Value>>::new();
        for source in self.typed_sources(signatures) {
            for schema in (source.schemas)() {
                let schemas = records.entry(source.name).or_default();
                if !schemas.contains(&schema) {
                    schemas.push(schema);
                }
            }
        }
        let all_of = |mut schemas: Vec<Value>| {
            if schemas.len() == 1 {
                schemas.remove(0)
            } else {
                json!({"allOf": schemas})
            }
        };
        records
            .into_iter()
            .map(|(source, schemas)| (source.to_owned(), all_of(schemas)))
            .collect()
    }

    fn describe_effects<'a>(
        &self,
        signatures: &'a [Signature],
    ) -> Result<BTreeMap<&'static str, EffectKind<'a>>> {
        let mut effects = BTreeMap::new();
        for kind in &self.kinds {
            let mut effect = json!(kind.rules);
            effect["connector"] = kind.connector.into();
            effect["valid_in"] = names_or_star(&kind.valid_in)?;
            effect["schema"] = (kind.schema)();
            let mut amounts = (kind.rules.approval.iter()).flat_map(|rule| rule.above.keys());
            if let Some(pointer) = amounts.find(|at| !may_exist(&effect["schema"], at)) {
                return Err(fault(format_args!(
                    "`above` names `{pointer}`, which is no JSON pointer into the payload of `{}`",
                    kind.name
                )));
            }
            let effect = EffectKind {
                output: None,
                rest: effect,
            };
            if effects.insert(kind.name, effect).is_some() {
                return Err(fault(format_args!(
                    "the effect kind `{}` is added twice",
                    kind.name
                )));
            }
        }
        let mut emitted = signatures.iter().flat_map(|signature| &signature.effects);
        if let Some(kind) = emitted.find(|kind| !effects.contains_key(**kind)) {
            return Err(fault(format_args!(
                "a handler emits `{kind}`; say where that is valid, with `.effect::<…>(states)`"
            )));
        }
        for (kind, schema) in signatures.iter().flat_map(|signature| &signature.output) {
            let Some(effect) = effects.get_mut(kind) else {
                continue;
            };
            let schema: &RawValue = serde_json::from_str(schema).map_err(fault)?;
            if effect.output.get_or_insert(schema).get() != schema.get() {
                return Err(fault(format_args!(
                    "handlers expect two different answers from `{kind}`; use one type"
                )));
            }
        }
        Ok(effects)
    }

    fn describe_data(&self, definition: &mut Value) -> Result {
        let schema = json::outgoing_schema::<D>();
        self.describe_pointers(definition, &schema)?;
        if let Some((from, _)) = self
            .migrations
            .iter()
            .find(|(from, _)| *from >= self.data_version)
        {
            return Err(fault(format_args!(
                "there is a migration from version {from}; raise `data_version` above it"
            )));
        }
        let mut versions = BTreeSet::new();
        if let Some((from, _)) = self
            .migrations
            .iter()
            .find(|(from, _)| !versions.insert(from))
        {
            return Err(fault(format_args!(
                "there are two migrations from version {from}; keep one"
            )));
        }
        if schema["type"] != "null" {
            // What `D` can be read from, so that stored data still passes once a member with a
            // default is added.
            definition["data_schema"] = json::incoming_schema::<D>();
        }
        definition["data_version"] = self.data_version.into();
        Ok(())
    }

    /// The members that point into the data, which has `schema`. Each is left out when empty.
    fn describe_pointers(&self, definition: &mut Value, schema: &Value) -> Result {
        let check = |member: &str, pointer: &str| match may_exist(schema, pointer) {
            true => Ok(()),
            false => Err(fault(format_args!(
                "`{member}` names `{pointer}`, which is no JSON pointer into the data"
            ))),
        };
        for (member, pointers) in [
            ("revised_by", &self.revised_by),
            ("subjects", &self.subjects),
        ] {
            for pointer in pointers {
                check(member, pointer)?;
            }
            if !pointers.is_empty() {
                definition[member] = json!(pointers);
            }
        }
        for (name, pointer) in &self.indexed {
            check("indexed", pointer)?;
            if !agree(&mut definition["indexed"][name], json!(pointer)) {
                return Err(fault(format_args!(
                    "the index `{name}` is given two pointers"
                )));
            }
        }
        Ok(())
    }
}

/// Fills an empty slot, and says whether the slot now holds `value`.
fn agree(slot: &mut Value, value: Value) -> bool {
    if slot.is_null() {
        *slot = value;
        return true;
    }
    *slot == value
}

fn names<S: State>(states: &[S]) -> Result<Value> {
    states.iter().map(|state| name_of(*state)).collect()
}

fn names_or_star<S: State>(states: &Listed<S>) -> Result<Value> {
    states.0.as_deref().map_or_else(|| Ok("*".into()), names)
}

/// False if the schema shows that nothing is ever at `pointer`. A misspelt one would silently never
/// revise, or never find anything.
fn may_exist(schema: &Value, pointer: &str) -> bool {
    let Some(rest) = pointer.strip_prefix('/') else {
        return pointer.is_empty();
    };
    let (token, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if let Some(member) = schema.pointer(&format!("/properties/{token}")) {
        return may_exist(member, rest);
    }
    let is_open = |keyword: &&str| schema.get(keyword).is_some_and(|value| value != false);
    let open_keywords = [
        "additionalProperties",
        "patternProperties",
        "items",
        "prefixItems",
        "anyOf",
        "oneOf",
        "allOf",
    ];
    schema.get("type").is_none() || open_keywords.iter().any(is_open)
}
