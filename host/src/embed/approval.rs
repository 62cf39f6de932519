//! A rule on who must approve the effects of an embedder's connector.

use stateward_rules::{self as rules, Json, Span};

/// Who must approve an effect, and above which amount.
///
/// ```
/// use stateward::{ApprovalRule, Span, Terms};
///
/// let large = ApprovalRule::needs(2).above("/cents", 500_000).by(["group:finance"]);
/// let terms = Terms::default().approval(Span::hours(4)).approval_rule(large.exclude_sender());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ApprovalRule(pub(super) rules::ApprovalRule);

impl ApprovalRule {
    /// This many different people must approve. By default they are any who may act on the tenant's
    /// tasks, the amount does not matter, and each approval lasts 24 hours.
    pub fn needs(people: u32) -> Self {
        Self(rules::ApprovalRule {
            needs: people,
            ..rules::ApprovalRule::default()
        })
    }

    /// The rule applies only if the payload has more than `amount` at this JSON pointer, or has no
    /// number there.
    pub fn above(mut self, pointer: &str, amount: u64) -> Self {
        self.0.above.insert(pointer.to_owned(), Json::of(&amount));
        self
    }

    /// Only these may approve. Each is a subject, or one of the tenant's groups as `group:NAME`.
    pub fn by(mut self, approvers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.approvers = Some(approvers.into_iter().map(Into::into).collect());
        self
    }

    /// How long each approval lasts, from the moment that it is given.
    pub fn valid_for(mut self, valid_for: Span) -> Self {
        self.0.valid_for = valid_for;
        self
    }

    /// Whoever sent the event that led to the effect may not approve it.
    pub fn exclude_sender(mut self) -> Self {
        self.0.exclude_sender = true;
        self
    }
}
