//! Declaring effects, and the events that tell a workflow how each one ended.

mod emit;
mod ending;
mod open;

pub use emit::{Declared, Emit};
pub use ending::{Answered, Cancelled, Denial, Failed, Reason, Stale, Succeeded};
pub use open::{Open, Status};
use schemars::JsonSchema;
use serde::Serialize;

/// The payload of one kind of effect. [`Workflow::effect`](crate::Workflow::effect) says where it
/// is valid.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of effect",
    note = "name it: `impl Effect for {Self} {{ const KIND: &str = \"...\"; const CONNECTOR: &str \
            = \"...\"; }}`",
    note = "a `Task` is declared as `Handoff<T>`, and an `Event` for another instance as `Tell<E>` \
            or `Child<E>`"
)]
pub trait Effect: Serialize + JsonSchema + 'static {
    /// The kind's name.
    const KIND: &'static str;
    /// The connector that carries it, as the tenant configured it.
    const CONNECTOR: &'static str;
}
