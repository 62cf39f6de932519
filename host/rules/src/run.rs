//! An instance's runs. Each goes from the initial state to a final one, and a starting event then
//! begins the next.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Time;

/// Counts the runs of an instance, from 1. What was stored without one belongs to the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunNumber(pub u64);

impl RunNumber {
    pub const FIRST: Self = Self(1);
}

impl Default for RunNumber {
    fn default() -> Self {
        Self::FIRST
    }
}

impl fmt::Display for RunNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How a run ended, once another has taken its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierRun {
    pub run: RunNumber,
    pub state: String,
    pub revision: u64,
    pub version: u32,
    pub started_at: Time,
    pub finished_at: Time,
}

impl EarlierRun {
    /// How many an instance keeps. They are part of its record, which every step writes.
    pub const MOST_KEPT: usize = 20;
}
