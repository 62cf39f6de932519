//! Fills in a summary. A value that does not fit its placeholder is shown as it is and marked, so a
//! summary never fails a step and never makes up an amount.

use std::sync::Arc;

use super::{
    money::{Currency, Units},
    template::{Format, Part, Summary, Value},
};
use crate::{
    Evidence, Fact, Time,
    json::Tree,
    name::{clip, inert},
    zone::Zone,
};

/// Each value is cut by itself, so a long one cannot push the amount out of sight.
const VALUE_BYTES: usize = 120;

/// The record that the step read from a source under a key.
pub type Facts<'a> = &'a dyn Fn(&str, &str) -> Option<Arc<Fact>>;

impl Summary {
    pub(crate) fn render(
        &self,
        key: &str,
        label: &str,
        payload: &Tree,
        evidence: &[Evidence],
        facts: Facts<'_>,
    ) -> String {
        let render = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Key => plain(key),
            Part::Label => plain(label),
            Part::Value(value) => {
                (value.render(payload, evidence, facts)).unwrap_or_else(|marked| marked)
            }
        };
        self.0.iter().map(render).collect()
    }

    /// The pointer of each placeholder that has no fitting value, with what is shown in its place.
    pub fn gaps(
        &self,
        payload: &Tree,
        evidence: &[Evidence],
        facts: Facts<'_>,
    ) -> Vec<(&str, String)> {
        let gaps = self.values().filter_map(|value| {
            let marked = value.render(payload, evidence, facts).err()?;
            Some((value.pointer.as_str(), marked))
        });
        gaps.collect()
    }
}

/// Only what the evidence covers, since only that is still true when the effect is sent.
fn fact(
    evidence: &[Evidence],
    source: &str,
    pointer: &str,
    facts: Facts<'_>,
) -> Result<Tree, &'static str> {
    let is_within = |field: &String| {
        let rest = pointer.strip_prefix(field.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mut covering = evidence.iter().filter(|piece| {
        piece.source == source && (piece.fields.is_empty() || piece.fields.iter().any(is_within))
    });
    let piece = covering.next().ok_or("(not read)")?;
    if covering.any(|other| other.key != piece.key) {
        return Err("(several records)");
    }
    let fact = facts(source, &piece.key).filter(|fact| piece.holds(fact));
    let fact = fact.ok_or("(not read)")?;
    let value = fact.record.as_ref().and_then(|record| record.at(pointer));
    value.cloned().ok_or("(missing)")
}

impl Value {
    /// An error is the text that marks a value that is missing or does not fit.
    fn render(
        &self,
        payload: &Tree,
        evidence: &[Evidence],
        facts: Facts<'_>,
    ) -> Result<String, String> {
        let at = |pointer: &str| match &self.source {
            None => payload.at(pointer).cloned().ok_or("(missing)"),
            Some(source) => fact(evidence, source, pointer, facts),
        };
        let value = at(&self.pointer)?;
        let formatted = match &self.format {
            Format::Plain => Ok(as_it_is(&value)),
            Format::Money(currency, units) => money(currency, &value, *units),
            Format::MoneyIn(pointer, units) => (at(pointer).ok())
                .and_then(|code| Currency::of(code.scalar()?))
                .ok_or("no currency")
                .and_then(|currency| money(&currency, &value, *units)),
            Format::Time(zone) => time(zone, &value, "%-d %b %Y, %H:%M %Z"),
            Format::Date(zone) => time(zone, &value, "%-d %b %Y"),
        };
        formatted.map_err(|what| format!("{} ({what})", as_it_is(&value)))
    }
}

fn money(currency: &Currency, value: &Tree, units: Units) -> Result<String, &'static str> {
    currency.write(value, units).ok_or("not an amount")
}

fn time(zone: &Zone, value: &Tree, format: &str) -> Result<String, &'static str> {
    let text = value.scalar().ok_or("not a time")?;
    if let Ok(time) = text.parse::<Time>() {
        return Ok(zone.write(time, format));
    }
    let date = jiff::civil::Date::strptime("%Y-%m-%d", text).or(Err("not a time"))?;
    Ok(date.strftime("%-d %b %Y").to_string())
}

fn as_it_is(value: &Tree) -> String {
    match value {
        Tree::String(text) => plain(text),
        other => plain(other.json().as_str()),
    }
}

fn plain(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace().take(VALUE_BYTES));
    inert(&clip(&words.join(" "), VALUE_BYTES))
}
