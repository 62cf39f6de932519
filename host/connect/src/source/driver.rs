//! What every kind of source implements, and what it is given for one read.

use async_trait::async_trait;
use stateward_rules::{Fact, Limits, RateLimits, Reason, Span, json};

use crate::{destinations::Destinations, egress::Egress, secrets::Secrets};

const LONGEST_VERSION: usize = 64;

/// A kind of source.
#[async_trait]
pub trait SourceDriver: Send + Sync {
    fn destinations(&self) -> Destinations {
        Destinations::default()
    }

    fn limits(&self) -> Option<&RateLimits> {
        None
    }

    /// The longest that a read takes, where it has limits.
    fn timeout(&self) -> Span {
        Span::ZERO
    }

    /// An error means that nothing is known, not that there is no record. It is `paused` if every
    /// other read of the source must wait as well.
    async fn read(&self, context: ReadContext<'_>) -> Result<Fact, Reason>;
}

/// One read, on behalf of a workflow.
#[derive(Clone, Copy)]
pub struct ReadContext<'a> {
    pub tenant: &'a str,
    pub workflow: &'a str,
    pub key: &'a str,
    pub limits: &'a Limits,
    pub egress: &'a Egress,
    /// Those of the source's owner: the tenant, or the operator.
    pub secrets: &'a dyn Secrets,
}

/// A long version is kept as its digest.
pub fn short_version(version: &str) -> String {
    if version.len() > LONGEST_VERSION {
        json::digest(&[version])
    } else {
        version.to_owned()
    }
}
