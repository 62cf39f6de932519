//! The conformance suite, which users reach as `stateward::conformance`. It runs a component in the
//! real sandbox under the real rules, against sources, providers and people that exist only in
//! memory.
//!
//! It knows no database and no engine.

#![forbid(unsafe_code)]

mod explore;
mod generate;
mod guest;
mod hazard;
mod limits;
mod lint;
mod moves;
mod play;
mod report;
mod scenario;
mod schedules;
mod suite;
mod survey;
mod threshold;
pub mod toml_syntax;
mod upgrade;
mod watch;

use std::{collections::BTreeMap, path::PathBuf};

pub use report::{Finding, Report, Severity};
pub use scenario::from_export as scenario_from_export;
use stateward_rules::Json;

/// One run of the suite on one component.
#[must_use]
pub struct Check {
    wasm: Vec<u8>,
    old: Option<Vec<u8>>,
    /// Each file's name and text.
    scenarios: Vec<(String, String)>,
    schedules: Vec<(String, Json)>,
    /// By connector.
    limits: BTreeMap<String, Json>,
    seed: u64,
    effort: u64,
    strict: bool,
    cache: Option<PathBuf>,
    progress: Box<dyn Fn(&str) + Send>,
}

impl Check {
    /// A check of this component.
    pub fn new(wasm: impl Into<Vec<u8>>) -> Self {
        Self {
            wasm: wasm.into(),
            old: None,
            scenarios: Vec::new(),
            schedules: Vec::new(),
            limits: BTreeMap::new(),
            seed: 1,
            effort: 10_000,
            strict: false,
            cache: None,
            progress: Box::new(|_| ()),
        }
    }

    /// Adds a scenario file. `name` is what the report calls it.
    pub fn scenarios(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.scenarios.push((name.into(), text.into()));
        self
    }

    /// Also checks that the workflow can take the events of a schedule with these settings.
    pub fn schedule(mut self, name: impl Into<String>, settings: Json) -> Self {
        self.schedules.push((name.into(), settings));
        self
    }

    /// Also checks that the payloads of a connector's effects can have what these `limits` of its
    /// configuration count.
    pub fn limits(mut self, connector: impl Into<String>, limits: Json) -> Self {
        self.limits.insert(connector.into(), limits);
        self
    }

    /// Also checks that instances of this earlier version would carry on.
    pub fn against(self, old: impl Into<Vec<u8>>) -> Self {
        Self {
            old: Some(old.into()),
            ..self
        }
    }

    /// Explores other sequences. The same seed gives the same report; the default is 1.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How far to explore, in steps tried plus calls of the guest; 10,000 by default.
    pub fn effort(self, effort: u64) -> Self {
        Self { effort, ..self }
    }

    /// Whether warnings fail the check too.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Keeps compiled components in this folder, for the next check. They are native code, so
    /// nobody else may be able to write to it.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            cache: Some(folder.into()),
            ..self
        }
    }

    /// Reports a few words on each part of the suite as it begins.
    pub fn on_progress(self, report: impl Fn(&str) + Send + 'static) -> Self {
        Self {
            progress: Box::new(report),
            ..self
        }
    }
}
