//! The SDK, run natively. This file holds the vocabulary that the tests share and a way to take one
//! step.

mod definition;
mod features;
mod kit;
mod mistakes;
mod numbers;
mod reads;
mod steps;
mod time;

use std::{cell::RefCell, rc::Rc};

use serde_json::{Map, Value};
use stateward_sdk::{
    prelude::*,
    wire::{self, Facts, Proposal, Rejection},
};

/// 2030-01-01T00:00:00Z.
const NOW: u64 = 1_893_456_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Open,
    InReview,
    Closed,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Data {
    total: u64,
}

type Step = stateward_sdk::Step<State, Data>;
type Flow = Workflow<State, Data>;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Add {
    amount: u64,
}
impl Event for Add {
    const TYPE: &str = "add";
}

#[derive(Deserialize, JsonSchema)]
struct Poke {}
impl Event for Poke {
    const TYPE: &str = "poke";
}

struct Nudge;
impl Timer for Nudge {
    const NAME: &str = "nudge";
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Order {
    paid: bool,
}
impl Record for Order {
    const SOURCE: &str = "orders";
}

#[derive(Debug, Serialize, JsonSchema)]
struct Mail {
    text: &'static str,
}
impl Effect for Mail {
    const KIND: &str = "mail";
    const CONNECTOR: &str = "post";
}

struct Call;
impl Task for Call {
    const KIND: &str = "call";
}

/// A source with at most one record, which answers as the contract says and notes the fields asked
/// for.
#[derive(Default)]
struct OneRecord {
    record: Option<Value>,
    asked: RefCell<Vec<String>>,
}

impl Facts for OneRecord {
    fn read(&self, _: &str, _: &str, fields: &[String]) -> Option<String> {
        self.asked.borrow_mut().extend_from_slice(fields);
        let record = self.record.as_ref()?;
        let found = fields
            .iter()
            .filter_map(|field| Some((field.clone(), record.pointer(field)?.clone())));
        Some(if fields.is_empty() {
            record.to_string()
        } else {
            Value::from(Map::from_iter(found)).to_string()
        })
    }
}

struct Given {
    instance: wire::Instance,
    facts: Rc<OneRecord>,
}

fn given() -> Given {
    let instance = wire::Instance {
        key: "k-1".into(),
        state: "open".into(),
        data: "null".into(),
        data_version: 1,
        revision: 0,
        entered_at: NOW - 2_000,
        open_effects: Vec::new(),
        extra: None,
    };
    Given {
        instance,
        facts: Rc::default(),
    }
}

impl Given {
    fn record(self, record: Value) -> Self {
        Self {
            facts: Rc::new(OneRecord {
                record: Some(record),
                ..OneRecord::default()
            }),
            ..self
        }
    }

    fn instance(mut self, change: impl FnOnce(&mut wire::Instance)) -> Self {
        change(&mut self.instance);
        self
    }

    fn step(
        &self,
        workflow: &Flow,
        event_type: &str,
        data: impl ToString,
    ) -> Result<Proposal, Rejection> {
        let id = "e-1".into();
        let type_ = event_type.into();
        let data = data.to_string();
        let event = wire::Event {
            id,
            type_,
            data,
            received_at: NOW - 1_000,
            extra: None,
        };
        Ok(workflow.decide(NOW, self.instance.clone(), event, self.facts.clone())?)
    }
}

fn flow() -> Flow {
    Workflow::new(State::Open)
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}
