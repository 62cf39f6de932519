//! Entity tags, and writes that are made only if a resource is as it was read.

mod precondition;

pub(crate) use precondition::Precondition;
use serde::Serialize;
use stateward_base::short_hash;
use stateward_store::encode;

/// A view that has an entity tag, for [`Tenant::if_match`](crate::Tenant::if_match).
pub trait Tagged {
    /// The tag, with its quotes, as the HTTP API gives it in `ETag`. It changes whenever something
    /// changes that a write could undo.
    fn etag(&self) -> String;
}

/// The tag of a resource with this content. Nothing is stored for it, so all hosts agree on it.
pub(crate) fn tag_of(content: &impl Serialize) -> String {
    format!("\"{}\"", hex::encode(short_hash(&[&encode(content)])))
}
