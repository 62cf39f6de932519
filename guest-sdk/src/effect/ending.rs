//! The events that tell a workflow how an effect ended.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::Effect;
use crate::{
    error::{Result, Subject},
    json,
    signature::{Signature, Trigger},
};

/// Why an effect was not applied.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The provider refused it.
    Rejected,
    /// Its retry budget ran out.
    OutOfBudget,
    /// A limit of its connector had no room for it.
    OverLimit,
    /// The answer did not fit the kind's output schema.
    InvalidOutput,
    /// No request could be made from the payload.
    InvalidRequest,
    /// An approver said no.
    ApprovalDenied,
    /// Something that the declaring step read has changed.
    EvidenceChanged,
    /// Its `expires_at` passed.
    Expired,
    /// Its approval ran out.
    ApprovalExpired,
    /// An approver's token was revoked, or they were removed from the people or their group.
    ApprovalRevoked,
    /// The instance left the states in which it is valid.
    StateLeft,
    /// The instance has a new revision.
    Revised,
    /// The workflow withdrew it.
    Withdrawn,
    /// Another effect has the same kind and label.
    Duplicate,
    /// The effect that it was to follow did not succeed.
    PredecessorEnded,
    /// Its child was erased before it reported.
    Erased,
    /// Its child was started, and then cancelled because it was waiting for this instance.
    Cycle,
    /// A reason from a newer host. A newer SDK gives it a variant of its own.
    #[serde(untagged)]
    Other(String),
}

/// An approver's refusal of an effect.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Denial {
    /// Their subject.
    pub by: String,
    /// Why, in their own words, if they said.
    pub reason: Option<String>,
}

macro_rules! endings {
    ($($(#[$doc:meta])* $name:ident = $status:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// Name a type for `R` to get the provider's answer; by default it is skipped.
        #[derive(Debug, Deserialize)]
        #[non_exhaustive]
        pub struct $name<E, R = IgnoredAny> {
            /// The effect's id, which is also the provider's idempotency key.
            pub id: String,
            /// The label that it was declared with.
            pub label: String,
            /// The revision that it belongs to, which may no longer be the instance's.
            pub revision: u64,
            /// Why it was not applied.
            pub reason: Option<Reason>,
            /// The same, as a sentence.
            pub detail: Option<String>,
            /// Who denied it and why, if that is how it failed.
            pub denial: Option<Denial>,
            /// The provider's answer. There may be none even on success, as when a person settled
            /// it.
            pub response: Option<R>,
            #[serde(skip)]
            kind: PhantomData<E>,
        }

        impl<E: Effect, R: DeserializeOwned + 'static> Trigger for $name<E, R> {
            const ON: &'static [&'static str] = &["effect", E::KIND, $status];

            fn describe(_: &mut Signature) {}

            fn decode(data: &str) -> Result<Self> {
                Ok(json::decode(data, Subject::HostEvent)?)
            }
        }
    )*};
}

endings! {
    /// An effect of the kind `E` was applied.
    Succeeded = "succeeded";
    /// An effect was rejected, denied or ran out of retries. With no edge for it, an exception task
    /// opens.
    Failed = "failed";
    /// An effect's evidence changed, or it or its approval expired. With no edge for it, an
    /// exception task opens.
    Stale = "stale";
    /// An effect was withdrawn, was a duplicate, or outlived its state or revision.
    Cancelled = "cancelled";
}

/// [`Succeeded`], for an effect that is made for its answer, such as a model call.
///
/// The schema of `O` becomes the kind's `output`, with its fields in their order, so a model writes
/// a `reasoning` that comes first before the rest. A model or another repeatable connector is asked
/// again when its answer does not fit, and at last the effect fails. On any other connector the
/// effect succeeds without an answer, which is a fault unless `O` is an `Option`.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct Answered<E, O> {
    /// The effect's id.
    pub id: String,
    /// The label that it was declared with.
    pub label: String,
    /// The revision that it belongs to, which may no longer be the instance's.
    pub revision: u64,
    /// The answer.
    #[serde(rename = "response")]
    pub output: O,
    #[serde(skip)]
    kind: PhantomData<E>,
}

impl<E: Effect, O: DeserializeOwned + JsonSchema + 'static> Trigger for Answered<E, O> {
    const ON: &'static [&'static str] = Succeeded::<E>::ON;

    fn describe(signature: &mut Signature) {
        signature.output = Some((E::KIND, json::ordered_schema::<O>()));
    }

    fn decode(data: &str) -> Result<Self> {
        Ok(json::decode(data, Subject::HostEvent)?)
    }
}
