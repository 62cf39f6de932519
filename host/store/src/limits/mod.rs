//! The ledgers of limits on rate and money.
//!
//! Only a [`LedgerTx`] changes what has been spent, and it has its resource to itself. An
//! instance's commit never waits for that: it keeps its own rows in the queues, and leaves notices.

mod overview;
pub mod review;

mod transaction;

pub use transaction::{LedgerTx, StoredAccount};
