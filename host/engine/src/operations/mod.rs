//! What the API asks of the engine, where that is more than a read or an edit of the configuration.
//!
//! The caller has checked the roles. A function that takes a `Config` has been given the tenant's
//! current one.

pub mod authentication;
pub mod bulk;
pub mod contacts;
pub mod deliveries;
pub mod deploy;
pub mod erasure;
pub mod events;
pub mod export;
pub mod following;
pub mod health;
pub mod limits;
pub mod notifications;
pub mod pauses;
pub mod people;
pub mod repair;
pub mod schedules;
pub mod sessions;
pub mod stepping;
pub mod subjects;
pub mod tasks;
pub mod waiting;
pub mod webhooks;
