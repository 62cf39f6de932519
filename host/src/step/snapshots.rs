//! Keeps the snapshots that cost more than one row to load. The compare-and-set guards against a stale one.

use std::sync::Arc;

use moka::{policy::EvictionPolicy, sync::Cache};
use parking_lot::Mutex;
use stateward_rules::{Effect, Snapshot};

use crate::{address::Address, store::Loaded};

/// Enough for an instance at the default limits of open effects and queued events.
const ROOM_IN_BYTES: u64 = 48 << 20;
const BYTES_PER_EFFECT: usize = 3000;
const BYTES_PER_EVENT: usize = 400;
/// A B-tree's first node has room for this many.
const EFFECTS_PER_NODE: usize = 11;

/// A snapshot's weight, and the snapshot until a worker takes it.
type Kept = (u32, Arc<Mutex<Option<Loaded>>>);

pub struct Snapshots(Cache<Address, Kept>);

impl Default for Snapshots {
    fn default() -> Self {
        let cache = Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(ROOM_IN_BYTES);
        Self(cache.weigher(|_, (bytes, _): &Kept| *bytes).build())
    }
}

impl Snapshots {
    pub(super) fn take(&self, address: &Address) -> Option<Loaded> {
        self.0.get(address)?.1.lock().take()
    }

    pub(super) fn keep(&self, address: &Address, known: Loaded) {
        let Snapshot { instance, inbox, held, effects, .. } = &known.snapshot;
        let parts = effects.len() * BYTES_PER_EFFECT + (inbox.len() + held.len()) * BYTES_PER_EVENT;
        if parts > 0 {
            let bytes = parts + EFFECTS_PER_NODE * size_of::<Effect>() + instance.data.as_str().len();
            // One that is heavier still would never be kept, and is the dearest of all to load.
            let weight = (bytes as u64).min(ROOM_IN_BYTES * 3 / 4) as u32;
            self.0.insert(address.clone(), (weight, Arc::new(Some(known.without_receipts()).into())));
        }
    }

    pub fn forget(&self, address: &Address) {
        self.0.invalidate(address);
    }

    pub fn forget_all(&self) {
        self.0.invalidate_all();
    }
}
