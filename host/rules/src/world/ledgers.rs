//! What a world has spent under its connectors' limits.

use std::collections::BTreeMap;

use crate::{EffectId, Ledger, Time};

#[derive(Clone, Default)]
pub(super) struct Ledgers {
    pub by_connector: BTreeMap<String, Ledger>,
    /// When each effect at the head of a queue is to be looked at.
    pub turns: BTreeMap<EffectId, Time>,
    pub tickets: u64,
}
