//! What the puppet can be told to do in one step. Every member is optional, and `{}` stays put.
//! JSON passes through as text, so that numbers and escapes arrive as the test wrote them.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    bindings::stateward::workflow::{
        facts,
        types::{self, Event, Instance, Proposal, Rejection},
    },
    mischief::{self, Mischief},
    when::When,
};

type Json = Box<RawValue>;

/// The members take effect in this order.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// Ignored: room for whatever else the event should carry.
    #[serde(rename = "note")]
    _note: Option<Json>,
    print: Option<String>,
    reads: Vec<Read>,
    misbehave: Option<Mischief>,
    panic: Option<String>,
    /// On `host:more`, a source whose record is the script that takes the place of all that
    /// follows. Its key is the number of members so far.
    page_from: Option<String>,
    /// The first of these that holds takes the place of all that follows.
    when: Vec<When>,
    fault: Option<String>,
    refuse: Option<String>,
    state: Option<String>,
    data: Option<Json>,
    /// The data's text, which need not be JSON.
    raw_data: Option<String>,
    /// Makes the data `{now, instance, event, reads}`: all that the guest was given.
    echo: bool,
    /// Makes the data what WASI tells of clocks, randomness, the environment and the file at this
    /// path.
    probe: Option<String>,
    /// Makes the data `{connected}`: whether it could open a connection to this `IP:PORT`.
    connect: Option<String>,
    effects: Vec<Effect>,
    /// Labels of open effects, or ids.
    withdraw: Vec<String>,
    timers: Vec<Timer>,
    options: Option<Json>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    source: String,
    /// The instance's key by default.
    key: Option<String>,
    #[serde(default)]
    fields: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Effect {
    kind: String,
    /// The event's id by default.
    label: Option<String>,
    /// `{}` by default.
    payload: Option<Json>,
    /// The payload's text, which need not be JSON.
    raw_payload: Option<String>,
    options: Option<Json>,
}

/// With neither `at` nor `after_ms`, it is cleared.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Timer {
    name: String,
    at: Option<u64>,
    after_ms: Option<u64>,
    options: Option<Json>,
}

impl Script {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let script: Option<Self> =
            serde_json::from_str(text).map_err(|error| format!("bad script: {error}"))?;
        Ok(script.unwrap_or_default())
    }

    /// Does all that comes before the answer, and returns what the reads gave.
    pub(crate) fn act(&self, key: &str) -> Vec<Option<String>> {
        self.print.iter().for_each(|line| println!("{line}"));
        let read = |read: &Read| {
            facts::read(
                &read.source,
                read.key.as_deref().unwrap_or(key),
                &read.fields,
            )
        };
        let answers = self.reads.iter().map(read).collect();
        self.misbehave.iter().for_each(Mischief::commit);
        if let Some(message) = &self.panic {
            panic!("{message}");
        }
        answers
    }

    pub(crate) fn decide(
        self,
        now: u64,
        instance: &Instance,
        event: &Event,
    ) -> Result<Proposal, Rejection> {
        let reads = self.act(&instance.key);
        if let Some(source) = &self.page_from {
            let more: Value = serde_json::from_str(&event.data).expect("the host gives JSON");
            let page = facts::read(source, &more["declared"].to_string(), &[]);
            let page = Self::parse(page.as_deref().unwrap_or("{}")).map_err(Rejection::Fault)?;
            return page.decide(now, instance, event);
        }
        let first_read = reads.first().and_then(Option::as_deref);
        if let Some(case) = self
            .when
            .into_iter()
            .find(|case| case.holds(&event.data, instance, first_read))
        {
            return case.then.decide(now, instance, event);
        }
        if let Some(rejection) = self
            .fault
            .map(Rejection::Fault)
            .or(self.refuse.map(Rejection::Refused))
        {
            return Err(rejection);
        }
        let data = (text(self.data).or(self.raw_data))
            .or_else(|| self.echo.then(|| echo(now, instance, event, &reads)))
            .or_else(|| self.probe.as_deref().map(mischief::probe))
            .or_else(|| self.connect.as_deref().map(mischief::connect))
            .or_else(|| self.misbehave?.data());
        let effects = self.effects.into_iter().map(|effect| types::Effect {
            kind: effect.kind,
            label: effect.label.unwrap_or_else(|| event.id.clone()),
            payload: text(effect.payload)
                .or(effect.raw_payload)
                .unwrap_or_else(|| "{}".into()),
            options: text(effect.options),
        });
        let withdraw = self.withdraw.into_iter().map(|name| {
            instance
                .open_effects
                .iter()
                .find(|open| open.label == name)
                .map_or(name, |open| open.id.clone())
        });
        let timers = self.timers.into_iter().map(|timer| types::Timer {
            name: timer.name,
            at: timer.at.or(timer.after_ms.map(|after| now + after)),
            options: text(timer.options),
        });
        Ok(Proposal {
            state: self.state,
            data,
            effects: effects.collect(),
            withdraw: withdraw.collect(),
            timers: timers.collect(),
            options: text(self.options),
        })
    }
}

fn text(json: Option<Json>) -> Option<String> {
    json.map(|json| json.get().to_owned())
}

fn echo(now: u64, instance: &Instance, event: &Event, reads: &[Option<String>]) -> String {
    let open_effects = instance.open_effects.iter().map(|open| {
        let members = [
            ("id", &open.id),
            ("kind", &open.kind),
            ("label", &open.label),
            ("status", &open.status),
        ];
        let mut members = Vec::from(members.map(|(name, value)| (name, string(value))));
        members.extend(open.extra.clone().map(|extra| ("extra", extra)));
        object(&members)
    });
    let instance = object(&[
        ("key", string(&instance.key)),
        ("state", string(&instance.state)),
        ("data", instance.data.clone()),
        ("data_version", instance.data_version.to_string()),
        ("revision", instance.revision.to_string()),
        ("entered_at", instance.entered_at.to_string()),
        ("open_effects", array(open_effects)),
    ]);
    let event = object(&[
        ("id", string(&event.id)),
        ("type", string(&event.type_)),
        ("data", event.data.clone()),
        ("received_at", event.received_at.to_string()),
    ]);
    let reads = array(
        reads
            .iter()
            .map(|answer| answer.as_deref().unwrap_or("null").to_owned()),
    );
    object(&[
        ("now", now.to_string()),
        ("instance", instance),
        ("event", event),
        ("reads", reads),
    ])
}

pub fn string(text: &str) -> String {
    serde_json::to_string(text).expect("every string is JSON")
}

pub fn array(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

pub fn object(members: &[(&str, String)]) -> String {
    let members: Vec<_> = members
        .iter()
        .map(|(name, json)| format!("\"{name}\":{json}"))
        .collect();
    format!("{{{}}}", members.join(","))
}
