//! Takes one due effect through the gate, makes its attempt or its lookup, and records what came of
//! it.
//!
//! All that it learns goes back to the rules. No transaction is open while a request is in flight.

mod admitted;
mod attempt;
mod context;
mod gate;
mod limits;
mod lookup;
mod prepare;
mod run;

pub use context::{Dispatch, Dispatcher};
