//! What a guest proposes, and the checks that make a plan of it.

mod check;
mod groups;
mod rule;

pub(crate) use check::Checker;
pub use rule::Rule;
pub(crate) use rule::Violation;

/// What a guest returned, unchecked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposal {
    pub state: Option<String>,
    pub data: Option<String>,
    pub effects: Vec<ProposedEffect>,
    pub withdraw: Vec<String>,
    pub timers: Vec<ProposedTimer>,
    pub options: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProposedEffect {
    pub kind: String,
    pub label: String,
    pub payload: String,
    pub options: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProposedTimer {
    pub name: String,
    pub at: Option<u64>,
    pub options: Option<String>,
}
