//! Reading a task as it stands, acting on it, and finding out what came of that.

mod act;
mod current;
mod review;
mod sequel;

pub(crate) use act::act_guarded;
pub use act::{TaskAction, act, act_if};
pub use current::{current, find};
pub use review::{review, review_approvals};
pub use sequel::{RetryOutcome, retry_outcome, successor};
