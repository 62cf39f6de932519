//! Tasks: listing them, showing one with the facts as they are now, and acting on one.

mod list;
mod one;
mod view;

pub use list::TaskQuery;
pub use view::{DenialView, FactView, RetryView, RuleView, TaskView};
