//! Writes what was played as a scenario that plays it again.

use stateward_rules::{Json, Time, json::Tree, name::steers};

use crate::{
    moves::{
        Act, BEHAVIOURS, CHILD_FAILURES, ChildEnding, JSON, Move, OFFERS, Opening,
        has_special_table,
    },
    play::Play,
};

/// Well within what a TOML parser allows.
const DEEPEST: usize = 32;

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

fn members(input: &Move) -> Vec<(&str, Option<String>)> {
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
            by,
        } => {
            let data = Some(value(data)).filter(|data| data != "{}");
            vec![
                ("send", named(event_type)),
                ("data", data),
                ("id", id.as_deref().map(text)),
                ("by", by.as_deref().map(text)),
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
            answer,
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
            ("answer", answer.as_ref().map(value)),
        ],
        Move::Hold { kind, times } => vec![
            ("effect", named(kind)),
            ("hold", Some("true".into())),
            ("times", times.map(|times| times.to_string())),
        ],
        Move::Release(kind) => vec![("effect", named(kind)), ("hold", Some("false".into()))],
        Move::Instance(instance) => vec![("instance", Some(value(instance)))],
        Move::Decide {
            event_type,
            event,
            seed,
        } => {
            let seed = seed.map(|seed| text(&hex::encode(seed)));
            let given = event
                .iter()
                .map(|(name, it)| (name.as_str(), Some(value(it))));
            let own = [("decide", named(event_type)), ("seed", seed)];
            own.into_iter().chain(given).collect()
        }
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
            reason,
            owner,
            at,
            answer,
            applied,
        }) => vec![
            ("act", named(action.as_str())),
            ("on", on.as_deref().map(text)),
            ("by", by.as_deref().map(text)),
            ("reason", reason.as_deref().map(text)),
            ("owner", owner.as_deref().map(text)),
            ("at", at.as_ref().map(Time::to_string)),
            ("answer", answer.as_ref().map(value)),
            ("applied", applied.map(|applied| applied.to_string())),
        ],
        Move::Person { subject, groups } => {
            let what = match groups {
                Some(groups) => ("groups", Some(value(&Json::of(groups).tree()))),
                None => ("removed", Some("true".into())),
            };
            vec![("person", named(subject)), what]
        }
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

/// A value in which nothing stands for anything else.
pub fn literal(tree: &Tree) -> String {
    if has_special_table(tree) || depth(tree) > DEEPEST {
        as_json(tree)
    } else {
        value(tree)
    }
}

fn depth(tree: &Tree) -> usize {
    let deepest = match tree {
        Tree::Array(items) => items.iter().map(depth).max(),
        Tree::Object(members) => members.values().map(depth).max(),
        _ => None,
    };
    1 + deepest.unwrap_or(0)
}

fn as_json(tree: &Tree) -> String {
    table([(JSON, text(tree.json().as_str()))])
}

/// Whether TOML has this number, and gives back the same digits.
fn is_toml_number(digits: &str) -> bool {
    let is_integer = digits.parse().is_ok_and(|it: i64| it.to_string() == digits);
    is_integer || (digits.contains('.') && digits.parse().is_ok_and(f64::is_finite))
}

fn value(tree: &Tree) -> String {
    match tree {
        Tree::Bool(truth) => truth.to_string(),
        Tree::Number(digits) if is_toml_number(digits) => digits.clone(),
        Tree::Null | Tree::Number(_) => as_json(tree),
        Tree::Object(members) if let (1, Some(exact)) = (members.len(), members.get(JSON)) => {
            as_json(exact)
        }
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

/// JSON's escapes are TOML's too, but JSON leaves some characters as they are that steer a terminal.
pub fn text(text: &str) -> String {
    let escaped = |c: char| {
        if steers(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    Json::of(&text).as_str().chars().map(escaped).collect()
}
