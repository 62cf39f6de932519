//! Turns a plain function into an edge: its signature gives both the edge's definition and the
//! arguments that it is called with, so the two cannot disagree.

use std::rc::Rc;

use crate::error::Result;
use crate::json::SchemaFn;
use crate::step::{Context, Step};

/// A function `fn(&mut Step<S, D>, trigger, capabilities...) -> Result<R>`, with one [`Trigger`] and up
/// to eight [`Capability`] parameters.
#[diagnostic::on_unimplemented(
    message = "this is not a handler for the edge",
    note = "a handler takes `&mut Step<{S}, {D}>`, then its event, then any `Read`, `MayRead` and `Emit`",
    note = "it returns `Result<{S}>` on an `edge` and `Result<()>` on a `stay`",
    note = "an event's type implements `Event`, `Deserialize` and `JsonSchema`"
)]
pub trait Handler<S, D, R, Args>: 'static {
    #[doc(hidden)]
    const ON: &'static [&'static str];
    #[doc(hidden)]
    fn signature() -> Signature;
    #[doc(hidden)]
    fn call(&self, step: &mut Step<S, D>, data: &str) -> Result<R>;
}

/// What wakes a handler: an [`Event`](crate::Event), a timer's [`Fired`](crate::Fired), an ending from
/// [`effect`](crate::effect) or an event from [`task`](crate::task).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not something that an edge can be taken on",
    note = "use a type that implements `Event`, `Deserialize` and `JsonSchema`, or `Fired`, `effect::*` or `task::*`"
)]
pub trait Trigger: Sized + 'static {
    /// The event's type, split at its colons.
    #[doc(hidden)]
    const ON: &'static [&'static str];
    #[doc(hidden)]
    fn describe(_: &mut Signature) {}
    #[doc(hidden)]
    fn decode(data: &str) -> Result<Self>;
}

/// What a handler may do outside its instance: [`Read`](crate::Read), [`MayRead`](crate::MayRead) or
/// [`Emit`](crate::Emit).
pub trait Capability: 'static {
    #[doc(hidden)]
    fn describe(signature: &mut Signature);
    #[doc(hidden)]
    fn grant(context: Rc<Context>) -> Self;
}

/// What a handler's parameters add to the definition. Other crates cannot name it, which seals the traits.
#[derive(Default)]
pub struct Signature {
    pub(crate) event: Option<serde_json::Value>,
    pub(crate) output: Option<(&'static str, SchemaFn)>,
    pub(crate) must_read: Vec<&'static str>,
    pub(crate) may_read: Vec<&'static str>,
    pub(crate) effects: Vec<&'static str>,
}

macro_rules! handlers {
    () => { handlers!(@one); };
    ($first:ident $($rest:ident)*) => {
        handlers!(@one $first $($rest)*);
        handlers!($($rest)*);
    };
    (@one $($capability:ident)*) => {
        impl<S, D, R, F, T: Trigger, $($capability: Capability),*> Handler<S, D, R, (T, $($capability),*)> for F
        where
            F: Fn(&mut Step<S, D>, T, $($capability),*) -> Result<R> + 'static,
        {
            const ON: &'static [&'static str] = T::ON;

            fn signature() -> Signature {
                let mut signature = Signature::default();
                T::describe(&mut signature);
                $($capability::describe(&mut signature);)*
                signature
            }

            fn call(&self, step: &mut Step<S, D>, data: &str) -> Result<R> {
                let _context = Rc::clone(&step.context);
                self(step, T::decode(data)?, $($capability::grant(Rc::clone(&_context))),*)
            }
        }
    };
}

handlers!(C1 C2 C3 C4 C5 C6 C7 C8);
