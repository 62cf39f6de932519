//! Stateward's whole state machine, as `(snapshot, input, now) -> changes`.
//!
//! Nothing here does I/O, reads a clock or awaits. A driver loads a [`Snapshot`], hands inputs to a
//! [`Machine`], and stores the resulting [`Changes`] in one commit before it acts on any answer.
//!
//! This crate is a part of the host and of the SDK's test kit. Its API follows their needs and is
//! not promised to other programs.

mod action;
mod api_schemas;
mod approval;
mod built_in;
mod changes;
mod connector;
mod contact;
mod cron;
mod definition;
mod directory;
mod effect;
mod event;
mod event_type;
mod evidence;
mod group;
mod identity;
mod instance;
mod intervention;
pub mod json;
mod limits;
mod link;
mod machine;
mod macros;
pub mod name;
mod name_kind;
mod options;
mod plan;
mod proposal;
mod provenance;
mod rate_limit;
mod reason;
mod run;
pub mod schedule;
mod schema;
pub mod shadow;
mod snapshot;
mod status;
mod summary;
mod task;
mod time;
mod until;
mod version;
mod window;
pub mod world;
mod zone;

pub use action::*;
pub use approval::*;
pub use built_in::*;
pub use changes::*;
pub use connector::*;
pub use contact::*;
pub use cron::*;
pub use definition::*;
pub use directory::*;
pub use effect::*;
pub use event::*;
pub use event_type::*;
pub use evidence::*;
pub use group::*;
pub use identity::*;
pub use instance::*;
pub use intervention::*;
pub use json::Json;
pub use limits::*;
pub use link::*;
pub use machine::*;
pub use name_kind::*;
pub use options::*;
pub use plan::*;
pub use proposal::*;
pub use provenance::*;
pub use rate_limit::*;
pub use reason::*;
pub use run::*;
pub use schema::*;
pub use snapshot::*;
pub use status::*;
pub use summary::*;
pub use task::*;
pub use time::*;
pub use until::*;
pub use version::*;
pub use window::*;

/// For `skip_serializing_if`: stored records leave out what is at its default.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
