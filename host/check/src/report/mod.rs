//! What the suite found. It can be shown as text, serialized as JSON, or written as JUnit XML.

mod code;
mod finding;
mod junit;
mod text;

pub(super) use code::Code;
pub use finding::{Finding, Severity};
use serde::Serialize;
use stateward_rules::{Edge, States};

/// The result of a [`Check`](super::Check). `Display` gives it as text for people.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    passed: bool,
    strict: bool,
    seed: u64,
    effort: u64,
    pub(super) findings: Vec<Finding>,
    pub(super) scenarios: Vec<ScenarioResult>,
    pub(super) hazards: Vec<HazardResult>,
    pub(super) edges: Vec<EdgeCoverage>,
    /// `None` if the component could not be run.
    pub(super) explored: Option<Explored>,
    /// How many of the old version's situations were carried over.
    pub(super) upgraded: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct ScenarioResult {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub result: ScenarioStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ScenarioStatus {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct HazardResult {
    pub name: &'static str,
    /// How many times it was brought about.
    pub replayed: u32,
    pub not_applicable: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct EdgeCoverage {
    from: States,
    on: String,
    reached: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Explored {
    pub situations: usize,
    pub most_fuel: u64,
}

impl Report {
    /// Whether the guest conforms: nothing failed, and in a strict check nothing was warned of.
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// Everything that was found, the gravest first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub(super) fn new(seed: u64, effort: u64) -> Self {
        Self {
            passed: false,
            strict: false,
            seed,
            effort,
            findings: Vec::new(),
            scenarios: Vec::new(),
            hazards: Vec::new(),
            edges: Vec::new(),
            explored: None,
            upgraded: None,
        }
    }

    /// `allow` holds codes, each alone or as `CODE:SUBJECT`.
    pub(super) fn concluded(mut self, strict: bool, allow: &[String]) -> Self {
        self.findings.retain(|finding| {
            let can_be = finding.severity != Severity::Failure
                || finding.is(Code::Nondeterministic)
                || finding.is(Code::EndingOrder);
            !(can_be
                && allow
                    .iter()
                    .any(|allowed| allowed == finding.code || *allowed == finding.title()))
        });
        self.findings.sort_by_key(|finding| finding.severity);
        self.strict = strict;
        self.passed = !self.findings.iter().any(|finding| self.counts(finding));
        self
    }

    fn counts(&self, finding: &Finding) -> bool {
        finding.severity == Severity::Failure
            || (self.strict && finding.severity == Severity::Warning)
    }
}

impl HazardResult {
    /// Why it was not replayed.
    fn skip_reason(&self) -> Option<&'static str> {
        (self.replayed == 0).then(|| {
            self.not_applicable
                .unwrap_or("no sequence was found that brings it about")
        })
    }
}

impl EdgeCoverage {
    pub fn of(edge: &Edge, reached: bool) -> Self {
        Self {
            from: edge.from.clone(),
            on: edge.on.clone(),
            reached,
        }
    }
}
