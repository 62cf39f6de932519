//! Sources and connectors that an embedding program writes in Rust, and the bounds that the host
//! holds them to.

mod approval;
mod connector;
mod isolation;
mod limit;
mod source;

use std::sync::Arc;

pub use approval::ApprovalRule;
pub use connector::{Connector, EffectRequest, Lookup, Outcome, Terms};
pub use limit::Limit;
pub use source::{ReadRequest, Record, Source, SourceError};
use stateward_engine::catalog::Registered;
use stateward_rules::name;

use crate::{Error, Result};

/// What a builder has been given. Its mistakes are reported when the host starts.
#[derive(Default)]
pub struct Registry {
    registered: Registered,
    problems: Vec<String>,
}

impl Registry {
    pub fn source(&mut self, name: &str, source: impl Source) {
        let adapter = source::Adapter::new(source);
        let replaced = adapter.map(|adapter| {
            self.registered
                .sources
                .insert(name.into(), Arc::new(adapter))
                .is_some()
        });
        self.note_problems("source", name, replaced);
    }

    pub fn connector(&mut self, name: &str, connector: impl Connector) {
        let adapter = connector::Adapter::new(connector);
        let replaced = adapter.map(|adapter| {
            self.registered
                .connectors
                .insert(name.into(), Arc::new(adapter))
                .is_some()
        });
        self.note_problems("connector", name, replaced);
    }

    pub fn finish(self) -> Result<Registered> {
        if self.problems.is_empty() {
            Ok(self.registered)
        } else {
            Err(Error::invalid(self.problems.join("; ")))
        }
    }

    fn note_problems(&mut self, what: &str, name: &str, replaced: Result<bool, String>) {
        self.problems.extend(name::check(what, name).err());
        self.problems.extend(match replaced {
            Ok(false) => None,
            Ok(true) => Some(format!(
                "the {what} {} is registered twice",
                name::quote(name)
            )),
            Err(problem) => Some(format!(
                "the {what} {} was refused: {problem}",
                name::quote(name)
            )),
        });
    }
}
