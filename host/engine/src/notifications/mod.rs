//! What notifications decide: whom to tell of a task, and when to gather tasks into a digest.
//!
//! Nothing here does I/O or knows the tenant's configuration. `notifier` drives it.

pub(crate) mod audience;
pub mod notice;
pub mod outbox;
mod settings;
pub(crate) mod told;

pub(crate) use settings::is_address;
pub use settings::{DigestSettings, Escalation, Notification, Reminders, Settings, Trigger};
