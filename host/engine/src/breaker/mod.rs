//! A circuit breaker for each source and connector of a tenant, on each host.
//!
//! While one is open, a single call at a time goes through as a probe, and the rest wait without
//! using an attempt. This module decides. `outages` opens and withdraws the task, sends the probes
//! and wakes what waited.

mod call;
mod circuit;
mod state;
mod summary;

pub use call::{Blame, Call};
pub use circuit::{Breaker, Breakers, BreakersToMonitor, Monitor};
