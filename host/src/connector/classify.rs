//! What an HTTP answer says about whether a write was applied.

use std::collections::BTreeMap;

use serde::Deserialize;
use stateward_rules::{Outcome, name::quote};

use crate::egress::{Answer, NoAnswer};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Class {
    Applied,
    Retry,
    Failed,
    Unknown,
}

/// A connector's own reading of statuses, by code (`503`) or by class (`5xx`).
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Classifier(BTreeMap<String, Class>);

impl Classifier {
    pub fn check(&self) -> Result<(), String> {
        let is_status = |key: &&String| {
            matches!(key.as_bytes(), [b'2'..=b'5', b'x', b'x'] | [b'2'..=b'5', b'0'..=b'9', b'0'..=b'9'])
        };
        match self.0.keys().find(|key| !is_status(key)) {
            Some(key) => Err(format!("at `classify`: {} is not a status; write it like `503` or `5xx`", quote(key))),
            None => Ok(()),
        }
    }

    /// `keyed` says whether the provider deduplicates by the request's idempotency key.
    pub fn outcome(&self, sent: Result<Answer, NoAnswer>, keyed: bool) -> Outcome {
        let answer = match sent {
            Ok(answer) => answer,
            Err(NoAnswer::NeverSent(detail)) => return Outcome::Retry { detail, after: None },
            Err(NoAnswer::MaybeSent(detail)) => return Outcome::Unknown { detail, after: None },
        };
        let status = answer.status.as_u16();
        let chosen = self.0.get(&status.to_string()).or_else(|| self.0.get(&format!("{}xx", status / 100)));
        match chosen.copied().unwrap_or_else(|| usual(status, keyed, answer.header("stripe-should-retry"))) {
            Class::Failed if answer.token_was_stale => Outcome::Retry { detail: answer.summary(), after: None },
            Class::Applied => {
                let (response, detail) = match answer.json() {
                    Ok(response) => (response, format!("HTTP {status}")),
                    Err(why) => (None, format!("HTTP {status}, but {why}")),
                };
                Outcome::Applied { detail, response, evidence: Vec::new() }
            }
            Class::Retry => Outcome::Retry { detail: answer.summary(), after: answer.retry_after() },
            Class::Failed => Outcome::Failed { detail: answer.summary(), response: answer.json().ok().flatten() },
            Class::Unknown => Outcome::Unknown { detail: answer.summary(), after: answer.retry_after() },
        }
    }
}

/// `should_retry` is Stripe's header. It can say whether trying again is of use, never that nothing happened.
fn usual(status: u16, keyed: bool, should_retry: Option<&str>) -> Class {
    match (status, should_retry.map(str::to_ascii_lowercase).as_deref()) {
        (200..=299, _) => Class::Applied,
        // These ask for the same request elsewhere. The other redirects often follow a write that took.
        (301 | 307 | 308, _) => Class::Failed,
        // Another request under this key is in progress, or has been.
        (409, _) if keyed => Class::Unknown,
        (400..=499, Some("false")) => Class::Failed,
        (400..=499, Some("true")) | (408 | 429, _) => Class::Retry,
        (400..=499, _) => Class::Failed,
        _ => Class::Unknown,
    }
}
