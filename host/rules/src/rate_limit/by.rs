//! A limit's `by`, and the values that a request has for it.

use std::collections::BTreeSet;

use crate::{
    json::{self, Tree},
    name::quote,
};

/// How many values of one `by` a single request may count against.
const MOST_VALUES: usize = 100;

/// A request, as limits see it.
#[derive(Clone, Copy)]
pub struct Spender<'a> {
    /// Keeps anyone who reads the database from looking a value's hash up in a table.
    pub salt: &'a str,
    pub tenant: &'a str,
    pub workflow: &'a str,
    /// The instance's key for an effect, and the record's for a read.
    pub key: &'a str,
    pub payload: &'a Tree,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Tenant,
    Workflow,
    Key,
    Payload(String),
}

/// The placeholders of a `by`. The text between them tells no two requests apart.
#[derive(Clone, Debug, Default)]
pub(super) struct By(pub BTreeSet<Part>);

impl By {
    pub fn parse(template: &str) -> Result<Self, String> {
        let part = |rest: &str| match rest.split_once('}').map(|(inside, _)| inside) {
            Some("tenant") => Ok(Part::Tenant),
            Some("workflow") => Ok(Part::Workflow),
            Some("key") => Ok(Part::Key),
            Some(inside) if inside.starts_with("payload:") => {
                let pointer = &inside["payload:".len()..];
                json::check_pointer(pointer).map(|()| Part::Payload(pointer.to_owned()))
            }
            _ => Err(format!(
                "{} is no placeholder of `by`, which can use `{{payload:/POINTER}}`, `{{key}}`, \
                 `{{workflow}}` and `{{tenant}}`",
                quote(&format!("{{{rest}"))
            )),
        };
        let parts: BTreeSet<_> = template
            .split('{')
            .skip(1)
            .map(part)
            .collect::<Result<_, _>>()?;
        if parts.is_empty() {
            return Err(
                "`by` has no placeholder, so it is the same for every request; write it like \
                 `{payload:/to}` or `{key}`, or leave it out"
                    .into(),
            );
        }
        Ok(Self(parts))
    }

    pub fn pointers(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Payload(pointer) => Some(pointer.as_str()),
            _ => None,
        })
    }

    /// The same for every spelling of the template. It begins the id of each of its accounts.
    pub fn scope(&self) -> String {
        let names = self.0.iter().map(|part| match part {
            Part::Tenant => "tenant",
            Part::Workflow => "workflow",
            Part::Key => "key",
            Part::Payload(pointer) => pointer,
        });
        json::digest(&Vec::from_iter(names))[..8].to_owned()
    }

    /// A hash of each value that the request has. Only a list gives it several.
    pub fn hashes(&self, spender: Spender<'_>) -> Result<BTreeSet<String>, String> {
        let mut hashes = BTreeSet::from([json::digest(&[spender.salt])]);
        for part in &self.0 {
            let values = match part {
                Part::Tenant => vec![spender.tenant.to_owned()],
                Part::Workflow => vec![spender.workflow.to_owned()],
                Part::Key => vec![spender.key.to_owned()],
                Part::Payload(pointer) => values_at(spender.payload, pointer)?,
            };
            if hashes.len() * values.len() > MOST_VALUES {
                return Err(format!("it has more than {MOST_VALUES} values for `by`"));
            }
            let longer = |hash| {
                let with = move |value: &String| json::digest(&[hash, value]);
                values.iter().map(with)
            };
            hashes = hashes.iter().map(String::as_str).flat_map(longer).collect();
        }
        Ok(hashes)
    }
}

/// The value at `pointer`, unless a provider could take another for it: some match members' names
/// in any case.
pub(super) fn member<'a>(payload: &'a Tree, pointer: &str) -> Result<&'a Tree, String> {
    let missing = || format!("the payload has nothing at {}", quote(pointer));
    let value = payload.at(pointer).ok_or_else(missing)?;
    for (slash, _) in pointer.match_indices('/') {
        let Some(Tree::Object(members)) = payload.at(&pointer[..slash]) else {
            continue;
        };
        let token = pointer[slash + 1..].split('/').next().unwrap_or_default();
        let name = folded(&token.replace("~1", "/").replace("~0", "~"));
        if members.keys().filter(|it| folded(it) == name).count() > 1 {
            return Err(format!(
                "the payload has {} twice, in different case",
                quote(pointer)
            ));
        }
    }
    Ok(value)
}

fn values_at(payload: &Tree, pointer: &str) -> Result<Vec<String>, String> {
    let items = match member(payload, pointer)? {
        Tree::Array(items) => items.as_slice(),
        one => std::slice::from_ref(one),
    };
    let unusable = || {
        format!(
            "the payload's {} must be a string, a number, a boolean, or a list of them",
            quote(pointer)
        )
    };
    let texts = items.iter().map(|item| item.scalar().ok_or_else(unusable));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    if texts.is_empty() {
        return Err(unusable());
    }
    Ok(texts.into_iter().flat_map(addresses).collect())
}

/// The addresses in a text such as `Ann <ann@example.com>, bob@example.com`, or else the text.
fn addresses(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || "<>,;()".contains(c));
    let found = words.filter(|word| word.contains('@'));
    let found = Vec::from_iter(found.map(|word| folded(&word.replace('"', ""))));
    if found.is_empty() {
        vec![normalised(text)]
    } else {
        found
    }
}

/// One spelling for texts that a provider may take for the same.
fn normalised(text: &str) -> String {
    let text = text.trim();
    let unsigned = text.strip_prefix('+').unwrap_or(text);
    let has_only_number_characters = unsigned.bytes().all(|c| b"0123456789.eE+-".contains(&c));
    if has_only_number_characters && unsigned.parse::<f64>().is_ok() {
        Tree::Number(unsigned.to_owned()).canonical()
    } else {
        folded(text)
    }
}

fn folded(text: &str) -> String {
    text.to_uppercase().to_lowercase()
}
