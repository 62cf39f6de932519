//! Parses a summary, such as `Refund {payload:/cents|money:EUR} for order {key}`.

use super::money::{Currency, Units};
use crate::{
    json,
    name::{self, quote},
    zone::Zone,
};

const MOST_BYTES: usize = 500;

#[derive(Clone, Debug)]
pub struct Summary(pub(super) Vec<Part>);

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Key,
    Label,
    Value(Value),
}

#[derive(Clone, Debug)]
pub(super) struct Value {
    /// `None` for the payload.
    pub source: Option<String>,
    pub pointer: String,
    pub format: Format,
}

#[derive(Clone, Debug)]
pub(super) enum Format {
    Plain,
    Money(Currency, Units),
    /// The currency is at this pointer, in the same document.
    MoneyIn(String, Units),
    Time(Zone),
    Date(Zone),
}

impl Summary {
    pub fn parse(template: &str) -> Result<Self, String> {
        if template.trim().is_empty() || template.len() > MOST_BYTES {
            return Err(format!("`summary` must have from 1 to {MOST_BYTES} bytes"));
        }
        if template.contains(name::steers) {
            return Err("`summary` must be one line, without control characters".into());
        }
        let mut parts = Vec::new();
        let mut rest = template;
        while let Some((text, opened)) = rest.split_once('{') {
            let (inside, after) = opened
                .split_once('}')
                .ok_or("in `summary`, a `{` has no `}`")?;
            parts.push(Part::Text(text.to_owned()));
            parts.push(placeholder(inside).map_err(|error| format!("in `summary`, {error}"))?);
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        Ok(Self(parts))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter_map(|part| match part {
            Part::Value(value) => Some(value),
            _ => None,
        })
    }

    /// Checks a template whose effects can have evidence from `sources`.
    pub(crate) fn check(template: &str, sources: &[String]) -> Result<(), String> {
        let summary = Self::parse(template)?;
        let mut shown = summary.values().filter_map(|value| value.source.as_ref());
        match shown.find(|source| !sources.contains(source)) {
            Some(source) => Err(format!(
                "`summary` shows a fact of {}, which is no source of the kind's evidence; {}",
                quote(source),
                name::suggest(source, sources)
            )),
            None => Ok(()),
        }
    }
}

fn placeholder(inside: &str) -> Result<Part, String> {
    let (value, format) = inside.split_once('|').unwrap_or((inside, ""));
    let format = format.trim();
    let (source, pointer) = match value.trim().split_once(':') {
        None if inside == "key" => return Ok(Part::Key),
        None if inside == "label" => return Ok(Part::Label),
        Some(("payload", pointer)) => (None, pointer),
        // A built-in source has a colon in its name.
        Some(("fact", rest)) if let Some(end) = rest.find(":/") => {
            (Some(rest[..end].to_owned()), &rest[end + 1..])
        }
        _ => {
            return Err(format!(
                "{} is no placeholder; use `{{payload:/POINTER}}`, `{{fact:SOURCE:/POINTER}}`, \
                 `{{key}}` or `{{label}}`",
                quote(&format!("{{{inside}}}"))
            ));
        }
    };
    json::check_pointer(pointer)?;
    Ok(Part::Value(Value {
        source,
        pointer: pointer.to_owned(),
        format: parse_format(format)?,
    }))
}

fn parse_format(format: &str) -> Result<Format, String> {
    let (name, argument) = match format.split_once(':') {
        Some((name, argument)) => (name, Some(argument)),
        None => (format, None),
    };
    match name {
        "" => Ok(Format::Plain),
        "money" => money(name, argument, Units::Minor),
        "price" => money(name, argument, Units::Major),
        "time" => Zone::named(argument).map(Format::Time),
        "date" => Zone::named(argument).map(Format::Date),
        _ => Err(format!(
            "there is no format {}; {}",
            quote(name),
            name::suggest(name, ["money", "price", "time", "date"])
        )),
    }
}

fn money(name: &str, currency: Option<&str>, units: Units) -> Result<Format, String> {
    if let Some(pointer) = currency.filter(|it| it.starts_with('/')) {
        return json::check_pointer(pointer).map(|()| Format::MoneyIn(pointer.to_owned(), units));
    }
    let currency = currency.and_then(Currency::of).ok_or_else(|| {
        format!(
            "`{name}` needs a currency of three letters or a pointer to one, as in `{name}:EUR` or \
             `{name}:/currency`"
        )
    })?;
    Ok(Format::Money(currency, units))
}
