//! What waits for each of a tenant's resources, and why. No error's text is stored here: it is read
//! from the work that waits, and so is erased with that.

mod blocked;
mod hooks;
mod samples;
mod tenants;
mod trouble;
mod waits;

pub use hooks::LastRequests;
pub use samples::{LastCalls, Sample, Tally};
pub use trouble::{Failure, Trouble};
pub use waits::{Troubled, Waiting};
