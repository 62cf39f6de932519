//! Reads a scenario's steps.

use std::collections::BTreeMap;

use stateward_rules::{
    ActionKind, Json, RateLimits,
    json::{self, Tree, check_pointer},
    name::{list, quote, suggest},
    world::{GivenEvent, GivenInstance},
};

use super::{
    Step, expect,
    names::{Names, Noun},
    table::{Item, Result},
};
use crate::moves::{Act, BEHAVIOURS, Basis, Behaves, CHILD_FAILURES, ChildEnding, Move, OFFERS};

/// The member that says what a step does, and the others that go with it.
const VERBS: [(&str, &[&str]); 12] = [
    ("send", &["data", "id", "by", "refused"]),
    ("wait", &[]),
    (
        "source",
        &["key", "record", "change", "missing", "down", "version"],
    ),
    (
        "provider",
        &["behaves", "times", "offers", "answer", "limits"],
    ),
    ("effect", &["answer", "hold", "times"]),
    ("act", &["on", "by", "refused"]),
    ("person", &["groups", "removed"]),
    ("child", &["label", "state", "data", "fails"]),
    ("cancel", &[]),
    ("upgrade", &[]),
    ("instance", &[]),
    (
        "decide",
        &["id", "data", "received_at", "evidence", "limits", "seed"],
    ),
];

const ACTIONS: [(ActionKind, &[&str]); 9] = [
    (ActionKind::Approve, &[]),
    (ActionKind::Deny, &["reason"]),
    (ActionKind::Assign, &["owner"]),
    (ActionKind::Accept, &["at"]),
    (ActionKind::Decline, &[]),
    (ActionKind::Complete, &["answer"]),
    (ActionKind::Resolve, &["applied"]),
    (ActionKind::Retry, &[]),
    (ActionKind::Skip, &[]),
];

pub fn read(list: Item<'_>, names: Names<'_>) -> Result<Vec<Step>> {
    let items = list.list(Ok)?;
    let upgrade = items
        .iter()
        .position(|item| item.get("upgrade").is_some())
        .unwrap_or(0);
    let names_at = |position| {
        if position < upgrade {
            Names(None)
        } else {
            names
        }
    };
    items
        .into_iter()
        .enumerate()
        .map(|(position, item)| step(item, names_at(position)))
        .collect()
}

fn step(item: Item<'_>, names: Names<'_>) -> Result<Step> {
    let members = item
        .members()
        .map_err(|_| item.mistake("a step must be a table, like `{ wait = \"1d\" }`"))?;
    let input = match Vec::from_iter(
        VERBS
            .iter()
            .filter_map(|(verb, with)| Some((item.get(verb)?, *with))),
    )[..]
    {
        [(verb, with)] => Some(input(
            item,
            verb,
            &[&[verb.name, "expect"], with].concat(),
            names,
        )?),
        [] if members.len() == 1 && item.get("expect").is_some() => None,
        [] => {
            let verbs = Vec::from_iter(VERBS.iter().map(|(verb, _)| *verb).chain(["expect"]));
            let is_known =
                |name| verbs.contains(&name) || VERBS.iter().any(|(_, with)| with.contains(&name));
            return Err(match members.iter().find(|member| !is_known(member.name)) {
                Some(odd) => odd.mistake(format!(
                    "unknown step {}; {}",
                    quote(odd.name),
                    suggest(odd.name, &verbs)
                )),
                None => item.mistake(format!(
                    "the step does nothing; it needs one of {}",
                    list(&verbs)
                )),
            });
        }
        [(one, _), (other, _), ..] => {
            return Err(item.mistake(format!(
                "`{}` and `{}` must be steps of their own",
                one.name, other.name
            )));
        }
    };
    let refused = item.optional("refused", |refused| match refused.truth() {
        Ok(truth) => Ok(truth.then(String::new)),
        Err(_) => refused
            .text()
            .map(Some)
            .map_err(|_| refused.must_be("`true`, or a part of the reason")),
    })?;
    let expect = item
        .optional("expect", |table| expect::read(table, names))?
        .unwrap_or_default();
    Ok(Step {
        line: item.line(),
        input,
        refused: refused.flatten(),
        expect,
    })
}

