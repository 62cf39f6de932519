//! Write Stateward workflows as typed Rust.
//!
//! A workflow is a set of edges, each with a plain function. The function's signature says which
//! event it takes, what it reads and what it may send, and the definition that the host enforces is
//! derived from that.
//!
//! ```
//! use stateward_sdk::prelude::*;
//!
//! #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
//! #[serde(rename_all = "snake_case")]
//! enum State { Packing, Shipped }
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Ship { tracking: String }
//! impl Event for Ship { const TYPE: &str = "ship"; }
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Order { paid: bool, email: String }
//! impl Record for Order { const SOURCE: &str = "orders"; }
//!
//! #[derive(Serialize, JsonSchema)]
//! struct Notice { to: String, tracking: String }
//! impl Effect for Notice {
//!     const KIND: &str = "notice";
//!     const CONNECTOR: &str = "mail";
//! }
//!
//! fn ship(
//!     step: &mut Step<State>,
//!     ship: Ship,
//!     orders: Read<Order>,
//!     mail: Emit<Notice>,
//! ) -> Result<State> {
//!     let order = orders.require(step.key())?;
//!     if !order.paid {
//!         return Err(refuse("the order is not paid"));
//!     }
//!     mail.declare("shipped", Notice { to: order.email, tracking: ship.tracking });
//!     Ok(State::Shipped)
//! }
//!
//! fn workflow() -> Workflow<State> {
//!     Workflow::new(State::Packing)
//!         .edge([State::Packing], [State::Shipped], ship)
//!         .effect::<Notice>([State::Shipped])
//!         .finals([State::Shipped])
//! }
//!
//! stateward_sdk::export!(workflow);
//! # fn main() { assert!(workflow().describe().unwrap().contains(r#""must_read":["orders"]"#)); }
//! ```
//!
//! Build it as a `cdylib` for `wasm32-wasip2`. Lines from `println!` and `eprintln!`, and a panic's
//! message, go to the host's bounded log. Off Wasm, the module `testing` runs it in a plain
//! `cargo test`.

#![warn(missing_docs)]
// What is public is promised, so it must have room to grow.
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod approval;
pub mod child;
pub mod contact;
mod context;
mod decide;
mod definition;
mod draft;
pub mod effect;
mod error;
mod event;
mod export;
pub mod group;
mod handler;
mod json;
pub mod mail;
pub mod model;
mod read;
mod rules;
mod signature;
mod source;
mod state;
mod step;
pub mod task;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod time;
#[doc(hidden)]
pub mod wire;
mod workflow;

pub use approval::ApprovalRule;
pub use child::Child;
pub use effect::{Effect, Emit};
pub use error::{DecodeError, Error, Result, Subject, fault, refuse};
pub use event::{Event, Fired, Tell, Timer};
pub use handler::Handler;
pub use read::{MayRead, Read};
pub use rules::{Retry, Rules};
pub use schemars;
pub use serde_json;
pub use signature::{Capability, Trigger};
pub use source::Record;
pub use state::{Anywhere, Data, State, States};
pub use step::Step;
pub use task::{Handoff, Task};
pub use time::{
    Duration, ParseTimeError, Timestamp, Weekday, Window, days, hours, millis, minutes, seconds,
};
pub use workflow::Workflow;

/// What nearly every workflow uses. Serde's derives also need `serde` among the crate's
/// dependencies.
pub mod prelude {
    pub use schemars::{self, JsonSchema};
    pub use serde::{Deserialize, Serialize};

    pub use crate::{
        Anywhere, ApprovalRule, Child, Duration, Effect, Emit, Event, Fired, Handoff, MayRead,
        Read, Record, Result, Retry, Rules, Step, Task, Tell, Timer, Timestamp, Weekday, Window,
        Workflow, child, days, effect, fault, group, hours, minutes, refuse, seconds, task,
    };
}

/// Runs the code in the guide.
#[cfg(doctest)]
#[doc = include_str!("../../docs/sdk.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/recipes.md")]
struct Recipes;
