//! What erasure needs beyond deleting an instance's rows: keyed hashes for all that outlives it,
//! and finding a person wherever else they are mentioned.

mod pseudonyms;
mod tombstones;

pub use pseudonyms::named;

pub use crate::{
    erase::InstanceErasure,
    feed::{Erased, FeedRecord},
};