fn input(step: Item<'_>, verb: Item<'_>, known: &[&str], names: Names<'_>) -> Result<Move> {
    if verb.name == "act" {
        return act(step, verb, known, names).map(Move::Act);
    }
    step.only(known)?;
    Ok(match verb.name {
        "send" => Move::Send {
            event_type: names.of(Noun::Event, verb)?,
            data: step
                .optional("data", Item::tree)?
                .unwrap_or(Tree::Object(BTreeMap::new())),
            id: step.optional("id", Item::key)?,
            by: step.optional("by", Item::key)?,
        },
        "wait" => match verb
            .text()
            .map_err(|_| verb.must_be("a duration like \"7d\", or a time"))?
        {
            time if time.get(4..5) == Some("-") => Move::WaitUntil(verb.parsed()?),
            _ => Move::Wait(verb.parsed()?),
        },
        "source" => source(step, names.of(Noun::Source, verb)?)?,
        "provider" => provider(step, names.of(Noun::Connector, verb)?)?,
        "effect" => effect(step, names.of(Noun::Kind, verb)?)?,
        "instance" => instance(verb, names)?,
        "decide" => decide(step, names.of(Noun::AnyEvent, verb)?)?,
        "child" => child(step, names.of(Noun::Child, verb)?)?,
        "person" => person(step, verb.key()?)?,
        "cancel" => Move::Cancel(verb.text()?),
        _ if verb.truth()? => Move::Upgrade,
        _ => return Err(verb.must_be("`true`")),
    })
}

fn source(step: Item<'_>, source: String) -> Result<Move> {
    let key = step.optional("key", Item::key)?;
    let basis = Basis::Author;
    let given = ["record", "change", "missing", "down", "version"]
        .into_iter()
        .filter_map(|name| step.get(name));
    let [what] = Vec::from_iter(given)[..] else {
        return Err(step.mistake(
            "a `source` step needs just one of `record`, `change`, `missing`, `down` and `version`",
        ));
    };
    Ok(match what.name {
        "record" => Move::Record {
            source,
            key,
            record: Some(what.tree()?),
            basis,
        },
        "change" => Move::Change {
            source,
            key,
            patch: what.members().and_then(|_| what.tree())?,
        },
        "missing" if what.truth()? => Move::Record {
            source,
            key,
            record: None,
            basis,
        },
        "missing" => return Err(what.must_be("`true`; to bring a record back, give its `record`")),
        whole if key.is_some() => {
            return Err(what.mistake(format!("`{whole}` is about every key; leave `key` out")));
        }
        "down" => Move::Outage {
            source,
            down: what.truth()?,
        },
        _ => {
            let pointer = what.text()?;
            check_pointer(&pointer).map_err(|problem| what.mistake(problem))?;
            Move::Version { source, pointer }
        }
    })
}

fn person(step: Item<'_>, subject: String) -> Result<Move> {
    let groups = step.optional("groups", |groups| groups.list(Item::text))?;
    let groups = match (groups, step.optional("removed", Item::truth)?) {
        (groups, None) => Some(groups.unwrap_or_default()),
        (None, Some(true)) => None,
        _ => return Err(step.mistake("a `person` step has either `groups` or `removed = true`")),
    };
    Ok(Move::Person { subject, groups })
}

fn child(step: Item<'_>, kind: String) -> Result<Move> {
    let ends = match (step.get("state"), step.get("data"), step.get("fails")) {
        (Some(state), data, None) => ChildEnding::Final {
            state: state.text()?,
            data: data.map_or(Ok(Tree::Null), Item::tree)?,
            basis: Basis::Author,
        },
        (None, None, Some(fails)) => ChildEnding::Fails(fails.word(&CHILD_FAILURES)?),
        _ => {
            return Err(
                step.mistake("a `child` step needs either `state`, with any `data`, or `fails`")
            );
        }
    };
    let label = step.optional("label", Item::text)?;
    Ok(Move::Child { kind, label, ends })
}

