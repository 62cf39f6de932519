//! Schedules: a tenant's standing order to send an event at each due time.
//!
//! As with an instance, a driver loads a [`Schedule`], changes it here, and stores it before it
//! acts.

mod placeholders;
mod progress;
mod requests;
mod sending;
mod settings;
mod state;
mod timing;

pub use progress::{Progress, Run, RunRecord, SkipReason, Skipped};
pub use requests::{Declined, MOST_BACKFILLED, Requested};
pub use settings::{Missed, Overlap, Settings};
pub use state::{Moment, Schedule};
