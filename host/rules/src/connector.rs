//! What the rules know of a connector, and what it can report.

use std::borrow::Cow;

use crate::{ApprovalRules, Evidence, Json, RateLimits, Reason, Span};

/// What the rules need to know of a connector.
#[derive(Clone, Debug, Default)]
pub struct ConnectorTerms {
    pub timeout: Span,
    /// Sending twice does no harm, so an unknown outcome is just a retry.
    pub repeatable: bool,
    /// Each request may be billed, so one with an unknown outcome is retried only a few times.
    pub metered: bool,
    /// For how long the provider deduplicates by key, if it does.
    pub honoured_for: Option<Span>,
    /// How long a lookup may lag, if there is one.
    pub settle: Option<Span>,
    pub approval: ApprovalRules,
    pub limits: RateLimits,
    /// Changes when the same effect would become another request, or go to another provider.
    pub fingerprint: String,
}

impl ConnectorTerms {
    /// With only the approval rules that apply to this payload. The gate demands all that it is given.
    pub fn for_payload(&self, payload: &Json) -> Cow<'_, Self> {
        if !self.approval.depends_on_payload() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self {
            approval: self.approval.for_payload(payload),
            ..self.clone()
        })
    }
}

/// How an attempt went. `after` is the provider's `Retry-After`.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// `evidence` is what the answer carries on to the step that receives it.
    Applied {
        detail: String,
        response: Option<Json>,
        evidence: Vec<Evidence>,
    },
    /// This attempt was not applied, and another may be.
    Retry {
        detail: String,
        after: Option<Span>,
    },
    /// This attempt was not applied, and another would not be.
    Failed {
        detail: String,
        response: Option<Json>,
    },
    Unknown {
        detail: String,
        after: Option<Span>,
    },
    /// Unknown, and the provider may yet apply it: a lookup can show that it did, never that it did
    /// not.
    Unsettled {
        detail: String,
    },
    /// This attempt was not applied, and none of any effect would be until the credentials or the
    /// account are mended.
    Unauthorized {
        detail: String,
    },
    /// Not applied, for a fault of either this effect or the credentials. The driver makes it
    /// `Unauthorized` unless other effects get through; the rules take it as `Failed`.
    Forbidden {
        detail: String,
        response: Option<Json>,
    },
    /// A repeatable connector got an answer that is of no use, such as a model's refusal.
    Unusable {
        detail: String,
    },
}

/// What a provider said when asked whether an effect was applied.
#[derive(Clone, Debug)]
pub enum Lookup {
    Found(Option<Json>),
    /// It has the request on record, and as one that it turned down.
    Rejected {
        detail: String,
        response: Option<Json>,
    },
    /// It has the request on record, and only a person can tell whether that means applied.
    Unclear(String),
    Absent,
    Unavailable(Reason),
}
