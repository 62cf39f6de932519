//! Those who make requests of the hosts. Each request goes through the engine's operations, as one
//! over HTTP does.

pub mod admin;
pub mod directory;
pub mod family;
pub mod operator;
pub mod people;
pub mod schedules;
pub mod senders;
pub mod waiters;
