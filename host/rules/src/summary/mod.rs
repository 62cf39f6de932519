//! An effect kind's `summary`: the sentence that tells an approver what they approve.

mod money;
mod render;
mod template;

pub use template::Summary;
