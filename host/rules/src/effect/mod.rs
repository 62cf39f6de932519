//! An effect: a declared action, with all that is known about whether it happened.

mod approvals;
mod doubt;

mod lifecycle;

mod limits;
mod progress;
mod timeline;

pub use doubt::*;
pub use lifecycle::*;
pub use timeline::*;
