//! The versions of a workflow: which is active, what it indexes, and how one follows another.

mod activation;
mod active;
mod condition;
mod index_value;
mod indexes;
mod succession;

pub use active::{Active, PriorOutcomeKeys, state_since};
pub use condition::Condition;
pub use index_value::{IndexValue, normal_text};
pub use indexes::{IndexChange, IndexEntries, Indexes, SUBJECTS};
pub use succession::{Obstacle, Succession};
