//! What waits for each of a tenant's resources, and why. No error's text is stored here: it is read
//! from the work that waits, and so is erased with that.

mod blocked;
mod failure;
mod hooks;
mod samples;
mod tenants;
mod waits;

pub use failure::Failure;
pub use hooks::LastRequests;
pub use samples::{LastCalls, Sample, Tally};
pub use waits::{Troubled, Waiting};
