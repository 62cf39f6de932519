//! Makes up strings: from a pattern, from a format, or from what a member's name suggests.

use rand::RngExt;
use serde_json::Value;
use stateward_rules::{Span, Time, json::Tree};

use super::DrawContext;

const LONGEST: u64 = 8192;
const WORDS: [&str; 5] = ["alpha", "beta", "A-17", "4821", "two words"];
const AWKWARD: [&str; 4] = ["", " ", "größe 🧾", "\"a\\b\"\n<c>"];
const ZONES: [&str; 3] = ["UTC", "Europe/Berlin", "America/New_York"];
const AHEAD: [Span; 5] = [
    Span::minutes(20),
    Span::hours(3),
    Span::hours(30),
    Span::days(3),
    Span::days(40),
];

pub fn draw(context: &mut DrawContext<'_>, schema: &Value, name: &str) -> String {
    let format = schema["format"].as_str().or_else(|| format_named(name));
    let text = match schema["pattern"]
        .as_str()
        .and_then(|pattern| matching(context, pattern))
    {
        Some(text) if format.is_none() || context.one_in(2) => text,
        _ => format
            .and_then(|format| formatted(context, format))
            .unwrap_or_else(|| plain(context)),
    };
    let least = schema["minLength"].as_u64().unwrap_or(0).min(LONGEST);
    let most = schema["maxLength"].as_u64().map(|most| most.min(LONGEST));
    let length = match most {
        Some(most) if format.is_none() && context.one_in(16) => most,
        _ => (text.chars().count() as u64)
            .max(least)
            .min(most.unwrap_or(LONGEST)),
    };
    text.chars()
        .chain(std::iter::repeat('x'))
        .take(length as usize)
        .collect()
}

/// The shortest and the longest text, unless something says what it must look like.
pub fn extremes(schema: &Value, name: &str) -> (Option<String>, Option<String>) {
    let says_more = |keyword: &&str| schema.get(keyword).is_some();
    if ["format", "pattern", "examples"].iter().any(says_more) || format_named(name).is_some() {
        return (None, None);
    }
    let of_length = |length: u64| "x".repeat(length.min(LONGEST) as usize);
    let shortest = of_length(schema["minLength"].as_u64().unwrap_or(0));
    (Some(shortest), schema["maxLength"].as_u64().map(of_length))
}

fn plain(context: &mut DrawContext<'_>) -> String {
    match (
        context.random.random_range(0..10),
        context.pick(context.known_values),
    ) {
        (0, _) => context.pick(&AWKWARD).unwrap_or_default().to_owned(),
        (1..=4, Some(Tree::String(known))) => known,
        _ => context.pick(&WORDS).unwrap_or_default().to_owned(),
    }
}

fn matching(context: &mut DrawContext<'_>, pattern: &str) -> Option<String> {
    // What matches without its flags matches with them.
    let flagged = pattern
        .strip_prefix("(?")
        .map(|rest| rest.trim_start_matches(['i', 'm', 's']));
    let pattern = flagged
        .and_then(|rest| rest.strip_prefix(')'))
        .unwrap_or(pattern);
    // The generator takes no anchors, and its classes are Unicode's where a schema's are ASCII.
    let pattern = pattern.strip_prefix('^').unwrap_or(pattern);
    let pattern = pattern
        .strip_suffix('$')
        .filter(|rest| !rest.ends_with('\\'))
        .unwrap_or(pattern);
    let classes = [
        ("\\d", "[0-9]"),
        ("\\w", "[0-9A-Za-z_]"),
        ("\\S", "[!-~]"),
        ("\\s", "[ ]"),
    ];
    let parts = pattern.split("\\\\").map(|part| {
        classes
            .iter()
            .fold(part.replace("$|^", "|"), |part, (class, ascii)| {
                part.replace(class, ascii)
            })
    });
    let generator = rand_regex::Regex::compile(&Vec::from_iter(parts).join("\\\\"), 6).ok()?;
    if generator.capacity() as u64 > 4 * LONGEST {
        return None;
    }
    String::from_utf8(context.random.sample::<Vec<u8>, _>(&generator)).ok()
}

/// A type often says only "string" of a member whose name says more.
fn format_named(name: &str) -> Option<&'static str> {
    match name
        .rsplit(['_', '-', '/'])
        .next()?
        .to_ascii_lowercase()
        .as_str()
    {
        "zone" | "timezone" | "tz" => Some("zone"),
        "email" => Some("email"),
        "url" | "uri" => Some("uri"),
        "at" => Some("date-time"),
        _ => None,
    }
}

fn formatted(context: &mut DrawContext<'_>, format: &str) -> Option<String> {
    let number = context.random.random_range(1..4);
    let ahead = context.pick(&AHEAD)?;
    let time = match context.one_in(8) {
        true => Time::from_millis(context.now.millis().saturating_sub(ahead.millis())),
        false => context.now + ahead,
    };
    Some(match format {
        "date-time" => time.to_string(),
        "date" => time.to_string().split_once('T')?.0.to_owned(),
        "time" => time.to_string().split_once('T')?.1.to_owned(),
        "duration" => format!("PT{number}H"),
        "email" | "idn-email" => format!("buyer{number}@example.com"),
        "hostname" | "idn-hostname" => format!("host{number}.example"),
        "uri" | "iri" | "uri-reference" | "url" => format!("https://example.com/{number}"),
        "ipv4" => format!("192.0.2.{number}"),
        "ipv6" => format!("2001:db8::{number}"),
        "uuid" => format!("00000000-0000-4000-8000-00000000000{number}"),
        "zone" => context.pick(&ZONES)?.to_owned(),
        _ => return None,
    })
}
