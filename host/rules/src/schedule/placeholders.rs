//! `{date}` and `{due}`, in a schedule's key and in the strings of its data.

use super::timing::Timing;
use crate::{Json, Time, json::Tree, name::quote};

const DATE: &str = "{date}";
const DUE: &str = "{due}";

/// What they stand for at one due time.
pub(super) struct Placeholders {
    date: String,
    due: String,
}

impl Placeholders {
    pub fn of(timing: &Timing, due: Time) -> Self {
        Self {
            date: timing.date_of(due),
            due: due.to_string(),
        }
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace(DATE, &self.date).replace(DUE, &self.due)
    }

    pub fn fill_data(&self, data: &Json) -> Json {
        let mut tree = data.tree();
        self.fill_tree(&mut tree);
        tree.json()
    }

    fn fill_tree(&self, tree: &mut Tree) {
        match tree {
            Tree::String(text) => *text = self.fill(text),
            Tree::Array(items) => items.iter_mut().for_each(|item| self.fill_tree(item)),
            Tree::Object(members) => members.values_mut().for_each(|value| self.fill_tree(value)),
            Tree::Null | Tree::Bool(_) | Tree::Number(_) => {}
        }
    }
}

/// A key has no other braces.
pub(super) fn check_key(key: &str) -> Result<(), String> {
    let rest = key.replace(DATE, "").replace(DUE, "");
    let Some(start) = rest.find(['{', '}']) else {
        return Ok(());
    };
    let rest = &rest[start..];
    let found = rest.split_inclusive('}').next().unwrap_or(rest);
    Err(unknown("key", found))
}

/// Data may have text with braces, so only a string that is one word in braces is taken for a slip.
pub(super) fn check_data(data: &Tree) -> Result<(), String> {
    match data {
        Tree::String(text) if looks_like_one(text) && ![DATE, DUE].contains(&text.as_str()) => {
            Err(unknown("data", text))
        }
        Tree::Array(items) => items.iter().try_for_each(check_data),
        Tree::Object(members) => members.values().try_for_each(check_data),
        _ => Ok(()),
    }
}

fn looks_like_one(text: &str) -> bool {
    let word = text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    word.is_some_and(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic()))
}

fn unknown(member: &str, found: &str) -> String {
    format!(
        "`{member}` has the unknown placeholder {}; there are `{DATE}` and `{DUE}`",
        quote(found)
    )
}
