//! Placeholders in the spelling of another tool, which would be sent as they stand.
//!
//! These checks run when a source or a connector is put. One that is stored must still load.

use std::sync::LazyLock;

use regex::Regex;
use stateward_rules::{json::Tree, name::quote};

use crate::template::{Placeholder, Template};

/// Handlebars, the shell, Express, angle brackets, and braces that were copied from a browser.
static IN_URL: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z_][\w.:/-]*";
    let forms = [
        format!(r"(\{{\{{ *({name}) *\}}\}})"),
        format!(r"(\$\{{({name})\}})"),
        r"[/=](:([A-Za-z_]\w*))(?:[/?&.#]|$)".to_owned(),
        r"[/=](\$(key|effect|tenant|workflow))\b".to_owned(),
        format!("(<({name})>)"),
        r"(?i)(%7B(key|effect|tenant|workflow)%7D)".to_owned(),
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// In other text a `$` may be a currency, and braces may belong to the provider's own templates.
static IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let name = "key|effect|tenant|workflow|(?:payload|secret):[^{} ]*";
    Regex::new(&format!(
        r"(\{{\{{ *({name}) *\}}\}})(?:[^}}]|$)|(\$\{{(secret:[^{{}}]*)\}})"
    ))
    .expect("the pattern is valid")
});

pub fn check_connector(config: &Tree) -> Result<(), String> {
    check(config, |name| format!("{{payload:/{name}}}"))
}

pub fn check_source(config: &Tree) -> Result<(), String> {
    check(config, |_| "{key}".into())?;
    let has_key = |(_, text): (_, &str)| {
        Template::parse(text).is_ok_and(|template| {
            let mut placeholders = template.placeholders();
            placeholders
                .any(|placeholder| matches!(placeholder, Placeholder::Key | Placeholder::KeyPath))
        })
    };
    let is_keyed = texts(config, "/url")
        .chain(texts(config, "/headers"))
        .any(has_key);
    match (is_keyed, config.at("/constant") == Some(&Tree::Bool(true))) {
        (false, false) => Err(
            "`url` has no `{key}`, so every key would read the same record; add it, or set \
             `constant` to true if that is meant"
                .into(),
        ),
        (true, true) => Err("`constant` is true, but `{key}` is used; leave one out".into()),
        _ => Ok(()),
    }
}

/// `guess` spells the placeholder for a name that is not one of ours.
fn check(config: &Tree, guess: fn(&str) -> String) -> Result<(), String> {
    let places = [
        ("/url", &IN_URL),
        ("/lookup/url", &IN_URL),
        ("/headers", &IN_TEXT),
        ("/inject", &IN_TEXT),
        ("/lookup/headers", &IN_TEXT),
        ("/lookup/match/where", &IN_TEXT),
    ];
    for (pointer, pattern) in places {
        for (place, text) in texts(config, pointer) {
            let Some(found) = pattern.captures(text) else {
                continue;
            };
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            let written = groups.next().unwrap_or_default();
            let name = groups.next().unwrap_or_default();
            let ours = format!("{{{name}}}");
            let right = Template::parse(&ours).map_or_else(|_| guess(name), |_| ours);
            let literally = match pointer.ends_with("url") {
                true => ", or percent-encode it if it is meant as it stands",
                false => "",
            };
            return Err(format!(
                "at `{place}`: {} is not a placeholder; write {}{literally}",
                quote(written),
                quote(&right)
            ));
        }
    }
    Ok(())
}

/// The string at `pointer`, or those of the object there, each with its place.
fn texts<'a>(config: &'a Tree, pointer: &str) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
    let place = pointer[1..].replace('/', ".");
    let members = match config.at(pointer) {
        Some(Tree::Object(members)) => members
            .iter()
            .map(|(name, value)| (format!("{place}.{name}"), value))
            .collect(),
        other => Vec::from_iter(other.map(|value| (place, value))),
    };
    members
        .into_iter()
        .filter_map(|(place, value)| Some((place, value.scalar()?)))
}
