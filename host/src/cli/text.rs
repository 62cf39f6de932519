//! Makes users' text safe for a terminal, and writes times, counts and JSON for people.

use stateward_rules::{Json, Time};

/// Whether a terminal would act on `c` instead of showing it. The bidirectional marks can reorder what an
/// approver reads.
pub fn is_hazard(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with every hazard spelled out.
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hazard(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// The same document on one line, with its order and digits as they were and every hazard escaped.
pub fn compact(json: &Json) -> String {
    let mut out = String::with_capacity(json.as_str().len());
    let (mut in_string, mut escaped) = (false, false);
    for c in json.as_str().chars() {
        if !in_string && c.is_whitespace() {
            continue;
        }
        if is_hazard(c) {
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
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hazards_are_spelled_out_and_other_text_is_left_alone() {
        assert_eq!(inert("a\u{1b}[2J\r\n\u{9b}\u{202e}ö\"\\"), "a\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}ö\"\\");
    }

    #[test]
    fn compact_json_keeps_order_digits_and_meaning() {
        let text = "{\r\n\t\"z\": 18446744073709551617, \"a\": [\"x \\\" y\\\\\", \"\u{9b} \u{202e}\u{7f}\", 1.10]}";
        let json = Json::parse(text, 10).unwrap();
        let line = compact(&json);
        assert_eq!(line, r#"{"z":18446744073709551617,"a":["x \" y\\","\u009b \u202e\u007f",1.10]}"#);
        assert_eq!(Json::parse(&line, 10).unwrap(), json);
    }
}
