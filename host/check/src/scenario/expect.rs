//! What a step can expect, and whether it is so.

use std::collections::BTreeMap;

use serde_json::json;
use stateward_rules::{
    InstanceStatus, Json, Span, Status, Time, Window,
    json::{Tree, read as read_json},
    world::Order,
};

use super::{
    compare::{compare, length, match_in_any_order},
    names::{Names, Noun},
    table::{Item, Result},
};
use crate::play::Play;

#[derive(Clone)]
pub struct Expectation {
    pub line: usize,
    about: About,
    wanted: Tree,
}

#[derive(Clone, PartialEq)]
enum About {
    State,
    Status,
    Run,
    Revision,
    Data,
    /// The effects of this kind.
    Effects(String),
    /// The payloads of this kind that their provider applied.
    Applied(String),
    /// When their provider got them.
    Times(String),
    Within(String, Window),
    Apart(String, Span),
    Tasks,
    /// The latest group of this name.
    Group(String),
}

pub fn read(table: Item<'_>, names: Names<'_>) -> Result<Vec<Expectation>> {
    let mut expectations = Vec::new();
    let mut expect = |item: Item<'_>, about, wanted| {
        expectations.push(Expectation {
            line: item.line(),
            about,
            wanted,
        })
    };
    for item in table
        .only(&[
            "state", "status", "run", "revision", "data", "effects", "applied", "received",
            "tasks", "groups",
        ])?
        .members()?
    {
        match item.name {
            "state" => expect(
                item,
                About::State,
                Tree::String(names.of(Noun::State, item)?),
            ),
            "status" => expect(
                item,
                About::Status,
                word(item, InstanceStatus::ALL.iter().map(|word| word.as_str()))?,
            ),
            "run" => expect(item, About::Run, item.tree()?),
            "revision" => expect(item, About::Revision, item.tree()?),
            "data" => expect(item, About::Data, item.tree()?),
            "groups" => {
                for group in item.members()? {
                    let known = [
                        "status",
                        "declared",
                        "open",
                        "succeeded",
                        "failed",
                        "stale",
                        "cancelled",
                    ];
                    let wanted = group.only(&known)?.tree()?;
                    expect(group, About::Group(group.name.to_owned()), wanted);
                }
            }
            "received" => {
                for of_kind in item.members()? {
                    let kind = names.check(Noun::Kind, of_kind.name.to_owned(), of_kind)?;
                    for rule in of_kind.only(&["at", "within", "apart"])?.members()? {
                        let (about, wanted) = timing(kind.clone(), rule)?;
                        expect(rule, about, wanted);
                    }
                }
            }
            "tasks" => expect(item, About::Tasks, count_or_list(item, task)?),
            _ => {
                for of_kind in item.members()? {
                    let kind = names.check(Noun::Kind, of_kind.name.to_owned(), of_kind)?;
                    match item.name {
                        "effects" => expect(
                            of_kind,
                            About::Effects(kind),
                            count_or_list(of_kind, effect)?,
                        ),
                        _ => expect(
                            of_kind,
                            About::Applied(kind),
                            count_or_list(of_kind, Item::tree)?,
                        ),
                    }
                }
            }
        }
    }
    if expectations.is_empty() {
        Err(table.mistake("`expect` expects nothing"))
    } else {
        Ok(expectations)
    }
}

fn timing(kind: String, rule: Item<'_>) -> Result<(About, Tree)> {
    Ok(match rule.name {
        "at" => {
            let times: Vec<Time> = rule.list(Item::parsed)?;
            (About::Times(kind), Json::of(&times).tree())
        }
        "apart" => (About::Apart(kind, rule.parsed()?), Tree::Null),
        _ => {
            let window = read_json(&rule.tree()?.json())
                .and_then(|window: Window| window.check().map(|()| window))
                .map_err(|problem| rule.mistake(problem))?;
            (About::Within(kind, window), Tree::Null)
        }
    })
}

fn word(item: Item<'_>, words: impl Iterator<Item = &'static str>) -> Result<Tree> {
    Ok(Tree::String(
        item.word(&Vec::from_iter(words.map(|word| (word, word))))?
            .to_owned(),
    ))
}

fn task(item: Item<'_>) -> Result<Tree> {
    let of_any = ["type", "status", "on", "owner", "overdue", "question"];
    let of_approval = ["summary", "needs", "approved_by"];
    item.only(&[&of_any[..], &of_approval].concat())?.tree()
}

