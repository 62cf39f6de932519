//! Starting another instance, and hearing how it ended.
//!
//! ```
//! # use stateward_sdk::prelude::*;
//! # #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
//! # enum State { Shipping, Done, Lost }
//! #[derive(Serialize, JsonSchema)]
//! struct Ship { address: String }
//! impl Event for Ship { const TYPE: &str = "ship"; }
//!
//! fn ship(order: &str, address: String, shipment: Emit<Child<Ship>>) {
//!     shipment.declare("parcel", Child::new("shipment", order, Ship { address }));
//! }
//!
//! fn shipped(_: &mut Step<State>, finished: child::Finished<Ship>) -> Result<State> {
//!     let is_delivered = finished.response.is_some_and(|child| child.state == "delivered");
//!     Ok(if is_delivered { State::Done } else { State::Lost })
//! }
//! ```

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    effect::{Effect, Succeeded},
    error::{Result, Subject},
    event::{Event, Tell},
    json,
    signature::{Signature, Trigger},
};

pub(crate) const CONNECTOR: &str = "host:child";

/// An effect that sends the event `E` to another instance of the same tenant, and stays open until
/// that instance is final. Its kind is named after the event's type.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Child<E>(Tell<E>);

impl<E: Event> Child<E> {
    /// Starts the instance `key` of `workflow` with `event`.
    pub fn new(workflow: impl Into<String>, key: impl Into<String>, event: E) -> Self {
        Self(Tell::new(workflow, key, event))
    }
}

impl<E: Event + Serialize + JsonSchema> Effect for Child<E> {
    const KIND: &'static str = E::TYPE;
    const CONNECTOR: &'static str = CONNECTOR;
}

/// The child that `E` started is final. Name a type for `D` to decode its data.
pub type Finished<E, D = Value> = Succeeded<Child<E>, Final<D>>;

/// Where a child ended.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Final<D = Value> {
    /// Its final state.
    pub state: String,
    /// Its data.
    pub data: D,
}

/// The parent no longer wants this instance's work.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Cancelled {
    /// The parent's workflow.
    pub workflow: String,
    /// The parent's key.
    pub key: String,
    /// The id of the parent's effect.
    pub effect: String,
    /// Why, as a sentence.
    pub reason: String,
}

impl Trigger for Cancelled {
    const ON: &'static [&'static str] = &["host", "cancelled"];

    fn describe(signature: &mut Signature) {
        signature.requires = Some("children");
    }

    fn decode(data: &str) -> Result<Self> {
        Ok(json::decode(data, Subject::HostEvent)?)
    }
}
