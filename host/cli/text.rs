//! Writes times, counts, lists and JSON for people.

use stateward::{DeclaredEffect, EvidenceView};
use stateward_rules::{Json, Time, name::steers};

/// The same document on one line, with its order and digits as they were and whatever steers a
/// terminal escaped.
pub fn compact(json: &Json) -> String {
    let mut out = String::with_capacity(json.as_str().len());
    let mut in_string = false;
    let mut escaped = false;
    for c in json.as_str().chars() {
        if !in_string && c.is_whitespace() {
            continue;
        }
        if steers(c) {
            out += &format!("\\u{:04x}", u32::from(c))
        } else {
            out.push(c)
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    out
}

/// `time` to the second.
pub fn when(time: Time) -> String {
    Time::from_millis(time.millis() - time.millis() % 1000).to_string()
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// What a step read.
pub fn reads(evidence: &[EvidenceView]) -> String {
    join(evidence.iter().map(|read| match read.digest {
        Some(_) => format!("{}/{}", read.source, read.key),
        None => format!("{}/{} (absent)", read.source, read.key),
    }))
}

/// What a step declared.
pub fn declared(effects: &[DeclaredEffect]) -> String {
    join(
        effects
            .iter()
            .map(|effect| format!("{} ({})", effect.kind, effect.label)),
    )
}

/// A timer that is armed for a time, or that a proposal clears.
pub fn timer(name: &str, at: Option<Time>, cron: Option<&str>) -> String {
    match (at, cron) {
        (Some(at), Some(cron)) => format!("{name} at {} and then by `{cron}`", when(at)),
        (Some(at), None) => format!("{name} at {}", when(at)),
        (None, _) => format!("{name} cleared"),
    }
}

/// Each note that says anything, after its lead.
pub fn notes<const N: usize>(notes: [(&str, String); N]) -> impl Iterator<Item = String> {
    notes
        .into_iter()
        .filter(|(_, note)| !note.is_empty())
        .map(|(lead, note)| format!("{lead}{note}"))
}

/// A run's number, or nothing for the first.
pub fn later_run(run: u64) -> String {
    match run {
        1 => String::new(),
        _ => run.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compact_json_keeps_order_digits_and_meaning() {
        let text = "{\r\n\t\"z\": 18446744073709551617, \"a\": [\"x \\\" y\\\\\", \"\u{9b} \
                    \u{202e}\u{7f}\", 1.10]}";
        let json = Json::parse(text, 10).unwrap();
        let line = compact(&json);
        assert_eq!(
            line,
            r#"{"z":18446744073709551617,"a":["x \" y\\","\u009b \u202e\u007f",1.10]}"#
        );
        assert_eq!(Json::parse(&line, 10).unwrap(), json);
    }
}
