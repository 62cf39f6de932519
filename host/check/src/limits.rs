//! Finds the limits that look for something which an effect's payload cannot have. The host would
//! fail every such effect.

use std::collections::BTreeMap;

use stateward_rules::{Definition, Json, RateLimits, json::Tree, name::quote};

use crate::{Finding, Severity, report::Code};

const NUMBERS: &[&str] = &["number", "integer"];
const VALUES: &[&str] = &["number", "integer", "string", "boolean", "array"];
/// How many references and alternatives are followed. Beyond them, anything may be there.
const MOST_STEPS: u32 = 1000;

/// `limits` is each connector's list.
pub fn check(definition: &Definition, limits: &BTreeMap<String, Json>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (connector, list) in limits {
        let limits = match RateLimits::of_connector(Some(list), None) {
            Ok(limits) => limits,
            Err(problem) => {
                let detail = format!("a host would refuse {}: {problem}", quote(connector));
                findings.push(warning(connector, detail));
                continue;
            }
        };
        let kinds = definition.effects.iter();
        for (name, kind) in kinds.filter(|(_, kind)| kind.connector == *connector) {
            let Some(root) = kind.schema.as_ref().map(Json::tree) else {
                continue;
            };
            for limit in limits.listed() {
                let sum = limit.sum().map(|at| (at, NUMBERS, "number"));
                let by = limit.by_pointers().map(|at| (at, VALUES, "value"));
                for (pointer, types, what) in sum.into_iter().chain(by) {
                    let mut search = Search {
                        root: &root,
                        types,
                        steps: 0,
                    };
                    if !search.may_have(&root, pointer) {
                        let detail = format!(
                            "the payload of {} has no {what} at {}, so {limit} on {} would fail \
                             each such effect",
                            quote(name),
                            quote(pointer),
                            quote(connector)
                        );
                        findings.push(warning(name, detail));
                    }
                }
            }
        }
    }
    findings
}

fn warning(subject: &str, detail: String) -> Finding {
    Finding::new(Severity::Warning, Code::Uncountable, subject, detail)
}

struct Search<'a> {
    root: &'a Tree,
    types: &'a [&'a str],
    steps: u32,
}

impl Search<'_> {
    /// An object that lists its members is taken to have no others, as one from a typed guest has.
    fn may_have(&mut self, schema: &Tree, pointer: &str) -> bool {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return true;
        }
        let reference = schema.at("/$ref").and_then(Tree::scalar);
        let referred = reference.and_then(|to| self.root.at(to.strip_prefix('#')?));
        let lists = ["/anyOf", "/oneOf", "/allOf"].into_iter();
        let others = lists.flat_map(|keyword| items(schema.at(keyword)));
        let others = Vec::from_iter(others.chain(referred));
        if others.iter().any(|other| self.may_have(other, pointer)) {
            return true;
        }
        let allows = |types: &[&str]| match schema.at("/type") {
            None => others.is_empty() && *schema != Tree::Bool(false),
            given => items(given)
                .iter()
                .any(|it| types.iter().any(|name| it.scalar() == Some(name))),
        };
        let Some(path) = pointer.strip_prefix('/') else {
            return allows(self.types);
        };
        let (token, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        if let Some(member) = schema.at(&format!("/properties/{token}")) {
            return self.may_have(member, rest);
        }
        let is_item = token.parse::<usize>().is_ok() && allows(&["array"]);
        match (schema.at("/properties"), schema.at("/additionalProperties")) {
            _ if is_item || schema.at("/patternProperties").is_some() => true,
            (_, Some(other)) => self.may_have(other, rest),
            (Some(_), None) => false,
            (None, None) => allows(&["object"]),
        }
    }
}

/// A list's items, or a single value as one.
fn items(value: Option<&Tree>) -> &[Tree] {
    match value {
        Some(Tree::Array(items)) => items,
        other => other.map_or(&[], std::slice::from_ref),
    }
}
