//! What waits for each of a tenant's resources, and why. No error's text is stored here: it is read
//! from the work that waits, and so is erased with that.

mod samples;
mod trouble;

pub use samples::{LastCalls, Sample, Tally};
pub use trouble::{Failure, Trouble};
