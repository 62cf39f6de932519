//! Reads a document into a typed value, with errors that say where the mistake is and what was meant.

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::{Json, Tree};
use crate::name::{clip, quote, suggest};

/// Reads `json` as a `T`, or says what is wrong with it.
pub fn read<T: DeserializeOwned>(json: &Json) -> Result<T, String> {
    attempt(json).map_err(|error| describe(&error))
}

/// Like [`read`], but goes on past unknown members, so that one answer names them all.
pub fn read_all<T: DeserializeOwned>(json: &Json) -> (Option<T>, Vec<String>) {
    const MOST: usize = 20;
    let (mut json, mut problems) = (json.clone(), Vec::new());
    while problems.len() < MOST {
        let error = match attempt(&json) {
            Ok(value) => return (Some(value), problems),
            Err(error) => error,
        };
        problems.push(describe(&error));
        let mut tree = json.tree();
        if !error.inner().to_string().starts_with("unknown field")
            || remove(&mut tree, error.path().iter().collect()).is_none()
        {
            break;
        }
        json = tree.json();
    }
    (None, problems)
}

type Error = serde_path_to_error::Error<serde_json::Error>;

fn attempt<T: DeserializeOwned>(json: &Json) -> Result<T, Error> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json.as_str()))
}

fn remove(tree: &mut Tree, mut path: Vec<&Segment>) -> Option<Tree> {
    let Segment::Map { key: last } = path.pop()? else { return None };
    let parent = path.into_iter().try_fold(tree, |tree, segment| match (tree, segment) {
        (Tree::Object(members), Segment::Map { key }) => members.get_mut(key),
        (Tree::Array(items), Segment::Seq { index }) => items.get_mut(*index),
        _ => None,
    })?;
    if let Tree::Object(members) = parent { members.remove(last) } else { None }
}

fn describe(error: &Error) -> String {
    let inner = error.inner();
    let message = inner.to_string();
    // A position in text that was generated or re-encoded helps nobody; the path does.
    let message = message.trim_end_matches(&format!(" at line {} column {}", inner.line(), inner.column()));
    let message = reword(message, "unknown field", "unknown member")
        .or_else(|| reword(message, "unknown variant", "unknown value"))
        .unwrap_or_else(|| clip(&message.replace("missing field", "missing member"), 400));
    match error.path().to_string() {
        root if root == "." => message,
        path => format!("at {}: {message}", quote(&path)),
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
fn reword(message: &str, prefix: &str, instead: &str) -> Option<String> {
    let (wrong, expected) = message.strip_prefix(prefix)?.strip_prefix(" `")?.rsplit_once("`, expected")?;
    Some(format!("{instead} {}; {}", quote(wrong), suggest(wrong, expected.split('`').skip(1).step_by(2))))
}
