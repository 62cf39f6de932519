//! A finding as it is first seen, before the moves that led to it are shortened.

use crate::{Finding, Severity, report::Code};

#[derive(Clone)]
pub struct Observation {
    pub finding: Finding,
    /// Tells apart findings of one code about one subject.
    pub variant: String,
    /// Whether it takes a sequence to understand it.
    pub needs_steps: bool,
}

impl Observation {
    pub fn new(severity: Severity, code: Code, subject: &str, detail: String) -> Self {
        Self {
            finding: Finding::new(severity, code, subject, detail),
            variant: String::new(),
            needs_steps: true,
        }
    }

    pub fn variant(self, variant: &str) -> Self {
        Self {
            variant: variant.to_owned(),
            ..self
        }
    }

    pub fn self_evident(self) -> Self {
        Self {
            needs_steps: false,
            ..self
        }
    }

    pub fn identity(&self) -> (&'static str, String, String) {
        (
            self.finding.code,
            self.finding.subject.clone(),
            self.variant.clone(),
        )
    }
}
