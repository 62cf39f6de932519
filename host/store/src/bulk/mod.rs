//! The jobs that people start, and the items that each has yet to act on. The engine does the
//! acting, through the instances' mailboxes. The host's own batches of SQL are in [`crate::jobs`].

mod items;
mod jobs;
mod turns;

pub use items::{Candidate, Failure, Item, PendingItem, StoredFailure};
pub use jobs::{Created, JobEnd, NewJob, StoredJob};
pub use turns::{Checkpoint, Claim};
