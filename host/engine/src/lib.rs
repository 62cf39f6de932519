//! Drives the rules: it loads an instance, runs its guest, commits, and sends the effects that come
//! due.
//!
//! It knows no WebAssembly runtime and no HTTP server, and reaches the clock, randomness, the
//! database, guests and the network only through what [`EngineSettings`] gives it. That is how the
//! simulator runs it unchanged. Its API is not promised to other programs.

#![forbid(unsafe_code)]

pub mod access;
mod breaker;
mod built_in;
pub mod catalog;
pub mod clock;
mod current_task;
mod deliveries;
mod dispatch;
mod engine;
mod failed_call;
mod health;
mod instances;
mod lane_permits;
mod limiter;
mod links;
mod maintenance;
pub mod notifications;
mod notifier;
mod observe;
pub mod operations;
mod outages;
pub mod person;
mod quota;
mod read_limits;
mod restore;
mod scheduler;
mod schedules;
mod secrets;
mod sent;
mod services;
mod shadows;
mod sources;
mod spawner;
pub mod task_links;
pub mod vault;
mod wakeups;
mod watches;

pub use engine::{Engine, EngineSettings};
pub use restore::MARK_FILE;
pub use sent::Sent;
