//! Jobs: one action on every instance, task or failed effect of a selection, or the erasure of a
//! person.
//!
//! A job lists its selection, and then acts on the items in short turns, through the instances'
//! mailboxes. Repeating an item does nothing, so any host can take the next turn, also after a crash.

mod acting;
mod action;
mod control;
mod describe;
mod filter;
mod listing;
mod record;
mod request;
mod runner;
mod turn;

pub use control::{Preview, create, find, list, preview, stop};
pub use listing::Selected;
pub use record::{Ending, Job};
pub use request::{JobEvent, JobRequest, JobSelection, JobTermination, Settlement};
pub use runner::start;
