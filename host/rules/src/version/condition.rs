//! What a query asks of an indexed value: that it equals another, or lies in a range.

use std::{collections::BTreeMap, ops::Range};

use super::index_value::IndexValue;
use crate::{
    Comparison, Definition, Json,
    json::Tree,
    name::{quote, suggest},
};

/// It holds if one of the instance's values in `index` is among `values`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub index: String,
    /// In the form of [`IndexValue::as_str`].
    pub values: Range<String>,
    /// Otherwise the start of `values` is the only one.
    pub is_range: bool,
}

impl Condition {
    pub fn equal(index: &str, value: &IndexValue) -> Self {
        Self {
            index: index.to_owned(),
            values: value.as_str().to_owned()..value.successor(),
            is_range: false,
        }
    }
}

impl Definition {
    /// Reads the members of a `where`, such as `email` and `total.gte`. The bounds on one index
    /// become one condition, so that one value of an array must meet them all.
    pub fn conditions<'a>(
        &self,
        members: impl IntoIterator<Item = (&'a str, Json)>,
    ) -> Result<Vec<Condition>, String> {
        let mut conditions = Vec::new();
        let mut ranges = BTreeMap::new();
        for (name, value) in members {
            let (index, comparison) = Comparison::split(name).unzip();
            let index = index.unwrap_or(name);
            self.require_index(index)?;
            let place = quote(&format!("where.{name}"));
            let value = value.tree();
            let Some(comparison) = comparison else {
                let value = IndexValue::of(&value).ok_or_else(|| {
                    format!("{place} needs a value: text that is not blank, a number or a boolean")
                })?;
                conditions.push(Condition::equal(index, &value));
                continue;
            };
            let (bound, peers) = bound(&value).ok_or_else(|| {
                format!(
                    "{place} must be a number, or a time like 2027-03-01T09:00:00Z; in a URL, \
                     write `+` as `%2B`"
                )
            })?;
            let range = ranges.entry(index).or_insert_with(|| peers.clone());
            if !peers.contains(&range.start) {
                return Err(format!(
                    "the bounds on {} are a number and a time; give two of one kind",
                    quote(index)
                ));
            }
            narrow(range, comparison, &bound);
        }
        conditions.extend(ranges.into_iter().map(|(index, values)| Condition {
            index: index.to_owned(),
            values,
            is_range: true,
        }));
        Ok(conditions)
    }

    fn require_index(&self, index: &str) -> Result<(), String> {
        if self.indexed.contains_key(index) {
            return Ok(());
        }
        let mut known = self.indexed.keys().rev();
        let hint = match known.find_map(|known| misspelt_range(known, index)) {
            Some(hint) => hint,
            None if self.indexed.is_empty() => "add it to the definition's `indexed`".to_owned(),
            None => suggest(index, self.indexed.keys()),
        };
        Err(format!(
            "the workflow has no index {}; {hint}",
            quote(index)
        ))
    }
}

/// How to write `name`, if it looks like a range on `index`, as `total.ge` and `total>` do.
fn misspelt_range(index: &str, name: &str) -> Option<String> {
    let spelling = |comparison: &str| quote(&format!("{index}.{comparison}"));
    match name.strip_prefix(index)? {
        // A query takes the `=` of `>=` for the start of the value.
        ".ge" | ">" | ">=" => Some(format!("did you mean {}?", spelling("gte"))),
        ".le" | "<" | "<=" => Some(format!("did you mean {}?", spelling("lte"))),
        rest if rest.starts_with(['.', '<', '>']) => Some(format!(
            "for a range, write {}, `.gte`, `.lt` or `.lte`",
            spelling("gt")
        )),
        _ => None,
    }
}

/// A number or a time, and all that it can be compared with. Here `1e6` can only be a number.
fn bound(value: &Tree) -> Option<(IndexValue, Range<String>)> {
    let text = value.scalar()?.trim_start_matches('+');
    let spelt = Json::parse(text, 1).map(|json| json.tree());
    let bound = IndexValue::of(spelt.as_ref().unwrap_or(value))?;
    bound.peers().map(|peers| (bound, peers))
}

fn narrow(range: &mut Range<String>, comparison: Comparison, bound: &IndexValue) {
    let edge = match comparison {
        Comparison::AtLeast | Comparison::Below => bound.as_str().to_owned(),
        Comparison::Above | Comparison::AtMost => bound.successor(),
    };
    match comparison {
        Comparison::Above | Comparison::AtLeast => range.start = edge.max(range.start.clone()),
        Comparison::Below | Comparison::AtMost => range.end = edge.min(range.end.clone()),
    }
}
