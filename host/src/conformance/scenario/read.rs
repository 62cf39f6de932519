//! Reads a scenario file, and checks each name in it against the definition.

use std::collections::{BTreeMap, BTreeSet};

use stateward_rules::{
    Definition, is_host_event,
    json::{Tree, check_pointer},
    name::{self, list, quote, suggest},
};

use super::{
    Act, BEHAVIOURS, Basis, Behaves, File, Move, OFFERS, Opening, Samples, Scenario, Step, expect,
    table::{self, Item, Mistake, Result},
};
use crate::conformance::{Finding, Severity, play::Stage, report::Code};

const MOST_BYTES: usize = 1 << 20;

/// The member that says what a step does, and the others that go with it.
const VERBS: [(&str, &[&str]); 7] = [
    ("send", &["data", "id", "refused"]),
    ("wait", &[]),
    ("source", &["key", "record", "change", "missing", "down", "version"]),
    ("provider", &["behaves", "times", "offers"]),
    ("effect", &["answer"]),
    ("act", &["on", "by", "refused"]),
    ("upgrade", &[]),
];

const ACTIONS: [(&str, &[&str]); 9] = [
    ("approve", &[]),
    ("deny", &[]),
    ("assign", &["owner"]),
    ("accept", &["at"]),
    ("decline", &[]),
    ("complete", &["answer"]),
    ("resolve", &["applied"]),
    ("retry", &[]),
    ("skip", &[]),
];

pub fn read(name: &str, text: &str, stage: &Stage) -> std::result::Result<File, Box<Finding>> {
    let file = match text.len() {
        ..=MOST_BYTES => table::parse(text, |top| file(name, top, Names(Some(&stage.new.definition)))),
        bytes => Err(Mistake { line: 1, problem: format!("it has {bytes} bytes; the limit is {MOST_BYTES}") }),
    };
    file.map_err(|Mistake { line, problem }| {
        Box::new(Finding::new(Severity::Failure, Code::ScenarioFile, "", problem).at(name, line))
    })
}

/// The definition whose names a file may use. There is none for what comes before an upgrade.
#[derive(Clone, Copy)]
pub struct Names<'a>(Option<&'a Definition>);

#[derive(Clone, Copy)]
pub enum Noun {
    Event,
    State,
    Source,
    Connector,
    Kind,
}

impl Names<'_> {
    /// The text of `item`, which must name a `noun`.
    pub fn of(self, noun: Noun, item: Item<'_>) -> Result<String> {
        self.check(noun, item.text()?, item)
    }

    pub fn check(self, noun: Noun, name: String, place: Item<'_>) -> Result<String> {
        let Some(definition) = self.0 else { return Ok(name) };
        let (noun, known): (_, BTreeSet<_>) = match noun {
            Noun::Event => ("event", definition.edges.iter().map(|e| &e.on).filter(|on| !is_host_event(on)).collect()),
            Noun::State => ("state", definition.states.keys().collect()),
            Noun::Source => ("source", definition.sources.iter().collect()),
            Noun::Connector => ("connector", definition.effects.values().map(|kind| &kind.connector).collect()),
            Noun::Kind => ("effect kind", definition.effects.keys().collect()),
        };
        if known.contains(&name) {
            return Ok(name);
        }
        Err(place.mistake(format!("the workflow has no {noun} {}; {}", quote(&name), suggest(&name, known))))
    }
}

fn file(name: &str, top: Item<'_>, names: Names<'_>) -> Result<File> {
    top.only(&["key", "start", "setup", "scenario", "samples", "allow"])?;
    let shared = opening(top, Opening::default())?;
    let setup = top.optional("setup", |setup| steps(setup, names))?.unwrap_or_default();
    let scenario = |item: Item<'_>| {
        item.only(&["name", "key", "start", "steps"])?;
        let (name, own) = (required(item, "name")?.text()?, steps(required(item, "steps")?, names)?);
        if own.is_empty() {
            return Err(item.mistake("the scenario has no steps"));
        }
        let steps = setup.iter().cloned().chain(own).collect();
        Ok(Scenario { name, line: item.line(), opening: opening(item, shared.clone())?, steps })
    };
    let scenarios = match top.get("scenario") {
        Some(item) if item.members().is_ok() => return Err(item.mistake("write `[[scenario]]`, with two brackets")),
        Some(item) => item.list(scenario)?,
        None if top.get("samples").or(top.get("allow")).is_some() => Vec::new(),
        None => return Err(top.mistake("it has no `[[scenario]]`, `[samples]` or `allow`")),
    };
    let samples = top.optional("samples", |item| samples(item, names))?.unwrap_or_default();
    let allow = top.optional("allow", |item| item.list(allowed))?.unwrap_or_default();
    Ok(File { name: name.to_owned(), scenarios, samples, allow })
}

