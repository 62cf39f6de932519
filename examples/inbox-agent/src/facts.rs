//! What the agent reads, each from the place where it lives. The model is shown the same fields and no others.

use stateward_sdk::mail::{Message, Threading};
use stateward_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct Thread {
    pub messages: Vec<Message>,
    pub reply: Threading,
}
impl Record for Thread {
    const SOURCE: &str = "threads";
}

/// How far one sender's messages go. The count notices a message that arrives late with an early date.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub buyer: String,
    pub last: String,
    count: usize,
}

impl Thread {
    /// The position of whoever wrote the message `id`, if the thread shows it.
    pub fn position(&self, id: &str) -> Option<Position> {
        let buyer = &self.messages.iter().find(|message| message.id == id)?.from;
        let written = self.messages.iter().filter(|message| message.from == *buyer && !message.automatic);
        let last = written.clone().next_back().map_or("", |message| &message.id);
        Some(Position { buyer: buyer.clone(), last: last.to_owned(), count: written.count() })
    }
}

/// The buyer's latest order, by their address.
#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the host fetches these fields for the model")]
pub struct Order {
    id: String,
    pub status: String,
    expected_on: Option<String>,
}
impl Record for Order {
    const SOURCE: &str = "orders";
}

#[derive(Deserialize, JsonSchema)]
pub struct Policy {
    #[expect(dead_code, reason = "the host fetches it for the model")]
    guidance: String,
    /// The statuses of an order that only a person may discuss.
    #[serde(default)]
    pub person_for: Vec<String>,
}
impl Record for Policy {
    const SOURCE: &str = "host:notes";
}

pub const POLICY: &str = "support";
