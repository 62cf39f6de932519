//! Schedules: a row with the settings and the progress of each, and a log of its latest runs.

mod changes;
mod reads;
mod rows;

pub use changes::ScheduleEdit;
pub use reads::{DueSchedules, ScheduleKey};
pub use rows::{SCHEDULE_RUNS_KEPT, StoredSchedule, schedule_path};
