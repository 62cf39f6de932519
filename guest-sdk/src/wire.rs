//! The guest contract as Rust types.
//! It is public only for `export!`, and is not promised.

#[doc(hidden)]
#[allow(missing_docs, clippy::exhaustive_enums, clippy::exhaustive_structs)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "workflow",
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "export_bindings",
    });
}

pub use bindings::stateward::workflow::types::{
    Effect, Event, Instance, OpenEffect, Proposal, Rejection, Timer,
};
use serde::Deserialize;

use crate::{
    error::{Result, Subject},
    json,
};

/// What the host adds to an instance or an open effect.
#[derive(Default, Deserialize)]
pub(crate) struct Extra {
    pub(crate) run: Option<u64>,
    pub(crate) group: Option<String>,
}

impl Extra {
    pub(crate) fn decode(extra: Option<&str>) -> Result<Self> {
        match extra {
            Some(extra) => Ok(json::decode(extra, Subject::HostEvent)?),
            None => Ok(Self::default()),
        }
    }
}

/// Where live reads go: the host in a component, anything in a native test.
pub trait Facts {
    /// Reads `key` from `source`; `None` if there is no such record.
    ///
    /// The answer is a JSON object with one member, named by its pointer, for each of `fields` that
    /// exists. With no `fields` it is the whole record.
    fn read(&self, source: &str, key: &str, fields: &[String]) -> Option<String>;
}

/// The host's `facts` import.
#[doc(hidden)]
#[cfg(target_arch = "wasm32")]
#[allow(clippy::exhaustive_structs)]
pub struct HostFacts;

#[cfg(target_arch = "wasm32")]
impl Facts for HostFacts {
    fn read(&self, source: &str, key: &str, fields: &[String]) -> Option<String> {
        bindings::stateward::workflow::facts::read(source, key, fields)
    }
}
