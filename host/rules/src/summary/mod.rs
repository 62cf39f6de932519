//! An effect kind's `summary`: the sentence that tells an approver what they approve.

mod money;
mod render;
mod template;

pub(crate) use render::Facts;
pub use template::Summary;
