//! The optional rules of an effect kind, which serialize as its members in the definition.

use std::ops::Not;

use serde::Serialize;

use crate::{
    approval::{self, ApprovalRule},
    source::Record,
    time::Duration,
};

/// How the host treats one kind of effect, where that differs from the defaults.
///
/// ```
/// # use stateward_sdk::prelude::*;
/// let payment = Rules::new()
///     .once_per_instance()
///     .approval_by(["dana", "lee"], hours(1))
///     .retry(Retry::within(hours(6)).attempts(20));
/// ```
#[derive(Debug, Clone, Default, Serialize)]
#[must_use]
pub struct Rules {
    #[serde(skip_serializing_if = "Option::is_none")]
    once: Option<&'static str>,
    #[serde(skip_serializing_if = "Not::not")]
    survives_revision: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<Vec<&'static str>>,
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        serialize_with = "approval::one_or_list"
    )]
    pub(crate) approval: Vec<ApprovalRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<Retry>,
    #[serde(skip_serializing_if = "Not::not")]
    retain: bool,
}

impl Rules {
    /// The defaults: once per revision, bound to every read of its step, no approval, 12 hours of
    /// retries.
    pub fn new() -> Self {
        Self::default()
    }

    /// A label that has succeeded is never sent again, even in a later revision.
    pub fn once_per_instance(self) -> Self {
        Self {
            once: Some("instance"),
            ..self
        }
    }

    /// A new revision does not cancel it.
    pub fn survives_revision(self) -> Self {
        Self {
            survives_revision: true,
            ..self
        }
    }

    /// Binds it only to the sources named this way, each of which its step must then have read.
    pub fn evidence<R: Record>(mut self) -> Self {
        let sources = self.evidence.get_or_insert_default();
        if !sources.contains(&R::SOURCE) {
            sources.push(R::SOURCE);
        }
        self
    }

    /// Sends it whatever has changed since its step.
    pub fn no_evidence(self) -> Self {
        Self {
            evidence: Some(Vec::new()),
            ..self
        }
    }

    /// A person must approve it, and the approval lasts this long.
    pub fn approval(self, valid_for: Duration) -> Self {
        self.approval_rule(ApprovalRule::needs(1).valid_for(valid_for))
    }

    /// Like [`approval`](Self::approval), by one of these subjects or a member of a `group:NAME`.
    pub fn approval_by(
        self,
        approvers: impl IntoIterator<Item = &'static str>,
        valid_for: Duration,
    ) -> Self {
        self.approval_rule(ApprovalRule::needs(1).by(approvers).valid_for(valid_for))
    }

    /// Adds a rule on who must approve it. Every rule that applies must be met, so several make
    /// tiers.
    pub fn approval_rule(mut self, rule: ApprovalRule) -> Self {
        self.approval.push(rule);
        self
    }

    /// What its approvers read, as a template that the host fills in from the payload and the
    /// facts: `"Refund {payload:/cents|money:EUR} for order {key}"`.
    pub fn summary(self, template: &'static str) -> Self {
        Self {
            summary: Some(template),
            ..self
        }
    }

    /// Replaces the retry budget.
    pub fn retry(self, retry: Retry) -> Self {
        Self {
            retry: Some(retry),
            ..self
        }
    }

    /// Keeps the payload and the response after it has ended.
    pub fn retain(self) -> Self {
        Self {
            retain: true,
            ..self
        }
    }
}

/// How long, and how often, the host tries an effect again.
#[derive(Debug, Clone, Copy, Serialize)]
#[must_use]
pub struct Retry {
    r#for: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    initial: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<u32>,
}

impl Retry {
    /// Gives up this long after the effect is first due.
    pub fn within(budget: Duration) -> Self {
        Self {
            r#for: budget,
            initial: None,
            max: None,
            attempts: None,
        }
    }

    /// The first wait and the longest; by default a second and ten minutes.
    pub fn backoff(self, initial: Duration, max: Duration) -> Self {
        Self {
            initial: Some(initial),
            max: Some(max),
            ..self
        }
    }

    /// Also gives up after this many attempts.
    pub fn attempts(self, attempts: u32) -> Self {
        Self {
            attempts: Some(attempts),
            ..self
        }
    }
}
