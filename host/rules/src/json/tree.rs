//! A parsed document whose numbers keep their digits, with JSON pointers and a canonical form.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::Json;
use crate::name::quote;

/// A JSON value. Members are sorted; a number is the text it was written as.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Null,
    Bool(bool),
    Number(String),
    String(String),
    Array(Vec<Tree>),
    Object(BTreeMap<String, Tree>),
}

impl Json {
    #[doc(hidden)]
    pub fn tree(&self) -> Tree {
        Tree::from_raw(&self.0)
    }
}

impl Tree {
    fn from_raw(raw: &RawValue) -> Self {
        let text = raw.get();
        let tree = match text.as_bytes()[0] {
            b'n' => Ok(Self::Null),
            b't' => Ok(Self::Bool(true)),
            b'f' => Ok(Self::Bool(false)),
            b'"' => serde_json::from_str(text).map(Self::String),
            b'[' => serde_json::from_str(text).map(|items: Vec<&RawValue>| {
                Self::Array(items.into_iter().map(Self::from_raw).collect())
            }),
            b'{' => serde_json::from_str(text).map(|members: BTreeMap<String, &RawValue>| {
                Self::Object(
                    members
                        .into_iter()
                        .map(|(name, value)| (name, Self::from_raw(value)))
                        .collect(),
                )
            }),
            _ => Ok(Self::Number(text.to_owned())),
        };
        // Only a lone surrogate gets here, and `Json::parse` refuses those.
        tree.unwrap_or_else(|_| Self::String(text.to_owned()))
    }

    pub fn json(&self) -> Json {
        Json::of(self)
    }

    /// The value at a JSON pointer.
    pub fn at(&self, pointer: &str) -> Option<&Self> {
        tokens(pointer).try_fold(self, |tree, token| match tree {
            Self::Object(members) => members.get(&token),
            Self::Array(items) => items.get(index(&token)?),
            _ => None,
        })
    }

    /// Without the members that none of these pointers leads to or into. An array stays whole.
    #[must_use]
    pub fn only(&self, pointers: &[&str]) -> Self {
        let Self::Object(members) = self else {
            return self.clone();
        };
        if pointers.contains(&"") {
            return self.clone();
        }
        let mut inner = BTreeMap::<String, Vec<&str>>::new();
        for pointer in pointers {
            let rest = pointer[1..].find('/').map_or("", |at| &pointer[at + 1..]);
            inner
                .entry(tokens(pointer).take(1).collect())
                .or_default()
                .push(rest);
        }
        let kept = |(name, pointers): (String, Vec<&str>)| {
            let member = members.get(&name)?.only(&pointers);
            Some((name, member))
        };
        Self::Object(inner.into_iter().filter_map(kept).collect())
    }

    /// Puts `value` at a JSON pointer, making objects on the way. Fails where something else is in
    /// the way.
    pub fn set(&mut self, pointer: &str, value: Self) -> Result<(), String> {
        let mut place = self;
        for token in tokens(pointer) {
            if *place == Self::Null {
                *place = Self::Object(BTreeMap::new());
            }
            let inner = match place {
                Self::Object(members) => Some(members.entry(token).or_insert(Self::Null)),
                Self::Array(items) => index(&token).and_then(|index| items.get_mut(index)),
                _ => None,
            };
            place = inner.ok_or_else(|| {
                format!(
                    "{} leads through a value that is not an object",
                    quote(pointer)
                )
            })?;
        }
        *place = value;
        Ok(())
    }

    /// A string, number or boolean as plain text.
    pub fn scalar(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Number(text) => Some(text),
            Self::Bool(truth) => Some(if *truth { "true" } else { "false" }),
            _ => None,
        }
    }

    /// One spelling for all equal documents: members sorted, no white space, numbers exact.
    pub fn canonical(&self) -> String {
        let mut out = String::new();
        self.write_canonical(&mut out);
        out
    }

    fn write_canonical(&self, out: &mut String) {
        match self {
            Self::Number(digits) => out.push_str(&exact(digits)),
            Self::Array(items) => {
                out.push('[');
                for (position, item) in items.iter().enumerate() {
                    out.push_str(if position == 0 { "" } else { "," });
                    item.write_canonical(out);
                }
                out.push(']');
            }
            Self::Object(members) => {
                out.push('{');
                for (position, (name, value)) in members.iter().enumerate() {
                    out.push_str(if position == 0 { "" } else { "," });
                    out.push_str(Json::of(name).as_str());
                    out.push(':');
                    value.write_canonical(out);
                }
                out.push('}');
            }
            plain => out.push_str(plain.json().as_str()),
        }
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => truth.serialize(serializer),
            Self::Number(digits) => serde_json::from_str::<&RawValue>(digits)
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(members) => members.serialize(serializer),
        }
    }
}

/// Checks the syntax of a JSON pointer.
pub fn check_pointer(pointer: &str) -> Result<(), String> {
    let escapes_are_whole = pointer
        .split('~')
        .skip(1)
        .all(|rest| rest.starts_with(['0', '1']));
    if (pointer.is_empty() || pointer.starts_with('/')) && escapes_are_whole {
        return Ok(());
    }
    Err(format!(
        "{} is not a JSON pointer; write it like `/customer/name`, with `~0` for `~` and `~1` for \
         `/`",
        quote(pointer)
    ))
}

fn tokens(pointer: &str) -> impl Iterator<Item = String> {
    pointer
        .split('/')
        .skip(1)
        .map(|token| token.replace("~1", "/").replace("~0", "~"))
}

fn index(token: &str) -> Option<usize> {
    token
        .parse()
        .ok()
        .filter(|index: &usize| index.to_string() == token)
}

/// A number as significant digits and a power of ten, so that `100`, `1e2` and `100.0` agree and
/// nothing is rounded.
fn exact(number: &str) -> String {
    let (sign, unsigned) = number
        .strip_prefix('-')
        .map_or(("", number), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let Ok(exponent) = exponent.parse::<i64>() else {
        return number.to_owned();
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let kept = digits.trim_end_matches('0');
    let power = i128::from(exponent) - fraction.len() as i128 + (digits.len() - kept.len()) as i128;
    match kept.trim_start_matches('0') {
        "" => "0".to_owned(),
        significant => format!("{sign}{significant}e{power}"),
    }
}
