//! An instance's runs. Each goes from the initial state to a final one, and a starting event then
//! begins the next.

use std::fmt;

use serde::{Deserialize, Serialize};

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