fn required<'a>(table: Item<'a>, name: &'a str) -> Result<Item<'a>> {
    table.get(name).ok_or_else(|| table.mistake(format!("{} is missing", quote(name))))
}

fn key(item: Item<'_>) -> Result<String> {
    let key = item.text()?;
    name::check_key(item.name, &key).map_err(|problem| item.mistake(problem))?;
    Ok(key)
}

fn opening(table: Item<'_>, default: Opening) -> Result<Opening> {
    Ok(Opening {
        key: table.optional("key", key)?.unwrap_or(default.key),
        start: table.optional("start", Item::parsed)?.unwrap_or(default.start),
    })
}

fn allowed(item: Item<'_>) -> Result<String> {
    let (text, codes) = (item.text()?, Code::ALLOWABLE.map(Code::as_str));
    match text.split(':').next().unwrap_or_default() {
        code if codes.contains(&code) => Ok(text),
        code => {
            Err(item.mistake(format!("{} is not a finding that can be allowed; {}", quote(code), suggest(code, codes))))
        }
    }
}

fn samples(table: Item<'_>, names: Names<'_>) -> Result<Samples> {
    table.only(&["events", "records", "answers"])?;
    let section = |name, noun| -> Result<BTreeMap<_, _>> {
        let members = table.optional(name, Item::members)?.unwrap_or_default().into_iter();
        members.map(|item| Ok((names.check(noun, item.name.to_owned(), item)?, item.list(Item::tree)?))).collect()
    };
    Ok(Samples {
        events: section("events", Noun::Event)?,
        records: section("records", Noun::Source)?,
        answers: section("answers", Noun::Kind)?,
    })
}

fn steps(list: Item<'_>, names: Names<'_>) -> Result<Vec<Step>> {
    let items = list.list(Ok)?;
    let upgrade = items.iter().position(|item| item.get("upgrade").is_some()).unwrap_or(0);
    let names_at = |position| if position < upgrade { Names(None) } else { names };
    items.into_iter().enumerate().map(|(position, item)| step(item, names_at(position))).collect()
}

fn step(item: Item<'_>, names: Names<'_>) -> Result<Step> {
    let members = item.members().map_err(|_| item.mistake("a step must be a table, like `{ wait = \"1d\" }`"))?;
    let deed = match Vec::from_iter(VERBS.iter().filter_map(|(verb, with)| Some((item.get(verb)?, *with))))[..] {
        [(verb, with)] => Some(deed(item, verb, &[&[verb.name, "expect"], with].concat(), names)?),
        [] if members.len() == 1 && item.get("expect").is_some() => None,
        [] => {
            let verbs = Vec::from_iter(VERBS.iter().map(|(verb, _)| *verb).chain(["expect"]));
            let is_known = |name| verbs.contains(&name) || VERBS.iter().any(|(_, with)| with.contains(&name));
            return Err(match members.iter().find(|member| !is_known(member.name)) {
                Some(odd) => odd.mistake(format!("unknown step {}; {}", quote(odd.name), suggest(odd.name, &verbs))),
                None => item.mistake(format!("the step does nothing; it needs one of {}", list(&verbs))),
            });
        }
        [(one, _), (other, _), ..] => {
            return Err(item.mistake(format!("`{}` and `{}` must be steps of their own", one.name, other.name)));
        }
    };
    let refused = item.optional("refused", |refused| match refused.truth() {
        Ok(truth) => Ok(truth.then(String::new)),
        Err(_) => refused.text().map(Some).map_err(|_| refused.must_be("`true`, or a part of the reason")),
    })?;
    let expect = item.optional("expect", |table| expect::read(table, names))?.unwrap_or_default();
    Ok(Step { line: item.line(), deed, refused: refused.flatten(), expect })
}

