//! Writes what a host's failed call was given as a scenario that makes the same call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stateward_rules::{
    Json, Limits, Time, json,
    name::{clip, inert},
};

use super::write::{literal, text};

/// The answer of `GET …/export`. A later host may add members.
#[derive(Deserialize)]
struct Export {
    workflow: String,
    key: String,
    version: u64,
    digest: String,
    state: String,
    data: Json,
    data_version: u64,
    revision: u64,
    run: u64,
    entered_at: Time,
    timers: BTreeMap<String, Timer>,
    open_effects: Vec<Effect>,
    now: Time,
    seed: String,
    event: Event,
    facts: Vec<Fact>,
    failure: Failure,
    #[serde(default)]
    log: String,
    #[serde(default)]
    limits: BTreeMap<String, Json>,
}

#[derive(Deserialize, Serialize)]
struct Timer {
    at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    cron: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zone: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Effect {
    id: String,
    kind: String,
    label: String,
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    id: String,
    #[serde(rename = "type")]
    event_type: String,
    data: Json,
    received_at: Time,
    #[serde(default)]
    evidence: Vec<Read>,
}

#[derive(Deserialize, Serialize)]
struct Read {
    source: String,
    key: String,
    fields: Vec<String>,
}

#[derive(Deserialize)]
struct Fact {
    source: String,
    key: String,
    record: Option<Json>,
    #[serde(default)]
    changed: bool,
}

#[derive(Deserialize)]
struct Failure {
    detail: String,
}

/// The text of a scenario file that repeats the step which blocks an exported instance.
pub fn from_export(export: &Json) -> Result<String, String> {
    let export: Export = json::read(export)?;
    let name = format!(
        "{} is not blocked by {}",
        export.key, export.event.event_type
    );
    let mut file = export.heading();
    file += &format!("\n[[scenario]]\nname = {}\n", text(&name));
    file += &format!("key = {}\nstart = {}\n", text(&export.key), export.now);
    file += &export.instance();
    for Fact {
        source,
        key,
        record,
        changed,
    } in &export.facts
    {
        if *changed {
            file +=
                "\n# This record has changed since the step read it, so the step may go otherwise.";
        }
        let content = match record {
            Some(record) => ("record", value(record)),
            None => ("missing", "true".into()),
        };
        file += &step([("source", text(source)), ("key", text(key)), content]);
    }
    Ok(file + &export.decision())
}

impl Export {
    fn heading(&self) -> String {
        let Self {
            workflow,
            version,
            digest,
            ..
        } = self;
        let origin =
            format!("Exported from version {version} of {workflow} ({digest}), where it failed:");
        let detail = self.failure.detail.lines().map(|line| format!("  {line}"));
        let log = self.log.lines().map(|line| format!("  | {line}"));
        let caution = "It holds real data. Read it before you commit or share it.".to_owned();
        let lines = [origin]
            .into_iter()
            .chain(detail)
            .chain(log)
            .chain([caution]);
        lines
            .map(|line| format!("# {}\n", inert(&clip(&line, 500))))
            .collect()
    }

    fn instance(&self) -> String {
        step([
            ("instance.state", text(&self.state)),
            ("instance.data", value(&self.data)),
            ("instance.data_version", self.data_version.to_string()),
            ("instance.revision", self.revision.to_string()),
            ("instance.run", self.run.to_string()),
            ("instance.entered_at", self.entered_at.to_string()),
            ("instance.timers", value(&self.timers)),
            ("instance.effects", value(&self.open_effects)),
        ])
    }

    fn decision(&self) -> String {
        let event = &self.event;
        let evidence = (!event.evidence.is_empty()).then(|| ("evidence", value(&event.evidence)));
        let usual = Json::of(&Limits::default()).tree();
        let mut limits = self.limits.clone();
        limits.retain(|name, limit| {
            usual
                .at(&format!("/{name}"))
                .is_some_and(|it| it.json() != *limit)
        });
        let limits = (!limits.is_empty()).then(|| ("limits", value(&limits)));
        let members = [
            ("decide", text(&event.event_type)),
            ("id", text(&event.id)),
            ("data", value(&event.data)),
            ("received_at", event.received_at.to_string()),
            ("seed", text(&self.seed)),
        ];
        step(members.into_iter().chain(evidence).chain(limits))
    }
}

fn step(members: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let lines = members
        .into_iter()
        .map(|(name, value)| format!("{name} = {value}\n"));
    format!("\n[[scenario.steps]]\n{}", String::from_iter(lines))
}

fn value(value: &impl Serialize) -> String {
    literal(&Json::of(value).tree())
}
