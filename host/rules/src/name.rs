//! What may be used as a name or a key, and how text from outside is quoted in messages.

use std::fmt::Display;

/// The longest name, in characters.
pub const NAME_LENGTH: usize = 128;
/// The longest instance key, event id, label or source key, in bytes.
pub const KEY_BYTES: usize = 512;

/// Checks a name that a tenant chose. `what` says which, as in "state".
pub fn check(what: &str, name: &str) -> Result<(), String> {
    let problem = if name.is_empty() {
        "is empty".to_owned()
    } else if name.chars().count() > NAME_LENGTH {
        format!("is longer than {NAME_LENGTH} characters")
    } else if name.contains(':') {
        "contains `:`, which is kept for the host's own names".to_owned()
    } else if name.contains(char::is_control) {
        "contains a control character".to_owned()
    } else if matches!(name, "*" | "." | "..") {
        "is reserved".to_owned()
    } else {
        return Ok(());
    };
    Err(format!("the {what} name {} {problem}", quote(name)))
}

/// Checks a key or id: any text but NUL, which PostgreSQL cannot store.
pub fn check_key(what: &str, key: &str) -> Result<(), String> {
    if key.is_empty() {
        Err(format!("the {what} is empty"))
    } else if key.len() > KEY_BYTES {
        Err(format!(
            "the {what} has {} bytes; the limit is {KEY_BYTES}",
            key.len()
        ))
    } else if key.contains('\0') {
        Err(format!("the {what} contains a NUL character"))
    } else {
        Ok(())
    }
}

/// Checks a key that must also be able to stand in a URL's path. Parsers resolve `.` and `..` even
/// when encoded.
pub fn check_path_key(what: &str, key: &str) -> Result<(), String> {
    if matches!(key, "." | "..") {
        return Err(format!(
            "the {what} {} cannot be written in a URL; choose another",
            quote(key)
        ));
    }
    check_key(what, key)
}

pub fn check_instance_key(key: &str) -> Result<(), String> {
    check_path_key("instance's key", key)
}

/// `text` in backticks, short and on one line.
pub fn quote(text: &str) -> String {
    format!("`{}`", inert(&clip(text, 160)))
}

/// Whether a terminal would act on `c` instead of showing it. The bidirectional marks can reorder
/// what a person reads.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with every character that steers spelled out.
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            out.extend(c.escape_default())
        } else {
            out.push(c)
        }
    }
    out
}

/// At most `bytes` bytes of `text`, with an ellipsis if it was longer.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)])
    }
}

/// The names in backticks, or "none".
pub fn list<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> = names
        .into_iter()
        .map(|name| quote(&name.to_string()))
        .collect();
    if names.is_empty() {
        "none".to_owned()
    } else {
        clip(&names.join(", "), 1024)
    }
}

/// What to try instead of `wrong`: the nearest of `known`, or all of them when none is near.
pub fn suggest<T: AsRef<str>>(wrong: &str, known: impl IntoIterator<Item = T>) -> String {
    let known: Vec<T> = known.into_iter().collect();
    match nearest(wrong, &known) {
        Some(nearest) => format!("did you mean {}?", quote(nearest)),
        None => format!("known: {}", list(known.iter().map(T::as_ref))),
    }
}

/// The one of `known` that `wrong` looks like a slip for, if there is one.
pub fn nearest<'a, T: AsRef<str>>(wrong: &str, known: &'a [T]) -> Option<&'a str> {
    let wrong = clip(wrong, NAME_LENGTH).to_lowercase();
    // Jaro-Winkler misses one slip in a short word.
    let likeness = |name: &str| {
        if strsim::osa_distance(&wrong, name) == 1 {
            0.99
        } else {
            strsim::jaro_winkler(&wrong, name)
        }
    };
    let scored = known
        .iter()
        .map(|name| (likeness(&name.as_ref().to_lowercase()), name));
    let (score, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score > 0.8).then(|| nearest.as_ref())
}
