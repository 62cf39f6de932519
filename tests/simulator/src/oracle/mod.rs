//! The promises, checked against the ledgers and against a model of the oracle's own, which follows
//! what the guest meant by each step that was committed. Each message starts with the name of the
//! promise that was broken.

mod approvals;
mod attempts;
mod children;
mod commits;
mod deliveries;
mod groups;
mod interventions;
mod limits;
mod model;
mod notifications;
mod notified;
mod progress;
mod runs;
mod schedules;
mod statuses;
mod steps;
mod waits;

pub use model::{Judge, Model};
pub use waits::{Asked, Goal};
