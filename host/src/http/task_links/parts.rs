//! The console's cards, notices and ways of showing values, as the host renders them.

use maud::{Markup, html};
use stateward_rules::{
    json::Tree,
    name::{inert, steers},
};

use crate::{Json, Span, Time};

/// Indenting a longer document could multiply its size.
const MOST_INDENTED: usize = 20_000;

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Accent,
    Good,
    Warn,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Accent => "accent",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }

    fn icon(self) -> Markup {
        let (is_ringed, path) = match self {
            Self::Plain => (true, "M12 11v5.5M12 7.5v.1"),
            Self::Accent => (true, "M12 7v5l3 2"),
            Self::Good => (true, "M8.5 12l2.5 2.5 4.5-5"),
            Self::Warn => (false, "M12 4l9.5 16h-19zM12 10v4M12 17v.1"),
            Self::Bad => (true, "M12 7.5v5.5M12 16.5v.1"),
        };
        html! {
            svg.icon viewBox="0 0 24 24" aria-hidden="true" {
                @if is_ringed { circle cx="12" cy="12" r="9" {} }
                path d=(path) {}
            }
        }
    }
}

pub fn card(title: &str, aside: &str, content: Markup) -> Markup {
    html! {
        section.card {
            header { h2 { (title) } span.aside { (aside) } }
            (content)
        }
    }
}

pub fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

pub fn callout(tone: Tone, title: &str, content: Markup) -> Markup {
    html! {
        div.callout.(tone.class()) role="status" {
            (tone.icon())
            div { strong { (title) } p { (content) } }
        }
    }
}

/// A page's whole content, where there is no task to show.
pub fn message(tone: Tone, title: &str, content: Markup) -> Markup {
    html! {
        section.card.empty {
            span.medallion.(tone.class()) { (tone.icon()) }
            h1 { (title) }
            (content)
        }
    }
}

pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().map(|letter| letter.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

/// What a workflow or a person wrote, with its lines, and with nothing that could reorder it.
pub fn verbatim(text: &str) -> Markup {
    let lines = Vec::from_iter(text.lines().map(inert));
    html! { span.verbatim { (lines.join("\n")) } }
}

/// One of the host's sentences, with its `names` set as code.
pub fn sentence(text: &str) -> Markup {
    let text = capital(text);
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { code { (inert(part)) } } @else { (verbatim(part)) }
        }
        @if !text.ends_with(['.', '?']) { "." }
    }
}

/// As in "dana, kim and lee".
pub fn names<'a>(names: impl IntoIterator<Item = &'a String>, last_joint: &str) -> String {
    let mut names = Vec::from_iter(names.into_iter().map(|name| inert(name)));
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} {last_joint} {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The whole document, with every digit. It is never cut off, so that no part of it hides.
pub fn code(json: &Json) -> Markup {
    let tree = json.tree();
    let text = match json.as_str().len() {
        ..=MOST_INDENTED => serde_json::to_string_pretty(&tree),
        _ => serde_json::to_string(&tree),
    };
    let mut shown = String::new();
    for c in text.unwrap_or_else(|_| json.to_string()).chars() {
        match c != '\n' && steers(c) {
            true => shown += &format!("\\u{:04x}", u32::from(c)),
            false => shown.push(c),
        }
    }
    html! { pre { (shown) } }
}

/// An object's members, each beside its name. The names may be JSON pointers.
pub fn fields(json: &Json, are_pointers: bool) -> Markup {
    let members = match json.tree() {
        Tree::Object(members) if !members.is_empty() => members,
        _ => return code(json),
    };
    html! {
        dl.fields {
            @for (name, value) in &members {
                @let short = name.strip_prefix('/').filter(|_| are_pointers);
                div {
                    dt { (inert(short.unwrap_or(name))) }
                    dd {
                        @match value {
                            Tree::String(text) if !text.is_empty() => { (verbatim(text)) }
                            Tree::Array(_) | Tree::Object(_) => { (code(&value.json())) }
                            _ => { span.literal { (value.json().as_str()) } }
                        }
                    }
                }
            }
        }
    }
}

/// To the minute, and in UTC, since a page without a script cannot learn its reader's zone.
fn utc(time: Time) -> String {
    let text = time.to_string();
    format!("{} {} UTC", &text[..10], &text[11..16])
}

/// A time, and how far that is from `now`, which needs no zone.
pub fn moment(time: Time, now: Time) -> Markup {
    html! {
        time datetime=(time.to_string()) { (utc(time)) }
        " "
        span.muted.nowrap { "(" (distance(time, now)) ")" }
    }
}

fn distance(time: Time, now: Time) -> String {
    let apart = time.since(now).max(now.since(time));
    let (unit, size) = match apart {
        _ if apart < Span::minutes(1) => return "now".into(),
        _ if apart < Span::hours(2) => ("minute", Span::minutes(1)),
        _ if apart < Span::days(2) => ("hour", Span::hours(1)),
        _ => ("day", Span::days(1)),
    };
    let count = (apart.millis() + size.millis() / 2) / size.millis();
    let plural = if count == 1 { "" } else { "s" };
    match time > now {
        true => format!("in {count} {unit}{plural}"),
        false => format!("{count} {unit}{plural} ago"),
    }
}
