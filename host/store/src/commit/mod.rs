//! The way of an instance's changes into the database: they become rows, and the writer stores the
//! rows of many instances in one transaction.

mod audit;
mod bloom;
mod builder;
pub mod counts;
pub mod deliveries;
pub mod entries;
mod index;
pub mod limits;
mod loaded;
pub mod rows;
pub mod trouble;
mod usage;
mod writer;

pub use audit::AuditEntry;
pub use bloom::IdBloomFilter;
pub use builder::Commit;
pub use index::StoredIndex;
pub use loaded::{Handled, Loaded};
pub use usage::Usage;
pub use writer::{Committed, Writer};
