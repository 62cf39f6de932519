//! A limit on an embedder's connector or source.

use serde::Serialize;
use stateward_rules::{Over, Span, Time};

/// No window of a given length holds more than a maximum, over all hosts and restarts.
///
/// ```
/// use stateward::{Limit, Span, Terms};
///
/// let rate = Limit::count(25, Span::seconds(1));
/// let budget = Limit::sum("/cents", 500_000, Span::days(1)).by("{tenant}");
/// let terms = Terms::default().limit(rate).limit(budget.or_approval());
/// ```
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Limit {
    max: u64,
    per: Span,
    by: Option<String>,
    sum: Option<String>,
    over: Over,
    lost: Option<Lost>,
}

#[derive(Clone, Debug, Serialize)]
struct Lost {
    sum: u64,
    until: Time,
}

impl Limit {
    /// At most `max` requests in any `per`. Others wait for their turn.
    pub fn count(max: u64, per: Span) -> Self {
        Self {
            max,
            per,
            by: None,
            sum: None,
            over: Over::Wait,
            lost: None,
        }
    }

    /// At most `max` in any `per`, of the numbers at this JSON pointer in the effects' payloads.
    pub fn sum(pointer: &str, max: u64, per: Span) -> Self {
        Self {
            sum: Some(pointer.to_owned()),
            ..Self::count(max, per)
        }
    }

    /// Counts apart for each value of a template, such as `{payload:/to}` or `{tenant}`.
    pub fn by(mut self, template: &str) -> Self {
        self.by = Some(template.to_owned());
        self
    }

    /// An effect that would exceed it asks for approval, and does not wait for room.
    pub fn or_approval(mut self) -> Self {
        self.over = Over::Approval;
        self
    }

    /// An effect that would exceed it fails, and does not wait for room.
    pub fn or_fail(mut self) -> Self {
        self.over = Over::Fail;
        self
    }

    /// Says that history which a restore has lost spent this `sum`, up to the release at `until`.
    /// Without that, a limit on a sum counts as used up after a restore.
    pub fn lost(mut self, sum: u64, until: Time) -> Self {
        self.lost = Some(Lost { sum, until });
        self
    }
}