fn provider(step: Item<'_>, connector: String) -> Result<Move> {
    if let Some(item) = step.get("limits") {
        step.only(&["provider", "limits", "expect"])?;
        let limits = item.tree()?;
        RateLimits::of_connector(Some(&limits.json()), None).map_err(|why| item.mistake(why))?;
        return Ok(Move::Limits { connector, limits });
    }
    let behaves = step.optional("behaves", |item| item.word(&BEHAVIOURS))?;
    let offers = step.optional("offers", |item| item.word(&OFFERS))?;
    let times = step.optional("times", |item| match behaves {
        None | Some(Behaves::Pause) => {
            Err(item.mistake("`times` needs a `behaves` other than `pause`"))
        }
        _ => times(item),
    })?;
    let answer = step.optional("answer", |item| match behaves {
        Some(Behaves::Apply | Behaves::Reject | Behaves::LoseAnswer) => item.tree(),
        _ => Err(item.mistake("`answer` needs a `behaves` of `apply`, `reject` or `lose_answer`")),
    })?;
    if behaves.is_none() && offers.is_none() {
        return Err(step.mistake("a `provider` step needs `behaves` or `offers`, or else `limits`"));
    }
    Ok(Move::Provider {
        connector,
        behaves,
        times,
        offers,
        answer,
    })
}

fn times(item: Item<'_>) -> Result<u16> {
    match item.tree()? {
        Tree::Number(times) if let Ok(times @ 1..=1000) = times.parse() => Ok(times),
        _ => Err(item.must_be("a whole number from 1 to 1000")),
    }
}

fn effect(step: Item<'_>, kind: String) -> Result<Move> {
    let hold = step.optional("hold", Item::truth)?;
    match (step.get("answer"), hold, step.optional("times", times)?) {
        (Some(answer), None, None) => answer.tree().map(|answer| Move::Answer { kind, answer }),
        (None, Some(true), times) => Ok(Move::Hold { kind, times }),
        (None, Some(false), None) => Ok(Move::Release(kind)),
        _ => Err(step.mistake(
            "an `effect` step needs just one of `answer`, `hold = true` with any `times`, and \
             `hold = false`",
        )),
    }
}

fn instance(table: Item<'_>, names: Names<'_>) -> Result<Move> {
    table.members()?;
    names.of(Noun::State, table.required("state")?)?;
    let instance = table.tree()?;
    json::read::<GivenInstance>(&instance.json()).map_err(|problem| table.mistake(problem))?;
    Ok(Move::Instance(instance))
}

fn decide(step: Item<'_>, event_type: String) -> Result<Move> {
    let given = ["id", "data", "received_at", "evidence", "limits"].into_iter();
    let given = given.filter_map(|name| step.get(name));
    let event: BTreeMap<_, _> = given
        .map(|item| Ok((item.name.to_owned(), item.tree()?)))
        .collect::<Result<_>>()?;
    json::read::<GivenEvent>(&Json::of(&event)).map_err(|problem| step.mistake(problem))?;
    let seed = step.optional("seed", |item| {
        let bytes = hex::decode(item.text()?).ok();
        let seed = bytes.and_then(|bytes| bytes.try_into().ok());
        seed.ok_or_else(|| item.must_be("64 hexadecimal digits"))
    })?;
    Ok(Move::Decide {
        event_type,
        event,
        seed,
    })
}

fn act(step: Item<'_>, verb: Item<'_>, known: &[&str], names: Names<'_>) -> Result<Act> {
    let (action, with) = verb.word(&ACTIONS.map(|action| (action.0.as_str(), action)))?;
    step.only(&[known, with].concat())?;
    if let [needed @ ("owner" | "applied")] = with {
        step.required(needed)?;
    }
    Ok(Act {
        action,
        on: step.optional("on", |item| names.of(Noun::Kind, item))?,
        by: step.optional("by", Item::key)?,
        reason: step.optional("reason", Item::text)?,
        owner: step.optional("owner", Item::key)?,
        at: step.optional("at", Item::parsed)?,
        answer: step.optional("answer", Item::tree)?,
        applied: step.optional("applied", Item::truth)?,
    })
}
