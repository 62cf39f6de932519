//! What erasure needs beyond deleting an instance's rows: keyed hashes for all that outlives it,
//! and finding a person wherever else they are mentioned.

mod holdings;
mod person;
mod places;
mod pseudonyms;
mod redaction;
mod scan;
mod tombstones;

pub use holdings::{EffectInDoubt, Parts, UnfinishedDelivery};
pub use person::{Person, Strictness};
pub use pseudonyms::named;
pub use redaction::{Mention, RedactedPage, Redaction};
pub use scan::ScanCursor;

pub use crate::{
    erase::InstanceErasure,
    feed::{Erased, FeedRecord},
};
