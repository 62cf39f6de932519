//! Reads a scenario file: its scenarios, its samples and what it allows.

use std::collections::BTreeMap;

use stateward_rules::name::{quote, suggest};

use super::{
    Samples, Scenario,
    names::{Names, Noun},
    steps,
    table::{self, Item, Mistake, Result},
};
use crate::{Finding, Severity, moves::Opening, play::Versions, report::Code};

/// An exported instance brings an event and records of a mebibyte each.
const MOST_BYTES: usize = 16 << 20;

pub struct File {
    pub name: String,
    pub scenarios: Vec<Scenario>,
    pub samples: Samples,
    pub allow: Vec<String>,
}

pub fn read(
    name: &str,
    text: &str,
    versions: &Versions,
) -> std::result::Result<File, Box<Finding>> {
    let file = match text.len() {
        ..=MOST_BYTES => table::parse(text, |top| {
            file(name, top, Names(Some(&versions.new.definition)))
        }),
        bytes => Err(Mistake {
            line: 1,
            problem: format!("it has {bytes} bytes; the limit is {MOST_BYTES}"),
        }),
    };
    file.map_err(|Mistake { line, problem }| {
        Box::new(Finding::new(Severity::Failure, Code::ScenarioFile, "", problem).at(name, line))
    })
}

fn file(name: &str, top: Item<'_>, names: Names<'_>) -> Result<File> {
    top.only(&[
        "key", "start", "order", "setup", "scenario", "samples", "allow",
    ])?;
    let shared = opening(top, Opening::default())?;
    let varies_order = order(top)?.unwrap_or(true);
    let setup = top
        .optional("setup", |setup| steps::read(setup, names))?
        .unwrap_or_default();
    let scenario = |item: Item<'_>| {
        item.only(&["name", "key", "start", "order", "steps"])?;
        let name = item.required("name")?.text()?;
        let own = steps::read(item.required("steps")?, names)?;
        if own.is_empty() {
            return Err(item.mistake("the scenario has no steps"));
        }
        let steps = setup.iter().cloned().chain(own).collect();
        Ok(Scenario {
            name,
            line: item.line(),
            opening: opening(item, shared.clone())?,
            varies_order: order(item)?.unwrap_or(varies_order),
            steps,
        })
    };
    let scenarios = match top.get("scenario") {
        Some(item) if item.members().is_ok() => {
            return Err(item.mistake("write `[[scenario]]`, with two brackets"));
        }
        Some(item) => item.list(scenario)?,
        None if top.get("samples").or(top.get("allow")).is_some() => Vec::new(),
        None => return Err(top.mistake("it has no `[[scenario]]`, `[samples]` or `allow`")),
    };
    let samples = top
        .optional("samples", |item| samples(item, names))?
        .unwrap_or_default();
    let allow = top
        .optional("allow", |item| item.list(allowed))?
        .unwrap_or_default();
    Ok(File {
        name: name.to_owned(),
        scenarios,
        samples,
        allow,
    })
}

fn opening(table: Item<'_>, default: Opening) -> Result<Opening> {
    Ok(Opening {
        key: table.optional("key", Item::key)?.unwrap_or(default.key),
        start: table
            .optional("start", Item::parsed)?
            .unwrap_or(default.start),
    })
}

fn order(table: Item<'_>) -> Result<Option<bool>> {
    table.optional("order", |item| {
        item.word(&[("any", true), ("declared", false)])
    })
}

fn allowed(item: Item<'_>) -> Result<String> {
    let text = item.text()?;
    let codes = Code::ALLOWABLE.map(Code::as_str);
    match text.split(':').next().unwrap_or_default() {
        code if codes.contains(&code) => Ok(text),
        code => Err(item.mistake(format!(
            "{} is not a finding that can be allowed; {}",
            quote(code),
            suggest(code, codes)
        ))),
    }
}

fn samples(table: Item<'_>, names: Names<'_>) -> Result<Samples> {
    table.only(&["events", "records", "answers"])?;
    let section = |name, noun| -> Result<BTreeMap<_, _>> {
        let members = table
            .optional(name, Item::members)?
            .unwrap_or_default()
            .into_iter();
        members
            .map(|item| {
                Ok((
                    names.check(noun, item.name.to_owned(), item)?,
                    item.list(Item::tree)?,
                ))
            })
            .collect()
    };
    Ok(Samples {
        events: section("events", Noun::Event)?,
        records: section("records", Noun::Source)?,
        answers: section("answers", Noun::Kind)?,
    })
}
