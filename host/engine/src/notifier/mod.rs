//! Drives notifications: it finds the tasks that have news, hands notices to the outboxes, and puts
//! each message together when its effect is at the gate.

mod context;
mod json;
mod medium;
mod message;
mod sweep;
mod text;

pub use medium::Medium;
pub use message::Message;
pub use sweep::start;
