//! Writes what was played as a scenario that plays it again.

use stateward_rules::{Json, Time, json::Tree};

use super::table::JSON;
use crate::{
    moves::{Act, BEHAVIOURS, CHILD_FAILURES, ChildEnding, Move, OFFERS, Opening},
    play::Play,
};

pub fn write(name: &str, play: &Play) -> String {
    let mut scenario = format!("[[scenario]]\nname = {}\n", text(name));
    let usual = Opening::default();
    if play.opening.key != usual.key {
        scenario += &format!("key = {}\n", text(&play.opening.key));
    }
    if play.opening.start != usual.start {
        scenario += &format!("start = {}\n", play.opening.start);
    }
    scenario += "steps = [\n";
    for (input, refused) in &play.moves {
        let members = members(input)
            .into_iter()
            .chain([("refused", refused.then(|| "true".to_owned()))]);
        scenario += &format!(
            "  {},\n",
            table(members.filter_map(|(name, value)| Some((name, value?))))
        );
    }
    scenario + "]"
}

fn members(input: &Move) -> Vec<(&'static str, Option<String>)> {
    let named = |name: &str| Some(text(name));
    let keyed = |source: &str, key: &Option<String>, what| {
        vec![
            ("source", named(source)),
            ("key", key.as_deref().map(text)),
            what,
        ]
    };
    match input {
        Move::Send {
            event_type,
            data,
            id,
        } => {
            let data = Some(value(data)).filter(|data| data != "{}");
            vec![
                ("send", named(event_type)),
                ("data", data),
                ("id", id.as_deref().map(text)),
            ]
        }
        Move::Wait(span) => vec![("wait", named(&span.to_string()))],
        Move::WaitUntil(time) => vec![("wait", Some(time.to_string()))],
        Move::Record {
            source,
            key,
            record: Some(record),
            ..
        } => keyed(source, key, ("record", Some(value(record)))),
        Move::Record {
            source,
            key,
            record: None,
            ..
        } => keyed(source, key, ("missing", Some("true".into()))),
        Move::Change { source, key, patch } => keyed(source, key, ("change", Some(value(patch)))),
        Move::Outage { source, down } => keyed(source, &None, ("down", Some(down.to_string()))),
        Move::Version { source, pointer } => keyed(source, &None, ("version", named(pointer))),
        Move::Provider {
            connector,
            behaves,
            times,
            offers,
        } => vec![
            ("provider", named(connector)),
            (
                "offers",
                OFFERS
                    .iter()
                    .find(|(_, meaning)| Some(*meaning) == *offers)
                    .map(|(word, _)| text(word)),
            ),
            (
                "behaves",
                BEHAVIOURS
                    .iter()
                    .find(|(_, meaning)| Some(*meaning) == *behaves)
                    .map(|(word, _)| text(word)),
            ),
            ("times", times.map(|times| times.to_string())),
        ],
        Move::Limits { connector, limits } => {
            vec![
                ("provider", named(connector)),
                ("limits", Some(value(limits))),
            ]
        }
        Move::Answer { kind, answer } => {
            vec![("effect", named(kind)), ("answer", Some(value(answer)))]
        }
        Move::Act(Act {
            action,
            on,
            by,
            owner,
            at,
            answer,
            applied,
        }) => vec![
            ("act", named(action.as_str())),
            ("on", on.as_deref().map(text)),
            ("by", by.as_deref().map(text)),
            ("owner", owner.as_deref().map(text)),
            ("at", at.as_ref().map(Time::to_string)),
            ("answer", answer.as_ref().map(value)),
            ("applied", applied.map(|applied| applied.to_string())),
        ],
        Move::Child { kind, label, ends } => {
            let child = [
                ("child", named(kind)),
                ("label", label.as_deref().map(text)),
            ];
            child.into_iter().chain(ending(ends)).collect()
        }
        Move::Cancel(reason) => vec![("cancel", named(reason))],
        Move::Upgrade => vec![("upgrade", Some("true".into()))],
    }
}

fn ending(ends: &ChildEnding) -> Vec<(&'static str, Option<String>)> {
    match ends {
        ChildEnding::Final { state, data, .. } => vec![
            ("state", Some(text(state))),
            ("data", (*data != Tree::Null).then(|| value(data))),
        ],
        ChildEnding::Fails(failure) => {
            let word = CHILD_FAILURES
                .iter()
                .find(|(_, meaning)| meaning == failure);
            vec![("fails", word.map(|(word, _)| text(word)))]
        }
    }
}

fn value(tree: &Tree) -> String {
    match tree {
        Tree::Bool(truth) => truth.to_string(),
        Tree::Number(digits) if digits.parse::<i64>().is_ok() || digits.contains('.') => {
            digits.clone()
        }
        Tree::Null | Tree::Number(_) => table([(JSON, text(tree.json().as_str()))]),
        Tree::String(string) => text(string),
        Tree::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(value)).join(", ")),
        Tree::Object(members) => table(
            members
                .iter()
                .map(|(name, member)| (name.as_str(), value(member))),
        ),
    }
}

fn table<'a>(members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let is_bare = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let member = |(name, value)| {
        format!(
            "{} = {value}",
            if is_bare(name) {
                name.to_owned()
            } else {
                text(name)
            }
        )
    };
    let members = Vec::from_iter(members.into_iter().map(member));
    if members.is_empty() {
        "{}".into()
    } else {
        format!("{{ {} }}", members.join(", "))
    }
}

/// JSON's escapes are TOML's too, but JSON leaves some control characters as they are.
fn text(text: &str) -> String {
    let escaped = |c: char| {
        if c.is_control() {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    Json::of(&text).as_str().chars().map(escaped).collect()
}
