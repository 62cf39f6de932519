//! The ways an effect reaches the outside. A connector reports what it knows and decides nothing.

mod brief;
mod built_in;
mod classify;
mod form;
mod http;
mod lookup;
mod model;
mod smtp;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
pub use brief::{Brief, Tokens};
pub use built_in::{RECEIPTED, built_in};
use futures_util::future::BoxFuture;
use stateward_rules::{Cause, EffectId, Finding, Json, Lookup, Outcome, Profile, json::Tree};

use crate::{
    address::Address,
    catalog::Config,
    egress::{Filling, Unfilled},
    engine::Engine,
    reach::{Reach, kind_of},
    vault::Keyring,
};

/// Attempts in flight through one connector, unless it says otherwise.
pub const DEFAULT_CONCURRENCY: usize = 64;
/// The placeholders of a connector's URL and headers. Without the last, those of its body.
const WORDS: [&str; 6] = ["payload", "effect", "key", "workflow", "tenant", "secret"];
const WORDS_IN_BODY: &[&str] = WORDS.split_at(5).0;

/// One effect, as its connector sees it.
#[derive(Clone, Copy)]
pub struct Errand<'a> {
    pub engine: &'a Arc<Engine>,
    pub config: &'a Config,
    /// Whose connector it is: the tenant's, or the operator's.
    pub owner: &'a Config,
    pub address: &'a Address,
    pub id: &'a EffectId,
    pub payload: &'a Json,
    pub brief: &'a Brief,
}

impl<'a> Errand<'a> {
    pub fn keyring(self) -> Keyring<'a> {
        Keyring::new(self.engine, self.config, &self.address.workflow).of(self.owner)
    }

    fn filling(self, payload: &'a Tree) -> Filling<'a> {
        let Address { tenant, workflow, key, .. } = self.address;
        Filling { tenant, workflow, key, effect: Some((self.id, payload)) }
    }
}

/// An attempt with nothing left to do but to be sent.
pub struct Prepared<'a> {
    /// Sends it, within the time given.
    pub send: Box<dyn FnOnce(Duration) -> BoxFuture<'a, Outcome> + Send + 'a>,
    /// The names of the secrets that go with it.
    pub secrets: BTreeSet<String>,
}

impl<'a> Prepared<'a> {
    /// One that no secret goes with.
    pub fn new<F: Future<Output = Outcome> + Send + 'a>(send: impl FnOnce(Duration) -> F + Send + 'a) -> Self {
        Self { send: Box::new(|timeout| Box::pin(send(timeout))), secrets: BTreeSet::new() }
    }

    /// For a request that could not be made. Credentials that the token endpoint refuses count as an attempt that
    /// the provider refused, so that the connector pauses alike.
    fn unmade(why: Unfilled, keyring: Keyring<'_>) -> Result<Self, Finding> {
        let Unfilled::Unauthorized(reason) = why else { return Err(why.into()) };
        let send = |_| async { Outcome::Unauthorized { detail: reason.detail } };
        Ok(Self { secrets: keyring.opened, ..Self::new(send) })
    }
}

/// A kind of connector.
#[async_trait]
pub trait Courier: Send + Sync {
    fn profile(&self) -> &Profile;

    fn reach(&self) -> Reach {
        Reach::default()
    }

    fn max_concurrent(&self) -> usize {
        DEFAULT_CONCURRENCY
    }

    /// Whether it uses an effect's `attach`. If not, an effect that has one fails.
    fn takes_attachments(&self) -> bool {
        false
    }

    /// Does all that can fail without touching the provider. It runs before the attempt is recorded.
    async fn prepare<'a>(&'a self, errand: Errand<'a>) -> Result<Prepared<'a>, Finding>;

    /// Called only where the profile has `settle`.
    async fn look_up(&self, _: Errand<'_>) -> Lookup {
        no_lookup()
    }
}

/// Reads a connector's configuration.
pub fn parse(config: &Json) -> Result<Arc<dyn Courier>, String> {
    Ok(match kind_of(config, &["http", "model", "smtp"])? {
        "model" => Arc::new(model::ModelConnector::parse(config)?),
        "smtp" => Arc::new(smtp::SmtpConnector::parse(config)?),
        _ => Arc::new(http::HttpConnector::parse(config)?),
    })
}

pub fn checked_concurrency(most: usize) -> Result<usize, String> {
    if (1..=1024).contains(&most) { Ok(most) } else { Err("`max_concurrent` must be from 1 to 1024".into()) }
}

/// A refusal of an access token that had been kept is worth another attempt, with a new one.
async fn renewing_access(outcome: Outcome, keyring: &Keyring<'_>) -> Outcome {
    match outcome {
        Outcome::Unauthorized { detail } => match keyring.discard_access_token().await {
            true => Outcome::Retry { detail, after: None },
            false => Outcome::Unauthorized { detail },
        },
        other => other,
    }
}

fn no_lookup() -> Lookup {
    Lookup::Unavailable(Cause::LookupUnavailable.because("the connector has no lookup"))
}

impl From<Unfilled> for Finding {
    fn from(unfilled: Unfilled) -> Self {
        match unfilled {
            Unfilled::Invalid(detail) => Self::Unsendable(detail),
            Unfilled::Unavailable(reason) | Unfilled::Unauthorized(reason) => Self::Unavailable(reason),
        }
    }
}
