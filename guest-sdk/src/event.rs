//! Events from senders, timers, and events that one instance sends to another.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    effect::Effect,
    error::{Result, Subject},
    json::{self, Shape},
    signature::{Signature, Trigger},
};

/// The data of an event that senders may post. The host refuses data that does not fit its schema.
///
/// A struct with no required field also accepts an event without data, and a unit struct accepts
/// any.
///
/// ```
/// # use stateward_sdk::prelude::*;
/// #[derive(Deserialize, JsonSchema)]
/// struct Receipt {
///     delivered_at: Timestamp,
/// }
///
/// impl Event for Receipt {
///     const TYPE: &str = "receipt";
///     const HOLD_EARLY: bool = true;
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    note = "name its type: `impl Event for {Self} {{ const TYPE: &str = \"...\"; }}`"
)]
pub trait Event: 'static {
    /// The `type` that senders give.
    const TYPE: &'static str;
    /// Begin a new run if the instance is final. A workflow with such events is started by those
    /// alone.
    const STARTS: bool = false;
    /// Keep an event that has no edge yet until a state takes it, instead of refusing it.
    const HOLD_EARLY: bool = false;
    /// Keep the event's data once it has been decided.
    const RETAIN: bool = false;
}

#[diagnostic::do_not_recommend]
impl<E: Event + DeserializeOwned + JsonSchema> Trigger for E {
    const ON: &'static [&'static str] = &[E::TYPE];

    fn describe(signature: &mut Signature) {
        let mut event = json!({});
        match Shape::of::<E>() {
            Shape::Unit => {}
            Shape::Struct(_) => event["schema"] = or_no_data(json::incoming_schema::<E>()),
            Shape::Other => event["schema"] = json::incoming_schema::<E>(),
        }
        if E::STARTS {
            event["starts"] = true.into();
            signature.requires = Some("runs");
        }
        if E::HOLD_EARLY {
            event["early"] = "hold".into();
        }
        if E::RETAIN {
            event["retain"] = true.into();
        }
        signature.event = Some(event);
    }

    fn decode(data: &str) -> Result<Self> {
        let data = match Shape::of::<E>() {
            Shape::Unit => "null",
            Shape::Struct(_) if data.trim() == "null" => "{}",
            _ => data,
        };
        Ok(json::decode(data, Subject::Event)?)
    }
}

fn or_no_data(mut schema: Value) -> Value {
    if schema["type"] == "object" && schema.get("required").is_none() {
        schema["type"] = json!(["object", "null"]);
    }
    schema
}

/// Names a timer. Arm it with [`Workflow::timer`](crate::Workflow::timer) or
/// [`Step::set_timer`](crate::Step::set_timer), and take it as [`Fired`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a timer",
    note = "name it: `impl Timer for {Self} {{ const NAME: &str = \"...\"; }}`"
)]
pub trait Timer: 'static {
    /// The timer's name.
    const NAME: &'static str;
    /// Whether [`Step::repeat_timer`](crate::Step::repeat_timer) may set it.
    const REPEATS: bool = false;
}

/// The timer `T` came due. After downtime that may have been long ago.
pub struct Fired<T>(PhantomData<T>);

impl<T: Timer> Trigger for Fired<T> {
    const ON: &'static [&'static str] = &["timer", T::NAME];

    fn describe(signature: &mut Signature) {
        signature.requires = T::REPEATS.then_some("cron_timers");
    }

    fn decode(_: &str) -> Result<Self> {
        Ok(Self(PhantomData))
    }
}

/// An effect that delivers the event `E` to another instance of the same tenant, exactly once.
/// Its kind is named after the event's type.
///
/// ```
/// # use stateward_sdk::prelude::*;
/// #[derive(Serialize, JsonSchema)]
/// struct Payment { amount: u64 }
/// impl Event for Payment { const TYPE: &str = "payment"; }
///
/// fn settle(invoice: &str, tell: Emit<Tell<Payment>>) {
///     tell.declare(invoice, Tell::new("invoice", invoice, Payment { amount: 12_900 }));
/// }
/// ```
#[derive(Serialize, JsonSchema)]
#[schemars(description = "An event for another instance.")]
pub struct Tell<E> {
    workflow: String,
    key: String,
    r#type: &'static str,
    data: E,
}

impl<E: Event> Tell<E> {
    /// Sends `event` to the instance `key` of `workflow`.
    pub fn new(workflow: impl Into<String>, key: impl Into<String>, event: E) -> Self {
        Self {
            workflow: workflow.into(),
            key: key.into(),
            r#type: E::TYPE,
            data: event,
        }
    }
}

impl<E: Event + Serialize + JsonSchema> Effect for Tell<E> {
    const KIND: &'static str = E::TYPE;
    const CONNECTOR: &'static str = "host:events";
}
