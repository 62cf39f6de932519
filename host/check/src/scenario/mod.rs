//! Scenario files: steps to take, and what to expect after them.
//!
//! Exploration takes the same steps, so whatever it finds is written out as a scenario.

mod compare;
mod expect;
mod export;
mod names;
mod read;
mod run;
mod samples;
mod steps;
mod table;
mod write;

pub use export::from_export;
pub use read::{File, read};
pub use run::{ScenarioOutcome, run};
pub use samples::Samples;
pub use write::write;

use crate::moves::{Move, Opening};

#[derive(Clone)]
pub struct Scenario {
    pub name: String,
    pub line: usize,
    pub opening: Opening,
    /// Whether it must hold in every order of endings, and not only the declared one.
    pub varies_order: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Step {
    pub line: usize,
    pub input: Option<Move>,
    /// The step must be refused, with a reason that holds this text.
    pub refused: Option<String>,
    pub expect: Vec<expect::Expectation>,
}

impl Scenario {
    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.steps.iter().filter_map(|step| step.input.as_ref())
    }

    /// Whether it begins on the old version.
    pub fn upgrades(&self) -> bool {
        self.moves().any(|input| *input == Move::Upgrade)
    }
}
