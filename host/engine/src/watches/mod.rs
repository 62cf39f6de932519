//! Tells those who wait on an instance that it has changed.
//!
//! Each instance that has waiters has one watch, which reads it once for all of them. This host's
//! commits tell the watch at once, and a poll finds those of other hosts.

mod cursor;
mod poll;
mod reading;
mod registry;
mod watch;

pub use cursor::{Cursor, StreamId};
pub use poll::poll;
pub use reading::{Gap, Page, Position, Reading};
pub use registry::{Subscription, WaiterPermit, Watches};
