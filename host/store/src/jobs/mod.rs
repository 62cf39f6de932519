//! Durable bulk work. A job is a row with a cursor; each batch does a little and moves the cursor
//! in one transaction.
//!
//! So any host can go on with any job, also after a crash. The jobs of one workflow run in order.
//! To add a kind, implement `Job` and name it in `runner`.

mod catch_up;
mod indexing;
mod queue;
mod runner;
mod task_review;
mod waking;

pub(crate) use catch_up::CatchUp;
pub(crate) use indexing::Indexing;
pub(crate) use queue::Job;
pub use queue::{Queue, Scope};
pub use runner::Progress;
pub use task_review::{ReviewCursor, TaskReview};
pub(crate) use waking::wake_waiting;