/// A table, or a status alone.
fn effect(item: Item<'_>) -> Result<Tree> {
    if item.text().is_ok() {
        let status = word(item, Status::ALL.iter().map(|status| status.as_str()))?;
        return Ok(Tree::Object([("status".to_owned(), status)].into()));
    }
    item.only(&[
        "status", "reason", "label", "run", "revision", "attempts", "payload",
    ])?
    .tree()
}

fn count_or_list<'a>(item: Item<'a>, read: impl FnMut(Item<'a>) -> Result<Tree>) -> Result<Tree> {
    match item.tree()? {
        Tree::Array(_) => item.list(read).map(Tree::Array),
        Tree::Number(count) if count.parse::<usize>().is_ok() => Ok(Tree::Number(count)),
        _ => Err(item.must_be("a list, or how many there are")),
    }
}

impl Expectation {
    pub fn is_of_blocking(&self) -> bool {
        self.about == About::Status
            && self.wanted.scalar() == Some(InstanceStatus::Blocked.as_str())
    }

    /// Says how it is not met.
    pub fn check(&self, play: &Play) -> std::result::Result<(), String> {
        let world = &play.world;
        let instance = play.world.instance();
        let (place, actual) = match &self.about {
            About::State => ("state".to_owned(), Json::of(&instance.state)),
            About::Status => ("status".to_owned(), Json::of(&instance.status())),
            About::Run => ("run".to_owned(), Json::of(&instance.run)),
            About::Revision => ("revision".to_owned(), Json::of(&instance.revision)),
            About::Data => ("data".to_owned(), instance.data.clone()),
            About::Effects(kind) => {
                let effects = world
                    .effects()
                    .filter(|effect| effect.identity.kind == *kind)
                    .map(|effect| {
                        // Not `json!`, which would round the payload's numbers.
                        BTreeMap::from([
                            ("status", Json::of(&effect.status())),
                            (
                                "reason",
                                Json::of(&effect.reason.as_ref().map(|reason| reason.code)),
                            ),
                            ("label", Json::of(&effect.identity.label)),
                            ("run", Json::of(&effect.run)),
                            ("revision", Json::of(&effect.revision)),
                            ("attempts", Json::of(&effect.attempts)),
                            ("payload", Json::of(&world.payload(&effect.id))),
                        ])
                    });
                (
                    format!("effects.{kind}"),
                    Json::of(&Vec::from_iter(effects)),
                )
            }
            About::Applied(kind) => {
                let applied = world.received(kind);
                (
                    format!("applied.{kind}"),
                    Json::of(&Vec::from_iter(applied.map(|request| &request.payload))),
                )
            }
            About::Times(kind) => {
                let times = Vec::from_iter(world.received(kind).map(|request| request.at));
                (format!("received.{kind}.at"), Json::of(&times))
            }
            About::Within(kind, window) => return world.check_within(kind, window),
            About::Apart(kind, gap) => return world.check_apart(kind, *gap),
            About::Group(name) => {
                let group = instance.group(name).map(|group| {
                    let mut counts = json!(group.ended);
                    counts["status"] = json!(group.status);
                    counts["declared"] = json!(group.declared);
                    counts["open"] = json!(group.open_members());
                    counts
                });
                (format!("groups.{name}"), Json::of(&group))
            }
            About::Tasks => {
                let tasks = world.open_tasks().map(|task| {
                    json!({
                        "type": task.task_type,
                        "status": task.status,
                        "on": world.kind_of(task),
                        "owner": task.owner,
                        "overdue": task.overdue_at().is_some_and(|at| at <= world.now()),
                        "question": task.question,
                        "summary": task.request.as_ref().map(|request| &request.summary),
                        "needs": world.approvals_needed(task),
                        "approved_by": world.approved_by(task),
                    })
                });
                ("tasks".to_owned(), Json::of(&Vec::from_iter(tasks)))
            }
        };
        match (actual.tree(), play.resolve(&self.wanted)?) {
            (Tree::Array(items), Tree::Number(count)) if self.about != About::Data => {
                length(&place, &items, count.parse().unwrap_or(usize::MAX))
            }
            // A scenario lists them as they come when effects go one at a time.
            (Tree::Array(actual), Tree::Array(wanted))
                if self.about != About::Data
                    && world.order != Order::default()
                    && match_in_any_order(&actual, &wanted) =>
            {
                Ok(())
            }
            (actual, wanted) => compare(&place, &actual, &wanted),
        }
    }
}