fn deed(step: Item<'_>, verb: Item<'_>, known: &[&str], names: Names<'_>) -> Result<Move> {
    if verb.name == "act" {
        return act(step, verb, known, names).map(Move::Act);
    }
    step.only(known)?;
    Ok(match verb.name {
        "send" => Move::Send {
            event_type: names.of(Noun::Event, verb)?,
            data: step.optional("data", Item::tree)?.unwrap_or(Tree::Object(BTreeMap::new())),
            id: step.optional("id", key)?,
        },
        "wait" => match verb.text().map_err(|_| verb.must_be("a duration like \"7d\", or a time"))? {
            time if time.get(4..5) == Some("-") => Move::WaitUntil(verb.parsed()?),
            _ => Move::Wait(verb.parsed()?),
        },
        "source" => source(step, names.of(Noun::Source, verb)?)?,
        "provider" => provider(step, names.of(Noun::Connector, verb)?)?,
        "effect" => Move::Answer { kind: names.of(Noun::Kind, verb)?, answer: required(step, "answer")?.tree()? },
        _ if verb.truth()? => Move::Upgrade,
        _ => return Err(verb.must_be("`true`")),
    })
}

fn source(step: Item<'_>, source: String) -> Result<Move> {
    let (key, basis) = (step.optional("key", key)?, Basis::Author);
    let [what] = Vec::from_iter(
        ["record", "change", "missing", "down", "version"].into_iter().filter_map(|name| step.get(name)),
    )[..] else {
        return Err(
            step.mistake("a `source` step needs just one of `record`, `change`, `missing`, `down` and `version`")
        );
    };
    Ok(match what.name {
        "record" => Move::Record { source, key, record: Some(what.tree()?), basis },
        "change" => Move::Change { source, key, patch: what.members().and_then(|_| what.tree())? },
        "missing" if what.truth()? => Move::Record { source, key, record: None, basis },
        "missing" => return Err(what.must_be("`true`; to bring a record back, give its `record`")),
        whole if key.is_some() => return Err(what.mistake(format!("`{whole}` is about every key; leave `key` out"))),
        "down" => Move::Outage { source, down: what.truth()? },
        _ => {
            let pointer = what.text()?;
            check_pointer(&pointer).map_err(|problem| what.mistake(problem))?;
            Move::Version { source, pointer }
        }
    })
}

fn provider(step: Item<'_>, connector: String) -> Result<Move> {
    let behaves = step.optional("behaves", |item| item.word(&BEHAVIOURS))?;
    let offers = step.optional("offers", |item| item.word(&OFFERS))?;
    let times = step.optional("times", |item| match (item.tree()?, behaves) {
        (_, None | Some(Behaves::Pause)) => Err(item.mistake("`times` needs a `behaves` other than `pause`")),
        (Tree::Number(times), _) if let Ok(times @ 1..=1000) = times.parse() => Ok(times),
        _ => Err(item.must_be("a whole number from 1 to 1000")),
    })?;
    if behaves.is_none() && offers.is_none() {
        return Err(step.mistake("a `provider` step needs `behaves` or `offers`"));
    }
    Ok(Move::Provider { connector, behaves, times, offers })
}

fn act(step: Item<'_>, verb: Item<'_>, known: &[&str], names: Names<'_>) -> Result<Act> {
    let (action, with) = verb.word(&ACTIONS.map(|action| (action.0, action)))?;
    step.only(&[known, with].concat())?;
    if let [needed @ ("owner" | "applied")] = with {
        required(step, needed)?;
    }
    Ok(Act {
        action,
        on: step.optional("on", |item| names.of(Noun::Kind, item))?,
        by: step.optional("by", key)?,
        owner: step.optional("owner", key)?,
        at: step.optional("at", Item::parsed)?,
        answer: step.optional("answer", Item::tree)?,
        applied: step.optional("applied", Item::truth)?,
    })
}
