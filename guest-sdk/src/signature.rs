//! The kinds of parameter that a handler can take, and what each adds to the definition.

use std::rc::Rc;

use crate::{context::Context, error::Result, source::Source};

/// What wakes a handler: an [`Event`](crate::Event), a timer's [`Fired`](crate::Fired), an ending
/// from [`effect`](crate::effect), or an event from [`task`](crate::task), [`group`](crate::group)
/// or [`child`](crate::child).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not something that an edge can be taken on",
    label = "a handler's second parameter is its event",
    note = "a sender's event needs `#[derive(Deserialize, JsonSchema)]` and an `impl Event`",
    note = "a timer is taken as `Fired<T>`, where `T` has an `impl Timer`",
    note = "an ending is taken as `effect::Succeeded<E>` and so on, and a handoff's news as \
            `task::Accepted<T>`"
)]
pub trait Trigger: Sized + 'static {
    /// The event's type, split at its colons.
    #[doc(hidden)]
    const ON: &'static [&'static str];
    #[doc(hidden)]
    fn describe(signature: &mut Signature);
    #[doc(hidden)]
    fn decode(data: &str) -> Result<Self>;
}

/// What a handler may do outside its instance: [`Read`](crate::Read), [`MayRead`](crate::MayRead)
/// or [`Emit`](crate::Emit).
#[diagnostic::on_unimplemented(
    message = "a handler cannot take `{Self}` after its event",
    label = "only `Read`, `MayRead` and `Emit` follow the event",
    note = "take `Read<{Self}>` to read such a record, or `Emit<{Self}>` to declare such an effect"
)]
pub trait Capability: 'static {
    #[doc(hidden)]
    fn describe(signature: &mut Signature);
    #[doc(hidden)]
    fn grant(context: Rc<Context>) -> Self;
}

/// What a handler's parameters add to the definition. Other crates cannot name it, which seals the
/// traits.
#[derive(Default)]
pub struct Signature {
    pub(crate) event: Option<serde_json::Value>,
    /// A kind, and the schema of its answer.
    pub(crate) output: Option<(&'static str, String)>,
    pub(crate) must_read: Vec<Source>,
    pub(crate) may_read: Vec<Source>,
    pub(crate) effects: Vec<&'static str>,
    /// The host feature that its trigger needs.
    pub(crate) requires: Option<&'static str>,
}
